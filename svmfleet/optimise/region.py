"""The settings that are like the training rows, and coordinates in which a search stays among them.

The numbers are placed one after another. Each is what the categories and the earlier numbers predict of it,
plus its coordinate times the deviation that they leave: a Cholesky factor of the covariance does this. It is
then clipped and rounded, and the later ones make up for that. So a mixture keeps its total, and the squared
coordinates add up to the Mahalanobis distance from the training rows. A setting must also lie near some
row in these coordinates, which keeps it out of gaps and on ties that are curved.
"""

import numpy as np
from scipy.spatial.distance import cdist

from svmfleet.core.data import Floats, Ints
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.optimise.specification import Specification

_DETERMINED = 0.02  # a feature with less of its deviation left is taken to follow from the others
_TIED = 0.5  # one with less than this strays from them no further than it did in training
_USUAL = 0.98  # the share of the training rows that set the distance, so that a wild one does not
_ROOM = 1.25  # times their squared distance: a sample stops short of the corners of its region
_NEAR = 1.5  # times the squared distance within which they have a neighbour
_ALWAYS_NEAR = 0.5  # a squared distance, for tables whose rows come in tight bunches
_JITTER = 1e-10
_RESOLUTION = 1e-3  # of a feature's range


class Region:
    """A point has a coordinate for each category, then for each number that is free to move."""

    def __init__(self, wanted: Specification) -> None:
        design, categories = wanted.design, wanted.schema.categories
        self._low, self._high = wanted.low, wanted.high
        self._categorical = np.array(list(categories), np.int64)
        self._sizes = np.array([len(labels) for labels in categories.values()], np.int64)
        self._numeric = numeric = _placing_order(wanted)
        rows = _without_blanks(design.rows, numeric)

        indicators = self._indicators(rows)
        seen = self._indicators(design.rows)
        self._never_together = (seen.T @ seen == 0).astype(np.float64)
        self._centres = np.linalg.lstsq(indicators, rows[:, numeric])[0]
        spans = (design.high - design.low)[numeric]
        self._scale = np.where(spans > 0, np.maximum(rows[:, numeric].std(axis=0), _RESOLUTION * spans), 1)
        standard = (rows[:, numeric] - indicators @ self._centres) / self._scale
        covariance = standard.T @ standard / len(rows) + _JITTER * np.eye(len(numeric))
        self._factor = np.linalg.cholesky(covariance)
        left = self._factor.diagonal()
        coordinates = np.linalg.solve(self._factor, standard.T).T

        self._steps = design.step[numeric]
        self._origins = design.low[numeric]
        finest = self._scale * np.minimum(left, _RESOLUTION * np.maximum(spans / self._scale, 1))
        self._decimals = -np.floor(np.log10(finest)).astype(np.int64)

        # Bounds that hold a feature at an unusual value use up none of the others' room.
        centre = rows[:, numeric].mean(axis=0)
        forced = ((centre.clip(self._low[numeric], self._high[numeric]) - centre) / self._scale) ** 2
        usual = np.quantile((coordinates**2).sum(axis=1), _USUAL, method="higher")
        self._reach = float(_ROOM * max(usual, 1) + np.maximum(forced - 1, 0).sum())

        self._varied = left > _DETERMINED
        self._rows = coordinates[:, self._varied]
        self._near = max(_NEAR * _usual_gap(self._rows), _ALWAYS_NEAR)

        self._free = self._varied & (self._low < self._high)[numeric]
        lowest = np.where(left < _TIED, coordinates.min(axis=0), -(self._reach**0.5))
        highest = np.where(left < _TIED, coordinates.max(axis=0), self._reach**0.5)
        self.lower = np.concatenate([self._low[self._categorical] - 0.49, lowest[self._free]])
        self.upper = np.concatenate([self._high[self._categorical] + 0.49, highest[self._free]])
        points = np.hstack([np.nan_to_num(rows[:, self._categorical]), coordinates[:, self._free]])
        self.training_points = points.clip(self.lower, self.upper)

    def place(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's row of features, and how unusual that is: the region ends at 1."""
        x = np.empty((len(points), len(self._low)))
        x[:, self._categorical] = points[:, : len(self._categorical)].round()
        indicators = self._indicators(x)
        centres = indicators @ self._centres
        coordinates = np.zeros_like(centres)
        coordinates[:, self._free] = points[:, len(self._categorical) :]
        for j, column in enumerate(self._numeric):
            expected = centres[:, j] + self._scale[j] * (coordinates[:, :j] @ self._factor[j, :j])
            deviation = self._scale[j] * self._factor[j, j]
            values = self._rounded(j, expected + deviation * coordinates[:, j])
            x[:, column] = values.clip(self._low[column], self._high[column])
            coordinates[:, j] = (x[:, column] - expected) / deviation
        new_pairs = ((indicators @ self._never_together) * indicators).sum(axis=1)
        gaps = cdist(coordinates[:, self._varied], self._rows, "sqeuclidean").min(axis=1) / self._near
        central = (coordinates**2).sum(axis=1) / self._reach
        return x, np.where(gaps > 1, np.maximum(gaps, central), central) + new_pairs

    def _rounded(self, j: int, values: Floats) -> Floats:
        origin, step = self._origins[j], self._steps[j]
        if step:
            stepped: Floats = origin + step * ((values - origin) / step).round()
            return stepped
        return values.round(self._decimals[j])

    def _indicators(self, x: Floats) -> Floats:
        """A column of ones, then a column for each category."""
        blocks = (
            x[:, [column]] == np.arange(size)
            for column, size in zip(self._categorical, self._sizes, strict=True)
        )
        return np.hstack([np.ones((len(x), 1)), *blocks])


def _usual_gap(rows: Floats) -> float:
    """The squared distance within which most rows have another that is not a replicate."""
    distances = cdist(rows, rows, "sqeuclidean")
    distances[distances < _RESOLUTION] = np.inf
    return float(np.quantile(distances.min(axis=1), _USUAL, method="higher"))


def _placing_order(wanted: Specification) -> Ints:
    """The numeric features, with the least freedom first, so that the later ones can make up for them."""
    design = wanted.design
    bounded = (wanted.low > design.low) | (wanted.high < design.high)
    order = np.lexsort((design.low - design.high, ~bounded, design.step == 0, wanted.low < wanted.high))
    return order[~np.isin(order, list(wanted.schema.categories))]


def _without_blanks(rows: Floats, numeric: Ints) -> Floats:
    """Filled-in blanks would hide an exact total, so their rows are dropped while most rows remain."""
    blank = np.isnan(rows) & np.isin(np.arange(rows.shape[1]), numeric)
    complete = ~blank.any(axis=1)
    if complete.mean() >= 0.5:
        return rows[complete]
    return np.where(blank, mean_and_deviation(rows)[0], rows)
