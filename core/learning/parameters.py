"""The numbers that the optimiser moves, the kernel's weights that they stand for, and their prior.

First come six logs for the whole kernel. Then each group of columns has the log of its factor, each ranked
column that of a further factor, and the mix its departure from the identity.
"""

import numpy as np

from svmfleet.core.candidate import Recipe
from svmfleet.core.data import Floats, Ints
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.likelihood import Weights

# A group's noise is relative to a row's, so that a few repeated rows put no floor under the two together.
NOISE, GROUP_NOISE, SMOOTH, ROUGH, TREND, ADDITIVE = range(6)
# For each of those: where its prior is centred, the prior's deviation, and the least and the most it may be.
_WHOLE = np.array(
    [
        (-3, 4, -18, 5),
        (-2, 3, -10, 14),
        (-1, 1.5, -7, 4),
        (-1.5, 1.5, -7, 4),
        (-2, 2, -7, 6),
        (-1.5, 2, -7, 4),
    ]
)
# Where the rows are too few to tell a trend from a slow wave, the trend is expected to be large.
_FEW_ROWS, _LARGE_TREND = 256, -0.5
_FARTHEST = 7.0  # for a column's log
_STUDENT = 3.0  # degrees of freedom of its prior, whose long tails let a few columns stand out
_MIX = 0.25  # the prior's deviation of an entry of the mix
_NONE = np.empty(0, np.int64)


class Parameters:
    def __init__(self, recipe: Recipe, columns: Columns, mixed: Ints = _NONE) -> None:
        self._recipe, self._groups, self._ranked = recipe, columns.groups, columns.ranked
        self._variance, self._mixed = columns.variance, mixed
        sizes = len(_WHOLE), self._groups.max() + 1, len(self._ranked), len(mixed) ** 2
        self._ends = np.cumsum(sizes)[:-1]
        self.start = np.r_[_WHOLE[:, 0], np.zeros(sum(sizes[1:]))]
        if len(columns.points) <= _FEW_ROWS:
            self.start[TREND] = _LARGE_TREND
        self.narrow_start, self.all_noise = self.start.copy(), self.start.copy()
        self.all_noise[NOISE] = 20
        self.narrow_start[[SMOOTH, ROUGH]] = 1, -3
        free = _FARTHEST * recipe.widths
        self.bounds = [
            *map(tuple, _WHOLE[:, 2:]),
            *[(-free, free)] * sum(sizes[1:3]),
            *[(-50, 50)] * sizes[3],
        ]

    def gamma(self, point: Floats) -> float:
        return float(np.exp(2 * point[SMOOTH])) / self._variance

    def weights(self, point: Floats) -> Weights:
        whole, logs, rough, mix = np.split(point, self._ends)
        by_column = logs[self._groups]
        return Weights(
            noise=float(np.exp(whole[NOISE])),
            group_noise=float(np.exp(whole[NOISE] + whole[GROUP_NOISE])),
            trend=self._recipe.trend * float(np.exp(2 * (whole[TREND] - whole[SMOOTH]))) / 2,
            additive=bool(rough.size) * float(np.exp(2 * (whole[ADDITIVE] - whole[ROUGH]))),
            smooth=np.exp(by_column) * self.gamma(point) ** 0.5,
            rough=np.exp(2 * (whole[ROUGH] + by_column[self._ranked] + rough)) / len(logs),
            mix=np.eye(len(self._mixed)) + _MIX * mix.reshape(2 * self._mixed.shape),
            mixed=self._mixed,
            curve=float(self._recipe.curved),
        )

    def gradient(self, slopes: Weights) -> Floats:
        """By the parameters, from the slopes by the weights."""
        by_column = slopes.smooth.copy()
        by_column[self._ranked] += 2 * slopes.rough
        whole = [
            slopes.noise + slopes.group_noise,
            slopes.group_noise,
            slopes.smooth.sum() - 2 * slopes.trend,
            2 * (slopes.rough.sum() - slopes.additive),
            2 * slopes.trend,
            2 * slopes.additive,
        ]
        return np.concatenate(
            [whole, np.bincount(self._groups, by_column), 2 * slopes.rough, _MIX * slopes.mix.ravel()]
        )

    def penalty(self, point: Floats) -> tuple[float, Floats]:
        """Minus the log of the prior, and its gradient."""
        whole, logs, mix = np.split(point, self._ends[::2])
        caution, standard = self._recipe.caution, (whole - self.start[: len(_WHOLE)]) / _WHOLE[:, 1]
        value = (_STUDENT + 1) / 2 * np.log1p(logs**2 / _STUDENT).sum() + mix @ mix / 2
        gradient = np.r_[(_STUDENT + 1) * logs / (_STUDENT + logs**2), mix]
        return float(standard @ standard / 2 + caution * value), np.r_[
            standard / _WHOLE[:, 1], caution * gradient
        ]

    def freedom(self, point: Floats) -> float:
        """About how many of the columns' parameters the data have settled (after MacKay, 1992)."""
        pushes = (point * self.penalty(point)[1])[len(_WHOLE) :]
        return float(np.minimum(pushes, 1).sum())
