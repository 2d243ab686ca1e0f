"""The optimality conditions, checked from scratch, and the solver's ways of stopping."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from inline import RAW, fit, run, table
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVR, NuSVR

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split
from svmfleet.core.solver import solve
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit, Score
from svmfleet.core.workspace import Cancelled, Control, Workspace


def assert_kkt(expansion, kernel, y, bound, epsilon, slack=1.5 * TOLERANCE):
    beta = np.zeros(len(y))
    beta[expansion.support] = expansion.coefficients[:, 0]
    error = y - kernel @ beta - expansion.bias[0]
    assert abs(beta.sum()) < 1e-8 * max(np.abs(beta).sum(), 1)
    assert (np.abs(beta) <= bound).all()
    # Where β may still rise the error is not above the tube, and not above its lower edge while β < 0.
    assert (error <= np.where(beta < 0, -epsilon, epsilon) + slack)[beta < bound].all()
    assert (error >= np.where(beta > 0, epsilon, -epsilon) - slack)[beta > -bound].all()


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 200),
    features=st.integers(1, 9),
    log_c=st.floats(-3, 3),
    log_gamma=st.floats(-3, 1),
    epsilon=st.sampled_from([0, 0.001, 0.1, 0.6, 5]),
    kernel=st.sampled_from(["rbf", "poly", "sigmoid", "linear"]),
    duplicates=st.booleans(),
)
def test_solutions_meet_the_kkt_conditions(
    seed, rows, features, log_c, log_gamma, epsilon, kernel, duplicates
):
    x, y = table(seed, rows, features)
    x = x.round() if duplicates else x
    weight = np.random.default_rng(seed).choice([0.5, 1, 2], rows)
    c, shape = 10**log_c, {"gamma": 10**log_gamma, "degree": 2, "coef0": 0.5}
    expansion = fit(Dataset(x, y, weight=weight), kernel=kernel, C=c, epsilon=epsilon, **shape)
    matrix = pairwise_kernels(x, metric=kernel, filter_params=True, **shape)
    assert_kkt(expansion, matrix, y[:, 0], c * weight, epsilon, slack=3 * TOLERANCE)


@pytest.mark.parametrize(("c", "gamma"), [(1e5, 1e-4), (1e6, 0.01), (1e7, 1.0)])
def test_a_very_large_c_meets_the_tolerance(c, gamma):
    x, y = table(1, 150, 3)
    expansion = fit(Dataset(x, y), C=c, gamma=gamma)
    assert_kkt(expansion, pairwise_kernels(x, metric="rbf", gamma=gamma), y[:, 0], c, 0.1)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_unscaled_features_meet_the_tolerance(kernel):
    x, y = table(2, 120, 3)
    x = x * [1, 10, 100] + [0, 50, 300]
    shape = {"gamma": 0.01, "degree": 2, "coef0": 1.0}
    expansion = fit(Dataset(x, y), kernel=kernel, **shape)
    assert_kkt(expansion, pairwise_kernels(x, metric=kernel, filter_params=True, **shape), y[:, 0], 1.0, 0.1)


@pytest.mark.parametrize(
    ("model", "peer", "params"),
    [
        ("eps-svr", SVR, {"C": 4, "gamma": 0.2, "epsilon": 0.1}),
        ("eps-svr", SVR, {"C": 4, "gamma": 3.0, "epsilon": 0.01}),  # more free rows than a block holds
        ("nu-svr", NuSVR, {"C": 2, "gamma": 0.2, "nu": 0.4}),
    ],
)
def test_more_rows_than_one_block(model, peer, params):
    x, y = table(3, 2600, 5)
    ours = fit(Dataset(x, y), model, **params).values(x[:300])[:, 0]
    assert ours == pytest.approx(peer(**params).fit(x, y[:, 0]).predict(x[:300]), abs=10 * TOLERANCE)


@pytest.mark.parametrize("model", ["eps-svr", "nu-svr"])
def test_a_warm_start_gives_the_cold_score(model):
    data = Dataset(*table(4, 150, targets=2))
    candidates = [Candidate(C=c, gamma=0.3) for c in (30, 0.1, 1, 7)]

    def sums(some):
        return run(Score(Problem(model, (0, 1)), Split().cut(Cut(3, 0)), tuple(some), "mse"), data).sums

    assert sums(candidates) == pytest.approx(np.concatenate([sums([one]) for one in candidates]), rel=3e-3)


def test_the_step_limit_is_a_status(monkeypatch):
    monkeypatch.setattr(solve, "step_limit", lambda variables: 10)
    assert run(Fit(Problem(), Split(), Candidate(C=100)), Dataset(*table(5, 300))).status == "step-limit"


def test_a_tolerance_out_of_reach_is_a_stall():
    task = Score(Problem(), Split().cut(Cut(3, 0)), (Candidate(),), "mse", tolerance=1e-300)
    assert run(task, Dataset(*table(6))).statuses == ("stalled",)


def test_a_kernel_that_overflows_is_a_status():
    x, y = table(7)
    candidate = Candidate(kernel="poly", degree=7, preprocessing=RAW)
    assert run(Fit(Problem(), Split(), candidate), Dataset(x * 1e30, y)).status == "overflow"


def test_a_running_fit_hears_that_it_is_cancelled():
    class Soon(Control):
        polls = 0

        def poll(self, essential):
            self.polls += 1
            self.cancelled = self.polls > 4  # the first two come before the solver starts
            super().poll(essential)

    with pytest.raises(Cancelled):
        execute(Fit(Problem(), Split(), Candidate()), Dataset(*table(8, 3000)), Workspace(2**30, 1), Soon())


@pytest.mark.parametrize("seed", range(4))
def test_nu_keeps_its_total_where_rows_repeat(seed):
    x, y = (values.repeat(np.arange(120) % 4, axis=0) for values in table(seed, 120, 3))
    candidate = Candidate(gamma=0.3, nu=0.5, preprocessing=RAW)
    fitted = run(Fit(Problem("nu-svr"), Split(), candidate, tolerance=1e-10), Dataset(x, y))
    assert np.abs(fitted.expansion.coefficients).sum() == pytest.approx(0.5 * len(x), abs=1e-10)
