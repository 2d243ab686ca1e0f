"""What a model expects of settings, and the chance that a new run falls within limits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from svmfleet.core.data import Floats, Mask
from svmfleet.optimise.design import Design
from svmfleet.optimise.specification import Requirement
from svmfleet.tables.schema import Schema

# A search goes where the model errs in its favour, and to the edges of the data. So its errors are taken
# to be this much wider than those of the held-out rows.
_CAUTION = 1.25
_LEVELS = (0.5, 0.8, 0.9)  # of the intervals that outline the errors' distribution

Interval = tuple[Floats, Floats]


@dataclass(frozen=True)
class Surface:
    """A model as the search sees it. The functions take encoded rows, and answer with a column a response."""

    schema: Schema
    design: Design
    responses: tuple[str, ...]
    held_out: int  # the rows behind the intervals; 0 if there are none
    predict: Callable[[Floats, tuple[float, ...]], tuple[Floats, list[Interval]]]  # and an interval a level
    outside: Callable[[Floats], Mask]

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(level for level in _LEVELS if level <= self.surest + 1e-9)

    @property
    def surest(self) -> float:
        """The highest chance that so many held-out rows can show."""
        return self.held_out / (self.held_out + 1)


def chance(surface: Surface, wanted: Requirement, predicted: Floats, intervals: list[Interval]) -> Floats:
    """For each row, from its intervals at `surface.levels`."""
    ends = [*(low for low, _ in reversed(intervals)), predicted, *(high for _, high in intervals)]
    quantiles = np.array([end[:, wanted.response] for end in ends])
    upper = ndtri((1 + np.array(surface.levels)) / 2)
    scores = np.concatenate([-upper[::-1], [0], upper]) / _CAUTION
    inside = _share_below(wanted.high, quantiles, scores) - _share_below(wanted.low, quantiles, scores)
    return inside.clip(0, surface.surest)


def _share_below(limit: float, quantiles: Floats, scores: Floats) -> Floats:
    """Normal scores are straight between the quantiles (levels, rows), and go on from the outermost."""
    if np.isinf(limit):
        return np.full(quantiles.shape[1], float(limit > 0))
    rows, middle = np.arange(quantiles.shape[1]), len(scores) // 2
    passed = (quantiles <= limit).sum(axis=0)
    first = np.where(passed == len(scores), middle, np.maximum(passed - 1, 0))
    second = np.where(passed == 0, middle, np.minimum(passed, len(scores) - 1))
    start, width = quantiles[first, rows], quantiles[second, rows] - quantiles[first, rows]
    along = np.divide(limit - start, width, out=np.where(passed > 0, np.inf, -np.inf), where=width > 0)
    shares: Floats = ndtr(scores[first] + along * (scores[second] - scores[first]))
    return shares
