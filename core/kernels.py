"""The kernels. Each is a function, applied in place, of the squared distance or of the dot product."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.candidate import Candidate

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


def _imq(tile: Tile, candidate: Candidate, decay: Decay) -> None:
    """1 ÷ √(1 + γ‖x − x′‖²), the inverse multiquadric: a mixture of RBF kernels of every width"""
    tile *= candidate.gamma
    tile += 1
    np.reciprocal(np.sqrt(tile.clip(1, None, out=tile), out=tile), out=tile)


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
    "imq": Kernel(True, ("gamma",), _imq),
}


def learned_kernel(smooth: Any, rough: Any, curve: Any, trend: Any, additive: Any) -> Any:
    """The default search's kernel, of a squared distance and a city-block one. For numbers or arrays.

    Beside imq of their sum, it has a linear kernel and one that adds up a broken line for each column.
    Each is written as minus a distance, which is the same to a model whose coefficients add up to 0.
    """
    return curve / np.sqrt(np.float32(1) + smooth + rough) - trend * smooth - additive * rough
