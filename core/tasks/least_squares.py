"""Fits the least-squares SVM on a split, and finds in closed form how it predicts rows left out of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.kernel_matrix import KernelTo
from svmfleet.core.solver.least_squares import LeastSquares, single_suffices
from svmfleet.core.solver.types import OK, STALLED
from svmfleet.core.tasks.fitter import Fitter, Solutions

_LEAST_COST = 1e-12  # a row that recency weighs at 0 counts this little


class LeastSquaresFitter(Fitter):
    def solutions(self) -> Iterator[Solutions]:
        goals, known = self._goals()
        for place, candidate in enumerate(self._candidates):
            beta, bias, status = np.zeros_like(goals), np.zeros(len(goals)), STALLED
            with self._system(candidate, known) as system:
                if system:
                    (beta, bias), status = system.fit(goals, known), OK
            yield Solutions(
                [place], np.array([status]), np.zeros(1, np.int64), beta[None], bias[None], 0 * bias[None]
            )

    def left_out(self, labels: Ints) -> Iterator[Floats | None]:
        """For each candidate, (training rows, values) from the rows with other labels; None if it fails."""
        goals, known = self._goals()
        for candidate in self._candidates:
            with self._system(candidate, known) as system:
                try:
                    errors = (
                        system.left_out_errors(system.fit(goals, known)[0], known, labels) if system else None
                    )
                except np.linalg.LinAlgError:  # as when one group has all of a target's values
                    errors = None
            yield None if errors is None else self.targets.unscaled((goals - errors).T)

    def _goals(self) -> tuple[Floats, Mask]:
        """A target that is blank throughout is fitted as its mean, 0."""
        training = self.targets.training
        goals, known = training.goals(), training.weight > 0
        return goals, np.broadcast_to(known | ~known.any(axis=1, keepdims=True), goals.shape)

    @contextmanager
    def _system(self, candidate: Candidate, known: Mask) -> Iterator[LeastSquares | None]:
        """None if the kernel is not positive, as the sigmoid may not be, or if rounding swamps the ridge."""
        context, points, training = self._context, self.inputs.points, self.targets.training
        context.poll()
        weight = training.weight.max(axis=0)
        ridge = 1 / np.maximum(training.cost(candidate) * np.where(weight > 0, weight, 1), _LEAST_COST)
        rows, blanks = len(points), int(np.count_nonzero(~known.all(axis=0)))
        single = candidate.learned and not blanks and single_suffices(ridge.min(), self._entries(), rows)
        for dtype in map(np.dtype, [np.float32, np.float64] if single else [np.float64]):
            size, other = (
                rows * rows * dtype.itemsize,
                8 * rows * (4 * blanks + 8 * len(known)) + 4 * points.nbytes,
            )
            with context.workspace.hold(None, size, lambda room: room, 0, other, context.poll) as (room, _):
                if system := self._factored(np.ndarray((rows, rows), dtype, room), ridge):
                    yield system
                    return
        yield None

    def _factored(self, matrix: Floats, ridge: Floats) -> LeastSquares | None:
        kernel, points, group = self._kernel, self.inputs.points, self._context.data.group
        with np.errstate(all="ignore"):
            KernelTo(kernel, points, self.inputs.transform.rough, matrix.dtype).fill_lower(points, matrix)
            if kernel.group_noise and group is not None:
                own = group[self.inputs.train]
                np.add(matrix, kernel.group_noise, out=matrix, where=own[:, None] == own)
        try:
            return LeastSquares(matrix, ridge)
        except np.linalg.LinAlgError:
            return None

    def _entries(self) -> float:
        """About how large the numbers are that make up a learned kernel's entry."""
        kernel, spread = self._kernel, self.inputs.points.var(axis=0)
        smooth, rough = np.split(spread, [len(spread) - self.inputs.transform.rough])
        return float(
            1 + kernel.gamma * (0.5 + kernel.trend) * smooth.sum() + kernel.additive * np.sqrt(rough).sum()
        )

    def _values(self, coefficients: Floats) -> Floats:
        inputs = self.inputs
        kernel = KernelTo(self._kernel, inputs.points, inputs.transform.rough)
        with np.errstate(all="ignore"):
            return kernel.times(inputs.queries, coefficients[0].T, fast=True).T[None]
