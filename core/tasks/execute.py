"""Runs a task."""

from functools import partial

import numpy as np

from svmfleet.core.candidate import Candidate, by_kernel
from svmfleet.core.data import Dataset
from svmfleet.core.folds import split_rows
from svmfleet.core.learning.evidence import weigh
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.core.search.registry import ROUTINES
from svmfleet.core.solver.solve import STATUSES
from svmfleet.core.solver.types import OVERFLOW
from svmfleet.core.strategy import drive
from svmfleet.core.tasks import many_classes
from svmfleet.core.tasks.baselines import baselines
from svmfleet.core.tasks.fitting import Fitter
from svmfleet.core.tasks.fold_inputs import Context, inputs_of
from svmfleet.core.tasks.relevance import relevance
from svmfleet.core.tasks.types import Fit, Fitted, Run, Score, Scored, Task, TaskResult, Weigh
from svmfleet.core.workspace import Control, Expired, Workspace


def execute(task: Task, data: Dataset, workspace: Workspace, control: Control) -> TaskResult | None:
    """None if the time limit stopped the task. Raises Cancelled. Limit BLAS to one thread around this."""
    context = Context(data, workspace, partial(control.poll, task.essential))
    try:
        context.poll()
        if isinstance(task, Run):
            return drive(
                ROUTINES[task.routine](data, task), lambda inner: execute(inner, data, workspace, control)
            )
        if isinstance(task, Weigh):
            return weigh(context, task)
        return _score(context, task) if isinstance(task, Score) else _fit(context, task)
    except Expired:
        return None


def _fitter(data: Dataset) -> type[Fitter]:
    return many_classes.ManyClassFitter if many_classes.suits(data) else Fitter


def _score(context: Context, task: Score) -> Scored:
    data, metric, targets = context.data, METRICS[task.metric], task.problem.targets

    def make_reference() -> tuple[Reference, int]:
        y = data.y_of(split_rows(data, task.split.scope)[0], targets)
        return Reference(y, data.classes), y.nbytes

    reference = context.workspace.cached((data.digest, task.split.scope, targets), make_reference)
    status, steps = np.full(len(task.candidates), OVERFLOW), np.zeros(len(task.candidates), np.int64)
    no_rows = np.empty((0, len(targets)))
    sums = np.zeros((len(task.candidates), *metric.sums(no_rows, no_rows, reference).shape))
    for places in by_kernel(task.candidates):
        fitter = _fitter(data)(
            context, task.problem, task.split, [task.candidates[n] for n in places], task.tolerance
        )
        y = data.y_of(fitter.inputs.validation, targets)
        for solutions in () if fitter.overflows else fitter.solutions():
            solved = [places[n] for n in solutions.places]
            status[solved], steps[solved] = solutions.status, solutions.steps
            with np.errstate(all="ignore"):  # a score that is not finite marks its trial as an overflow
                sums[solved] = metric.sums(y, fitter.predictions(solutions), reference)
    return Scored(tuple(STATUSES[code] for code in status), tuple(steps.tolist()), sums)


def _fit(context: Context, task: Fit) -> Fitted:
    data = context.data
    fitter = _fitter(data)(
        context, task.problem, task.split, [task.candidate], task.tolerance, task.step_limit
    )
    if fitter.overflows:
        return Fitted("overflow")
    (solutions,) = fitter.solutions()
    status, inputs = STATUSES[solutions.status[0]], fitter.inputs
    if task.keep == "predictions":
        y = data.y_of(inputs.train, task.problem.targets)
        weight = np.ones(len(y)) if data.weight is None else data.weight[inputs.train]
        plain = inputs_of(context, task.split, Candidate())
        simple = baselines(plain.points, y, weight, plain.queries, data.classes)
        return Fitted(status, predictions=fitter.predictions(solutions)[0], baselines=simple)
    expansion = fitter.expansion(solutions)
    if task.keep == "model":
        return Fitted(status, expansion, steps=int(solutions.steps[0]))
    return Fitted(status, expansion, relevance(expansion, data.x[inputs.train], fitter.targets.scale))
