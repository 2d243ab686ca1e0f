"""With many classes, a pair of them has few of the rows, so it is solved on a kernel of those rows alone."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial

import numpy as np

from svmfleet.core.classes import class_pairs
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.solver.kernel_tiles import padded
from svmfleet.core.solver.solve import scratch_bytes, solve
from svmfleet.core.solver.store import KernelStack
from svmfleet.core.targets import Training
from svmfleet.core.tasks.fitter import Solutions
from svmfleet.core.tasks.fitting import BATCH_CELLS, BYTES_A_CELL, SmoFitter, Solver
from svmfleet.core.workspace import Buffer

_STACK_ENTRIES = 2**18  # of the kernels of small pairs that go to the solver at once


def suits(data: Dataset) -> bool:
    """Each kernel entry is computed about twice, which few classes or many features do not repay."""
    return data.classes >= max(8, data.x.shape[1] / 4)


class ManyClassFitter(SmoFitter):
    """Its solutions' coefficients are (candidates, classes, rows): a row's, against each other class."""

    @cached_property
    def _codes(self) -> Ints:
        return np.array(self.targets.training.y[0], np.int64)

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self._codes, minlength=self.targets.training.classes)

    @cached_property
    def _by_class(self) -> Ints:
        return np.argsort(self._codes, kind="stable")

    def solutions(self) -> Iterator[Solutions]:
        classes = self.targets.training.classes
        for places in self._batches(classes * len(self._codes)):
            yield self._solve_pairs(places)

    def _solve_pairs(self, places: list[int]) -> Solutions:
        training, count = self.targets.training, len(places)
        coefficients = np.zeros((count, training.classes, len(self._codes)))
        bias, tube = np.zeros((2, count, len(class_pairs(training.classes)[0])))
        status, steps = np.zeros((2, count), np.int64)
        first, second = class_pairs(training.classes)
        for pairs in self._groups(count):
            rows, y = self._rows_of(pairs)
            weight = training.weight[0, rows] * np.abs(y)
            own = Training(y, weight, training.recency[rows[0]], classes=0)
            with self._solver_among(rows, own, count) as (solver, scratch):
                part = self._solve(places, own, np.arange(len(pairs)), solver, scratch)
            pair, place = np.nonzero(y)
            other = np.where(y[pair, place] > 0, second[pairs[pair]], first[pairs[pair]])
            coefficients[:, other, rows[pair, place]] = part.coefficients[:, pair, place]
            bias[:, pairs] = part.bias
            status, steps = np.maximum(status, part.status), steps + part.steps
        return Solutions(places, status, steps, coefficients, bias, tube)

    def _groups(self, candidates: int) -> Iterator[Ints]:
        """The pairs, largest first. Small ones of like size go together, which spreads the setting up."""
        sizes = np.add(*(self._sizes[side] for side in class_pairs(len(self._sizes))))
        order = np.argsort(-sizes, kind="stable")
        by_age = any(candidate.oldest_weight < 1 for candidate in self._candidates)  # differs between pairs
        while order.size:
            rows = max(int(sizes[order[0]]), 1)
            room = min(_STACK_ENTRIES // (rows * padded(rows)), BATCH_CELLS // (rows * candidates))
            some, order = np.split(order, [1 if by_age else max(room, 1)])
            yield some

    def _rows_of(self, pairs: Ints) -> tuple[Ints, Floats]:
        """(pairs, places): each pair's rows, and y: +1 for its first class, −1 for its second, then 0."""
        first, second = (side[pairs, None] for side in class_pairs(len(self._sizes)))
        ahead, both = self._sizes[first], self._sizes[first] + self._sizes[second]
        place, starts = np.arange(max(both.max(), 1)), self._sizes.cumsum() - self._sizes
        ranks = np.where(place < ahead, starts[first] + place, starts[second] + place - ahead)
        return self._by_class[ranks * (place < both)], np.where(place < ahead, 1.0, -1.0) * (place < both)

    def _solver_among(
        self, rows: Ints, own: Training, candidates: int
    ) -> AbstractContextManager[tuple[Solver, Buffer]]:
        (count, size), dtype = rows.shape, self._pairs.dtype
        if count == 1:
            return self._solver_on(self._pairs.among(rows[0]), own, 1, candidates, None)
        return self._context.workspace.hold(
            None,
            rows.size * padded(size) * dtype.itemsize,
            lambda buffer: partial(solve, KernelStack(self._kernel, self._pairs, rows, buffer)),
            scratch_bytes(size, size, dtype),
            BYTES_A_CELL * candidates * rows.size,
            self._context.poll,
        )

    def _values(self, coefficients: Floats) -> Floats:
        classes = self.targets.training.classes
        first, second = class_pairs(classes)
        values = np.empty((len(coefficients), len(first), len(self.inputs.queries)))
        for code, rows in enumerate(np.split(self._by_class, self._sizes.cumsum()[:-1])):
            against = self._sums(coefficients, rows)
            start = np.searchsorted(first, code)
            values[:, start : start + classes - 1 - code] = against[:, code + 1 :]
            values[:, second == code] += against[:, :code]
        return values

    def support(self, coefficients: Floats) -> tuple[Ints, Floats]:
        support, against = super().support(coefficients)
        first, second = class_pairs(len(self._sizes))
        by_pair = np.zeros((len(support), len(first)))
        for code in range(len(self._sizes)):
            rows, pairs = self._codes[support] == code, (first == code) | (second == code)
            by_pair[np.ix_(rows, pairs)] = np.delete(against[rows], code, axis=1)
        return support, by_pair
