"""A large fit as a series of smaller ones, each on the rows that are free or the readiest to move.

Most rows rest at a bound for most of a fit. Leaving them out shortens every kernel row that the solver reads.
They are brought up to date once after each subset, from kernel values that are not kept.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints
from svmfleet.core.solver import smo
from svmfleet.core.solver.kernel_tiles import KernelTiles, carve, padded
from svmfleet.core.solver.solve import solve, step_limit
from svmfleet.core.solver.store import KernelStore
from svmfleet.core.solver.types import BLOCK, Fits
from svmfleet.core.workspace import Buffer

MOST_ROWS = 16 * BLOCK  # in a subset
_WHOLE_ROWS = 11_500  # a store keeps the whole kernel of this many
_FEW_FEATURES = 12
_GROWTH, _SPARE = 1.5, 1536  # a subset has this multiple of the free rows, and so many more
_PROGRESS = 0.1  # a subset is left when its violation is down to this share,
_STEPS_A_CELL = 100  # or after so many steps
_PATIENCE = 5  # subsets with neither a lower objective nor a lower violation that make a stall
_STRIP = 8192  # rows brought up to date at once, so that their residuals stay in the processor's cache

Poll = Callable[[], None]


def suits(pairs: KernelTiles, rows: int) -> bool:
    """Subsets compute kernel values again and again, which costs more with each feature."""
    return rows > (_WHOLE_ROWS if pairs.features <= _FEW_FEATURES else MOST_ROWS) and not pairs.wide


class Subsets:
    """Solves fits on one kernel. `buffer` holds the kernel rows of one subset at a time."""

    def __init__(self, candidate: Candidate, pairs: KernelTiles, rows: int, buffer: Buffer) -> None:
        self._candidate, self._pairs, self._rows, self._buffer = candidate, pairs, rows, buffer

    def solve(self, fits: Fits, tolerance: float, scratch: Buffer, poll: Poll, limit: int = 0) -> None:
        """As `solve.solve`."""
        total, sides, cells = fits.beta.shape
        limit = limit or step_limit(sides * cells)
        origin, residual = np.zeros((sides, cells)), np.empty(cells)
        urge, free = np.empty((2 * sides, cells)), np.empty(sides * cells + 1, np.int64)
        for fit in range(total):
            smo.start(fits, fit, residual)
            lowest, idle = np.full(2, np.inf), 0
            while True:
                violation, objective, count = smo.survey(fits, fit, origin, residual, urge, free)
                idle = 0 if (lowest > (violation, objective)).any() else idle + 1
                lowest = np.minimum(lowest, (violation, objective))
                left = int(limit - fits.steps[fit])
                fits.status[fit] = smo.verdict(objective, violation < tolerance, left <= 0, idle >= _PATIENCE)
                if fits.status[fit] >= 0:
                    break
                rows = self._choose(urge, free[:count])
                taken = (np.arange(0, cells, self._rows)[:, None] + rows).ravel()
                part = _part(fits, fit, taken, residual)
                before, goal = part.beta[0].copy(), max(0.9 * tolerance, _PROGRESS * violation)
                steps = min(left, _STEPS_A_CELL * len(taken))
                solve(self._store(rows), part, goal, scratch, poll, steps, origin=before)
                fits.beta[fit][:, taken] = part.beta[0]
                fits.steps[fit] += part.steps[0]
                change = (part.beta[0] - before).sum(axis=0).reshape(-1, len(rows))
                self._subtract(rows, change, residual.reshape(-1, self._rows), poll)

    def _choose(self, urge: Floats, free: Ints) -> Ints:
        """The worst violators, the free rows, then in turn those readiest to rise and readiest to fall."""
        is_free = np.zeros(self._rows, bool)
        is_free[free % self._rows] = True
        size = min(padded(int(_GROWTH * is_free.sum()) + _SPARE), MOST_ROWS, self._rows)
        rank = np.full(self._rows, self._rows)
        for way in urge.reshape(len(urge), -1, self._rows).max(axis=1):
            readiest = _largest(way, size)
            rank[readiest] = np.minimum(rank[readiest], np.arange(size))
        rank[is_free] = np.minimum(rank[is_free], size // 16)
        return np.sort(_largest(-rank, size))

    def _store(self, rows: Ints) -> KernelStore:
        pairs = self._pairs.among(rows)
        capacity = min(self._buffer.size // (pairs.width * pairs.dtype.itemsize), len(rows))
        return KernelStore(self._candidate, pairs, len(rows), capacity, self._buffer)

    def _subtract(self, rows: Ints, change: Floats, residual: Floats, poll: Poll) -> None:
        """residual (targets, all rows) −= change (targets, rows) · K"""
        moved = change.any(axis=0)
        rows, change = rows[moved], change[:, moved]
        for first, last in pairwise(np.linspace(0, self._rows, -(-self._rows // _STRIP) + 1, dtype=int)):
            pairs, strip = self._pairs.towards(slice(first, last)), residual[:, first:last].ravel()
            slot = np.arange(last - first)
            tile = carve(None, min(pairs.tile_rows, slot.size), pairs.width, pairs.dtype)
            cells = np.arange(0, strip.size, slot.size)[:, None] + slot[: len(tile)]
            for start in range(0, len(rows), len(tile)):
                poll()
                some = rows[start : start + len(tile)]
                pairs.fill(self._candidate, some, tile[: len(some)])
                by = change[:, start : start + len(tile)].ravel()
                smo.apply(tile, slot, cells[:, : len(some)].ravel(), by, strip)
            residual[:, first:last] = strip.reshape(len(residual), -1)


def _largest(values: Floats | Ints, count: int) -> Ints:
    """The places of the largest values, from the top. Of equal ones the first, on any processor."""
    among = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return among[np.argsort(-values[among], kind="stable")[:count]]


def _part(fits: Fits, fit: int, cells: Ints, residual: Floats) -> Fits:
    """A fit of some of the cells, with the others held where they are. Its origin is its start."""
    tube, low, high, beta = (
        whole[fit : fit + 1].take(cells, axis=-1) for whole in (fits.tube, fits.low, fits.high, fits.beta)
    )
    return Fits(
        y=residual[cells][None],
        tube=tube,
        low=low,
        high=high,
        beta=beta,
        warm=np.zeros(1),
        level=np.zeros((1, beta.shape[1])),
        status=np.zeros(1, np.int64),
        steps=np.zeros(1, np.int64),
    )
