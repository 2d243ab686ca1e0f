"""Runs a task."""

from dataclasses import replace
from functools import partial

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Dataset
from svmfleet.core.learning import regions
from svmfleet.core.learning.blocks import Evidence
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.learn import learn
from svmfleet.core.search.registry import ROUTINES
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.baselines import baselines
from svmfleet.core.tasks.fit import fit, fit_cells
from svmfleet.core.tasks.fold_inputs import Context, inputs_of, targets_of
from svmfleet.core.tasks.score import score
from svmfleet.core.tasks.types import (
    Fit,
    FitCells,
    Guess,
    Guessed,
    Learn,
    Learned,
    Place,
    Placed,
    Route,
    Routed,
    Run,
    Score,
    Task,
    TaskResult,
    Within,
)
from svmfleet.core.workspace import Control, Expired, Workspace


def execute(task: Task, data: Dataset, workspace: Workspace, control: Control) -> TaskResult | None:
    """None if the time limit stopped the task. Raises Cancelled. Limit BLAS to one thread around this."""
    context = Context(data, workspace, partial(control.poll, task.essential))
    inner = partial(execute, data=data, workspace=workspace, control=control)
    try:
        context.poll()
        match task:
            case Within():
                return execute(task.task, task.data, workspace, control)
            case Run():
                return drive(ROUTINES[task.routine](data, task), inner)
            case Score():
                return score(context, task, inner)
            case Fit():
                return fit(context, task)
            case FitCells():
                return fit_cells(context, task)
            case Learn():
                return _learn(context, task)
            case Guess():
                return _guess(context, task)
            case Place():
                return Placed(
                    regions.place(task.transform(task.x), task.transform.rough, task.gamma, task.count)
                )
            case Route():
                return _route(task)
    except Expired:
        return None


def _learn(context: Context, task: Learn) -> Learned:
    data, candidate, recipe = context.data, task.candidate, task.candidate.recipe
    assert recipe is not None
    inputs = inputs_of(context, task.split, candidate)
    training = targets_of(context, task.split, task.problem, candidate, inputs.train).training
    training = replace(training, weight=training.weight * training.cost(candidate) / candidate.C)
    columns = Columns(recipe, inputs.transform, inputs.points)
    group = None if data.group is None else data.group[inputs.train]
    evidence = Evidence(columns, training, group, np.random.default_rng((task.split.seed, recipe.draw)))
    return Learned(*learn(candidate, columns, evidence, data.x.shape[1], context.poll))


def _guess(context: Context, task: Guess) -> Guessed:
    data, plain = context.data, inputs_of(context, task.split, Candidate())
    y = task.problem.y(data, plain.train)
    weight = np.ones(len(y)) if data.weight is None else data.weight[plain.train]
    return Guessed(baselines(plain.points, y, weight, plain.queries, data.classes))


def _route(task: Route) -> Routed:
    inputs = task.transform(task.x)
    if not task.training:
        return Routed(*task.regions.shares(inputs))
    return Routed(regions.offers(task.regions, inputs, task.rows), np.empty(0))
