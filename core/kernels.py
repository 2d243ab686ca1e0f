"""The kernels. Each is a function, applied in place, of the squared distance or of the dot product."""

from collections.abc import Callable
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


def kernel_matrix(candidate: Candidate, a: Floats, b: Floats) -> Floats:
    """The kernel between the rows of `a` and of `b`, in float64."""
    kernel = KERNELS[candidate.kernel]
    if kernel.radial:
        centre = b[0] if len(b) else 0.0  # far from the origin, ‖a‖² − 2a·b + ‖b‖² would lose its digits
        a, b = a - centre, b - centre
        tile = (-2 * a) @ b.T
        tile += np.einsum("ij,ij->i", a, a)[:, None]
        tile += np.einsum("ij,ij->i", b, b)
        tile.clip(0, np.inf, out=tile)
    else:
        tile = a @ b.T
    kernel.shape(tile, candidate)
    return tile
