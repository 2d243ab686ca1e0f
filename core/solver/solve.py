"""The loop around the compiled solver: it fetches kernel rows and lets the caller interrupt."""

from collections.abc import Callable

import numpy as np

from svmfleet.core.candidate import Status
from svmfleet.core.data import Floats
from svmfleet.core.solver import smo
from svmfleet.core.solver.kernel_tiles import Precision, carve, padded
from svmfleet.core.solver.store import KernelStack, KernelStore, least_rows
from svmfleet.core.solver.types import BLOCK, COUNTERS, FINISHED, PAUSED, Fits, State
from svmfleet.core.workspace import Buffer

STATUSES: tuple[Status, ...] = ("ok", "step-limit", "stalled", "overflow")  # by the solver's codes

_FACE = 1536  # the most variables in a face step


def step_limit(variables: int) -> int:
    """Past one block a step sees only some of the variables, so more are needed."""
    return 200_000 + 1_000 * variables + 2_000 * max(variables - BLOCK, 0)


def _shapes(rows: int, cells: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """Of the block and of the factor. The odd padding keeps a column from falling into a few cache sets."""
    most = BLOCK if rows <= BLOCK else least_rows(rows)
    block = 0 if cells == rows <= BLOCK else min(cells, most)
    face = min(2 * cells, most, _FACE)
    return (block, padded(block) + 16), (face, padded(face) + 16)


def scratch_bytes(rows: int, cells: int, dtype: Precision) -> int:
    block, factor = _shapes(rows, cells)
    return (block[0] * block[1] + factor[0] * factor[1]) * dtype.itemsize


def solve(
    store: KernelStore | KernelStack,
    fits: Fits,
    tolerance: float,
    scratch: Buffer,
    poll: Callable[[], None],
    limit: int = 0,
    origin: Floats | None = None,
) -> None:
    """Solve the fits in place. `poll` is called many times a second, and may raise.

    `origin` is the β at which the residual is `fits.y`, if that is not zero.
    """
    _, sides, cells = fits.beta.shape
    block_shape, factor_shape = _shapes(len(store.slot), cells)
    block = carve(scratch, *block_shape, store.matrices.dtype)
    state = State(
        counters=np.zeros(1, COUNTERS),
        origin=np.zeros((sides, cells)) if origin is None else origin,
        residual=np.empty(cells),
        block=block,
        chosen=np.arange(len(block) or cells),
        factor=carve(scratch[block.nbytes :], *factor_shape, block.dtype),
        members=np.empty(factor_shape[0], np.int64),
        wanted=np.empty(BLOCK, np.int64),
    )
    limit = limit or step_limit(sides * cells)
    while (outcome := smo.advance(store.matrices, store.slot, fits, state, tolerance, limit)) != FINISHED:
        poll()
        if outcome != PAUSED:
            assert isinstance(store, KernelStore)
            store.load(state.wanted[:outcome], poll)
