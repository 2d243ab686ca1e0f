"""A job's score is the criterion on the pooled out-of-fold predictions, with scaling fitted per fold."""

import numpy as np
import pytest
from inline import search, table
from scipy.spatial.distance import mahalanobis
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_wine
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError

PARAMS = {"C": [4], "gamma": [0.2], "epsilon": [0.1]}
X, Y = table(0, 93, targets=3)
X, Y, FOLD = X * [1, 10, 100, 0.01] + 7, Y * [1, 50, 0.1] + [3, -200, 1], np.arange(93) % 4


def each(function):
    return lambda y, p: [function(a, b) for a, b in zip(y.T, p.T, strict=True)]


ORACLES = {
    "mse": each(metrics.mean_squared_error),
    "rmse": each(metrics.root_mean_squared_error),
    "mae": each(metrics.mean_absolute_error),
    "r2": each(metrics.r2_score),
    "nmse": each(lambda y, p: 1 - metrics.r2_score(y, p)),
    "r": each(lambda y, p: np.corrcoef(y, p)[0, 1]),
    "homogenised-mse": each(lambda y, p: metrics.mean_squared_error(y, p) / abs(y.mean())),
}


@pytest.fixture(scope="module")
def pooled():
    steps = make_pipeline(StandardScaler(), MultiOutputRegressor(SVR(C=4, gamma=0.2, tol=1e-5)))
    model = TransformedTargetRegressor(steps, transformer=StandardScaler())
    return cross_val_predict(model, X, Y, cv=PredefinedSplit(FOLD))


@pytest.mark.parametrize("metric", ORACLES)
def test_a_score_for_each_target(pooled, metric):
    outcome, expected = search(Dataset(X, Y, fold=FOLD), PARAMS, metric=metric), ORACLES[metric](Y, pooled)
    assert outcome.target_scores == pytest.approx(expected, rel=2e-3)
    assert outcome.score == pytest.approx(np.mean(expected), rel=2e-3)


def test_mahalanobis(pooled):
    precision = np.linalg.inv(np.cov(Y.T, bias=True))
    expected = np.mean([mahalanobis(y, p, precision) ** 2 for y, p in zip(Y, pooled, strict=True)]) / 3
    assert search(Dataset(X, Y, fold=FOLD), PARAMS, metric="mahalanobis").score == pytest.approx(
        expected, rel=2e-3
    )


@pytest.mark.parametrize("metric", ["accuracy", "balanced-accuracy"])
def test_classes(metric):
    x, y = load_wine(return_X_y=True)
    x, fold = x[:, 2:5], np.arange(len(y)) % 5
    predicted = cross_val_predict(
        make_pipeline(StandardScaler(), SVC(gamma=1)), x, y, cv=PredefinedSplit(fold)
    )
    data = Dataset(x, 1.0 * y[:, None], classes=3, fold=fold)
    expected = getattr(metrics, metric.replace("-", "_") + "_score")(y, predicted)
    assert search(data, {"C": [1], "gamma": [1]}, model="svc", metric=metric).score == pytest.approx(expected)


@pytest.mark.parametrize("rare", [0, 1, None])
def test_f1_is_of_the_rarer_of_two_classes_and_else_the_mean(rare):
    x, y = load_wine(return_X_y=True)
    x, fold = x[:, 2:5], np.arange(len(y)) % 5
    y = y if rare is None else np.where(y == 2, rare, 1 - rare)
    model = make_pipeline(StandardScaler(), SVC(gamma=1))
    predicted = cross_val_predict(model, x, y, cv=PredefinedSplit(fold))
    expected = metrics.f1_score(
        y, predicted, **({"average": "macro"} if rare is None else {"pos_label": rare})
    )
    data = Dataset(x, 1.0 * y[:, None], classes=y.max() + 1, fold=fold)
    assert search(data, {"C": [1], "gamma": [1]}, model="svc", metric="f1").score == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "error"), [("f1", 1), ("accuracy", 0.1)])
def test_a_score_of_zero_is_not_taken_for_perfect(metric, error):
    data = Dataset(X[:90], 1.0 * (np.arange(90) < 9)[:, None], classes=2)
    (trial,) = search(data, {"C": [1e-3], "gamma": [1]}, model="svc", metric=metric).trials
    assert trial.error == pytest.approx(error)


def test_auc_is_the_mean_of_the_folds_by_their_pairs_and_ties_count_a_half():
    x, y = load_wine(return_X_y=True)
    x, y, fold = x[:, 2:4].round(), y == 1, np.arange(len(y)) % 4
    model = make_pipeline(StandardScaler(), SVC(gamma=1))
    values = cross_val_predict(model, x, y, cv=PredefinedSplit(fold), method="decision_function").round(9)
    areas = [metrics.roc_auc_score(y[fold == n], values[fold == n]) for n in range(4)]
    expected = np.average(areas, weights=[y[fold == n].sum() * (~y)[fold == n].sum() for n in range(4)])
    data = Dataset(x, 1.0 * y[:, None], classes=2, fold=fold)
    score = search(data, {"C": [1], "gamma": [1]}, model="svc", metric="auc").score
    assert score == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("metric", ["r", "r2"])
def test_the_highest_wins_where_higher_is_better(metric):
    outcome = search(Dataset(X, Y), PARAMS | {"gamma": [0.2, 100]}, metric=metric)
    assert outcome.score == max(trial.score for trial in outcome.trials) > 0.5


def test_a_zero_mean_is_an_error_that_tells_the_target():
    with pytest.raises(InputError, match="target 2 is zero"):
        search(Dataset(X, Y - [0, Y[:, 1].mean(), 0]), PARAMS, metric="homogenised-mse")
