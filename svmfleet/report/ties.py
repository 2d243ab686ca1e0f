"""Features that cannot move alone, as in a mixture or a spectrum, and how the others then move with them."""

from dataclasses import dataclass

import numpy as np

from svmfleet.core.data import Floats, Ints

_THIN = 0.02  # the variance, in standardised features, of a direction in which the rows hardly vary
_SLIGHT = 0.1  # deviations that the others move for one of the feature's, which is not worth a word
_INDEPENDENT = 0.1  # the least determinant of two directions' cosines at which they span a surface
_MOST_FEATURES = 1000


@dataclass(frozen=True)
class Ties:
    features: Ints  # the numeric ones that vary
    deviations: Floats
    thin: Floats  # (features, directions) orthonormal, in standardised features

    def moved(self, x: Floats, columns: dict[int, Floats]) -> Floats:
        """The rows with new values in some columns, and the least other change that keeps the ties."""
        moved = x.copy()
        if tied := [feature for feature in columns if self.holds(feature)]:
            own = np.searchsorted(self.features, tied)
            changes = np.column_stack([columns[feature] - x[:, feature] for feature in tied])
            free = self._free(own)
            along = np.linalg.solve(free[:, own], free)
            moved[:, self.features] += (changes / self.deviations[own]) @ along * self.deviations
        for feature, values in columns.items():
            moved[:, feature] = values
        return moved

    def holds(self, feature: int) -> bool:
        share = (self.thin[self.features == feature] ** 2).sum()  # of a step in it that the ties forbid
        return bool(share > _SLIGHT**2)

    def separable(self, first: int, second: int) -> bool:
        """Whether each can move while the other stays."""
        if not (self.holds(first) and self.holds(second)):
            return True
        own = np.searchsorted(self.features, [first, second])
        overlap = self._free(own)[:, own]
        return bool(np.linalg.det(overlap) > _INDEPENDENT * overlap.diagonal().prod())

    def _free(self, own: Ints) -> Floats:
        """A step in each of these features, without its part in the thin directions."""
        steps: Floats = (own[:, None] == np.arange(len(self.features))) - self.thin[own] @ self.thin.T
        return steps


NO_TIES = Ties(np.empty(0, np.int64), np.empty(0), np.empty((0, 0)))


def find_ties(x: Floats, categorical: tuple[int, ...]) -> Ties:
    """None are found in a table so short for its width that chance would make them."""
    numeric = np.delete(np.arange(x.shape[1]), categorical)
    rows = x[~np.isnan(x[:, numeric]).any(axis=1)]
    if not 1 < len(numeric) <= min(len(rows) // 2 - 2, _MOST_FEATURES):
        return NO_TIES
    features = numeric[np.ptp(rows[:, numeric], axis=0) > 0]
    deviations = rows[:, features].std(axis=0)
    standard = (rows[:, features] - rows[:, features].mean(axis=0)) / deviations
    variances, directions = np.linalg.eigh(standard.T @ standard / len(rows))
    return Ties(features, deviations, directions[:, variances < _THIN])
