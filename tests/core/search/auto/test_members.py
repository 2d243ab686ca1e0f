"""The default search: a small blend that finds what the data has, and walks into none of the usual traps."""

from functools import partial

import inline
import numpy as np
import pytest
from inline import table
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import Dataset
from svmfleet.core.jobs import estimate
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import plan
from svmfleet.core.search.auto import evolve
from svmfleet.core.strategy import Driver, drive
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit, Fitted
from svmfleet.core.workspace import Control, Workspace

search = partial(inline.search, any_model=True, blend=True)
CLASSES = {"model": "svc", "metric": "accuracy"}
RNG = np.random.default_rng(0)
X, NEW, NOISE = RNG.uniform(-1, 1, (200, 4)), RNG.uniform(-1, 1, (1000, 4)), RNG.normal(size=(200, 2))


def smooth(x):
    return 10 + 3 * x[:, :1] + 2 * np.sin(3 * x[:, 1:2])


def error(outcome, x, truth):
    return np.sqrt(np.mean((outcome.model.predict(x) - truth) ** 2))


@pytest.mark.parametrize("seed", range(6))
def test_on_linear_data_it_is_about_as_good_as_a_line(seed):
    y = X.sum(axis=1, keepdims=True) + 0.5 * np.random.default_rng(seed).normal(size=(200, 1))
    truth = NEW.sum(axis=1, keepdims=True)
    line = np.mean((LinearRegression().fit(X, y).predict(NEW) - truth) ** 2)
    assert 0.25 + error(search(Dataset(X, y)), NEW, truth) ** 2 < 1.06 * (0.25 + line)


def test_the_blend_is_small_and_beats_one_tuned_model_on_steps():
    def steps(x):
        return 2.0 * (x[:, :1] > 0.3) + np.floor(2 * x[:, 1:2]) + x[:, 2:3] * x[:, 3:]

    data = Dataset(X, steps(X) + 0.05 * NOISE[:, :1])
    blend, single = search(data), search(data, any_model=False, blend=False)
    assert len(blend.model.members) <= 5
    assert error(blend, NEW, steps(NEW)) < 0.9 * error(single, NEW, steps(NEW))


def test_each_of_a_few_targets_gets_its_own_kernel_unless_the_user_says():
    data = Dataset(X, np.sin(5 * X[:, :2]) * np.cos(3 * X[:, 2:]) + 0.05 * NOISE)
    apart, together = search(data), search(data, outputs="shared-params")
    assert {trial.targets for trial in apart.best} >= {(0,), (1,)}
    assert not np.ptp(together.model.blend.weights, axis=1).any()
    assert apart.score < together.score / 2


def test_an_svr_member_leads_where_the_noise_has_heavy_tails():
    y = smooth(X) + 0.3 * np.random.default_rng(3).standard_t(1.5, size=(200, 1)).clip(-25, 25)
    outcome, without = search(Dataset(X, y)), search(Dataset(X, y), model="ls-svm", any_model=False)
    assert outcome.best[0].candidate.recipe.model == "eps-svr"
    assert error(outcome, NEW, smooth(NEW)) < 0.9 * error(without, NEW, smooth(NEW))


@pytest.mark.parametrize("noise", [0, 1e-7])
def test_a_table_without_noise(noise):
    assert error(search(Dataset(X, smooth(X) + noise * NOISE[:, :1]), estimate=True), NEW, smooth(NEW)) < 0.01


@pytest.mark.parametrize("keep", [("left out", "values"), ("model",)], ids=["when judged", "on all rows"])
def test_a_member_that_fails_drops_out(keep):
    data, workspace = Dataset(X, smooth(X) + NOISE[:, :1]), Workspace(2**28, 1)
    heaviest = search(data).best[0].candidate

    def failing(task):
        if isinstance(task, Fit) and task.keep in keep and task.candidate.described() == heaviest:
            return Fitted("stalled")
        return execute(task, data, workspace, Control())

    outcome = drive(plan(Job(any_model=True, blend=True, estimate=False), data), failing)
    assert heaviest not in [trial.candidate for trial in outcome.best]
    assert error(outcome, NEW, smooth(NEW)) < 0.5


def test_what_the_user_fixes_stays_fixed():
    data, how = Dataset(X, np.exp(smooth(X) / 3) + NOISE[:, :1]), Preprocessing(pca=3)
    assert len(search(data, blend=False).model.members) == 1
    svrs = search(data, model="nu-svr", any_model=False)
    assert {trial.candidate.recipe.model for trial in svrs.trials} == {"nu-svr"}
    assert {member.transform.outputs for member in search(data, preprocessing=how).model.members} == {3}
    assert {trial.candidate.kernel for trial in search(data, kernel="matern").best} == {"matern"}


@pytest.mark.parametrize("budget", [1, 2, 5, 20])
@pytest.mark.parametrize("effort", ["normal", "thorough"])
def test_the_budget_is_a_cap(budget, effort):
    outcome = search(Dataset(*table(0, 40, targets=2)), budget=budget, effort=effort)
    assert min(budget, 5) // 2 <= len(outcome.trials) <= budget


def test_thorough_breeds_members_on_islands():
    outcome = search(Dataset(*table(0, 40)), effort="thorough")
    islands = [trial for trial in outcome.trials if trial.origin.startswith("island")]
    assert len(islands) == evolve.EVOLVED
    assert len({trial.origin for trial in islands}) > 1
    assert outcome.score < 1.05 * min(trial.score for trial in outcome.trials if trial.origin == "one width")


@pytest.mark.parametrize("tasks", [0, 1, 3, 12])
def test_a_deadline_at_any_time_leaves_a_model(tasks):
    data, workspace = Dataset(X, smooth(X) + 0.1 * NOISE[:, :1]), Workspace(2**28, 1)
    driver = Driver(plan(Job(any_model=True, blend=True, time_limit=1), data))
    while not driver.done:
        for task_id, task in driver.take():
            if task_id >= tasks:
                driver.expire()
            driver.finish(task_id, execute(task, data, workspace, Control(expired=task_id >= tasks)))
    assert error(driver.value, NEW, smooth(NEW)) < (0.2 if tasks else 1)


def test_groups_are_judged_and_learned_as_groups():
    """Each group has an offset of its own, which no feature explains, and is a tight cluster."""
    group = np.arange(200) // 8
    x = X[group] + 0.01 * np.random.default_rng(1).normal(size=X.shape)
    y = 3 * x[:, :1] + NOISE[group, :1] + 0.01 * NOISE[:, 1:]
    grouped, naive = search(Dataset(x, y, group=group)), search(Dataset(x, y))
    assert naive.score < 0.01 < 0.15 < grouped.score
    assert error(grouped, NEW, 3 * NEW[:, :1]) < error(naive, NEW, 3 * NEW[:, :1])


def test_weights_say_which_rows_to_trust():
    noisy = np.arange(200) % 2 == 0
    y = smooth(X) + np.where(noisy, 3, 0.03)[:, None] * NOISE[:, :1]
    weighted = search(Dataset(X, y, weight=np.where(noisy, 1e-4, 1)))
    assert error(weighted, NEW, smooth(NEW)) < 0.05


def test_in_time_it_is_judged_forwards_and_recency_follows_a_drift():
    drift = np.linspace(-2, 2, 200)[:, None]
    data = Dataset(X[:, :1], drift * X[:, :1] + 0.1 * NOISE[:, :1], time=np.arange(200))
    plain, weighted = search(data), search(data, recency=True)
    assert weighted.score < 0.6 * plain.score


def test_held_out_targets_have_no_effect_on_their_own_predictions():
    x, y = table(1, 50, 3)
    rows = estimate.split_rows(Dataset(x, y), estimate.outer_splits(Job(), Dataset(x, y))[0])[1]
    spoiled = y.copy()
    spoiled[rows] = 1e3 * NOISE[rows, :1]
    a, b = (search(Dataset(x, each), estimate=True).estimate.predicted[rows] for each in (y, spoiled))
    assert np.array_equal(a, b)


def test_noise_is_estimated_as_noise():
    ratios = []
    for seed in range(4):
        x, y = np.split(np.random.default_rng(seed).normal(size=(60, 21)), [20], axis=1)
        ratios.append(((search(Dataset(x, y), estimate=True).estimate.predicted - y) ** 2).mean() / y.var())
    assert 0.95 < np.mean(ratios) < 1.25


@pytest.mark.parametrize("wild", [{3: -999, 50: -999, 120: -999}, {7: 1000}, {1: 9999, 2: -500}], ids=str)
def test_wild_targets_are_named_and_not_learned(wild):
    y = smooth(X) + 0.1 * NOISE[:, :1]
    y[list(wild), 0] = list(wild.values())
    outcome = search(Dataset(X, y))
    assert outcome.wild == (tuple(wild),)
    assert error(outcome, NEW, smooth(NEW)) < 0.06


@pytest.mark.parametrize(
    "y",
    [
        *(np.exp(2 * np.random.default_rng(seed).normal(size=(200, 1))) for seed in range(5)),
        smooth(X) + 1000 * (X[:, 3:] > 0.95),
        1000.0 * (np.arange(200) % 50 == 0)[:, None],
    ],
)
def test_heavy_tails_and_true_regimes_are_not_wild(y):
    assert search(Dataset(X, y), effort="quick").wild == ((),)


def test_an_amount_is_never_negative_and_is_fitted_on_its_own_scale():
    def amount(x):
        return np.exp(3 * x[:, :1] + 2 * x[:, 1:2])

    outcome = search(Dataset(X, amount(X) * np.exp(0.05 * NOISE[:, :1])))
    assert outcome.model.predict(3 * NEW).min() >= 0
    assert outcome.best[0].candidate.preprocessing.target_power == 0
    assert np.median(np.abs(outcome.model.predict(NEW) / amount(NEW) - 1)) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_a_few_large_amounts_do_not_decide_the_scale(seed):
    x = np.random.default_rng(seed).normal(size=(200, 3))
    outcome = search(Dataset(x, np.exp(3 + 1.5 * x[:, :1] + 0.7 * np.sin(x[:, 1:2]) + 0.2 * NOISE[:, :1])))
    powers = np.array([trial.candidate.preprocessing.target_power for trial in outcome.best])
    assert outcome.model.blend.weights[powers == 0].sum() > 0.8


@pytest.mark.parametrize("cycle", [0, 2])
def test_a_trend_goes_on(cycle):
    years = np.arange(1960.0, 2010)[:, None]
    y = 0.5 * (years - 1950) + cycle * np.sin(years / 3) + 0.5 * NOISE[:50, :1]
    assert search(Dataset(years, y)).model.predict(np.array([[2030.0]]))[0, 0] == pytest.approx(40, abs=3)


def test_far_from_the_data_the_model_is_a_straight_line():
    model = search(Dataset(X, smooth(X) + 0.3 * NOISE[:, :1]), effort="quick").model
    near, far = model.predict(np.array([[1e4, 0, 0, 0], [1e6, 0, 0, 0]]))[:, 0]
    assert far / near == pytest.approx(100, rel=0.01)


def test_a_blank_is_filled_from_its_neighbours_and_may_itself_tell():
    def channels(x):
        return x[:, :3] @ np.cos(np.outer([1, 2, 3], np.linspace(0, 2, 30)))

    outcome, holed = search(Dataset(channels(X), smooth(X))), channels(NEW)
    holed[:, 10] = np.nan
    assert error(outcome, holed, smooth(NEW)) < 0.1
    x, blank = X.copy(), np.arange(200) % 3 == 0
    x[blank, 3] = np.nan
    outcome = search(Dataset(x, smooth(X) + 5 * blank[:, None] + 0.1 * NOISE[:, :1]))
    assert error(outcome, NEW * [1, 1, 1, np.nan], smooth(NEW) + 5) < 0.2


def test_a_column_that_varies_by_rounding_is_constant():
    x = np.column_stack([X, np.where(np.arange(200) % 2, 0.3, 0.1 + 0.2)])
    outcome = search(Dataset(x, smooth(X) + 0.1 * NOISE[:, :1]))
    assert error(outcome, np.column_stack([NEW, np.full(1000, 0.31)]), smooth(NEW)) < 0.06


def test_a_rare_class_is_ranked_and_calibrated_as_by_the_true_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 3))
    y = 1 * (rng.random(5000) < 1 / (1 + np.exp(4.5 - 2 * x[:, 0] - x[:, 1])))
    data = Dataset(x[:800], 1.0 * y[:800, None], classes=2)
    ours = search(data, **CLASSES).model.probabilities(x[800:])[:, 1]
    oracle = LogisticRegression().fit(x[:800], y[:800]).predict_proba(x[800:])[:, 1]
    assert roc_auc_score(y[800:], ours) > roc_auc_score(y[800:], oracle) - 0.01
    assert log_loss(y[800:], ours) < 1.06 * log_loss(y[800:], oracle)
    balanced = search(data, model="svc", metric="balanced-accuracy", balanced=True)
    assert recall_score(y[800:], balanced.model.predict(x[800:])[:, 0]) > 0.75
