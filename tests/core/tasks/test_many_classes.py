"""Pairs of classes solved on their own rows, against LIBSVM and against solving them on all rows."""

import numpy as np
import pytest
from inline import fit
from sklearn.svm import SVC

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem
from svmfleet.core.classes import decide
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split
from svmfleet.core.tasks import many_classes
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Score
from svmfleet.core.workspace import Control, Workspace


def clusters(seed, sizes):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(sizes), 3))[y] + 0.4 * rng.normal(size=(len(y), 3))
    data = Dataset((x - x.mean(axis=0)) / x.std(axis=0), y[:, None] * 1.0, classes=len(sizes))
    assert many_classes.suits(data)
    return data


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_values_agree_with_libsvm(kernel, balanced):
    data = clusters(0, [150, 12, 30, 8, 220, 40, 40, 15, 90, 20])
    oracle = SVC(C=4, kernel=kernel, gamma=0.5, decision_function_shape="ovo", tol=1e-5)
    oracle.set_params(class_weight="balanced" if balanced else None).fit(data.x, data.y[:, 0])
    ours = fit(data, "svc", balanced=balanced, kernel=kernel, C=4, gamma=0.5)
    expected = oracle.decision_function(data.x)
    assert ours.values(data.x) == pytest.approx(expected, abs=10 * TOLERANCE, rel=5e-3)


@pytest.mark.parametrize("fold", range(3))
def test_a_fold_scores_the_same_on_all_rows_even_with_classes_missing(fold, monkeypatch):
    data = clusters(1, [1, 160, 1, 1, 30, 200, 25, 60, 1])
    candidates = tuple(Candidate(C=c, gamma=gamma) for c in (1, 8) for gamma in (0.2, 1))
    task = Score(Problem("svc"), Split().cut(Cut(3, fold)), candidates, "accuracy", tolerance=1e-5)
    by_pair = execute(task, data, Workspace(2**28, 1), Control())
    monkeypatch.setattr(many_classes, "suits", lambda data: False)
    whole = execute(task, data, Workspace(2**28, 1), Control())
    assert by_pair.statuses == whole.statuses == ("ok",) * 4
    assert by_pair.sums.tolist() == whole.sums.tolist()


def test_forty_small_classes_give_libsvm_s_values_and_votes():
    data = clusters(2, np.arange(40) % 7 + 4)
    oracle = SVC(C=4, gamma=0.5, decision_function_shape="ovo", tol=1e-5).fit(data.x, data.y[:, 0])
    ours, expected = fit(data, "svc", C=4, gamma=0.5), oracle.decision_function(data.x)
    assert ours.values(data.x) == pytest.approx(expected, abs=10 * TOLERANCE)
    assert ours.values(data.x[:1]) == pytest.approx(expected[:1], abs=10 * TOLERANCE)
    assert decide(expected, 40)[:, 0].tolist() == oracle.predict(data.x).tolist()


def test_weights_by_age_follow_each_pair_s_own_rows(monkeypatch):
    data = clusters(3, [12] * 9)
    by_pair = fit(data, "svc", C=4, gamma=0.5, oldest_weight=0.05)
    monkeypatch.setattr(many_classes, "suits", lambda data: False)
    whole = fit(data, "svc", C=4, gamma=0.5, oldest_weight=0.05)
    assert by_pair.values(data.x) == pytest.approx(whole.values(data.x), abs=10 * TOLERANCE)
