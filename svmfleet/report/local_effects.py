"""Accumulated local effects (Apley and Zhu, 2020): how predictions move with a feature, or with two.

Each row is moved only to the edges of its own interval, and the mean steps are added up. So the model is
asked about no mix far from the rows, however the features are correlated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.report.ties import NO_TIES, Ties

Predict = Callable[[Floats], Floats]  # (rows, features) to (rows, outputs)

_INTERVALS = 24
_ROWS_AN_INTERVAL = 5
_CELLS = 12  # along each side of a surface
_ROWS_A_CELL = 4
_CATEGORIES = 12


@dataclass(frozen=True)
class Curve:
    places: Floats  # values of the feature, or codes of its categories
    effects: Floats  # (places, outputs), zero on average over the rows


@dataclass(frozen=True)
class Surface:
    across: Floats
    up: Floats
    effects: Floats  # (up, across, outputs), zero on average over the rows; NaN where none is near
    spread: Floats  # (outputs,) their deviation over the rows


def curve(predict: Predict, x: Floats, feature: int, ties: Ties = NO_TIES) -> Curve | None:
    """None unless the rows have two values of the feature."""
    x = x[~np.isnan(x[:, feature])]
    edges = _edges(x[:, feature], int(np.clip(len(x) // _ROWS_AN_INTERVAL, 2, _INTERVALS)))
    if len(edges) < 2:
        return None
    return Curve(edges, _accumulated(predict, x, feature, edges, _position(x[:, feature], edges), ties))


def category_effects(predict: Predict, x: Floats, feature: int) -> Curve | None:
    """For the commonest categories. They are lined up so that neighbours have like rows."""
    codes, counts = np.unique(x[x[:, feature] >= 0, feature], return_counts=True)
    codes = codes[np.argsort(-counts, kind="stable")[:_CATEGORIES]]
    if len(codes) < 2:
        return None
    x = x[np.isin(x[:, feature], codes)]
    others = np.delete(x, feature, axis=1)
    centre, deviation = mean_and_deviation(others)
    others = np.nan_to_num((others - centre) / np.where(deviation > 0, deviation, 1))
    if others.size:
        means = np.array([others[x[:, feature] == code].mean(axis=0) for code in codes])
        codes = codes[np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[0][:, 0].argsort()]
    positions = (x[:, [feature]] == codes).argmax(axis=1).astype(np.float64)
    return Curve(codes, _accumulated(predict, x, feature, codes, positions, NO_TIES))


def surface(predict: Predict, x: Floats, across: int, up: int, ties: Ties = NO_TIES) -> Surface | None:
    """The whole effect of two features: the grid whose steps best match the rows' steps within each cell."""
    x = x[~np.isnan(x[:, [across, up]]).any(axis=1)]
    count = int(np.clip((len(x) / _ROWS_A_CELL) ** 0.5, 2, _CELLS))
    columns, rows = _edges(x[:, across], count), _edges(x[:, up], count)
    if len(columns) < 2 or len(rows) < 2 or not ties.separable(across, up):
        return None
    (left, rightward), (bottom, upward) = (
        _interval(_position(x[:, feature], edges), len(edges))
        for feature, edges in ((across, columns), (up, rows))
    )
    nodes, corners, nearness = [], [], []
    for above, right in product((0, 1), repeat=2):
        nodes.append((bottom + above) * len(columns) + left + right)
        corners.append(ties.moved(x, {across: columns[left + right], up: rows[bottom + above]}))
        nearness.append((upward if above else 1 - upward) * (rightward if right else 1 - rightward))
    values = _at_once(predict, corners)
    touched = np.eye(len(rows) * len(columns))[np.array(nodes)]  # (corners, rows of x, nodes)
    steps = (touched - touched.mean(axis=0)).reshape(-1, touched.shape[-1])
    wanted = (values - values.mean(axis=0)).reshape(len(steps), -1)
    effects = np.linalg.lstsq(steps.T @ steps, steps.T @ wanted)[0]
    at_rows = np.einsum("cr,cro->ro", np.array(nearness), effects[np.array(nodes)])
    effects = np.where(touched.any(axis=(0, 1))[:, None], effects - at_rows.mean(axis=0), np.nan)
    return Surface(columns, rows, effects.reshape(len(rows), len(columns), -1), at_rows.std(axis=0))


def _accumulated(
    predict: Predict, x: Floats, feature: int, places: Floats, positions: Floats, ties: Ties
) -> Floats:
    """`positions` count the places from 0. A row that lies on a place serves the intervals on both sides."""
    below, share = _interval(positions, len(places))
    again = np.flatnonzero((share == 0) & (below > 0))
    rows, intervals = np.append(np.arange(len(x)), again), np.append(below, below[again] - 1)
    low, high = _at_once(predict, [ties.moved(x[rows], {feature: places[intervals + n]}) for n in (0, 1)])
    steps = [(high - low)[intervals == interval].mean(axis=0) for interval in range(len(places) - 1)]
    effects = np.cumsum([np.zeros(low.shape[1]), *steps], axis=0)
    at_rows = effects[below] + share[:, None] * (effects[below + 1] - effects[below])
    centred: Floats = effects - at_rows.mean(axis=0)
    return centred


def _at_once(predict: Predict, tables: list[Floats]) -> Floats:
    """(tables, rows, outputs). A model in cells sets each cell up once a call."""
    return predict(np.vstack(tables)).reshape(len(tables), len(tables[0]), -1)


def _edges(values: Floats, intervals: int) -> Floats:
    """Values of the rows, with about as many rows between each two; all of them, if they are few."""
    distinct = np.unique(values)
    if len(distinct) <= intervals + 1:
        return distinct
    return np.unique(np.quantile(values, np.linspace(0, 1, intervals + 1), method="nearest"))


def _position(values: Floats, edges: Floats) -> Floats:
    return np.interp(values, edges, np.arange(len(edges)))


def _interval(positions: Floats, places: int) -> tuple[Ints, Floats]:
    """The place at which each position's interval starts, and how far along it the position is."""
    below = np.minimum(positions.astype(np.int64), places - 2)
    return below, positions - below
