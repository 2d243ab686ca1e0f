"""The kernels. Each is a function, applied in place, of the squared distance or of the dot product."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats

Tile = NDArray[np.floating[Any]]
Decay = Callable[[Tile, float], None]

# exp(-50) is zero beside any tolerance, and stopping there keeps slow subnormal numbers out of float32.
FAR = 50.0


@dataclass(frozen=True)
class Kernel:
    radial: bool  # of the squared distance; otherwise of the dot product
    parameters: tuple[str, ...]
    shape: Callable[[Tile, Candidate, Decay], None]

    def apply(self, tile: Tile, candidate: Candidate, decay: Decay) -> None:
        """In place, on a contiguous array."""
        self.shape(tile.reshape(-1, copy=False), candidate, decay)


def decay(values: Tile, rate: float) -> None:
    """exp(−rate × value), in place, on a vector. Loading the compiled one pays only for large jobs."""
    values *= -rate
    np.exp(values.clip(-FAR, 0, out=values), out=values)


def _rbf(tile: Tile, candidate: Candidate, decay: Decay) -> None:
    """exp(−γ‖x − x′‖²)"""
    decay(tile, candidate.gamma)


def _matern(tile: Tile, candidate: Candidate, decay: Decay) -> None:
    """(1 + r)·exp(−r) with r = √(3γ)·‖x − x′‖"""
    tile *= 3 * candidate.gamma
    np.sqrt(tile.clip(0, FAR**2, out=tile), out=tile)
    factor = tile + 1
    decay(tile, 1.0)
    tile *= factor


def _poly(tile: Tile, candidate: Candidate, decay: Decay) -> None:
    """(γ x·x′ + coef0)^degree, by products: numpy's power is many times slower on negative numbers."""
    tile *= candidate.gamma
    tile += candidate.coef0
    factor = tile.copy()
    for _ in range(candidate.degree - 1):
        tile *= factor


def _sigmoid(tile: Tile, candidate: Candidate, decay: Decay) -> None:
    """tanh(γ x·x′ + coef0)"""
    tile *= candidate.gamma
    tile += candidate.coef0
    np.tanh(tile, out=tile)


def _linear(tile: Tile, candidate: Candidate, decay: Decay) -> None:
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

    def tiles(self, rows: Floats, size: int, decay: Decay = decay) -> Iterator[tuple[slice, Floats]]:
        """The matrix, in tiles of `size` vectors."""
        if self._kernel.radial:
            near, rows = rows - self._origin, np.ones((len(rows), self._vectors.shape[1]))
            rows[:, :-2], rows[:, -1] = near, np.einsum("ij,ij->i", near, near)
        for start in range(0, len(self._vectors), size):
            tile = rows @ self._vectors[start : start + size].T
            self._kernel.apply(tile, self._candidate, decay)
            yield slice(start, start + size), tile
