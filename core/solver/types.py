"""What Python and the compiled code agree on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernels import Tile

BLOCK = 2048  # the most cells in a block: the packed arg-max has 11 bits for an index
LANES = 32  # rows are padded to a multiple of this, so that vector loops have no scalar tail

OK, STEP_LIMIT, STALLED, OVERFLOW = range(4)
FINISHED, PAUSED = 0, -1

COUNTERS = np.dtype(
    [
        ("fit", np.int64),  # the one being solved
        ("started", np.int64),
        ("factored", np.int64),  # variables in the factor
        ("held", np.int64),  # cells in the block
        ("rounds", np.int64),
        ("idle", np.int64),  # rounds since the objective last fell
        ("objective", np.float64),
        ("credit", np.float64),  # work spent on pair steps since the last face step
    ]
)


class Fits(NamedTuple):
    """A batch of problems on one kernel, solved in order."""

    y: Floats  # (fits, cells)
    tube: Floats  # (fits, cells)
    low: Floats  # (fits, sides, cells)
    high: Floats  # (fits, sides, cells)
    beta: Floats  # (fits, sides, cells); in: a feasible start with Kβ = 0; out: the solution
    warm: (
        Floats  # (fits,) if positive, the box is this multiple of the last fit's, whose solution is the start
    )
    level: Floats  # (fits, sides) out: the multiplier of each side's total
    status: Ints  # (fits,) out
    steps: Ints  # (fits,) out


class State(NamedTuple):
    """All that lasts between two calls of `advance`."""

    counters: NDArray[np.void]  # (1,) of COUNTERS
    origin: Floats  # (sides, cells) the β at which the residual is y
    residual: Floats  # (cells,) y − Kβ
    block: Tile  # (size, padded size) the kernel among `chosen`; empty when the kernel itself is the block
    chosen: Ints  # (size,) the block's cells
    factor: Tile  # (size, padded size) upper triangular R with RᵀR = K + ridge on `members`
    members: Ints  # (size,) variables, numbered side × cells + cell
    wanted: Ints  # out: the kernel rows that the next round needs
