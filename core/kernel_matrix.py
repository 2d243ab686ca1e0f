"""The kernel between any rows and some fixed vectors, by matrix products."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats
from svmfleet.core.kernels import KERNELS, Tile, decay, learned_kernel

TILE = 2**16  # kernel entries computed at once: they stay in the processor's cache


class KernelTo:
    """The last `rough` columns of rows and vectors count in the learned kernel's city-block distance."""

    def __init__(
        self, candidate: Candidate, vectors: Floats, rough: int = 0, dtype: DTypeLike = np.float64
    ) -> None:
        self._candidate, self._kernel, self._dtype = candidate, KERNELS[candidate.kernel], np.dtype(dtype)
        self._learned = bool(rough or candidate.trend or candidate.additive)
        self._smooth = vectors.shape[1] - rough
        if not self._kernel.radial:
            self._vectors = vectors.astype(dtype, copy=False)
            return
        # ‖a − b‖² = (a, 1, ‖a‖²)·(−2b, ‖b‖², 1), which loses digits unless the origin is near.
        self._origin = vectors.sum(axis=0) / max(len(vectors), 1)
        self._vectors, self._ranks = self._sides(vectors)
        self._vectors[:, :-2] *= -2
        self._vectors[:, -2:] = self._vectors[:, :-3:-1]
        if self._learned:
            self._vectors *= candidate.gamma

    def tiles(self, rows: Floats, size: int, fast: bool = False) -> Iterator[tuple[slice, Tile]]:
        """The matrix, in tiles of `size` vectors. `fast` takes the compiled loops."""
        left, ranks = self._sides(rows)
        for start in range(0, len(self._vectors), size):
            some = slice(start, start + size)
            tile = left @ self._vectors[some].T
            self._shape(tile, ranks, some, fast)
            yield some, tile

    def times(self, rows: Floats, coefficients: Floats, fast: bool = False) -> Floats:
        """The matrix @ coefficients (vectors, values), in bounded memory."""
        sums = np.zeros((len(rows), coefficients.shape[1]))
        step = max(TILE // max(len(self._vectors), 1), 128)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            for some, tile in self.tiles(part, TILE // len(part), fast):
                sums[start : start + step] += tile @ coefficients[some]
        return sums

    def fill_lower(self, vectors: Floats, out: Tile) -> None:
        """The lower triangle of the matrix between the vectors, given again, and themselves."""
        left, ranks = self._sides(vectors)
        step = max(TILE // len(out), 64)
        for start in range(0, len(out), step):
            rows, before = slice(start, start + step), slice(start + step)
            tile = left[rows] @ self._vectors[before].T
            if self._kernel.radial:
                np.fill_diagonal(tile[:, start:], 0)
            self._shape(tile, ranks[:, rows], before, True)
            out[rows, before] = tile

    def _sides(self, points: Floats) -> tuple[Tile, Tile]:
        """What the points give to the product, and their rough columns as rows."""
        if not self._kernel.radial:
            return points.astype(self._dtype, copy=False), np.empty((0, len(points)))
        near = points - self._origin
        smooth = near[:, : self._smooth]
        factors = np.ones((len(points), self._smooth + 2), self._dtype)
        factors[:, :-2], factors[:, -1] = smooth, np.einsum("ij,ij->i", smooth, smooth)
        return factors, np.ascontiguousarray(near[:, self._smooth :].T, self._dtype)

    def _shape(self, tile: Tile, ranks: Tile, some: slice, fast: bool) -> None:
        candidate, exponential = self._candidate, decay
        if fast:
            from svmfleet.core.solver.exponential import fast_decay as exponential
        if not self._learned:
            self._kernel.apply(tile, candidate, exponential)
            return
        left, right = np.ascontiguousarray(ranks), np.ascontiguousarray(self._ranks[:, some])
        terms = np.array([1, candidate.trend, candidate.additive], self._dtype)
        if fast:
            from svmfleet.core.solver.learned_tiles import shape_tile

            shape_tile(tile, left, right, terms, False)
        else:
            rough = sum(np.abs(ours[:, None] - theirs) for ours, theirs in zip(left, right, strict=True))
            tile[:] = learned_kernel(np.maximum(tile, 0), rough, *terms)
