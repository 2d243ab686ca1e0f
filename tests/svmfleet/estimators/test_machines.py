"""SVR, NuSVR and SVC against scikit-learn's."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from svmfleet import InputError
from svmfleet.core.tasks import execute
from svmfleet.estimators import SVC, SVR, NuSVR

MACHINES = pytest.mark.parametrize("machine", [SVR, NuSVR, SVC])
KERNELS = pytest.mark.parametrize(
    "kernel",
    [
        {},
        {"gamma": "auto", "C": 8},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
    ],
    ids=str,
)
# scikit-learn declares these for its own three: gamma="scale" and the stopping point ignore weights.
UNEQUAL = {
    f"check_sample_weight_equivalence_on_{kind}_data": "as in scikit-learn" for kind in ("dense", "sparse")
}


@pytest.fixture
def problem(waves):
    def make(machine, classes=3, rows=120):
        X, Y = waves(rows)
        labels = np.array(["d", "a", "c", "b"])[Y[:, 0].argsort().argsort() ** 2 * classes // rows**2]
        return X * [1, 2, 1] + 0.5, labels if machine is SVC else 3 * Y[:, 0] + 10

    return make


def both(machine, X, y, sample_weight=None, **params):
    return [kind(**params).fit(X, y, sample_weight) for kind in (machine, getattr(svm, machine.__name__))]


def values(estimator, X):
    return getattr(estimator, "decision_function", estimator.predict)(X)


@MACHINES
def test_scikit_learn_s_checks(machine):
    results = check_estimator(machine(), expected_failed_checks=UNEQUAL, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@MACHINES
def test_parameters_and_defaults_are_scikit_learn_s(machine):
    theirs = getattr(svm, machine.__name__)().get_params()
    assert machine().get_params() == theirs | ({"probability": False} if machine is SVC else {})


@KERNELS
@pytest.mark.parametrize(("machine", "classes"), [(SVR, 0), (NuSVR, 0), (SVC, 2), (SVC, 4)])
def test_fitted_attributes_agree(problem, machine, classes, kernel):
    X, y = problem(machine, classes)
    ours, theirs = both(machine, X, y, tol=1e-8, **kernel)
    for name in ("support_", "n_support_", "support_vectors_", "fit_status_", "shape_fit_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in ("dual_coef_", "intercept_", *["coef_"] * hasattr(theirs, "coef_")):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-3, strict=True)
    np.testing.assert_allclose(values(ours, X + 0.1), values(theirs, X + 0.1), atol=1e-3, strict=True)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-4)


@pytest.mark.parametrize(
    ("machine", "load"),
    [(SVR, datasets.load_diabetes), (NuSVR, datasets.load_diabetes), (SVC, datasets.load_wine)],
)
def test_defaults_agree_on_unscaled_real_data(machine, load):
    X, y = load(return_X_y=True)
    ours, theirs = both(machine, X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=0.01)


@MACHINES
def test_sample_weights_agree(problem, machine):
    X, y = problem(machine)
    ours, theirs = both(machine, X, y, np.arange(len(y)) % 4, tol=1e-8)
    assert values(ours, X) == pytest.approx(values(theirs, X), abs=1e-3)
    assert (ours.support_ % 4 > 0).all() and np.array_equal(ours.support_vectors_, X[ours.support_])


@MACHINES
def test_a_weight_is_the_same_as_repeating_the_row(problem, machine):
    X, y = problem(machine)
    weight = np.arange(len(y)) % 4
    weighed = machine(gamma=0.3, tol=1e-10).fit(X, y, weight)
    repeated = clone(weighed).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert values(weighed, X) == pytest.approx(values(repeated, X), abs=100 * weighed.tol)


@pytest.mark.parametrize(
    "params",
    [
        {"class_weight": "balanced"},
        {"class_weight": {"a": 5, "d": 0.2}},
        {"decision_function_shape": "ovo"},
        {"break_ties": True},
    ],
    ids=str,
)
def test_the_classifier_s_own_parameters_agree(problem, params):
    X, y = problem(SVC, 4)
    ours, theirs = both(SVC, X, y, np.linspace(1, 2, len(y)), tol=1e-8, **params)
    grid = np.random.default_rng(0).uniform(-4, 4, (500, 3))
    assert ours.class_weight_ == pytest.approx(theirs.class_weight_)
    assert ours.decision_function(grid) == pytest.approx(theirs.decision_function(grid), abs=1e-3)
    np.testing.assert_array_equal(ours.predict(grid), theirs.predict(grid), strict=True)


@pytest.mark.parametrize("absent", ["a", "b", "d"])
def test_a_class_without_weight_is_as_if_absent(problem, absent):
    X, y = problem(SVC, 4)
    kept = y != absent
    weighed = SVC(gamma=0.3, tol=1e-8).fit(X, y, 1.0 * kept)
    assert np.array_equal(weighed.predict(X), clone(weighed).fit(X[kept], y[kept]).predict(X))
    assert np.isfinite(weighed.decision_function(X)).all()


@pytest.mark.parametrize("machine", [SVR, NuSVR])
def test_several_targets_are_each_one_s_own_fit(waves, machine):
    X, Y = waves(100)
    ours = machine(tol=1e-8).fit(X, Y)
    assert ours.dual_coef_.shape == (2, len(ours.support_))
    for target, y in enumerate(Y.T):
        theirs = getattr(svm, machine.__name__)(tol=1e-8).fit(X, y)
        assert ours.predict(X)[:, target] == pytest.approx(theirs.predict(X), abs=1e-4)


@MACHINES
def test_pipeline_grid_search_and_pickle(problem, machine):
    X, y = problem(machine)
    grid = {f"{machine.__name__.lower()}__C": np.array([0.1, 10])}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=3).fit(X, y)
        for kind in (machine, getattr(svm, machine.__name__))
    )
    assert ours.cv_results_["mean_test_score"] == pytest.approx(
        theirs.cv_results_["mean_test_score"], abs=1e-3
    )
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(X), ours.predict(X))


def test_probabilities_come_from_calibration(problem):
    X, y = problem(SVC)
    ours, theirs = (CalibratedClassifierCV(kind(), ensemble=False).fit(X, y) for kind in (SVC, svm.SVC))
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=0.02)


def test_the_cache_size_changes_nothing(waves):
    X, Y = waves(3000)
    small, large = (SVR(cache_size=size).fit(X, Y[:, 0]) for size in (0.001, 500))
    assert np.array_equal(small.dual_coef_, large.dual_coef_)


def test_a_fit_that_stops_early_warns(waves):
    X, Y = waves(400)
    with pytest.warns(ConvergenceWarning, match="stopped early") as caught:
        stopped = SVR(C=1000, max_iter=5).fit(X, Y[:, 0])
    assert caught[0].filename == __file__
    assert stopped.fit_status_ == 1 and stopped.n_iter_ < SVR(C=1000).fit(X, Y[:, 0]).n_iter_


def test_blas_has_one_thread_during_a_fit_only(problem, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, real = [], execute.execute
    monkeypatch.setattr(execute, "execute", lambda *arguments: seen.append(threads()) or real(*arguments))
    with threadpool_limits(2):
        before = threads()
        SVR().fit(*problem(SVR))
        assert (seen, threads()) == ([{1}], before)


def test_a_fit_does_not_keep_the_caller_s_array(problem):
    X, y = problem(SVR)
    fitted, copy = SVR().fit(X, y), X.copy()
    expected = fitted.predict(copy)
    X[:] = 0
    assert np.array_equal(fitted.predict(copy), expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"C": 0}, "C must be above 0"),
        ({"C": np.inf}, "C must be"),
        ({"C": "1"}, "C cannot be '1'"),
        ({"gamma": "wide"}, "gamma cannot be 'wide'"),
        ({"tol": 0}, "tol cannot be 0"),
        ({"kernel": "precomputed"}, "kernel must be one of rbf"),
        ({"kernel": "poly", "degree": 0}, "degree must be"),
        ({"kernel": "poly", "degree": 20, "gamma": 1e30}, "overflows"),
        ({"class_weight": {"a": -1}}, "class_weight"),
        ({"break_ties": True, "decision_function_shape": "ovo"}, "break_ties"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(problem, params, message):
    with pytest.raises(InputError, match=message):
        SVC(**params).fit(*problem(SVC))


def test_rows_to_predict_are_checked(problem):
    X, y = problem(SVR)
    with pytest.raises(NotFittedError):
        SVR().predict(X)
    fitted = SVR().fit(pd.DataFrame(X, columns=list("abc")), y)
    with pytest.warns(UserWarning, match="feature names"):
        fitted.predict(X)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(pd.DataFrame(X, columns=list("bac")))


def test_sparse_rows_are_made_dense_within_a_limit(problem):
    X, y = problem(SVR)
    assert SVR().fit(sparse.csr_array(X), y).predict(sparse.coo_array(X)) == pytest.approx(
        SVR().fit(X, y).predict(X)
    )
    with pytest.raises(InputError, match="made dense"):
        SVR().fit(sparse.csr_array((100_000, 10_000)), np.zeros(100_000))


def test_without_scikit_learn_the_import_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import svmfleet; svmfleet.export; svmfleet.estimators"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stderr.splitlines()[-1].startswith("ImportError: svmfleet.estimators needs scikit-learn")


@MACHINES
def test_scikit_learn_s_own_defaults_are_taken(machine):
    X, y = np.arange(20.0)[:, None], np.arange(20) // 10
    theirs = getattr(svm, machine.__name__)()
    ours = machine(**theirs.get_params())
    assert ours.fit(X, y).predict(X) == pytest.approx(theirs.fit(X, y).predict(X), abs=0.01)


@pytest.mark.parametrize(("classes", "class_weight"), [(2, None), (2, "balanced"), (4, None)])
def test_probabilities_are_as_good_as_a_calibrated_svc_s(classes, class_weight):
    shares = [0.85, 0.15] if classes == 2 else None
    X, y = datasets.make_classification(
        2500, 8, n_informative=5, n_classes=classes, weights=shares, random_state=0
    )
    ours = SVC(probability=True, class_weight=class_weight).fit(X[:500], y[:500])
    theirs = CalibratedClassifierCV(svm.SVC(class_weight=class_weight), ensemble=False).fit(X[:500], y[:500])
    losses = [log_loss(y[500:], model.predict_proba(X[500:])) for model in (ours, theirs)]
    assert losses[0] < 1.03 * losses[1]
    assert np.exp(ours.predict_log_proba(X)).mean(axis=0) == pytest.approx(np.bincount(y) / len(y), abs=0.03)
    assert not hasattr(SVC(), "predict_proba")
