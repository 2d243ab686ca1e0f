"""Runs a Score task: fits candidates on one split, and judges them on its validation rows."""

from collections.abc import Callable, Iterator

import numpy as np

from svmfleet.core.candidate import Candidate, Problem, Status, by_kernel
from svmfleet.core.classes import class_scores, decide
from svmfleet.core.data import Floats, Ints
from svmfleet.core.folds import EVERY_FOLD, Sides, fold_labels, split_rows
from svmfleet.core.learning.blending import weigh_classes
from svmfleet.core.learning.fits import fit_values, in_cells
from svmfleet.core.metrics import METRICS, Metric, Reference
from svmfleet.core.model_kinds import is_paired
from svmfleet.core.solver.solve import STATUSES
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.fit import fitter_for
from svmfleet.core.tasks.fold_inputs import Context
from svmfleet.core.tasks.least_squares import LeastSquaresFitter
from svmfleet.core.tasks.types import (
    Fitted,
    Score,
    Scored,
    Task,
    TaskResult,
)
from svmfleet.core.workspace import Expired

Execute = Callable[[Task], TaskResult | None]
# Of some of a task's candidates: their places, statuses and steps, and values (candidates, rows, values).
_Solved = tuple[list[int], list[Status], list[int], Floats | None]


def score(context: Context, task: Score, inner: Execute) -> Scored:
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
    fitter = fitter_for(data, problem)(context, problem, split, candidates, task.tolerance)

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
