"""Runs a Fit task, with the solver that suits it."""

from dataclasses import replace

import numpy as np

from svmfleet.core.candidate import Problem
from svmfleet.core.classes import class_scores
from svmfleet.core.data import Dataset
from svmfleet.core.folds import left_out_labels
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.solver.solve import STATUSES
from svmfleet.core.tasks import many_classes
from svmfleet.core.tasks.excerpts import evenly, excerpt
from svmfleet.core.tasks.fitter import Fitter
from svmfleet.core.tasks.fitting import SmoFitter
from svmfleet.core.tasks.fold_inputs import Context
from svmfleet.core.tasks.least_squares import LeastSquaresFitter
from svmfleet.core.tasks.types import (
    Coefficients,
    Fit,
    FitCells,
    Fitted,
)

_STANDARD_ROWS = 2000


def fitter_for(data: Dataset, problem: Problem) -> type[Fitter]:
    if MODELS[problem.model].least_squares:
        return LeastSquaresFitter
    return many_classes.ManyClassFitter if many_classes.suits(data) else SmoFitter


def fit(context: Context, task: Fit) -> Fitted:
    data = context.data
    fitter = fitter_for(data, task.problem)(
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
        support, coefficients = fitter.support(solutions.coefficients[0])
        solution = Coefficients(np.array([len(support)]), support, coefficients, solutions.bias)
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


def fit_cells(context: Context, task: FitCells) -> Fitted:
    parts = np.split(np.arange(len(task.rows)), task.sizes.cumsum()[:-1])
    trains, results = parts[::2], []
    for train, validation in zip(trains, parts[1::2], strict=True):
        results.append(fit(replace(context, data=excerpt(task.data, train, validation)), task.task))
        if results[-1].values is None and results[-1].solution is None:
            return results[-1]
    status = next((fitted.status for fitted in results if fitted.status != "ok"), results[0].status)
    steps = sum(fitted.steps for fitted in results)
    if values := [fitted.values for fitted in results if fitted.values is not None]:
        return Fitted(status, values=np.concatenate(values), steps=steps)
    cells = [fitted.solution for fitted in results if fitted.solution]
    joined = Coefficients(
        counts=np.concatenate([cell.counts for cell in cells]),
        support=task.rows[
            np.concatenate([train[cell.support] for train, cell in zip(trains, cells, strict=True)])
        ],
        coefficients=np.concatenate([cell.coefficients for cell in cells]),
        bias=np.concatenate([cell.bias for cell in cells]),
    )
    return Fitted(status, solution=joined, steps=steps)
