"""Runs searches on a known function in place of the solver."""

import numpy as np

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.search.registry import ROUTINES, SEARCHES, parse_settings
from svmfleet.core.search.space import Axis, Space
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.types import Run, Scored, Study

CUBE = tuple(Axis(name, 0, 1, log=False) for name in ("C", "gamma", "epsilon"))


def table(rows=20, features=2):
    return Dataset(np.zeros((rows, features)), np.arange(rows, dtype=float)[:, None])


def point(candidate):
    return np.array([candidate.C, candidate.gamma, candidate.epsilon])


def bowl(candidate):
    return float(((point(candidate) - [0.31, 0.72, 0.58]) ** 2).sum())


class Landscape:
    """An executor for which a candidate's MSE is `function(candidate)`; None stands for a failed fit."""

    def __init__(self, function=bowl, data=None):
        self.function, self.data, self.tasks = function, data or table(), []

    def __call__(self, task):
        self.tasks.append(task)
        if isinstance(task, Run):
            return drive(ROUTINES[task.routine](self.data, task), self)
        values = [self.function(candidate) for candidate in task.candidates]
        statuses = tuple("step-limit" if value is None else "ok" for value in values)
        return Scored(statuses, (1,) * len(values), np.array([[[1.0, value or 0.0]] for value in values]))

    def strategy(self, name, axes=CUBE, budget=None, seed=0, scope=None, **raw):
        space = Space(Candidate(), tuple(axes))
        settings = parse_settings(name, raw, space, budget)
        budget = budget or SEARCHES[name].budget(space, settings)
        scoped = {"scope": scope} if scope else {}
        study = Study(Problem(), space, "mse", folds=2, budget=budget, seed=(seed,), **scoped)
        return SEARCHES[name].run(self.data, study, settings)

    def search(self, name, *args, **kwargs):
        return drive(self.strategy(name, *args, **kwargs), self)
