"""Kernel rows: all of them where they fit, otherwise the most recently wanted."""

import threading
from typing import Any

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernels import KERNELS, Tile
from svmfleet.core.solver.smo import FACE, LANES, WHOLE, base_rows
from svmfleet.core.workspace import Buffer, new_buffer

Precision = np.dtype[np.floating[Any]]

_TILE = 2**16  # entries computed at once: they stay in the processor's cache from one pass to the next


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def least_rows(rows: int) -> int:
    """The fewest kernel rows that the solver can work with."""
    return rows if rows <= WHOLE else FACE


def carve(buffer: Buffer, rows: int, width: int, dtype: Precision) -> Tile:
    """A matrix on the start of a buffer."""
    return np.ndarray((rows, width), dtype, buffer)


def by_feature(points: Floats, dtype: Precision) -> Tile:
    """Points as the columns of a matrix, padded with zeros to whole vectors and to four features a pass."""
    count, features = points.shape
    height, width = -(-features // 4) * 4, padded(count)
    matrix = carve(new_buffer(height * width * dtype.itemsize), height, width, dtype)
    matrix[:] = 0
    matrix[:features, :count] = points.T
    return matrix


def fill(candidate: Candidate, left: Tile, rows: Ints, right: Tile, out: Tile) -> None:
    """out[a, k] = kernel(left's point rows[a], right's point k). An entry never depends on the tile it is in."""
    kernel = KERNELS[candidate.kernel]
    step = tile_rows(right)
    with np.errstate(all="ignore"):  # the solver reports an overflow
        for start in range(0, len(rows), step):
            tile = out[start : start + step]
            base_rows(left, rows[start : start + step], right, kernel.radial, tile)
            kernel.shape(tile, candidate)


def tile_rows(right: Tile) -> int:
    return max(_TILE // int(right.shape[1]), 16)


class KernelStore:
    """Row r is `matrix[slot[r]]`. Threads may share a store that has room for every row: it never evicts."""

    def __init__(self, candidate: Candidate, points: Tile, rows: int, capacity: int, buffer: Buffer) -> None:
        self.matrix = carve(buffer, capacity, points.shape[1], points.dtype)
        self._candidate, self._points = candidate, points
        self._lock = threading.Lock()
        self._filled = 0
        self.slot = np.full(rows, -1)
        self._owner = np.full(capacity, -1)
        self._last_wanted = np.zeros(capacity, np.int64)
        if rows <= WHOLE:  # the solver then uses the matrix itself as its block
            fill(candidate, points, np.arange(rows), points, self.matrix)
            self.slot = np.arange(rows)

    def load(self, wanted: Ints) -> None:
        """Make these rows present."""
        with self._lock:
            slots = self.slot[wanted]
            self._last_wanted[slots[slots >= 0]] = now = self._last_wanted.max() + 1
            missing = np.unique(wanted[slots < 0])
            if self._filled + len(missing) <= len(self._owner):
                places = np.arange(self._filled, self._filled + len(missing))
                self._filled += len(missing)
            else:
                places = np.sort(np.argpartition(self._last_wanted, len(missing) - 1)[: len(missing)])
                self._filled = len(self._owner)
                self.slot[self._owner[places][self._owner[places] >= 0]] = -1
            for run in np.split(np.arange(len(places)), np.flatnonzero(np.diff(places) != 1) + 1):
                if run.size:
                    out = self.matrix[places[run[0]] : places[run[-1]] + 1]
                    fill(self._candidate, self._points, missing[run], self._points, out)
            self._owner[places], self._last_wanted[places] = missing, now
            self.slot[missing] = places
