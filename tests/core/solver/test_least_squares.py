"""The least-squares SVM against its defining equations, scikit-learn's ridge, and fits without the rows."""

import numpy as np
import pytest
from inline import RAW, fit, run, search, table
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Split
from svmfleet.core.model import Predictor
from svmfleet.core.search import scoring
from svmfleet.core.tasks.types import Fit

X, Y = table(0, 50, targets=3)
WEIGHT = np.random.default_rng(0).uniform(0.2, 3, 50)
BLANKS = np.where((np.arange(50)[:, None] % [1, 4, 7] == 3), np.nan, Y)


def by_the_equations(x, y, weight, queries, C=5.0, gamma=0.3):
    known = ~np.isnan(y)
    x, y, count = x[known], y[known], known.sum()
    system = np.ones((count + 1, count + 1))
    system[0, 0], system[1:, 1:] = 0, rbf_kernel(x, gamma=gamma) + np.diag(1 / (C * weight[known]))
    bias, *beta = np.linalg.solve(system, np.r_[0, y])
    return rbf_kernel(queries, x, gamma=gamma) @ beta + bias


@pytest.mark.parametrize("y", [Y, BLANKS], ids=["complete", "blanks"])
def test_it_solves_its_equations_for_each_target(y):
    queries = table(1, 20)[0]
    values = fit(Dataset(X, y, weight=WEIGHT), "ls-svm", C=5, gamma=0.3).values(queries)
    expected = np.column_stack([by_the_equations(X, target, WEIGHT, queries) for target in y.T])
    assert values == pytest.approx(expected, abs=1e-9)


def test_with_a_linear_kernel_it_is_ridge_regression():
    values = fit(Dataset(X, Y, weight=WEIGHT), "ls-svm", kernel="linear", C=0.5).values(X)
    assert values == pytest.approx(Ridge(alpha=2).fit(X, Y, WEIGHT).predict(X), abs=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
def test_for_classes_it_is_the_ridge_classifier(classes):
    x, y = load_wine(return_X_y=True)
    x, y = scale(x)[:, :3], np.minimum(y, classes - 1)
    member = fit(Dataset(x, 1.0 * y[:, None], classes=classes), "ls-svm", kernel="linear", C=0.1)
    expected = RidgeClassifier(alpha=10).fit(x, y).predict(x)
    assert Predictor.of((member,), classes).predict(x)[:, 0].tolist() == expected.tolist()


@pytest.mark.parametrize("y", [Y, BLANKS], ids=["complete", "blanks"])
@pytest.mark.parametrize("group", [None, np.arange(50) ** 2 // 90 % 11], ids=["rows", "groups"])
def test_the_closed_form_is_a_fit_without_the_rows(y, group):
    candidate = Candidate(C=5, gamma=0.3, preprocessing=RAW)
    task = Fit(Problem("ls-svm", (0, 1, 2)), Split(), candidate, "left out")
    values = run(task, Dataset(X, y, weight=WEIGHT, group=group)).values
    labels = np.arange(50) if group is None else group
    for label in np.unique(labels):
        out = labels == label
        for target, own in zip(y.T, values.T, strict=True):
            expected, known = (
                by_the_equations(X[~out], target[~out], WEIGHT[~out], X[out]),
                ~np.isnan(target[out]),
            )
            assert own[out][known] == pytest.approx(expected[known], abs=1e-8)


@pytest.mark.parametrize("folds", [10, 50])
def test_many_folds_in_closed_form_score_as_they_do_one_by_one(folds, monkeypatch):
    def scores():
        grid = {"C": [1, 30], "gamma": [0.1, 1]}
        outcome = search(Dataset(X, BLANKS), grid, model="ls-svm", folds=folds, preprocessing=RAW)
        return [trial.score for trial in outcome.trials], len(outcome.trials[0].fold_losses)

    closed, at_once = scores()
    monkeypatch.setattr(scoring, "_MANY_FOLDS", 99)
    slow, one_by_one = scores()
    assert (at_once, one_by_one) == (1, folds)
    assert closed == pytest.approx(slow, rel=1e-8)


@pytest.mark.parametrize("name", ["auto", "grid", "bfs", "ga", "pso", "uniform", "random"])
def test_every_search_tunes_it(name):
    assert search(Dataset(*table(0, 120, 2)), model="ls-svm", search=name, budget=40).score < 0.25


def test_a_kernel_that_is_not_positive_fails_alone():
    grid = {"C": [1000], "gamma": [1e-4, 5], "coef0": [0]}
    outcome = search(Dataset(X, Y), grid, model="ls-svm", kernel="sigmoid")
    assert [trial.status for trial in outcome.trials] == ["ok", "stalled"]
