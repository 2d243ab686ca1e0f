"""SVRSearchCV and SVCSearchCV against GridSearchCV and `tune`."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn
from lab import Lab
from sklearn import model_selection as selection
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_breast_cancer, load_diabetes, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import svmfleet
from svmfleet.estimators import SVCSearchCV, SVRSearchCV

ROOT = Path(__file__).parents[3]
GRID = {"C": [1, 16], "gamma": [0.05, 0.5], "epsilon": [0.1]}
CLASS_GRID = {"C": [0.1, 16], "gamma": [0.05, 0.5]}


def regressor(**params):
    return SVRSearchCV(GRID, **{"search": "grid", "n_jobs": 1} | params)


def classifier(**params):
    return SVCSearchCV(CLASS_GRID, **{"search": "grid", "n_jobs": 1} | params)


def by_params(search, column):
    results = search.cv_results_
    return {(p["C"], p["gamma"]): value for p, value in zip(results["params"], results[column], strict=True)}


@pytest.mark.parametrize("make", [regressor, classifier])
def test_scikit_learn_s_checks(make):
    results = estimator_checks.check_estimator(make(cv=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("make", [regressor, classifier])
@pytest.mark.parametrize("check", ["list", "not_an_array", "not_overwritten", "pandas_series", "shape"])
def test_scikit_learn_s_checks_of_weights_which_it_skips_for_searches(make, check):
    getattr(estimator_checks, f"check_sample_weights_{check}")("search", make(cv=2))


@pytest.mark.parametrize(
    "cv",
    [
        selection.KFold(12, shuffle=True, random_state=0),
        selection.GroupKFold(3),
        selection.ShuffleSplit(3, test_size=20, train_size=60, random_state=0),
        selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        selection.TimeSeriesSplit(3, gap=4),
        selection.PredefinedSplit(np.arange(120) % 3 - 1),
        [(np.arange(90), np.arange(90, 120))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_each_split_s_score_is_grid_search_s(waves, cv):
    X, Y = waves(120)
    groups = {"groups": np.arange(120) // 10} if isinstance(cv, selection.GroupKFold) else {}
    shared = {"cv": cv, "scoring": "neg_mean_squared_error"}
    ours = regressor(scale_x="none", scale_y="none", **shared).fit(X, Y[:, 0], **groups)
    theirs = selection.GridSearchCV(svm.SVR(), GRID, **shared).fit(X, Y[:, 0], **groups)
    assert (ours.best_params_, ours.n_splits_) == (theirs.best_params_, theirs.n_splits_)
    for column in theirs.cv_results_:
        if "test_score" in column:
            assert by_params(ours, column) == pytest.approx(by_params(theirs, column), abs=2e-3)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-3)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=0.01)
    assert ours.score(X, Y[:, 0]) == pytest.approx(theirs.score(X, Y[:, 0]), abs=1e-3)


@pytest.mark.parametrize(
    ("scoring", "weights"),
    [(None, None), ("balanced_accuracy", "balanced"), (None, {"": 4, " a": 0.5})],
    ids=str,
)
def test_the_classifier_is_a_grid_search_over_a_scaler_and_svc(scoring, weights):
    X, codes = (part[:130] for part in load_iris(return_X_y=True))
    y = np.array(["NA", "", " a"])[codes]
    shared = {"cv": selection.StratifiedKFold(5), "scoring": scoring}
    grid = {f"svc__{name}": values for name, values in CLASS_GRID.items()}
    ours = classifier(class_weight=weights, **shared).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), svm.SVC(class_weight=weights))
    theirs = selection.GridSearchCV(pipeline, grid, **shared).fit(X, y)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert ours.classes_.tolist() == theirs.classes_.tolist()
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=0.01)


@pytest.mark.parametrize(
    "grid",
    [
        {"kernel": ["rbf", "linear"], "C": [0.01, 3], "gamma": ["scale", "auto", 2]},
        [
            {"kernel": ["linear"], "C": [0.01, 0.1]},
            {"kernel": ["rbf"], "C": np.array([1, 8]), "gamma": ["scale"]},
        ],
    ],
    ids=["kernels", "grids"],
)
def test_a_grid_is_taken_as_grid_search_takes_it(waves, grid):
    X, Y = waves(100)
    X, y = 2 * X, Y[:, 0] > np.median(Y[:, 0])
    cv = selection.KFold(4)
    ours = SVCSearchCV(grid, search="grid", scale_x="none", cv=cv, n_jobs=1).fit(X, y)
    theirs = selection.GridSearchCV(svm.SVC(), grid, cv=cv).fit(X, y)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=0.011)
    assert ours.best_params_["kernel"] == theirs.best_params_["kernel"]
    assert np.isclose(ours.cv_results_["param_gamma"], 1 / (X.shape[1] * X.var())).any()
    assert set(ours.cv_results_["param_kernel"]) == {"rbf", "linear"}


def test_log_loss_and_probabilities_follow_the_classes():
    X, codes = load_iris(return_X_y=True)
    y = np.array(["c", "a", "b"])[codes]
    search = classifier(scoring="neg_log_loss").fit(X[::2], y[::2])
    assert -0.3 < search.score(X[1::2], y[1::2]) < 0 and -0.3 < search.best_score_ < 0
    assert (search.classes_[search.predict_proba(X).argmax(axis=1)] == y).mean() > 0.9


@pytest.mark.parametrize(
    ("scoring", "labels"), [("f1", [0, 1]), ("f1", [1, 2]), ("f1_macro", ["a", "b"]), ("roc_auc", ["a", "b"])]
)
def test_a_score_is_scikit_learn_s(scoring, labels):
    X, codes = load_breast_cancer(return_X_y=True)
    X, y, cv = X[:, :2], np.array(labels)[codes], [(np.arange(300), np.arange(300, 569))]
    ours = classifier(scoring=scoring, cv=cv, scale_x="none").fit(X, y)
    theirs = selection.GridSearchCV(svm.SVC(), CLASS_GRID, scoring=scoring, cv=cv).fit(X, y)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=0.005)


def test_a_search_that_the_time_cuts_short_gives_its_best_screening(waves):
    X, Y = waves(3000)
    search = SVRSearchCV(time_limit=0.001, n_jobs=1).fit(X, Y[:, 0])
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1
    assert search.score(X, Y[:, 0]) > 0


@pytest.mark.parametrize("search", ["grid", "auto"])
def test_epsilon_in_the_target_s_units_is_refused_with_the_cause(search):
    fitting = SVRSearchCV({"C": [1, 10], "epsilon": [5, 10, 20]}, search=search, n_jobs=1)
    with pytest.raises(svmfleet.InputError, match=r"standard deviations, of 77.* set scale_y to none"):
        fitting.fit(*load_diabetes(return_X_y=True))


def test_a_constant_that_wins_is_explained():
    X, y = np.arange(40.0)[:, None], np.resize([1.0, -1.0], 40)
    search = SVRSearchCV({"C": [100], "gamma": [300], "epsilon": [0, 2]}, search="grid", n_jobs=1)
    with pytest.warns(UserWarning, match="no support vectors.* epsilon = 2 "):
        search.fit(X, y)
    assert "no support vectors" in search.notes_[0]


def test_it_is_tune_with_errors_negated(waves):
    X, Y = waves(80)
    weight, groups = np.arange(80) % 3, [f"run {n // 8}" for n in range(80)]
    search = regressor(scoring="neg_mean_absolute_error", cv=4, random_state=3)
    search.fit(X, Y, sample_weight=weight, groups=groups)
    result = svmfleet.tune(
        X, Y, search="grid", params=GRID, metric="mae", folds=4, seed=3, weight=weight, group=groups
    )
    assert (search.best_params_, search.best_score_) == (result.best_params, -result.best_score)
    assert np.array_equal(search.predict(X), result.model.predict(X))
    assert search.estimate_ is None


@pytest.mark.parametrize("search", ["auto", "bfs", "ga", "pso", "uniform", "random"])
def test_the_results_lead_to_the_winner(waves, search):
    X, Y = waves(60)
    fitted = SVRSearchCV(search=search, budget=None if search == "auto" else 120, n_jobs=1).fit(X, Y)
    row = pd.DataFrame(fitted.cv_results_).iloc[fitted.best_index_]
    assert (row.params, row.mean_test_score, row.rank_test_score) == (
        fitted.best_params_,
        fitted.best_score_,
        1,
    )
    assert row.param_C == fitted.model_.fitted.members[0].candidate.C
    assert fitted.score(*waves(100, seed=1)) > 0.75


def test_a_failed_candidate_ranks_last(waves):
    X, Y = waves(40)
    params = {"C": 1, "gamma": [0.1, 1e30], "degree": 3, "coef0": 1, "epsilon": 0.1}
    results = SVRSearchCV(params, search="grid", kernel="poly").fit(X, Y[:, 0]).cv_results_
    assert (results["status"], results["rank_test_score"].tolist()) == (["ok", "overflow"], [1, 2])
    assert np.isnan([results[f"{name}_test_score"][1] for name in ("mean", "std", "split0")]).all()


def test_a_splitter_that_partitions_the_rows_can_be_nested(waves):
    X, Y = waves(60)
    assert regressor(cv=selection.KFold(4), estimate=True).fit(X, Y[:, 0]).estimate_["y"]["rmse"] < 1


def test_frames_keep_their_names_text_and_blanks(waves, tmp_path):
    X, _ = waves(60)
    frame = pd.DataFrame({"n": range(60), "a": X[:, 0], "kind": np.where(X[:, 1] > 0, "p", "q")})
    frame.loc[3, "a"] = np.nan
    fitted = classifier().fit(frame, pd.Series(np.where(X[:, 1] > 0, "up", "down")))
    assert fitted.model_.features == tuple(fitted.feature_names_in_) == ("n", "a", "kind")
    fitted.model_.save(tmp_path / "model.svmf")
    later = frame.dropna()
    assert svmfleet.load(tmp_path / "model.svmf").predict(later).tolist() == fitted.predict(later).tolist()
    assert fitted.score(later, np.where(later.kind == "p", "up", "down")) == 1


def test_pipelines_pass_weights_and_groups_on_and_pickle(waves):
    X, Y = waves(60)
    given = {"sample_weight": np.arange(60) % 3, "groups": np.arange(60) // 6}
    search = regressor(cv=selection.GroupKFold(3))
    expected = clone(search).fit(StandardScaler().fit_transform(X), Y, **given).best_score_
    pipeline = make_pipeline(StandardScaler(), search)
    pipeline.fit(X, Y, **{f"svrsearchcv__{name}": value for name, value in given.items()})
    assert search.best_score_ == expected
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = clone(search).set_fit_request(sample_weight=True, groups=True)
        make_pipeline(StandardScaler().set_fit_request(sample_weight=False), routed).fit(X, Y, **given)
    assert routed.best_score_ == expected


def test_a_fleet_gives_the_local_answer(waves, tmp_path, monkeypatch):
    X, Y = waves(60)
    local = regressor(cv=selection.ShuffleSplit(3, random_state=0))
    with Lab(tmp_path) as lab:
        monkeypatch.setenv("SVMFLEET_TOKEN", lab.start_fleet(workers=1).token)
        remote = clone(local).set_params(master=lab.address).fit(X, Y)
        assert len(lab.client.jobs()) == 1
    assert np.array_equal(remote.predict(X), local.fit(X, Y).predict(X))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"scoring": "accuracy"}, "scoring must be one of r2"),
        ({"outputs": "separate"}, "MultiOutputRegressor"),
        ({"model": "svc"}, "SVCSearchCV"),
        ({"cv": []}, "no splits"),
        ({"cv": 1}, "folds cannot be 1"),
        ({"params": {"gamma": ["wide"]}}, "gamma in params must be numbers"),
        ({"params": {"svr__C": [1]}}, "write 'C' for 'svr__C'"),
        ({"params": {"C": scipy.stats.loguniform(1, 10)}}, "cannot be a distribution"),
        ({"params": {"tol": [1e-3]}}, "no parameter 'tol'"),
        ({"params": [1, 2]}, "params must be a dict"),
        ({"kernel": ["rbf", "precomputed"]}, "not 'precomputed'"),
        ({"kernel": ["rbf", "linear"], "estimate": True}, "one grid and one kernel"),
        ({"params": {"epsilon": [5, 10, 20]}}, "no support vectors.* standard deviations"),
        ({"search": "bayes"}, "no search 'bayes'"),
    ],
)
def test_a_bad_parameter_is_named(waves, params, message):
    with pytest.raises(svmfleet.InputError, match=message):
        regressor().set_params(**params).fit(*waves(30))


def test_a_misspelt_keyword_of_fit_is_refused(waves):
    with pytest.raises(TypeError, match="sample_weights"):
        regressor().fit(*waves(30), sample_weights=np.ones(30))


@pytest.mark.parametrize("page", ["scikit-learn.md", "migrating.md"])
def test_the_manual_runs(cli, page):
    X, y = load_iris(return_X_y=True)
    dump_svmlight_file(X[::2], y[::2], "train.txt", zero_based=False)
    dump_svmlight_file(X[1::2], y[1::2], "test.txt", zero_based=False)
    text, names = (ROOT / "docs" / page).read_text("utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["search"].best_score_ > 0.4
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        assert cli(line.removeprefix("svmfleet")).status == 0, line
