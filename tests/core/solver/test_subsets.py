"""A large fit solved subset by subset, on tables that are made to count as large."""

import numpy as np
import pytest
from inline import RAW, fit, run, table
from sklearn.svm import SVC, SVR, NuSVR

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split
from svmfleet.core.solver import subsets
from svmfleet.core.tasks.types import Fit, Score


@pytest.fixture
def small_subsets(monkeypatch):
    def shrink(most=subsets.MOST_ROWS):
        for name, value in {"_WHOLE_ROWS": 0, "_SPARE": 32, "_STRIP": 256, "MOST_ROWS": most}.items():
            monkeypatch.setattr(subsets, name, value)

    return shrink


@pytest.mark.parametrize("most", [64, 1024], ids=["fewer than the free rows", "more"])
@pytest.mark.parametrize(("model", "peer"), [("eps-svr", SVR), ("nu-svr", NuSVR), ("svc", SVC)])
def test_the_values_agree_with_libsvm(small_subsets, most, model, peer):
    small_subsets(most)
    x, y = table(0, 700, 5)
    data = Dataset(x, 1.0 * (y > 0), classes=2) if model == "svc" else Dataset(x, y)
    oracle = peer(C=8, gamma=0.3, tol=1e-5).fit(x, data.y[:, 0])
    expected = -oracle.decision_function(x) if model == "svc" else oracle.predict(x)
    ours = fit(data, model, C=8, gamma=0.3).values(x)[:, 0]
    assert ours == pytest.approx(expected, abs=10 * TOLERANCE)


@pytest.mark.parametrize("shared_bias", [False, True])
@pytest.mark.parametrize("model", ["eps-svr", "nu-svr"])
def test_several_targets_and_warm_starts_score_as_one_whole_fit(small_subsets, model, shared_bias):
    data = Dataset(*table(1, 600, targets=2))
    candidates = tuple(Candidate(C=c, gamma=0.3) for c in (0.1, 1, 7))
    task = Score(Problem(model, (0, 1), shared_bias), Split().cut(Cut(3, 0)), candidates, "mse")
    whole = run(task, data)
    small_subsets()
    in_parts = run(task, data)
    assert in_parts.statuses == ("ok",) * 3 and in_parts.steps != whole.steps
    assert in_parts.sums == pytest.approx(whole.sums, rel=3 * TOLERANCE)


@pytest.mark.parametrize(
    ("limits", "status"),
    [({"step_limit": 100}, "step-limit"), ({"tolerance": 1e-300}, "stalled"), ({"tolerance": 1e-10}, "ok")],
)
def test_the_ways_of_stopping(small_subsets, limits, status):
    small_subsets()
    assert run(Fit(Problem(), Split(), Candidate(), **limits), Dataset(*table(2, 300))).status == status


def test_the_memory_given_changes_no_bit_and_need_not_hold_the_kernel(monkeypatch):
    monkeypatch.setattr(subsets, "_WHOLE_ROWS", 0)
    data, candidate = Dataset(*table(3, 4500, 6)), Candidate(C=2, gamma=1.5, preprocessing=RAW)
    roomy, tight = (run(Fit(Problem(), Split(), candidate), data, size * 2**20) for size in (1024, 90))
    assert (np.abs(roomy.expansion.coefficients) < 2).sum() > 2048  # more free rows than a block holds
    assert np.array_equal(roomy.expansion.coefficients, tight.expansion.coefficients)
