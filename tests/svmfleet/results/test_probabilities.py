"""Probabilities, thresholds and the figures of a rare class, against the truth and scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmfleet
from svmfleet.report.page import sections

LINEAR = {"search": "grid", "kernel": "linear", "params": {"C": [1]}, "threads": 1}


def faults(count, seed):
    """About 7% of them, and each row's true chance of one."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc"))
    chance = expit(2 * rows.a - rows.b - 4).to_numpy()
    return rows.assign(y=np.where(rng.random(count) < chance, "fault", "ok")), chance


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    return svmfleet.tune(
        faults(600, 0)[0], target="y", test=faults(1000, 1)[0], out=folder, threads=1
    ), folder


@pytest.mark.parametrize("options", [None, LINEAR | {"class_weight": "balanced"}], ids=["auto", "named"])
def test_probabilities_are_near_the_true_chances(tuned, options):
    model = (svmfleet.tune(faults(600, 0)[0], target="y", **options) if options else tuned[0]).model
    new, chance = faults(2000, 2)
    shares = model.predict_proba(new)
    assert model.classes == ("fault", "ok") and shares.sum(axis=1) == pytest.approx(1)
    assert (
        np.abs(shares[:, 0] - chance).mean() < 0.04
    )  # the mean chance is 0.08, and a constant is off by 0.1


def test_the_figures_are_scikit_learn_s_of_the_held_out_rows(tuned):
    result, folder = tuned
    rows, own = pd.read_csv(folder / "held_out.csv"), result.estimate["y"]
    assert own["auc"] == pytest.approx(metrics.roc_auc_score(rows.y, rows.y_probability_ok))
    assert own["log_loss"] == pytest.approx(metrics.log_loss(rows.y, rows.y_probability_ok))
    recall = metrics.recall_score(rows.y, rows.y_predicted, average=None)
    assert own["recall"] == pytest.approx(dict(zip(["fault", "ok"], recall, strict=True)))
    test = faults(1000, 1)[0]
    expected = metrics.roc_auc_score(test.y, result.model.predict_proba(test)[:, 1])
    assert result.summary["test"]["errors"]["y"]["auc"] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [130, 178], ids=["two", "three"])
def test_the_baseline_is_logistic_regression(rows):
    x, y = (part[:rows] for part in load_wine(return_X_y=True))
    x, fold = x[:, 1:5], np.arange(rows) % 5
    baseline = svmfleet.tune(x, y, model="svc", folds=fold, **LINEAR).estimate["y"]["baselines"]["linear"]
    oracle = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8))
    shares = cross_val_predict(oracle, x, y, cv=PredefinedSplit(fold), method="predict_proba")
    assert baseline["log_loss"] == pytest.approx(metrics.log_loss(y, shares), rel=1e-3)
    area = metrics.roc_auc_score(y, shares if rows == 178 else shares[:, 1], multi_class="ovr")
    assert baseline["auc"] == pytest.approx(area, abs=1e-3)


def test_balanced_weights_catch_the_rare_class():
    result = svmfleet.tune(
        faults(600, 0)[0], target="y", class_weight="balanced", effort="quick", estimate=True
    )
    own = result.estimate["y"]
    assert result.metric == "balanced-accuracy"
    assert own["recall"]["fault"] > 0.65 < own["baselines"]["linear"]["recall"]["fault"]


@pytest.mark.parametrize("metric", ["auc", "log-loss", "f1"])
@pytest.mark.parametrize("search", ["auto", "uniform"])
def test_each_criterion_leads_a_search_near_to_what_the_true_chances_score(metric, search):
    rows, (test, chance) = faults(800, 0)[0], faults(4000, 1)
    faulty = test.y == "fault"
    best, room = {
        "auc": (metrics.roc_auc_score(faulty, chance), 0.04),
        "log-loss": (metrics.log_loss(faulty, chance), 0.04),
        "f1": (metrics.f1_score(faulty, chance > 0.3), 0.15),
    }[metric]
    weight = "balanced" if metric == "f1" and search != "auto" else None  # an SVC has no threshold to move
    result = svmfleet.tune(
        rows,
        target="y",
        test=test,
        metric=metric,
        search=search,
        class_weight=weight,
        estimate=False,
        threads=1,
    )
    assert result.summary["test"]["score"] == pytest.approx(best, abs=room)
    assert result.best_score == pytest.approx(best, abs=2 * room)


def test_a_criterion_of_ranks_needs_folds_with_two_classes():
    with pytest.raises(svmfleet.InputError, match="fewer folds"):
        svmfleet.tune(faults(60, 0)[0], target="y", metric="auc", folds=60, **LINEAR)


@pytest.mark.parametrize("threshold", [0.05, 0.9])
def test_a_threshold_chooses_a_class_from_its_probability_up(cli, tuned, threshold):
    result, folder = tuned
    new = faults(500, 2)[0]
    new.to_csv("new.csv", index=False)
    assert (
        cli("predict", folder, f"new.csv --probabilities --threshold fault={threshold} --out p.csv").status
        == 0
    )
    rows = pd.read_csv("p.csv")
    assert list(rows) == ["y_predicted", "y_probability_fault", "y_probability_ok"]
    assert (rows.y_predicted == "fault").tolist() == (rows.y_probability_fault >= threshold).tolist()
    assert rows.y_predicted.tolist() == result.model.predict(new, {"fault": threshold}).tolist()


def test_thresholds_among_three_classes():
    x, y = load_wine(return_X_y=True)
    model = svmfleet.tune(x[:, 1:4], y, model="svc", estimate=False, **LINEAR).model
    shares, chosen = model.predict_proba(x[:, 1:4]), model.predict(x[:, 1:4], {2: 0.2, "0": 0.95})
    assert ((chosen == 2) == (shares[:, 2] >= 0.2)).all() and ((chosen == 0) == (shares[:, 0] >= 0.95)).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold 0.1", "not LABEL=P"),
        ("--threshold broken=0.1", "no class 'broken'"),
        ("--threshold fault=10", "at most 1"),
        ("--threshold fault=nan", "at most 1"),
        ("--threshold fault=0.1 --threshold fault=0.2", "twice"),
    ],
)
def test_a_bad_threshold_is_named(cli, tuned, flags, message):
    faults(5, 2)[0].to_csv("new.csv", index=False)
    ran = cli("predict", tuned[1], "new.csv", flags)
    assert ran.status == 2 and message in ran.err and not ran.out


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("categories", "classes", "Tune it again"), ("widths", "values", "predicts numbers")],
)
def test_a_model_without_probabilities_says_why(name, rows, message):
    stored = Path(__file__).parents[2] / "released/0.1.0"
    with pytest.raises(svmfleet.InputError, match=message):
        svmfleet.load(stored / name).predict_proba(stored / f"{rows}.csv")


def test_the_report_s_curve_and_thresholds_are_those_of_the_held_out_rows(tuned):
    result, folder = tuned
    rows, drawn = pd.read_csv(folder / "held_out.csv"), {part.title: part for part in sections(result)}
    (chart,) = drawn["ROC: held-out rows"].charts
    area = np.trapezoid(chart.traces[-1]["y"], chart.traces[-1]["x"])
    assert chart.title == "fault" and area == pytest.approx(result.estimate["y"]["auc"], abs=2e-3)
    line = next(line for line in drawn["Thresholds: held-out rows"].tables[0].rows if line[1] == "0.1")
    assert line[3] == f"{metrics.recall_score(rows.y == 'fault', rows.y_probability_fault >= 0.1):.1%}"
    dots = drawn["Calibration: test rows"].charts[0].traces[-1]
    assert sum(dots["customdata"]) == 1000 and dots["y"][0] == pytest.approx(dots["x"][0], abs=0.02)


def test_logistic_regression_wins_by_log_loss_where_accuracy_cannot_tell():
    spiky = {"search": "grid", "params": {"C": 1, "gamma": 100}, "threads": 1}
    notes = svmfleet.tune(faults(300, 0)[0], target="y", **spiky).notes
    assert notes[0].startswith("Logistic regression does better") and "log loss" in notes[0]
