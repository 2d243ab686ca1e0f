"""A fitted model, and prediction with it in float64.

A model is a blend of members. A member takes features through its transform to a kernel expansion, in one
cell or several, and gives *values*: one a target, in its own units, or decision values for classes.
"""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct

from svmfleet.core.blend import Blend
from svmfleet.core.candidate import Candidate
from svmfleet.core.cells import Cells
from svmfleet.core.classes import class_pairs, class_scores, value_count
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernel_matrix import KernelTo
from svmfleet.core.kernels import KERNELS
from svmfleet.core.transform import Transform, Warp

_ROWS = 512
_MANY_PAIRS, _FEW_ROWS = 190, 16  # from 20 classes and this many rows on, sums are taken class by class
_WORTH_LOADING = 2**25  # passes over a kernel entry for which compiled loops repay importing numba
_SCORES = 2**22  # decision values held at once


class Expansion(Struct, frozen=True, eq=False, dict=True, tag=True):
    """value(x) = kernel(transform(x), vectors) @ coefficients + bias, and then the warp is undone.

    The transform includes the candidate's widths.
    """

    candidate: Candidate
    targets: tuple[int, ...]
    transform: Transform
    vectors: Floats  # (support vectors, transform.outputs)
    coefficients: Floats  # (support vectors, values)
    bias: Floats  # (values,)
    tube: Floats  # (values,) the tube's half-width, which ν-SVR finds for itself
    support: Ints  # (support vectors,) their rows in the training data
    warp: Warp | None = None
    paired: bool = True  # see classes.py

    def __post_init__(self) -> None:
        count = len(self.support)
        if self.vectors.shape != (count, self.transform.outputs):
            raise ValueError("the support vectors do not match the transform")
        if self.coefficients.shape != (count, *self.bias.shape) or self.tube.shape != self.bias.shape:
            raise ValueError("the coefficients do not match the support vectors")

    @cached_property
    def _kernel(self) -> KernelTo:
        return KernelTo(self.candidate, self.vectors, self.transform.rough)

    @cached_property
    def _by_class(self) -> list[tuple[KernelTo, Ints, Floats]]:
        """Each class's vectors, the pairs that they count in, and their coefficients there."""
        first, second = class_pairs(math.isqrt(2 * len(self.bias)) + 1)
        pair = (self.coefficients != 0).argmax(axis=1)
        codes = np.where(self.coefficients[np.arange(len(pair)), pair] > 0, first[pair], second[pair])
        parts = []
        for code in np.unique(codes):
            own = self.coefficients[codes == code]
            pairs = np.flatnonzero(own.any(axis=0))
            kernel = KernelTo(self.candidate, self.vectors[codes == code], self.transform.rough)
            parts.append((kernel, pairs, own[:, pairs]))
        return parts

    def _sums_by_class(self, inputs: Floats, fast: bool) -> Floats:
        """With many pairs of classes, nearly all coefficients are zero."""
        sums = np.zeros((len(self.bias), len(inputs)))
        for kernel, pairs, coefficients in self._by_class:
            sums[pairs] += kernel.times(inputs, coefficients, fast).T
        return sums.T

    def values(self, x: Floats, fast: bool = False) -> Floats:
        """`fast` takes the compiled loops even for a few rows."""
        passes = len(x) * len(self.vectors) * (1 + self.transform.rough)
        fast |= KERNELS[self.candidate.kernel].radial and passes >= _WORTH_LOADING
        many = (
            self.paired and len(self.targets) == 1 and len(self.bias) >= _MANY_PAIRS and len(x) >= _FEW_ROWS
        )
        values = np.empty((len(x), len(self.bias)), order="F" if many else "C")  # votes go pair by pair
        for start in range(0, len(x), _ROWS):
            inputs = self.transform(x[start : start + _ROWS])
            sums = (
                self._sums_by_class(inputs, fast)
                if many
                else self._kernel.times(inputs, self.coefficients, fast)
            )
            np.add(sums, self.bias, out=values[start : start + _ROWS])
        return self.warp.undone(values) if self.warp else values


Member = Expansion | Cells


class Predictor(Struct, frozen=True, eq=False):
    members: tuple[Member, ...]  # the heaviest first
    blend: Blend
    rows: Floats | None = None  # the training rows' features, which all cells share

    def __post_init__(self) -> None:
        weights = self.blend.weights
        if not self.members or len(weights) != len(self.members):
            raise ValueError("the blend needs weights for each member")
        for member, own in zip(self.members, weights, strict=True):
            if not set(np.flatnonzero(own).tolist()) <= set(member.targets) <= set(range(len(own))):
                raise ValueError("a member is weighted for a target that it does not predict")
            values = value_count(self.classes, member.paired) or len(member.targets)
            if member.bias.shape[-1:] != (values,) or (member.warp and not member.warp.suits(values)):
                raise ValueError("a member needs a value a target, a class or a pair of classes")
            if member.candidate.kernel not in KERNELS:
                raise ValueError(f"unknown kernel {member.candidate.kernel!r}")
            if isinstance(member, Cells) and not member.suits(self.rows):
                raise ValueError("the cells do not match the training rows")

    @classmethod
    def of(cls, members: tuple[Member, ...], classes: int = 0) -> "Predictor":
        """Where each target belongs to one member."""
        return cls(members, Blend.plain([member.targets for member in members], classes))

    @property
    def classes(self) -> int:
        return self.blend.classes

    @property
    def features(self) -> Ints:
        """Those that some member reads."""
        return np.unique(np.concatenate([member.transform.source for member in self.members]))

    def leader(self, target: int) -> Member:
        """The heaviest member for a target."""
        return self.members[int(self.blend.weights[:, target].argmax())]

    def scores(self, x: Floats, fast: bool = False) -> Floats:
        """The members' weighted sum: (rows, targets) or, for classes, (rows, classes)."""
        step = max(_SCORES // max(member.bias.shape[-1] for member in self.members), 1)
        return np.concatenate([self._scores(x[at : at + step], fast) for at in range(0, len(x) or 1, step)])

    def predict(self, x: Floats) -> Floats:
        """(rows, targets); class codes for classes."""
        return self.blend.predictions(self.scores(x))

    def probabilities(self, x: Floats) -> Floats | None:
        """(rows, classes); None unless the blend is calibrated."""
        return self.blend.probabilities(self.scores(x))

    def values(self, member: Member, x: Floats, fast: bool = False) -> Floats:
        """Of one of the members."""
        if isinstance(member, Cells):
            assert self.rows is not None
            return member.values(x, self.rows)
        return member.values(x, fast)

    def _scores(self, x: Floats, fast: bool) -> Floats:
        return self.blend.scores(
            (member.targets, class_scores(self.values(member, x, fast), self.classes, member.paired))
            for member in self.members
        )
