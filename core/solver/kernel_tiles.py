"""Kernel values between two sets of points, in the solver's precision.

An entry never depends on the tile that it is computed in, so a row is the same whether stored or made again.
"""

from typing import Any

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.compiled import compiled
from svmfleet.core.data import Ints
from svmfleet.core.kernels import KERNELS, Tile
from svmfleet.core.solver.exponential import fast_decay
from svmfleet.core.solver.types import BLOCK, LANES
from svmfleet.core.workspace import Buffer, new_buffer

Precision = np.dtype[np.floating[Any]]

WIDE = 64  # from this many features on, a distance costs far more than the kernel's function of it
_TILE = 2**16  # entries computed at once: they stay in the processor's cache from one pass to the next


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def carve(buffer: Buffer | None, rows: int, width: int, dtype: Precision) -> Tile:
    """An unfilled matrix on the start of a buffer, or of a new one."""
    return np.ndarray(
        (rows, width), dtype, new_buffer(rows * width * dtype.itemsize) if buffer is None else buffer
    )


def by_feature(points: Tile, dtype: Precision) -> Tile:
    """Points as the columns of a matrix, padded with zeros to whole vectors and to four features a pass."""
    count, features = points.shape
    matrix = carve(None, -(-features // 4) * 4, padded(count), dtype)
    matrix[:] = 0
    matrix[:features, :count] = points.T
    return matrix


class KernelTiles:
    """Of two results of `by_feature`. Serves every kernel of one kind: radial, or of the dot product."""

    def __init__(self, left: Tile, right: Tile, radial: bool) -> None:
        self._left, self._right, self._radial = left, right, radial
        self.width, self.dtype, self.wide = int(right.shape[1]), right.dtype, len(right) >= WIDE
        self.features = len(right)
        self.tile_rows = max(_TILE // (self.width or 1), 16)
        self._base = carve(
            None, left.shape[1] if self.wide and left.shape[1] <= BLOCK else 0, self.width, self.dtype
        )
        for start in range(0, len(self._base), LANES):
            _base_rows(
                left, np.arange(start, start + LANES), right, radial, self._base[start : start + LANES]
            )
        self.nbytes = right.nbytes + self._base.nbytes

    def among(self, points: Ints) -> "KernelTiles":
        """Between some of left's points and themselves."""
        some = by_feature(self._left[:, points].T, self.dtype)
        return KernelTiles(some, some, self._radial)

    def towards(self, points: slice) -> "KernelTiles":
        """Between left's points and some of right's."""
        return KernelTiles(self._left, by_feature(self._right[:, points].T, self.dtype), self._radial)

    def fill(self, candidate: Candidate, rows: Ints, out: Tile) -> None:
        """out[a, k] = kernel(left's point rows[a], right's point k)"""
        with np.errstate(all="ignore"):  # the solver reports an overflow
            for start in range(0, len(rows), self.tile_rows):
                some, tile = rows[start : start + self.tile_rows], out[start : start + self.tile_rows]
                if len(self._base):
                    self._base.take(some, axis=0, out=tile, mode="clip")
                else:
                    _base_rows(self._left, some, self._right, self._radial, tile)
                KERNELS[candidate.kernel].apply(tile, candidate, fast_decay)

    def fill_among(self, candidate: Candidate, points: Ints, out: Tile) -> None:
        """out[s, a, k] = kernel(left's point points[s, a], left's point points[s, k])"""
        _base_stack(self._left, points, self._radial, out)
        with np.errstate(all="ignore"):
            KERNELS[candidate.kernel].apply(out, candidate, fast_decay)


@compiled
def _base_stack(left: Tile, points: Ints, radial: bool, out: Tile) -> None:
    right = np.zeros((len(left), out.shape[2]), left.dtype)
    for s in range(len(points)):
        for f in range(len(left)):
            for k in range(points.shape[1]):
                right[f, k] = left[f, points[s, k]]
        _base_rows(left, points[s], right, radial, out[s])


@compiled
def _base_rows(left: Tile, rows: Ints, right: Tile, radial: bool, out: Tile) -> None:
    """Squared distances or dot products between columns `rows` of `left` and all columns of `right`."""
    width = out.shape[1]
    for start in range(0, width, 256):
        first, last = np.uint64(start), np.uint64(min(start + 256, width))
        for a in range(rows.size):
            for k in range(first, last):
                out[a, k] = 0
        for f in range(0, right.shape[0], 4):
            for a in range(rows.size):
                row = rows[a]
                p, q, r, s = left[f, row], left[f + 1, row], left[f + 2, row], left[f + 3, row]
                if radial:
                    for k in range(first, last):
                        t, u = right[f, k] - p, right[f + 1, k] - q
                        v, w = right[f + 2, k] - r, right[f + 3, k] - s
                        out[a, k] += t * t + u * u + v * v + w * w
                else:
                    for k in range(first, last):
                        out[a, k] += (
                            right[f, k] * p + right[f + 1, k] * q + right[f + 2, k] * r + right[f + 3, k] * s
                        )
