"""Training rows' targets as the solvers see them: warped, scaled and weighted."""

from dataclasses import dataclass

import numpy as np

from svmfleet.core.candidate import Candidate, Preprocessing, Problem
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.preprocessing import fit_warp, mean_and_deviation
from svmfleet.core.transform import Warp

_FAR_LEVEL = 1000  # deviations from 0


@dataclass(frozen=True)
class Training:
    y: Floats  # (targets, rows), scaled and 0 where blank; or class codes
    weight: Floats  # (targets, rows), 0 where blank
    recency: Floats  # (rows,) from 0 for the oldest to 1 for the newest
    classes: int

    def cost(self, candidate: Candidate) -> Floats | float:
        """C for each row, before its weight."""
        oldest = candidate.oldest_weight
        if oldest == 1:
            return candidate.C
        return candidate.C * (oldest + (1 - oldest) * self.recency**candidate.weight_power)

    def goals(self) -> Floats:
        """(values, rows) for least squares: the targets, or ±1 for each class. Of two, the first will do."""
        if not self.classes:
            return self.y
        return np.where(self.y == np.arange(self.classes if self.classes > 2 else 1)[:, None], 1.0, -1.0)


@dataclass(frozen=True)
class Targets:
    training: Training
    centre: Floats  # (targets,)
    scale: Floats
    unit: float  # under 1 for unscaled targets so small that the tolerance must shrink with them
    warp: Warp | None  # comes before the centre and the scale

    def unscaled(self, values: Floats) -> Floats:
        """Values (..., values) in the targets' own units."""
        values = values * self.scale + self.centre
        return self.warp.undone(values) if self.warp else values


def prepare_targets(data: Dataset, problem: Problem, how: Preprocessing, train: Ints) -> Targets:
    y = problem.y(data, train)
    if warp := fit_warp(y, how.target_power):
        y = warp(y)
    mean, deviation = mean_and_deviation(y)
    deviation[deviation == 0] = 1
    scaled = how.scale_y == "standard" and not data.classes
    centre, scale = (mean, deviation) if scaled else (np.zeros_like(mean), np.ones_like(mean))
    if not data.classes and not problem.shared_bias:
        # A target's own bias takes any level, and one so far out would leave float32 no digits for the rest.
        centre = np.where(np.abs(mean) > _FAR_LEVEL * deviation, mean, centre)
    unit = 1.0 if data.classes else min(float((deviation / scale).min()), 1.0)
    weight = ~np.isnan(y.T) * (1.0 if data.weight is None else data.weight[train])
    if problem.balanced:
        _, codes, sizes = np.unique(y[:, 0], return_inverse=True, return_counts=True)
        weight = weight * len(y) / (len(sizes) * sizes[codes])
    order = (
        np.arange(len(train)) if data.time is None else np.unique(data.time[train], return_inverse=True)[1]
    )
    standard = np.nan_to_num((y - centre) / scale).T.copy()
    training = Training(standard, weight.copy(), order / max(order.max(), 1), data.classes)
    return Targets(training, centre, scale, unit, warp)
