"""A fit in cells is as good as one exact fit, has no seams, and needs the table on no worker."""

import numpy as np
import pytest
from inline import search
from scipy.spatial.distance import cdist

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.cells import Cells
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Sides, Split
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import plan
from svmfleet.core.learning.fits import fit_member, fit_values
from svmfleet.core.solver.nearest import nearest
from svmfleet.core.strategy import drive
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.self_contained import NO_TABLE
from svmfleet.core.workspace import Control, Workspace
from svmfleet.protocol.codec import encode

RNG = np.random.default_rng(0)
X, NEW = RNG.uniform(-1, 1, (1500, 3)), RNG.uniform(-1, 1, (500, 3))
GRID = {"C": [10], "gamma": [0.5]}


def truth(x):
    return np.column_stack([np.sin(4 * x[:, 0]) * x[:, 1], 100 + 10 * np.abs(x[:, 2])])


Y = truth(X) + [0.05, 0.5] * RNG.normal(size=(1500, 2))


def without_table(strategy):
    workspace = Workspace(2**28, 1)
    return drive(strategy, lambda task: execute(task, NO_TABLE, workspace, Control()))


@pytest.mark.parametrize("centres", [4, 33, 100])
def test_the_nearest_centres(centres):
    numbers, distances = nearest(NEW + 1e3, X[:centres] + 1e3, 4)
    exact = cdist(NEW, X[:centres], "sqeuclidean")
    assert numbers.tolist() == exact.argsort(axis=1)[:, :4].tolist()
    assert distances == pytest.approx(np.sort(exact, axis=1)[:, :4], abs=1e-9)


@pytest.mark.parametrize(
    ("model", "more"), [("ls-svm", {}), ("eps-svr", {"epsilon": [0.1]}), ("nu-svr", {"nu": [0.5]})]
)
def test_cells_are_about_as_good_as_one_fit(model, more):
    y = np.where(np.arange(1500)[:, None] % [5, 3] == 1, np.nan, Y)
    data = Dataset(X, y, weight=1.0 + np.arange(1500) % 2)
    exact, cells = (search(data, GRID | more, model=model, cells=size, folds=2) for size in (0, 300))
    assert isinstance(cells.model.members[0], Cells)
    ours, best = (np.std(each.model.predict(NEW) - truth(NEW), axis=0) for each in (cells, exact))
    assert (ours < 1.3 * best).all()
    assert cells.score == pytest.approx(exact.score, rel=0.25)


@pytest.mark.parametrize("model", ["svc", "ls-svm"])
def test_classes_that_some_cells_lack(model):
    def codes(x):
        return 1.0 * np.digitize(x[:, :1] + 0.3 * x[:, 1:2] ** 2, [-0.5, 0, 0.9])

    options = {"model": model, "metric": "accuracy", "cells": 150, "folds": 2}
    predictor = search(Dataset(X, codes(X), classes=4), GRID, **options).model
    assert (predictor.predict(NEW) == codes(NEW)).mean() > 0.92
    assert (predictor.probabilities(NEW).argmax(axis=1) == codes(NEW)[:, 0]).mean() > 0.92


def test_no_step_at_a_border_and_nothing_wild_outside():
    noise = Dataset(X, RNG.normal(size=(1500, 1)))  # on which neighbouring cells disagree most
    predictor = search(noise, GRID, model="ls-svm", cells=90, folds=2).model

    def largest_step(points):
        return np.abs(
            np.diff(predictor.predict(np.linspace([-1, -0.9, 0.2], [1, 0.8, -0.3], points))[:, 0])
        ).max()

    assert largest_step(20_000) < largest_step(2000) / 5
    assert np.abs(predictor.predict(100 * NEW)).max() < 3


def test_an_estimate_judges_the_very_model_that_would_be_kept():
    data, problem, candidate = Dataset(X, Y), Problem("ls-svm", (0, 1)), Candidate(C=10, cells=200)
    sides = Sides.of(data, Split().cut(Cut(5, 0)))
    _, member = without_table(fit_member(data, problem, sides, candidate))
    values = without_table(fit_values(data, problem, sides, candidate)).values
    assert values == pytest.approx(member.values(X[sides.validation], X), abs=1e-8)
    assert set(member.support) == set(sides.train)


def test_the_default_search_takes_cells_and_holds_each_row_once():
    x = np.random.default_rng(1).uniform(-1, 1, (3300, 20))
    y = truth(x)[:, :1] + 0.05 * np.random.default_rng(2).normal(size=(3300, 1))
    outcome = without_table(plan(Job(any_model=True, blend=True), Dataset(x, y)))
    assert all(isinstance(member, Cells) for member in outcome.model.members)
    assert np.std(outcome.estimate.predicted - y[outcome.estimate.rows]) < 0.06
    assert len(encode(outcome.model)) < 1.8 * x.nbytes


def test_many_rows_at_one_point_make_no_giant_cell():
    x = np.where(np.arange(1500)[:, None] % 5 > 0, 0.0, X)
    (member,) = search(Dataset(x, Y), GRID, model="ls-svm", cells=100, folds=2).model.members
    assert np.diff(member.edges).max() == 100
