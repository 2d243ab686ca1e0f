"""Runs a task."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from svmfleet.core.candidate import Candidate, Problem, Status, by_kernel
from svmfleet.core.classes import class_scores, decide
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import EVERY_FOLD, fold_labels, left_out_labels, split_rows
from svmfleet.core.learning import regions
from svmfleet.core.learning.blending import weigh_classes
from svmfleet.core.learning.blocks import Evidence
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.fits import Sides, fit_values, in_cells
from svmfleet.core.learning.learn import learn
from svmfleet.core.metrics import METRICS, Metric, Reference
from svmfleet.core.model_kinds import MODELS, is_paired
from svmfleet.core.search.registry import ROUTINES
from svmfleet.core.solver.solve import STATUSES
from svmfleet.core.strategy import drive
from svmfleet.core.tasks import many_classes
from svmfleet.core.tasks.baselines import baselines
from svmfleet.core.tasks.excerpts import evenly
from svmfleet.core.tasks.fitter import Fitter
from svmfleet.core.tasks.fitting import SmoFitter
from svmfleet.core.tasks.fold_inputs import Context, inputs_of, targets_of
from svmfleet.core.tasks.least_squares import LeastSquaresFitter
from svmfleet.core.tasks.types import (
    Coefficients,
    Fit,
    Fitted,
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
    Scored,
    Task,
    TaskResult,
    Within,
)
from svmfleet.core.workspace import Control, Expired, Workspace

_STANDARD_ROWS = 2000

Execute = Callable[[Task], TaskResult | None]
# Of some of a task's candidates: their places, statuses and steps, and values (candidates, rows, values).
_Solved = tuple[list[int], list[Status], list[int], Floats | None]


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
                return _score(context, task, inner)
            case Fit():
                return _fit(context, task)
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


def _fitter(data: Dataset, problem: Problem) -> type[Fitter]:
    if MODELS[problem.model].least_squares:
        return LeastSquaresFitter
    return many_classes.ManyClassFitter if many_classes.suits(data) else SmoFitter


def _score(context: Context, task: Score, inner: Execute) -> Scored:
    data, metric, problem = context.data, METRICS[task.metric], task.problem

    def make_reference() -> tuple[Reference, int]:
        y = problem.y(data, split_rows(data, task.split.scope)[0])
        return Reference(y, data.classes), y.nbytes

    reference = context.workspace.cached((data.digest, task.split.scope, problem), make_reference)
    statuses: list[Status] = ["overflow"] * len(task.candidates)
    steps = [0] * len(task.candidates)
    no_rows = np.empty((0, len(problem.targets)))
    nothing = no_rows if metric.reads == "predictions" else np.empty((0, data.classes))
    sums = np.zeros((len(task.candidates), *metric.sums(no_rows, nothing, reference).shape))
    for places in by_kernel(task.candidates):
        rows, batches = _solved(context, task, [task.candidates[n] for n in places], inner)
        y = problem.y(data, rows)
        for some, own_statuses, own_steps, values in batches:
            solved = [places[n] for n in some]
            for place, status, count in zip(solved, own_statuses, own_steps, strict=True):
                statuses[place], steps[place] = status, count
            if values is not None:
                with np.errstate(all="ignore"):  # a score that is not finite marks its trial as an overflow
                    sums[solved] = metric.sums(
                        y, _as_read(metric, problem, data.classes, y, values), reference
                    )
    return Scored(tuple(statuses), tuple(steps), sums)


def _as_read(metric: Metric, problem: Problem, classes: int, y: Floats, values: Floats) -> Floats:
    """Candidates' values in the form that a criterion takes. For probabilities, each is calibrated on y."""
    paired = is_paired(problem.model, classes)
    if metric.reads == "predictions":
        return decide(values, classes, paired)
    scores = class_scores(values, classes, paired)
    for own in scores if metric.reads == "probabilities" else ():
        if np.isfinite(own).all():
            fitted = weigh_classes(own[None], y[:, 0].astype(np.int64), np.ones(len(y)), np.zeros(1), 1)[1]
            own[:] = fitted(own)
    return scores


def _solved(
    context: Context, task: Score, candidates: list[Candidate], inner: Execute
) -> tuple[Ints, Iterator[_Solved]]:
    """The rows that are judged, and their values from candidates that share a kernel."""
    data, problem, split = context.data, task.problem, task.split
    if split.cuts and split.cuts[-1].index == EVERY_FOLD:
        closed = LeastSquaresFitter(context, problem, split.scope, candidates, task.tolerance)
        results = (
            Fitted("stalled" if v is None else "ok", values=v)
            for v in closed.left_out(fold_labels(data, split))
        )
        return closed.inputs.train, _one_by_one(results)
    if candidates[0].cells and in_cells(candidates[0], len((sides := Sides.of(data, split)).train)):
        fits = (fit_values(data, problem, sides, c, task.essential, task.tolerance) for c in candidates)
        return sides.validation, _one_by_one(drive(fit, inner) for fit in fits)
    fitter = _fitter(data, problem)(context, problem, split, candidates, task.tolerance)

    def batches() -> Iterator[_Solved]:
        for solutions in () if fitter.overflows else fitter.solutions():
            with np.errstate(all="ignore"):
                values = fitter.values(solutions)
            yield (
                solutions.places,
                [STATUSES[code] for code in solutions.status],
                solutions.steps.tolist(),
                values,
            )

    return fitter.inputs.validation, batches()


def _one_by_one(results: Iterator[Fitted | None]) -> Iterator[_Solved]:
    for place, fitted in enumerate(results):
        if fitted is None:
            raise Expired
        yield [place], [fitted.status], [fitted.steps], None if fitted.values is None else fitted.values[None]


def _fit(context: Context, task: Fit) -> Fitted:
    data = context.data
    fitter = _fitter(data, task.problem)(
        context, task.problem, task.split, [task.candidate], task.tolerance, task.step_limit
    )
    if fitter.overflows:
        return Fitted("overflow")
    if task.keep == "left out":
        assert isinstance(fitter, LeastSquaresFitter)
        (values,) = fitter.left_out(left_out_labels(data, fitter.inputs.train))
        return Fitted("stalled" if values is None else "ok", values=values)
    (solutions,) = fitter.solutions()
    status, steps = STATUSES[solutions.status[0]], int(solutions.steps[0])
    if status == "overflow" or (status != "ok" and MODELS[task.problem.model].least_squares):
        return Fitted(status)
    if task.keep == "values":
        return Fitted(status, values=fitter.values(solutions)[0], steps=steps)
    if task.keep == "coefficients":
        solution = Coefficients(*fitter.support(solutions.coefficients[0]), solutions.bias[0])
        return Fitted(status, solution=solution, steps=steps)
    expansion = fitter.expansion(solutions)
    if task.keep == "standard scores":
        trained, held = (
            class_scores(expansion.values(data.x[rows], fast=True), data.classes, expansion.paired)
            for rows in (evenly(fitter.inputs.train, _STANDARD_ROWS), fitter.inputs.validation)
        )
        centres = trained.mean(axis=0)
        spread = float((trained - centres).std()) or 1.0
        return Fitted(status, values=(held - centres) / spread, centres=centres, spread=spread)
    return Fitted(status, expansion, steps=steps)


def _learn(context: Context, task: Learn) -> Learned:
    data, candidate, recipe = context.data, task.candidate, task.candidate.recipe
    assert recipe is not None
    inputs = inputs_of(context, task.split, candidate)
    training = targets_of(context, task.split, task.problem, candidate, inputs.train).training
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
    if task.first is None:
        return Routed(*task.regions.shares(inputs))
    return Routed(regions.offers(task.regions, inputs, task.first), np.empty(0))
