"""Kernel rows: all of them where they fit, otherwise the most recently wanted."""

import threading
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Ints
from svmfleet.core.solver.kernel_tiles import KernelTiles, carve, padded
from svmfleet.core.solver.types import BLOCK
from svmfleet.core.workspace import Buffer

_USEFUL_BYTES = 2**29
_USEFUL_ROWS = 3 * BLOCK


def least_rows(rows: int) -> int:
    """The most kernel rows that one round of the solver uses. Very long rows get a smaller block."""
    return min(rows, BLOCK if rows <= 16 * BLOCK else BLOCK // 2)


def capacity_for(pairs: KernelTiles, rows: int, room: int) -> int:
    """How many rows to keep of the kernel among `rows` points, given `room` bytes."""
    row_bytes = padded(rows) * pairs.dtype.itemsize
    # Most rows of a large kernel are used once or twice, and with few features cost less than fresh pages.
    useful = rows if pairs.wide else max(_USEFUL_BYTES // row_bytes, _USEFUL_ROWS)
    return min(max(min(room // row_bytes, useful), least_rows(rows)), rows)


class KernelStore:
    """Row r is `matrix[slot[r]]`. Threads may share a store that has room for every row: it never evicts."""

    def __init__(
        self, candidate: Candidate, pairs: KernelTiles, rows: int, capacity: int, buffer: Buffer
    ) -> None:
        self.matrix = carve(buffer, capacity, pairs.width, pairs.dtype)
        self.matrices = self.matrix[None]
        self._candidate, self._pairs = candidate, pairs
        if rows <= BLOCK:  # the solver may then use the matrix itself as its block
            self.slot = np.arange(rows)
            pairs.fill(candidate, self.slot, self.matrix)
            return
        self.slot = np.full(rows, -1)
        self._lock = threading.Lock()
        self._owner = np.full(capacity, -1)
        self._last_wanted = np.arange(-capacity, 0)  # so that empty places are filled in order

    def load(self, wanted: Ints, poll: Callable[[], None]) -> None:
        """Make these rows present."""
        with self._lock:
            slots = self.slot[wanted]
            self._last_wanted[slots[slots >= 0]] = now = self._last_wanted.max() + 1
            missing = np.unique(wanted[slots < 0])
            places = np.sort(np.argpartition(self._last_wanted, len(missing) - 1)[: len(missing)])
            evicted = self._owner[places]
            self.slot[evicted[evicted >= 0]] = self._owner[places] = -1
            starts = np.flatnonzero((np.diff(places, prepend=-2) != 1) | (places % 128 == 0))
            for start, end in pairwise([*starts.tolist(), len(places)]):
                poll()
                self._pairs.fill(
                    self._candidate, missing[start:end], self.matrix[places[start] :][: end - start]
                )
            self._owner[places], self._last_wanted[places], self.slot[missing] = missing, now, places


class KernelStack:
    """Whole kernels of one small size, each among the points that a row of `points` lists."""

    def __init__(self, candidate: Candidate, pairs: KernelTiles, points: Ints, buffer: Buffer) -> None:
        count, rows = points.shape
        self.slot = np.arange(rows)
        self.matrices = carve(buffer, count * rows, padded(rows), pairs.dtype).reshape(count, rows, -1)
        pairs.fill_among(candidate, points, self.matrices)
