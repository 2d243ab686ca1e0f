"""How much each feature matters to a model."""

import numpy as np

from svmfleet.core.cells import CONSULTED, Cells
from svmfleet.core.data import Floats, Ints
from svmfleet.core.model import Member, Predictor
from svmfleet.core.preprocessing import mean_and_deviation

_SHUFFLE_ENTRIES = 4_000_000  # kernel entries spent on relevance, where that leaves enough rows
_ROWS_AT_ONCE = 4096
_TIED = 0.01  # the variance of a direction, in standardised columns, under which it is taken as fixed
_TIED_ROWS = 2000
_ROWS_A_COLUMN = 3  # with fewer, directions look fixed by chance


def relevance(model: Predictor, x: Floats, categorical: tuple[int, ...] = ()) -> Floats:
    """(targets, features): the mean squared change of the scores when a feature is taken from another row."""
    features = model.features
    vectors = sum(map(_vectors_a_row, model.members))
    count = min(len(x), int(np.clip(_SHUFFLE_ENTRIES / (len(features) * vectors + 1), 16, 500)))
    sample = x[np.random.default_rng(0).choice(len(x), count, replace=False)]
    before = model.scores(sample, fast=True)
    change = np.zeros((before.shape[1], x.shape[1]))
    tied, making_up = _making_up(x, np.setdiff1d(features, categorical))
    for some in np.array_split(features, -(-len(features) * count // _ROWS_AT_ONCE)):
        shuffled = np.tile(sample, (len(some), 1, 1))
        shuffled[np.arange(len(some)), :, some] = np.roll(sample[:, some], 1, axis=0).T
        shuffled[:, :, tied] -= np.nan_to_num((shuffled - sample)[:, :, tied]) @ making_up
        after = model.scores(shuffled.reshape(-1, x.shape[1]), fast=True).reshape(len(some), *before.shape)
        change[:, some] = ((after - before) ** 2).mean(axis=1).T
    return change.sum(axis=0, keepdims=True) if model.classes else change


def _making_up(x: Floats, numeric: Ints) -> tuple[Ints, Floats]:
    """Columns, and the projection of a change in them on to the few directions in which rows hardly vary.

    A mixture keeps its total. A model has seen nothing else, and what it says of such rows is no evidence.
    """
    rows = x[:: len(x) // _TIED_ROWS + 1, numeric]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) >= _ROWS_A_COLUMN * len(numeric) > 0:
        mean, deviation = mean_and_deviation(rows)
        varies = deviation > 0
        columns, deviation = numeric[varies], deviation[varies]
        standard = (rows - mean)[:, varies] / deviation
        variances, directions = np.linalg.eigh(standard.T @ standard / len(rows))
        fixed = directions[:, variances < _TIED]
        if 0 < fixed.shape[1] <= max(len(columns) / 4, 1):
            return columns, fixed @ fixed.T / deviation[:, None] * deviation
    return numeric[:0], np.empty((0, 0))


def _vectors_a_row(member: Member) -> int:
    return (
        len(member.support) * CONSULTED // len(member.bias)
        if isinstance(member, Cells)
        else len(member.support)
    )
