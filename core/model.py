"""A fitted model, and prediction with it in float64."""

from functools import cache, cached_property

import numpy as np
from msgspec import Struct

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernels import KERNELS, Decay, KernelTo, decay
from svmfleet.core.preprocessing import Transform

_TILE = 2**16  # kernel entries computed at once: they stay in the processor's cache
_ROWS = 512
_WORTH_LOADING = 2**25  # kernel entries for which the compiled exponential repays importing numba


class Expansion(Struct, frozen=True, eq=False, dict=True):
    """value(x) = kernel(transform(x), vectors) @ coefficients + bias, in the targets' own units.

    There is a value a target or, for classes, a value for each pair (a, b) with a < b in lexical order,
    which is positive for a. The transform includes the candidate's widths.
    """

    candidate: Candidate
    targets: tuple[int, ...]
    transform: Transform
    vectors: Floats  # (support vectors, transform.outputs)
    coefficients: Floats  # (support vectors, values)
    bias: Floats  # (values,)
    tube: Floats  # (values,) the tube's half-width, which ν-SVR finds for itself
    support: Ints  # (support vectors,) their rows in the training data

    def __post_init__(self) -> None:
        count = len(self.support)
        if self.candidate.kernel not in KERNELS:
            raise ValueError(f"unknown kernel {self.candidate.kernel!r}")
        if self.vectors.shape != (count, self.transform.outputs):
            raise ValueError("the support vectors do not match the transform")
        if self.coefficients.shape != (count, *self.bias.shape) or self.tube.shape != self.bias.shape:
            raise ValueError("the coefficients do not match the support vectors")

    @cached_property
    def _kernel(self) -> KernelTo:
        return KernelTo(self.candidate, self.vectors)

    def values(self, x: Floats, exponential: Decay = decay) -> Floats:
        values = np.empty((len(x), len(self.bias)))
        if KERNELS[self.candidate.kernel].radial and len(x) * len(self.vectors) >= _WORTH_LOADING:
            from svmfleet.core.solver.exponential import fast_decay

            exponential = fast_decay
        for start in range(0, len(x), _ROWS):
            values[start : start + _ROWS] = self.values_at(
                self.transform(x[start : start + _ROWS]), exponential
            )
        return values

    def values_at(self, inputs: Floats, exponential: Decay = decay) -> Floats:
        """For rows that are already transformed."""
        values = np.full((len(inputs), len(self.bias)), self.bias)
        for some, tile in self._kernel.tiles(inputs, max(_TILE // len(inputs), 1), exponential):
            values += tile @ self.coefficients[some]
        return values


class Predictor(Struct, frozen=True, eq=False):
    """Each target belongs to one expansion."""

    expansions: tuple[Expansion, ...]
    classes: int = 0

    def __post_init__(self) -> None:
        targets = sorted(target for expansion in self.expansions for target in expansion.targets)
        if not targets or targets != list(range(len(targets))):
            raise ValueError("each target must belong to one expansion")
        pairs = self.classes * (self.classes - 1) // 2
        if any(e.bias.shape != (pairs or len(e.targets),) for e in self.expansions):
            raise ValueError("an expansion needs a value a target, or a pair of classes")

    def predict(self, x: Floats) -> Floats:
        """(rows, targets); class codes for classes."""
        predictions = np.empty((len(x), sum(len(expansion.targets) for expansion in self.expansions)))
        for expansion in self.expansions:
            predictions[:, expansion.targets] = decide(expansion.values(x), self.classes)
        return predictions


def decide(values: Floats, classes: int) -> Floats:
    """Predictions from values (..., values). Classes vote one against one, and a tie goes to the first."""
    if not classes:
        return values
    first, second = class_pairs(classes)
    count = values.size // len(first)
    voted = (
        np.where(values > 0, first, second).reshape(count, len(first)) + classes * np.arange(count)[:, None]
    )
    votes = np.bincount(voted.ravel(), minlength=count * classes).reshape(*values.shape[:-1], classes)
    winners: Floats = votes.argmax(axis=-1)[..., None].astype(np.float64)
    return winners


@cache
def class_pairs(classes: int) -> tuple[Ints, Ints]:
    """The first and the second class of each value."""
    return np.triu_indices(classes, 1)
