"""`svmfleet.tune` and its result, against scikit-learn."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import PredefinedSplit, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import svmfleet


def oracle(**params):
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR(**params)), transformer=StandardScaler()
    )


def test_the_public_names():
    assert dir(svmfleet) == ["InputError", "Model", "Result", "SvmfleetError", "Trial", "load", "tune"]
    assert all(getattr(svmfleet, name).__name__ == name for name in dir(svmfleet))


def test_scores_and_predictions_agree_with_scikit_learn(waves, small):
    X, Y = waves(90)
    y, labels = Y[:, 0], np.arange(90) % 3
    result = svmfleet.tune(X, y, folds=labels, metric="mse", **small)
    assert len(result.trials) == 4
    for trial in result.trials:
        predicted = cross_val_predict(oracle(**trial.params), X, y, cv=PredefinedSplit(labels))
        assert (trial.status, trial.score) == ("ok", pytest.approx(np.mean((predicted - y) ** 2), rel=5e-3))
    best = min(result.trials, key=lambda trial: trial.score)
    assert (result.best_params, result.best_score) == (best.params, best.score)
    new = waves(20, seed=1)[0]
    assert result.model.predict(new) == pytest.approx(oracle(**best.params).fit(X, y).predict(new), abs=0.01)


def test_explicit_splits_need_not_be_a_partition(waves, small):
    X, Y = waves(80)
    y = np.where(np.arange(80) == 5, np.nan, Y[:, 0])  # positions still count a row that is left out
    splitter = ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=0)
    trial = svmfleet.tune(X, y, folds=splitter.split(X), metric="mse", **small).trials[0]
    errors = []
    for train, test in splitter.split(X):
        train, test = train[train != 5], test[test != 5]
        errors += list(oracle(**trial.params).fit(X[train], y[train]).predict(X[test]) - y[test])
    assert trial.score == pytest.approx(np.mean(np.square(errors)), rel=5e-3)
    for splits, cause in (
        ([([0, 1], [1, 2])], "both train and validate"),
        ([([0], [80])], "from 0 to 79"),
        ([([0, 1], [-1])], "from 0 to 79"),
        ([([0, 1, 1], [2])], "a row twice"),
    ):
        with pytest.raises(svmfleet.InputError, match=cause):
            svmfleet.tune(X, y, folds=splits, **small)


def test_rows_that_do_not_vary_have_no_r2(waves, small):
    X, Y = waves(40)
    result = svmfleet.tune(X, Y[:, 0], test=(X[:1], Y[:1, 0]), estimate=False, **small)
    errors = result.summary["test"]["errors"]["y"]
    assert math.isnan(errors["r2"])
    assert errors["rmse"] == pytest.approx(abs(result.model.predict(X[:1])[0] - Y[0, 0]))


def test_a_model_that_guessing_matches_is_pointed_out(waves, small):
    X, Y = waves(60)
    noise = np.random.default_rng(1).normal(size=60)
    (note,) = [n for n in svmfleet.tune(X, np.c_[Y[:, 0], noise], **small).notes if "no better" in n]
    assert note.startswith("For y2, ") and "the same answer" in note
    stalled = {"t": np.arange(60), "y": np.minimum(np.arange(60) + noise / 10, 25)}
    notes = svmfleet.tune(stalled, target="y", time_column="t", lags=1, **small).notes
    assert [n for n in notes if "no better" in n] == [
        "For y, the model does no better on held-out rows than repeating the last value."
    ]


def test_only_parameters_with_an_effect_are_reported(waves):
    X, Y = waves(30)
    options = {"time_column": np.arange(30), "recency": True, "kernel": "rbf", "budget": 1, "estimate": False}
    result = svmfleet.tune(X, Y[:, 0], model="nu-svr", **options)
    assert list(result.best_params) == ["C", "gamma", "nu", "oldest_weight", "weight_power"]


def test_predictions_have_the_shape_of_y(waves, small):
    X, Y = waves(40)
    for y in (Y[:, 0], list(Y[:, 0]), pd.Series(Y[:, 0]), Y[:, :1], Y):
        assert svmfleet.tune(X, y, estimate=False, **small).model.predict(X).shape == np.shape(y)


@pytest.mark.parametrize("labels", [["b", "a", "c"], [7, -1, 3], [0.5, 2.0, 1.5], [True, False, True]])
def test_labels_come_back_as_they_were_given(labels, tmp_path):
    X, codes = datasets.load_iris(return_X_y=True)
    y = np.array(labels)[codes]
    svmfleet.tune(X, y, model="svc", effort="quick").model.save(tmp_path / "m")
    predicted = svmfleet.load(tmp_path / "m").predict(X)
    assert predicted.dtype.kind == y.dtype.kind
    assert np.mean(predicted == y) > 0.93


def test_arrays_frames_and_files_give_one_answer(reactor, small):
    frame, targets = pd.read_csv(reactor), ["yield_pct", "impurity_pct"]
    options = small | {"estimate": False}
    results = [
        svmfleet.tune(reactor, target=targets, **options),
        svmfleet.tune(frame, target=targets, **options),
        svmfleet.tune(pl.read_csv(reactor), target="5-6", **options),
        svmfleet.tune(frame.drop(columns=targets), frame[targets], **options),
        svmfleet.tune(frame.to_numpy()[:, :4], frame.to_numpy()[:, 4:], **options),
    ]
    assert len({result.best_score for result in results}) == 1
    model = results[0].model
    assert np.array_equal(model.predict(frame[frame.columns[::-1]]), model.predict(reactor))


def test_values_a_row_equal_named_columns(waves, small):
    X, Y = waves(60)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y[:, 0], w=np.arange(60) % 3 + 1.0)
    frame["batch"] = [f"batch {row // 4}" for row in range(60)]
    named = svmfleet.tune(frame, target="y", weight="w", group=["batch"], **small)
    given = svmfleet.tune(X, Y[:, 0], weight=frame.w, group=list(frame.batch), **small)
    assert named.best_score == given.best_score != svmfleet.tune(X, Y[:, 0], **small).best_score
    assert given.summary["estimate_basis"]["covers"] == "unseen groups"


def test_errors_are_those_of_scikit_learn_and_stand_beside_the_baselines(waves, small):
    X, Y = waves(200)
    new_X, new_Y = waves(2000, seed=1)
    result = svmfleet.tune(X, Y, test=(new_X, new_Y), **small)
    predicted, held_out = result.model.predict(new_X), result.outcome.estimate
    assert result.summary["estimate_basis"]["covers"] == "new rows like these"
    for t, target in enumerate(result.model.targets):
        own, test = result.estimate[target], result.summary["test"]["errors"][target]
        assert test["rmse"] == pytest.approx(metrics.root_mean_squared_error(new_Y[:, t], predicted[:, t]))
        assert test["mae"] == pytest.approx(metrics.mean_absolute_error(new_Y[:, t], predicted[:, t]))
        assert test["r2"] == pytest.approx(metrics.r2_score(new_Y[:, t], predicted[:, t]))
        assert own["r2"] == pytest.approx(metrics.r2_score(Y[held_out.rows, t], held_out.predicted[:, t]))
        assert own["baselines"]["constant"]["rmse"] == pytest.approx(Y[:, t].std(), rel=0.03)
        assert own["rmse"] < own["baselines"]["linear"]["rmse"] / 2


def test_on_average_the_estimate_is_the_true_error_and_intervals_cover(waves, small):
    new_X, new_Y = waves(2000, seed=99)
    ratios, covered = [], []
    for seed in range(8):
        result = svmfleet.tune(*waves(200, seed), test=(new_X, new_Y), **small)
        true = result.summary["test"]["errors"]
        ratios += [errors["rmse"] / true[target]["rmse"] for target, errors in result.estimate.items()]
        low, high = result.model.intervals(new_X, 0.9)
        covered.append((low <= new_Y) & (new_Y <= high))
    assert 0.95 < np.mean(ratios) < 1.2  # the estimate's models see only four fifths of the rows
    assert 0.87 < np.mean(covered) < 0.93


def test_a_class_that_training_never_saw_counts_as_wrong():
    X, codes = datasets.load_iris(return_X_y=True)
    y = np.array(["a", "b", "c"])[codes]
    result = svmfleet.tune(X[:100], y[:100], test=(X, y), effort="quick")
    (errors,) = result.summary["test"]["errors"].values()
    assert errors["accuracy"] == errors["balanced_accuracy"] == pytest.approx(2 / 3)


def test_separate_targets_each_get_their_parameters(waves, small):
    X, Y = waves(60)
    result = svmfleet.tune(X, Y, outputs="separate", estimate=False, **small)
    for t, target in enumerate(result.model.targets):
        alone = svmfleet.tune(X, Y[:, t], estimate=False, **small)
        assert result.best_params[target] == alone.best_params
        assert result.summary["best"]["target_search_scores"][target] == pytest.approx(alone.best_score)


def test_selection_and_pca_are_reported_by_name(waves, small):
    X, Y = waves(120)
    frame = pd.DataFrame(X, columns=["a", "b", "noise"])
    selected = svmfleet.tune(frame, Y, select_features=True, estimate=False, **small).summary
    assert selected["best"]["dropped_features"] == ["noise"]
    assert selected["relevance"]["noise"] == 0
    frame = frame.assign(twin=frame.a + 0.01 * frame.b, kind=np.where(X[:, 2] > 0, "up", "down"))
    loadings = svmfleet.tune(frame, Y, pca=2, estimate=False, **small).summary["best"]["varimax_loadings"]
    assert set(loadings) == {"a", "b", "noise", "twin", "kind=up", "kind=down"}
    assert loadings["a"][0] > 0.95 and loadings["twin"][0] > 0.95


@pytest.mark.parametrize("model", ["eps-svr", None])
def test_other_units_find_the_same_model(waves, model):
    X, Y = waves(60)
    plain, other = (svmfleet.tune(X, y, effort="quick", model=model) for y in (Y[:, 0], Y[:, 0] * 1e-6 + 1e6))
    if model:  # a learned kernel's parameters move with the digits that the offset costs
        assert other.best_params == pytest.approx(plain.best_params)
    assert (other.model.predict(X) - 1e6) * 1e6 == pytest.approx(plain.model.predict(X), abs=0.02)


def test_a_weight_of_zero_leaves_a_row_out(waves, small):
    X, Y = waves(50)
    X[:5] *= 100
    weighted = svmfleet.tune(X, Y, weight=np.arange(50) >= 5, **small)
    assert weighted.estimate == svmfleet.tune(X[5:], Y[5:], **small).estimate


DEGENERATE = {
    "constant feature": lambda X, Y: (np.column_stack([X, np.ones(len(X))]), Y),
    "constant target": lambda X, Y: (X, np.column_stack([Y[:, 0], np.ones(len(X))])),
    "duplicate rows": lambda X, Y: (np.tile(X[:6], (4, 1)), np.tile(Y[:6], (4, 1))),
    "one feature": lambda X, Y: (X[:, :1], Y),
    "more features than rows": lambda X, Y: (np.random.default_rng(0).normal(size=(24, 60)), Y),
    "blank targets": lambda X, Y: (X, np.where(Y > 1.5, np.nan, Y)),
    "blank features": lambda X, Y: (np.where(X > 1.5, np.nan, X), Y),
    "fewer rows than folds": lambda X, Y: (X[:4], Y[:4]),
}


@pytest.mark.filterwarnings("ignore:Blank cells")
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_gives_a_whole_result(case, waves, tmp_path):
    X, Y = DEGENERATE[case](*waves(24))
    result = svmfleet.tune(X, Y, out=tmp_path, threads=1)
    assert math.isfinite(result.best_score)
    assert np.isfinite(svmfleet.load(tmp_path).predict(X)).all()
    assert not result.model.outside_training(X).any()
    assert json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)["rows"] == len(X)


def test_a_tube_wider_than_the_data_gives_a_constant_model(waves, small, tmp_path):
    X, Y = waves(30)
    svmfleet.tune(X, Y[:, 0], out=tmp_path, **small | {"params": {"C": 1, "gamma": 1, "epsilon": 100}})
    assert np.ptp(svmfleet.load(tmp_path).predict(X)) == 0


def test_a_forecast_beats_repeating_the_last_value(small):
    time = np.arange(160)
    history = pd.DataFrame({"t": time[:-2], "level": np.sin(time[:-2] * 0.7)})
    result = svmfleet.tune(history, target="level", time_column="t", lags="1-3", horizon=2, **small)
    steps = result.summary["forecast"]["estimate"]["level"]
    last = 2**0.5 * np.sin(0.35 * np.array([1, 2]))  # of a sine, one and two steps of 0.7 later
    assert steps["baselines"]["last_value"] == pytest.approx(last, rel=0.05)
    pooled = result.estimate["level"]["baselines"]["last_value"]["rmse"]
    assert pooled == pytest.approx(np.mean(last**2) ** 0.5, rel=0.05)
    assert result.summary["last_value_score"] == pytest.approx(1, rel=0.1)  # the changes have a mean of 0
    assert result.summary["estimate_basis"]["covers"] == "later times"
    assert result.model.predict(history) == pytest.approx(np.sin(time[-2:] * 0.7), abs=0.1)


def test_nothing_is_written_unasked_and_a_saved_result_is_kept(waves, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = svmfleet.tune(*waves(30), **small)
    assert not list(tmp_path.iterdir())
    result.save("kept")
    with pytest.raises(svmfleet.InputError, match="already holds"):
        result.save("kept")
    result.save("kept", overwrite=True)


def test_a_failed_write_leaves_the_old_result_whole(waves, small, tmp_path, monkeypatch):
    svmfleet.tune(*waves(30), out=tmp_path, **small)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    result = svmfleet.tune(*waves(31), **small)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("svmfleet.folder.writing.job_file_text", full_disk)
        with pytest.raises(svmfleet.SvmfleetError, match="No space left"):
            result.save(tmp_path, overwrite=True)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
