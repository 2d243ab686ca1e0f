"""The kernels. Each is a function, applied in place, of the squared distance or of the dot product."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.candidate import Candidate
from svmfleet.core.parameters import COEF0, COMMON, DEGREE, GAMMA, C, Parameter

Tile = NDArray[np.floating[Any]]
Decay = Callable[[Tile, float], None]

# exp(-50) is zero beside any tolerance, and stopping there keeps slow subnormal numbers out of float32.
FAR = 50.0


@dataclass(frozen=True, kw_only=True)
class Kernel:
    title: str
    shape: Callable[[Tile, Candidate, Decay], None]
    radial: bool  # of the squared distance; otherwise of the dot product
    uses: tuple[Parameter, ...] = (GAMMA,)
    c: Parameter = C  # with the default range that suits it

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.uses)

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
    "rbf": Kernel(title="RBF", shape=_rbf, radial=True),
    "poly": Kernel(
        title="polynomial",
        shape=_poly,
        radial=False,
        uses=(GAMMA.within(1 / 16, 2), DEGREE, COEF0),
        c=C.within(1 / 16, 64),
    ),
    "sigmoid": Kernel(
        title="sigmoid",
        shape=_sigmoid,
        radial=False,
        uses=(GAMMA.within(1 / 256, 1), COEF0.within(-2, 0, log=False)),
    ),
    # Having no gamma, it has C in gamma's units.
    "linear": Kernel(title="linear", shape=_linear, radial=False, uses=(), c=C.within(1 / 64, 256)),
    "matern": Kernel(title="Matérn 3/2", shape=_matern, radial=True),
    "imq": Kernel(title="inverse multiquadric", shape=_imq, radial=True),
}


def parameter_table(kernel: str | None = None) -> dict[str, Parameter]:
    """Every parameter by name, with the default ranges of that kernel."""
    table = {parameter.name: parameter for parameter in COMMON}
    for each in KERNELS.values():
        table |= {parameter.name: parameter for parameter in each.uses if parameter.name not in table}
    own = (KERNELS[kernel].c, *KERNELS[kernel].uses) if kernel else ()
    return table | {parameter.name: parameter for parameter in own}


def learned_kernel(smooth: Any, rough: Any, curve: Any, trend: Any, additive: Any) -> Any:
    """The default search's kernel, of a squared distance and a city-block one. For numbers or arrays.

    Beside imq of their sum, it has a linear kernel and one that adds up a broken line for each column.
    Each is written as minus a distance, which is the same to a model whose coefficients add up to 0.
    """
    return curve / np.sqrt(np.float32(1) + smooth + rough) - trend * smooth - additive * rough
