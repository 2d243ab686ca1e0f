"""The kernels. Each is a function, applied in place, of the squared distance or of the dot product."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats

Tile = NDArray[np.floating[Any]]

# exp(-50) is zero beside any tolerance, and stopping there keeps slow subnormal numbers out of float32.
_FAR = 50.0


@dataclass(frozen=True)
class Kernel:
    radial: bool  # of the squared distance; otherwise of the dot product
    parameters: tuple[str, ...]
    shape: Callable[[Tile, Candidate], None]


def _rbf(tile: Tile, candidate: Candidate) -> None:
    """exp(−γ‖x − x′‖²)"""
    tile *= -candidate.gamma
    np.exp(tile.clip(-_FAR, 0, out=tile), out=tile)


def _matern(tile: Tile, candidate: Candidate) -> None:
    """(1 + r)·exp(−r) with r = √(3γ)·‖x − x′‖"""
    tile *= 3 * candidate.gamma
    np.sqrt(tile.clip(0, _FAR**2, out=tile), out=tile)
    decay = np.negative(tile)
    tile += 1
    tile *= np.exp(decay, out=decay)


def _poly(tile: Tile, candidate: Candidate) -> None:
    """(γ x·x′ + coef0)^degree, by products: numpy's power is many times slower on negative numbers."""
    tile *= candidate.gamma
    tile += candidate.coef0
    factor = tile.copy()
    for _ in range(candidate.degree - 1):
        tile *= factor


def _sigmoid(tile: Tile, candidate: Candidate) -> None:
    """tanh(γ x·x′ + coef0)"""
    tile *= candidate.gamma
    tile += candidate.coef0
    np.tanh(tile, out=tile)


def _linear(tile: Tile, candidate: Candidate) -> None:
    """x·x′"""


KERNELS = {
    "rbf": Kernel(True, ("gamma",), _rbf),
    "poly": Kernel(False, ("gamma", "degree", "coef0"), _poly),
    "sigmoid": Kernel(False, ("gamma", "coef0"), _sigmoid),
    "linear": Kernel(False, (), _linear),
    "matern": Kernel(True, ("gamma",), _matern),
}


class KernelTo:
    """The kernel between any rows and some fixed vectors, in float64."""

    def __init__(self, candidate: Candidate, vectors: Floats) -> None:
        self._candidate, self._kernel, self._vectors = candidate, KERNELS[candidate.kernel], vectors
        if self._kernel.radial:
            # ‖a − b‖² = (a, 1, ‖a‖²)·(−2b, ‖b‖², 1), which loses digits unless the origin is near.
            self._origin = vectors[0] if len(vectors) else 0.0
            near = vectors - self._origin
            self._vectors = np.column_stack([-2 * near, (near**2).sum(axis=1), np.ones(len(near))])

    def tiles(self, rows: Floats, size: int) -> Iterator[tuple[slice, Floats]]:
        """The matrix, in tiles of `size` vectors."""
        if self._kernel.radial:
            near, rows = rows - self._origin, np.ones((len(rows), self._vectors.shape[1]))
            rows[:, :-2], rows[:, -1] = near, np.einsum("ij,ij->i", near, near)
        for start in range(0, len(self._vectors), size):
            tile = rows @ self._vectors[start : start + size].T
            self._kernel.shape(tile, self._candidate)
            yield slice(start, start + size), tile
