"""A split's features and targets after preprocessing, cached for the tasks that share them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from svmfleet.core import formulations
from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import Split, split_rows
from svmfleet.core.preprocessing import Transform, fit_transform, mean_and_deviation
from svmfleet.core.workspace import Workspace


@dataclass(frozen=True)
class Context:
    """What a running task has besides its own fields."""

    data: Dataset
    workspace: Workspace
    poll: Callable[[], None]


@dataclass(frozen=True)
class Inputs:
    """A split's rows after preprocessing."""

    train: Ints
    validation: Ints
    transform: Transform
    points: Floats  # (training rows, outputs)
    queries: Floats  # (validation rows, outputs)

    def widened(self, widths: tuple[float, ...]) -> "Inputs":
        if not widths:
            return self
        factor = 1 / np.array(widths)[self.transform.source]
        transform = structs.replace(
            self.transform, scale=self.transform.scale * factor, shift=self.transform.shift * factor
        )
        return Inputs(self.train, self.validation, transform, self.points * factor, self.queries * factor)


@dataclass(frozen=True)
class Targets:
    training: formulations.Training
    centre: Floats  # (targets,)
    scale: Floats
    unit: float  # under 1 for unscaled targets so small that the tolerance must shrink with them


def inputs_of(context: Context, split: Split, candidate: Candidate) -> Inputs:
    data = context.data

    def make() -> tuple[Inputs, int]:
        train, validation = split_rows(data, split)
        x = data.x[train]
        transform = fit_transform(x, data.categorical, candidate.dropped, candidate.preprocessing)
        inputs = Inputs(train, validation, transform, transform(x), transform(data.x[validation]))
        return inputs, inputs.points.nbytes + inputs.queries.nbytes + 8 * len(data.x)

    how = structs.replace(candidate.preprocessing, scale_y="standard")
    return context.workspace.cached((data.digest, split, candidate.dropped, how), make).widened(
        candidate.widths
    )


def targets_of(
    context: Context, split: Split, problem: Problem, candidate: Candidate, train: Ints
) -> Targets:
    data, scaled = context.data, candidate.preprocessing.scale_y == "standard" and not context.data.classes

    def make() -> tuple[Targets, int]:
        y = data.y_of(train, problem.targets)
        mean, deviation = mean_and_deviation(y)
        deviation[deviation == 0] = 1
        centre, scale = (mean, deviation) if scaled else (np.zeros_like(mean), np.ones_like(mean))
        unit = 1.0 if data.classes else min(float((deviation / scale).min()), 1.0)
        weight = ~np.isnan(y.T) * (1.0 if data.weight is None else data.weight[train])
        if problem.balanced:
            _, codes, sizes = np.unique(y[:, 0], return_inverse=True, return_counts=True)
            weight = weight * len(y) / (len(sizes) * sizes[codes])
        order = (
            np.arange(len(train))
            if data.time is None
            else np.unique(data.time[train], return_inverse=True)[1]
        )
        training = formulations.Training(
            np.nan_to_num((y - centre) / scale).T.copy(),
            weight.copy(),
            order / max(order.max(), 1),
            data.classes,
        )
        return Targets(training, centre, scale, unit), 3 * y.nbytes

    return context.workspace.cached((data.digest, split, problem.targets, problem.balanced, scaled), make)
