"""Runs tasks and jobs on the test's own thread, and makes small seeded tables for them."""

import numpy as np

from svmfleet.core.candidate import Candidate, Preprocessing, Problem
from svmfleet.core.folds import Split
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import plan
from svmfleet.core.search.space import Axis
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit
from svmfleet.core.workspace import Control, Workspace

RAW = Preprocessing(scale_x="none", scale_y="none")


def table(seed, rows=80, features=4, targets=1, noise=0.2):
    """Standardised features, and standardised smooth functions of them with noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    y = np.sin(x @ rng.normal(size=(features, targets)) / np.sqrt(features) * 1.5)
    y += noise * rng.normal(size=y.shape)
    return (x - x.mean(0)) / x.std(0), (y - y.mean(0)) / y.std(0)


def run(task, data, memory=2**30):
    return execute(task, data, Workspace(memory, 1), Control())


def fit(data, model="eps-svr", *, shared_bias=False, balanced=False, memory=2**30, **params):
    """One fit on all rows, unscaled unless `preprocessing` is given."""
    problem = Problem(model, tuple(range(data.y.shape[1])), shared_bias, balanced)
    fitted = run(Fit(problem, Split(), Candidate(**{"preprocessing": RAW} | params)), data, memory)
    assert fitted.status == "ok"
    return fitted.expansion


def search(data, params=None, **options):
    """A job's outcome; without an estimate unless asked. `params` maps names to lists of values."""
    axes = tuple(Axis(name, values=tuple(values)) for name, values in (params or {}).items())
    job = Job(**{"params": axes, "estimate": False, "search": "grid" if axes else "auto"} | options)
    workspace, control = Workspace(2**30, 1), Control()
    return drive(plan(job, data), lambda task: execute(task, data, workspace, control))
