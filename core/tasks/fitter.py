"""The seam between the tasks and the two solvers: from a split and candidates to solutions and values."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.classes import decide
from svmfleet.core.data import Floats, Ints
from svmfleet.core.folds import Split
from svmfleet.core.model import Expansion
from svmfleet.core.model_kinds import is_paired
from svmfleet.core.tasks.fold_inputs import Context, inputs_of, targets_of


@dataclass(frozen=True)
class Solutions:
    """Of some of the candidates, for the scaled targets. A value is a target, a class or a pair of them."""

    places: list[int]  # in the list of candidates
    status: Ints  # (candidates,) the worst of each one's fits
    steps: Ints
    coefficients: Floats  # (candidates, values, training rows)
    bias: Floats  # (candidates, values)
    tube: Floats


class Fitter(ABC):
    """Solves candidates that share one kernel matrix, on one split."""

    overflows = False  # the kernel's values are too large to solve anything with

    def __init__(
        self,
        context: Context,
        problem: Problem,
        split: Split,
        candidates: Sequence[Candidate],
        tolerance: float,
        step_limit: int = 0,
    ) -> None:
        self._context, self._problem, self._split = context, problem, split
        self._candidates, self._step_limit = candidates, step_limit
        self._kernel = candidates[0].kernel_only()
        self.inputs = inputs_of(context, split, self._kernel)
        self.targets = targets_of(context, split, problem, self._kernel, self.inputs.train)
        self._tolerance = tolerance * self.targets.unit
        self.paired = is_paired(problem.model, context.data.classes)

    @abstractmethod
    def solutions(self) -> Iterator[Solutions]:
        """A few candidates at a time, so that memory does not grow with their number."""

    @abstractmethod
    def _values(self, coefficients: Floats) -> Floats:
        """(candidates, values, validation rows), without the bias."""

    def values(self, solutions: Solutions) -> Floats:
        """(candidates, validation rows, values), in the targets' own units."""
        scaled = self._values(solutions.coefficients).swapaxes(1, 2) + solutions.bias[:, None]
        return scaled if self._context.data.classes else self.targets.unscaled(scaled)

    def predictions(self, solutions: Solutions) -> Floats:
        """(candidates, validation rows, targets)"""
        return decide(self.values(solutions), self._context.data.classes, self.paired)

    def support(self, coefficients: Floats) -> tuple[Ints, Floats]:
        """One solution's support vectors, and their coefficients (support vectors, values)."""
        support = np.flatnonzero(coefficients.any(axis=0))
        return support, coefficients.T[support]

    def expansion(self, solutions: Solutions) -> Expansion:
        """The first of the solutions, in the targets' own units."""
        scale = self.targets.scale
        support, coefficients = self.support(solutions.coefficients[0])
        return Expansion(
            candidate=self._candidates[solutions.places[0]].described(),
            targets=self._problem.targets,
            transform=self.inputs.transform,
            vectors=self.inputs.points[support],
            coefficients=coefficients * scale,
            bias=solutions.bias[0] * scale + self.targets.centre,
            tube=solutions.tube[0] * scale,
            support=self.inputs.train[support],
            warp=self.targets.warp,
            paired=self.paired,
        )
