"""auto for one given model finds what the data has and no more, and its estimate is honest."""

import numpy as np
import pytest
from inline import search, table
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import RidgeCV

from svmfleet.core.candidate import TOLERANCE, Candidate, Preprocessing
from svmfleet.core.data import Dataset
from svmfleet.core.jobs import estimate
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import plan
from svmfleet.core.relevance import relevance
from svmfleet.core.search.auto import screening as auto_screening
from svmfleet.core.strategy import Driver, drive
from svmfleet.core.tasks.execute import execute
from svmfleet.core.workspace import Control, Workspace

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(-1, 1, (200, 6)), RNG.normal(size=(200, 2))
ONE_MATTERS = np.sin(5 * X[:, :1]) + 0.05 * NOISE[:, :1]


def test_widths_find_the_one_feature_that_matters():
    outcome, one_width = (search(Dataset(X, ONE_MATTERS), effort=effort) for effort in ("normal", "quick"))
    widths = outcome.best[0].candidate.widths
    assert 5 * widths[0] < min(widths[1:])
    assert outcome.score < one_width.score / 10
    (change,) = relevance(outcome.model, X)
    assert change[0] > 0.95 * change.sum()
    assert (one_width.best[0].candidate.kernel, one_width.best[0].candidate.widths) == ("rbf", ())


@pytest.mark.parametrize("seed", range(10))
def test_on_linear_data_it_is_about_as_good_as_a_line(seed):
    """Five folds cannot always tell the linear kernel from a very wide one, and then it hardly matters."""
    new = np.random.default_rng(99).uniform(-1, 1, (1000, 6))
    y = X @ np.ones((6, 2)) + 0.5 * np.random.default_rng(seed).normal(size=(200, 2))
    ours, line = (
        0.25 + np.mean((model.predict(new) - new @ np.ones((6, 2))) ** 2)
        for model in (search(Dataset(X, y)).model, RidgeCV().fit(X, y))
    )
    assert ours < 1.08 * line


def test_targets_that_differ_are_tuned_apart_unless_the_user_says():
    data = Dataset(X, np.sin(5 * X[:, :2]) * np.cos(3 * X[:, 2:4]) + 0.05 * NOISE)
    apart, together = search(data), search(data, outputs="shared-params")
    assert [trial.targets for trial in apart.best] == [(0,), (1,)]
    assert len(together.best) == 1
    assert apart.score < together.score / 2


def test_a_default_range_is_followed_past_its_end():
    x = np.linspace(-1, 1, 200)[:, None]
    outcome = search(Dataset(x, np.sin(45 * x)), kernel="rbf")
    assert outcome.best[0].candidate.gamma > 16
    assert outcome.score < 0.01


@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
def test_what_the_user_fixes_stays_fixed(effort):
    how = Preprocessing("minmax")
    options = {"search": "auto", "kernel": "matern", "preprocessing": how, "effort": effort, "budget": 400}
    outcome = search(Dataset(X[:60], ONE_MATTERS[:60]), {"C": [3], "epsilon": [0.1, 0.2]}, **options)
    tried = {
        (c.kernel, c.preprocessing, c.C, c.epsilon) for c in (trial.candidate for trial in outcome.trials)
    }
    assert tried == {("matern", how, 3, 0.1), ("matern", how, 3, 0.2)}
    assert (outcome.best[0].full, outcome.best[0].tolerance) == (True, TOLERANCE)
    assert any("island" in trial.origin for trial in outcome.trials) == (effort == "thorough")


def test_a_given_gamma_keeps_its_meaning():
    (best,) = search(Dataset(np.exp(3 * X), ONE_MATTERS), {"gamma": [0.5]}, search="auto", kernel="rbf").best
    assert best.candidate.kernel_only() == Candidate(gamma=0.5)


@pytest.mark.parametrize("budget", [1, 2, 3, 10, 40])
def test_the_budget_is_a_cap(budget):
    outcome = search(Dataset(*table(0, 50, targets=3)), budget=budget)
    assert budget // 2 <= len(outcome.trials) <= budget


def test_a_large_table_is_screened_on_a_sample_and_finished_on_all_rows(monkeypatch):
    reach = auto_screening.EFFORTS["quick"]
    monkeypatch.setitem(auto_screening.EFFORTS, "quick", type(reach)(**vars(reach) | {"sample": 50}))
    outcome = search(Dataset(*table(0, 500)), effort="quick")
    assert list(dict.fromkeys(trial.rows for trial in outcome.trials)) == [50, 400, 500]
    assert [trial for trial in outcome.trials if trial.full] == list(outcome.best)


@pytest.mark.parametrize("options", [{}, {"search": "bfs"}, {"select_features": True}])
@pytest.mark.parametrize("tasks", [0, 30, 250, -1])
def test_a_deadline_at_any_time_leaves_a_model(tasks, options):
    data, workspace = Dataset(X[:60], np.column_stack([ONE_MATTERS, X[:, 1]])[:60]), Workspace(2**28, 1)
    job = Job(time_limit=1, estimate=False, **options)
    if tasks < 0:  # just before the search's last task
        asked = []
        drive(plan(job, data), lambda task: asked.append(task) or execute(task, data, workspace, Control()))
        tasks = sum(not task.essential for task in asked) - 1
    driver = Driver(plan(job, data))
    while not driver.done:
        for task_id, task in driver.take():
            if task_id >= tasks:
                driver.expire()
            driver.finish(task_id, execute(task, data, workspace, Control(expired=task_id >= tasks)))
    rough = any("rough screening" in note for note in driver.value.notes)
    assert rough != all(trial.full for trial in driver.value.best)
    assert np.isfinite(driver.value.model.predict(data.x)).all()


def test_a_blend_of_classes_has_probabilities_though_the_time_ran_out():
    data, workspace = Dataset(X, 1.0 * (X[:, :1] > 0), classes=2), Workspace(2**28, 1)
    job = Job(model="svc", metric="accuracy", kernel="rbf", blend=True, time_limit=1, estimate=False)
    model = drive(plan(job, data), lambda task: execute(task, data, workspace, Control(expired=True))).model
    assert (model.probabilities(X).argmax(axis=1) == data.y[:, 0]).mean() > 0.85


def test_recency_helps_a_drifting_series_and_plain_svr_is_always_tried():
    drift = np.linspace(-2, 2, 200)[:, None]
    data = Dataset(X[:, :1], drift * X[:, :1] + 0.1 * NOISE[:, :1], time=np.arange(200))
    weighted = search(data, recency=True, kernel="linear")
    assert weighted.score < 0.8 * search(data, kernel="linear").score
    assert any(
        t.full and (t.candidate.oldest_weight, t.candidate.tube_power) == (1, 0) for t in weighted.trials
    )


def test_a_trend_is_not_flattened():
    level = np.exp(np.linspace(0, 5, 120))[:, None]
    outcome = search(Dataset(level, 1.02 * level, time=np.arange(120)))
    assert not any(trial.candidate.preprocessing.unskew for trial in outcome.trials)
    assert outcome.model.predict(np.array([[300.0]])) == pytest.approx(306, rel=0.05)


def test_classes():
    x, y = load_wine(return_X_y=True)
    found = search(
        Dataset(x, 1.0 * y[:, None], classes=3), model="svc", metric="accuracy", estimate=True
    ).estimate
    assert (found.predicted[:, 0] == y).mean() > 0.95
    assert (found.linear[:, 0] == y).mean() > 0.9
    assert (found.constant == 1).all()


@pytest.mark.parametrize("options", [{}, {"search": "random", "budget": 6, "select_features": True}])
def test_held_out_targets_have_no_effect_on_their_own_predictions(options):
    x, y = table(1, 50, 3)
    first = estimate.outer_splits(Job(), Dataset(x, y))[0]
    rows = estimate.split_rows(Dataset(x, y), first)[1]
    spoiled = y.copy()
    spoiled[rows] = 1e3 * NOISE[rows, :1]
    a, b = (search(Dataset(x, each), estimate=True, **options).estimate for each in (y, spoiled))
    assert a.rows.tolist() == list(range(50))
    assert all(
        np.array_equal(getattr(a, key)[rows], getattr(b, key)[rows]) for key in ("predicted", "linear")
    )


def test_selecting_features_from_noise_fools_the_search_but_not_the_estimate():
    searched, estimated = [], []
    for seed in range(4):
        x, y = np.split(np.random.default_rng(seed).normal(size=(40, 41)), [40], axis=1)
        grid = {"C": [4], "gamma": [0.02], "epsilon": [0.1]}
        outcome = search(Dataset(x, y), grid, select_features=True, estimate=True)
        searched.append(outcome.score)
        estimated.append(((outcome.estimate.predicted - y) ** 2).mean() / y.var())
    assert np.mean(searched) < 0.7 < 0.95 < np.mean(estimated)


def test_a_large_table_gets_a_hold_out_and_a_ridge_baseline(monkeypatch):
    monkeypatch.setattr(estimate, "NESTED_ROWS", 100)
    x, y = load_diabetes(return_X_y=True)
    found = search(
        Dataset(x, y[:, None]), {"C": [1], "gamma": [0.01], "epsilon": [0.1]}, estimate=True
    ).estimate
    others = np.setdiff1d(np.arange(len(y)), found.rows)
    ridge = RidgeCV(np.logspace(-4, 1, 30)).fit(x[others], y[others]).predict(x[found.rows])
    assert (found.method, len(found.rows)) == ("hold-out", 88)
    assert found.constant == pytest.approx(np.full((88, 1), y[others].mean()))
    assert np.abs(found.linear[:, 0] - ridge).mean() < 0.03 * y.std()


def test_in_time_the_estimate_is_of_the_later_half():
    data = Dataset(*table(0, 100), time=np.arange(100))
    assert search(data, budget=3, estimate=True).estimate.rows.tolist() == list(range(50, 100))
