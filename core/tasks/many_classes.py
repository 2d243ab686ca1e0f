"""With many classes, a pair of them has few of the rows, so it is solved on a kernel of those rows alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from svmfleet.core.classes import class_pairs
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.tasks.fitter import Solutions
from svmfleet.core.tasks.fitting import SmoFitter

_GROUP_ROWS = 100  # smaller classes are taken several at a time, which spreads the cost of setting up


def suits(data: Dataset) -> bool:
    """Each kernel entry is computed about twice, which few classes or many features do not repay."""
    return data.classes >= max(8, data.x.shape[1] / 4)


class ManyClassFitter(SmoFitter):
    """Its solutions' coefficients are (candidates, classes, rows): a row's, against each other class."""

    @cached_property
    def _codes(self) -> Ints:
        return np.array(self.targets.training.y[0], np.int64)

    def solutions(self) -> Iterator[Solutions]:
        classes = self.targets.training.classes
        for places in self._batches(classes * len(self._codes)):
            yield self._solve_pairs(places)

    def _solve_pairs(self, places: list[int]) -> Solutions:
        training, count = self.targets.training, len(places)
        coefficients = np.zeros((count, training.classes, len(self._codes)))
        bias, tube = np.zeros((2, count, len(class_pairs(training.classes)[0])))
        status, steps = np.zeros((2, count), np.int64)
        for pairs, rows in self._parts():
            own = replace(
                training,
                y=training.y[:, rows],
                weight=training.weight[:, rows],
                recency=training.recency[rows],
            )
            with self._solver_on(self._pairs.among(rows), own, len(pairs), count, None) as (solver, scratch):
                part = self._solve(places, own, pairs, solver, scratch)
            pair, row, other = self._members(pairs, rows)
            coefficients[:, other, rows[row]] = part.coefficients[:, pair, row]
            bias[:, pairs] = part.bias
            status, steps = np.maximum(status, part.status), steps + part.steps
        return Solutions(places, status, steps, coefficients, bias, tube)

    def _parts(self) -> Iterator[tuple[Ints, Ints]]:
        """Some of the pairs, and their rows. Each pair is in one part."""
        classes = self.targets.training.classes
        sizes = np.bincount(self._codes, minlength=classes)
        # A class with no rows here joins a group that has some.
        group = np.maximum(sizes.cumsum() - 1, sizes[sizes > 0][0] - 1) // _GROUP_ROWS
        first, second = (group[side] for side in class_pairs(classes))
        of_row = group[self._codes]
        for a, b in combinations_with_replacement(np.unique(group), 2):
            if (pairs := np.flatnonzero((first == a) & (second == b))).size:
                yield pairs, np.flatnonzero((of_row == a) | (of_row == b))

    def _members(self, pairs: Ints, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """For each row of each pair: its places in the two arguments, and the pair's other class."""
        first, second = (side[pairs] for side in class_pairs(self.targets.training.classes))
        codes = self._codes[rows]
        pair, row = np.nonzero((codes == first[:, None]) | (codes == second[:, None]))
        return pair, row, first[pair] + second[pair] - codes[row]

    def _values(self, coefficients: Floats) -> Floats:
        classes = self.targets.training.classes
        by_class = np.stack(
            [self._sums(coefficients, np.flatnonzero(self._codes == c)) for c in range(classes)], 1
        )
        first, second = class_pairs(classes)
        values: Floats = by_class[:, first, second] + by_class[:, second, first]
        return values

    def support(self, coefficients: Floats) -> tuple[Ints, Floats]:
        support, against = super().support(coefficients)
        pairs = np.arange(len(class_pairs(self.targets.training.classes)[0]))
        pair, row, other = self._members(pairs, support)
        by_pair = np.zeros((len(support), len(pairs)))
        by_pair[row, pair] = against[row, other]
        return support, by_pair
