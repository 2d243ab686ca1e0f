"""The loop around the compiled solver: it fetches kernel rows and lets the caller interrupt."""

from collections.abc import Callable

import numpy as np

from svmfleet.core.candidate import Status
from svmfleet.core.solver import smo
from svmfleet.core.solver.store import KernelStore, Precision, carve, padded
from svmfleet.core.workspace import Buffer

STATUSES: tuple[Status, ...] = ("ok", "step-limit", "stalled", "overflow")  # by the solver's codes
TUNE = np.array([0.6, 0.3, 0.1, 0])


def step_limit(variables: int) -> int:
    return 200_000 + 1_000 * variables


def _shapes(rows: int, cells: int) -> tuple[tuple[int, int], tuple[int, int]]:
    block = 0 if cells == rows <= smo.WHOLE else min(cells, smo.BLOCK)
    face = min(2 * cells, smo.FACE)
    # The odd 8 keep a column of the factor from falling into a few cache sets.
    return (block, padded(block)), (face, padded(face) + 8)


def scratch_bytes(rows: int, cells: int, dtype: Precision) -> int:
    block, factor = _shapes(rows, cells)
    return block[0] * block[1] * dtype.itemsize + factor[0] * factor[1] * 8


def solve(
    store: KernelStore, fits: smo.Fits, tolerance: float, scratch: Buffer, poll: Callable[[], None]
) -> None:
    """Solve the fits in place. `poll` is called many times a second, and may raise."""
    _, sides, cells = fits.beta.shape
    block_shape, factor_shape = _shapes(len(store.slot), cells)
    block = carve(scratch, *block_shape, store.matrix.dtype)
    state = smo.State(
        counters=np.zeros(1, smo.COUNTERS),
        residual=np.empty(cells),
        block=block,
        factor=carve(scratch[block.nbytes :], *factor_shape, np.dtype(np.float64)),
        members=np.empty(factor_shape[0], np.int64),
        wanted=np.empty(min(2 * cells, smo.WHOLE), np.int64),
    )
    limit = step_limit(sides * cells)
    while (
        outcome := smo.advance(store.matrix, store.slot, fits, state, tolerance, limit, TUNE)
    ) != smo.FINISHED:
        poll()
        if outcome != smo.PAUSED:
            store.load(state.wanted[:outcome])
