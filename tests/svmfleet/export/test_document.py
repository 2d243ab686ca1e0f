"""The JSON export, evaluated by the plain Python of docs/export.md."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.candidate import Candidate, Preprocessing
from svmfleet.core.kernels import KERNELS
from svmfleet.export import to_json

PAGE = (Path(__file__).parents[3] / "docs/export.md").read_text("utf-8")
FIXTURES = Path(__file__).parents[1] / "fixtures/version1"
FORMULA = {}
exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], FORMULA)


def by_formula(model, rows):
    document = json.loads(to_json(model))
    return np.array([FORMULA["predict"](document, [None if v != v else v for v in row]) for row in rows])


def assert_agrees(model, X):
    expected = model.predict(X).reshape(len(X), -1)
    found = by_formula(model, np.array(X, object).tolist())
    if model.schema.classes:
        assert found.tolist() == expected.tolist()
    else:
        assert (np.abs(found - expected) <= 1e-10 * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ["eps-svr", "nu-svr", "svc"])
def test_every_model_and_kernel(fitted, plant, name, kernel):
    X, y = plant(60)
    model = fitted(X, y[name], Candidate(kernel, C=4, gamma=0.2, degree=2, coef0=-0.3), model=name)
    assert len(np.unique(model.predict(X))) > 2
    assert_agrees(model, plant(25, seed=1)[0])


@pytest.mark.parametrize(
    "changes",
    [
        {"preprocessing": Preprocessing(scale_x="minmax", low=0.1, high=0.9)},
        {"preprocessing": Preprocessing(scale_x="none", scale_y="none"), "gamma": 1e-3},
        {"preprocessing": Preprocessing(pca=2)},
        {"preprocessing": Preprocessing(pca=0.9, unskew=True), "dropped": (0,)},
        {"widths": (0.5, 1, 2, 30), "dropped": (2,)},
        {"epsilon": 100},
    ],
    ids=str,
)
def test_every_preprocessing_with_blanks(fitted, plant, changes):
    (X, y), (new, _) = plant(60), plant(25, seed=1)
    X[::7, 0] = new[::3, 0] = new[::5, 3] = np.nan
    with pytest.warns(UserWarning, match="Blank"):
        assert_agrees(fitted(X, y["eps-svr"], Candidate(**changes)), new)


def test_targets_in_parts_of_their_own_and_under_one_bias(fitted, plant):
    X, y = plant(60)
    assert_agrees(fitted(X, y["eps-svr"], Candidate("linear"), Candidate("matern", dropped=(3,))), X)
    assert_agrees(fitted(X, y["eps-svr"], outputs="shared-bias"), X)


def test_categories_and_labels_in_any_script(fitted, waves):
    X, Y = waves(60)
    frame = pd.DataFrame({"温度": X[:, 0], "kind\x9b": np.where(X[:, 1] > 0, "é", '"b"')})
    model = fitted(frame, np.array(["低", "mid", "high"])[np.digitize(Y[:, 0], [-0.5, 0.5])], model="svc")
    frame.iloc[:10, 1], frame.iloc[10:20, 1] = "new", None
    with pytest.warns(UserWarning):
        assert_agrees(model, frame)
    assert to_json(model).isascii()
    assert json.loads(to_json(model))["features"][0]["name"] == "温度"


def test_dates_are_seconds(fitted):
    days = [datetime(2020, 1, 1) + timedelta(days=n) for n in range(30)]
    frame = pd.DataFrame({"day": days})
    model = fitted(frame, np.sin(np.arange(30) / 5), features="day")
    assert json.loads(to_json(model))["features"][0]["date"]
    seconds = [[(day - datetime(1970, 1, 1)).total_seconds()] for day in days]
    assert by_formula(model, seconds)[:, 0] == pytest.approx(model.predict(frame))


def test_a_forecast_says_how_far_back_each_feature_lies(fitted):
    rng = np.random.default_rng(0)
    t = np.arange(60)
    frame = pd.DataFrame(
        {"t": t, "rain": rng.random(60), "plan": rng.random(60), "a": np.sin(t), "b": t % 7.5}
    )
    model = fitted(
        frame, None, target="a,b", time_column="t", lags="1,4", horizon=2, known_ahead="plan", season=15
    )
    document, now = json.loads(to_json(model)), 58
    assert document["outputs"] == ["a_step1", "a_step2", "b_step1", "b_step2"]
    level, scale = frame.iloc[now - 1], frame[:now].diff().abs()[-45:].mean()  # whole seasons

    def made(column, steps_back, kind, span, **_):
        value = frame[column][now - steps_back]
        return {
            "value": lambda: value,
            "change": lambda: (value - level[column]) / scale[column],
            "above_mean": lambda: (value - frame[column][now - int(span) : now].mean()) / scale[column],
            "sine": lambda: np.sin(2 * np.pi * value / span),
            "cosine": lambda: np.cos(2 * np.pi * value / span),
        }[kind]()

    outputs = by_formula(model, [[made(**feature) for feature in document["features"]]]).reshape(2, 2).T
    expected = level[["a", "b"]].to_numpy() + scale[["a", "b"]].to_numpy() * outputs
    frame.loc[now:, ["a", "b"]] = np.nan
    assert model.predict(frame) == pytest.approx(np.maximum(expected, [-np.inf, 0]))


def test_the_default_search_s_own_choice(plant):
    X, y = plant(80)
    assert_agrees(svmfleet.tune(X, y["eps-svr"], estimate=False, threads=1).model, X[:20])


@pytest.mark.parametrize(
    "options", [{}, {"cells": 30}, {"model": "ls-svm", "search": "random", "budget": 3}], ids=str
)
@pytest.mark.parametrize("kind", ["skewed amounts", "classes"])
@pytest.mark.filterwarnings("ignore:.*Blank")
def test_blends_and_cells_with_blanks(plant, kind, options):
    (X, y), (new, _) = plant(90), plant(8, seed=1)
    X[::7, 0] = new[::3, 0] = new[::2, 3] = np.nan
    y = y["svc"] if kind == "classes" else np.exp((y["eps-svr"][:, 0] - 5e4) / 1e3)
    task = "classes" if kind == "classes" else "regression"
    model = svmfleet.tune(X, y, task=task, estimate=False, threads=1, **options).model
    assert_agrees(model, new)
    if kind == "classes":
        document, rows = json.loads(to_json(model)), np.where(np.isnan(new), None, new).tolist()
        found = [FORMULA["probabilities"](document, row) for row in rows]
        assert found == pytest.approx(model.fitted.probabilities(new))


def test_every_field_is_documented():
    document = json.loads(to_json(svmfleet.load(FIXTURES / "forecast.svmf")))
    fields = {*document, *document["features"][0], *document["forecast"], *document["parts"][0]}
    assert [field for field in fields if not re.search(rf"`{field}\b", PAGE)] == []
