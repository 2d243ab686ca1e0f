"""What a result says beyond its errors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmfleet

ONE = {"search": "grid", "params": {"C": [10], "gamma": [0.3]}, "threads": 1}
FLAGS = "--target y --search grid --param C=10 --param gamma=0.3 --param epsilon=0.1 --threads 1 --out r"


def test_held_out_csv_gives_the_estimate_row_by_row(cli, waves):
    X, Y = waves(60)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=[None, *Y[1:, 0]])
    frame.to_csv("d.csv", index=False)
    assert cli("tune d.csv", FLAGS).status == 0
    rows = pd.read_csv("r/held_out.csv")
    assert rows.row.tolist() == list(range(3, 62)) and rows.y.tolist() == pytest.approx(Y[1:, 0])
    rmse = json.loads(Path("r/result.json").read_text())["estimate"]["y"]["rmse"]
    assert np.sqrt(np.mean((rows.y - rows.y_predicted) ** 2)) == pytest.approx(rmse)
    assert cli("tune d.csv", FLAGS, "--no-estimate --overwrite").status == 0
    assert not Path("r/held_out.csv").exists()


def test_a_forecast_s_held_out_rows_are_in_the_series_units(tmp_path):
    series = pd.DataFrame({"y": 100 + np.sin(np.arange(90) / 3)})
    result = svmfleet.tune(series, target="y", lags="1-3", horizon=2, out=tmp_path, report=False, **ONE)
    rows = pd.read_csv(tmp_path / "held_out.csv").dropna()
    assert rows.y.tolist() == pytest.approx(series.y[rows.row + rows.steps_ahead - 2].tolist())
    assert np.sqrt(np.mean((rows.y - rows.y_predicted) ** 2)) == pytest.approx(result.estimate["y"]["rmse"])


def test_a_linear_baseline_that_wins_comes_first(cli, waves):
    X, _ = waves(60)
    frame = pd.DataFrame(X).add_prefix("x")
    frame.assign(y=X.sum(axis=1)).to_csv("d.csv", index=False)
    assert cli("tune d.csv", FLAGS).out.strip().startswith("Linear regression does better")
    assert json.loads(Path("r/result.json").read_text())["notes"][0].startswith("Linear regression")
    assert svmfleet.tune(X, X[:, 0] ** 2, **ONE).summary["linear_wins"] is None


def test_wild_rows_are_named_and_the_estimate_is_given_with_and_without_them(waves):
    X, Y = waves(150)
    y = np.where(np.isin(np.arange(150), [4, 70]), 9999, Y[:, 0])
    result = svmfleet.tune(X, y, effort="quick", estimate=True, threads=1)
    own = result.estimate["y"]
    assert result.summary["wild_rows"] == {"y": [5, 71]} and "y in rows 5, 71" in " ".join(result.notes)
    assert own["rmse"] < 0.5 and own["with_wild"]["rmse"] == pytest.approx(9999 * (2 / 150) ** 0.5, rel=0.01)
    low, high = result.model.intervals(X, 0.99)
    assert np.median(high - low) < 4


def test_each_target_has_its_own_relevance(cli):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    frame.assign(y=1000 * frame.a, z=frame.b).to_csv("d.csv", index=False)
    out = cli("tune d.csv", FLAGS, "--target z").out
    shares = json.loads(Path("r/result.json").read_text())["target_relevance"]
    assert shares["y"]["a"] > 0.9 < shares["z"]["b"]
    assert "  y: a 9" in out and "  z: b 9" in out


def test_relevance_keeps_a_mixture_at_its_total():
    """The target follows the total's slight scatter, which shuffling one part alone would magnify."""
    rng = np.random.default_rng(0)
    parts = rng.dirichlet([4] * 5, 150) + rng.normal(0, 0.001, (150, 5))
    y = parts[:, 0] + 5 * (parts.sum(axis=1) - 1)
    result = svmfleet.tune(parts, y, model="ls-svm", kernel="linear", search="grid", params={"C": 1e4})
    assert max(result.summary["relevance"].values()) == result.summary["relevance"]["x1"] > 0.7
