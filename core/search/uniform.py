"""Uniform design: the rows of a good-lattice-point table, and optionally smaller tables around the best."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.errors import InputError
from svmfleet.core.search.budget import DEFAULT_BUDGET, WAVE, shares
from svmfleet.core.search.cube import candidates_at, free_axes
from svmfleet.core.search.scoring import Scorer, generator
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Study

_MAX_CELLS = 10_000_000  # rows × columns of one table
_WORK = 5_000_000  # cells examined in choosing a table's generators; past it, a random few are compared


class Settings(Struct, frozen=True):
    refine: Annotated[int, Meta(ge=0, le=20, description="more tables, each half as wide as the last")] = 0


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    scorer, rng, dimensions = Scorer(data, study), generator(study), len(free_axes(study.space))
    centre, least = np.full(dimensions, 0.5), math.inf
    for number, rows in enumerate(shares(study.budget, min(settings.refine + 1, study.budget))):
        width = 0.5**number
        corner = np.clip(centre - width / 2, 0, 1 - width)
        # In a random order, the rows scored before a time limit are still spread over the whole space.
        table = corner + width * _positions(rng.permutation(design(rows, dimensions, rng)))
        for points in np.split(table, range(WAVE, rows, WAVE)):
            losses = yield from scorer.losses(candidates_at(study.space, points))
            if scorer.cut_short:
                return scorer.trials
            if losses.min() < least:
                centre, least = points[losses.argmin()], losses.min()
    return scorer.trials


def budget(space: Space, settings: Settings) -> int:
    return max(DEFAULT_BUDGET, 20 * (settings.refine + 1))


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    tables = settings.refine + 1
    if budget < 2 * tables and settings.refine:
        raise InputError(
            f"refine={settings.refine} needs a budget of {2 * tables} or more: two rows a table."
        )
    if budget // tables * len(free_axes(space)) > _MAX_CELLS:
        raise InputError(f"A uniform design is limited to {_MAX_CELLS:,} rows × parameters. Lower --budget.")
    return settings


def design(rows: int, columns: int, rng: np.random.Generator) -> Ints:
    """The table U_n(n^s), with levels from 0: row i holds i·h mod n for each column's generator h.

    Each generator in turn is the one that leaves the least wrap-around discrepancy. For a lattice, its square
    is Σ_i Π_j (3/2 − x_ij(1 − x_ij)) ÷ n − (4/3)^s, which takes one pass over the rows. Generators h and
    n − h give mirrored columns, so only φ(n) ÷ 2 are of use; any further columns are random permutations.
    """
    index = np.arange(rows)
    factor = (1.5 - index / rows * (1 - index / rows)) / (4 / 3)
    unused = np.flatnonzero(np.gcd(index[: rows // 2 + 1], rows) == 1)
    compared = max(_WORK // (rows * max(columns, 1)), 2)
    table, product = np.empty((rows, columns), np.int64), np.ones(rows)
    for column in range(columns):
        if not unused.size:
            table[:, column] = rng.permutation(rows)
            continue
        tried = (
            np.sort(rng.choice(unused, min(compared, unused.size), replace=False)) if column else unused[:1]
        )
        # Rounding lets the smallest of equally good generators win on every processor.
        best = min(tried, key=lambda h: float(f"{(product * factor[index * h % rows]).sum():.13g}"))
        table[:, column] = index * best % rows
        product *= factor[table[:, column]]
        unused = unused[unused != best]
    return table


def _positions(table: Ints) -> Floats:
    """The levels spread from end to end of each axis; a lone row lies in the middle."""
    return table.astype(np.float64) / (len(table) - 1) if len(table) > 1 else np.full(table.shape, 0.5)
