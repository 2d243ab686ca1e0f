"""A split's features and targets after preprocessing, cached for the tasks that share them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import Split, split_rows
from svmfleet.core.preprocessing import fit_transform
from svmfleet.core.targets import Targets, prepare_targets
from svmfleet.core.transform import Transform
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
        transform = self.transform.stretched(factor)
        return Inputs(self.train, self.validation, transform, self.points * factor, self.queries * factor)


def inputs_of(context: Context, split: Split, candidate: Candidate) -> Inputs:
    data = context.data

    def make() -> tuple[Inputs, int]:
        train, validation = split_rows(data, split)
        x = data.x[train]
        transform = candidate.learned or fit_transform(x, data.categorical, candidate.dropped, how)
        inputs = Inputs(train, validation, transform, transform(x), transform(data.x[validation]))
        return inputs, inputs.points.nbytes + inputs.queries.nbytes + 8 * len(data.x)

    how = structs.replace(candidate.preprocessing, scale_y="standard", target_power=1.0)
    inputs = context.workspace.cached((data.digest, split, candidate.dropped, how, candidate.learned), make)
    return inputs if candidate.learned else inputs.widened(candidate.widths)


def targets_of(
    context: Context, split: Split, problem: Problem, candidate: Candidate, train: Ints
) -> Targets:
    data, how = context.data, candidate.preprocessing

    def make() -> tuple[Targets, int]:
        targets = prepare_targets(data, problem, how, train)
        return targets, 3 * targets.training.y.nbytes

    key = data.digest, split, structs.replace(problem, model="eps-svr"), how.scale_y, how.target_power
    return context.workspace.cached(key, make)
