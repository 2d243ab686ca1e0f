"""Effects beside those of known formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import svmfleet
from svmfleet.core.model import Predictor
from svmfleet.report import effects
from svmfleet.report.local_effects import category_effects, curve, surface
from svmfleet.report.ties import find_ties

SMOOTH = {
    "search": "grid",
    "params": {"C": 100, "gamma": 0.15, "epsilon": 0.02},
    "threads": 1,
    "estimate": False,
}


def centred(values):
    return values - np.mean(values)


@pytest.fixture
def correlated():
    rng = np.random.default_rng(0)
    a = rng.uniform(-2, 2, 600)
    return np.column_stack([a, a + rng.uniform(-0.6, 0.6, 600), rng.uniform(-1, 1, 600)])


def test_a_curve_is_the_features_own_term_and_ignores_what_the_model_does_off_the_data(correlated):
    def predict(x):
        wild = 1000 * (np.abs(x[:, 0] - x[:, 1]) > 1.2)
        return (np.sin(2 * x[:, 0]) + 3 * x[:, 1] + wild)[:, None]

    found = curve(predict, correlated, 0, find_ties(correlated, ()))
    assert centred(found.effects[:, 0]) == pytest.approx(centred(np.sin(2 * found.places)))
    assert np.interp(correlated[:, 0], found.places, found.effects[:, 0]).mean() == pytest.approx(0, abs=1e-9)


def test_a_surface_is_the_pairs_own_term_and_is_blank_without_rows(correlated):
    found = surface(lambda x: (x[:, 0] * x[:, 1] + x[:, 0] + 5 * x[:, 2])[:, None], correlated, 0, 1)
    known = ~np.isnan(found.effects[..., 0])
    true = np.outer(found.up, found.across) + found.across
    assert centred(found.effects[known, 0]) == pytest.approx(centred(true[known]), abs=1e-6)
    assert known.diagonal().all() and not known[0, -1] and not known[-1, 0]


def test_in_a_mixture_only_mixtures_are_predicted():
    x = np.random.default_rng(0).dirichlet(np.ones(4), 1000)

    def predict(rows):
        assert rows.sum(axis=1) == pytest.approx(1)
        return rows @ np.array([[10.0], [4], [4], [4]])

    ties = find_ties(x, ())
    found = curve(predict, x, 0, ties)
    assert np.diff(found.effects[:, 0]) / np.diff(found.places) == pytest.approx(6)
    assert surface(predict, x, 0, 1, ties) is not None
    pair = np.column_stack([x[:, 0], 1 - x[:, 0]])
    assert surface(predict, pair, 0, 1, find_ties(pair, ())) is None


def test_categories_are_not_credited_with_what_goes_with_them():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 4, 200)
    x = np.column_stack([codes, np.array([0, 9, 3, 6])[codes] + rng.normal(size=200)])
    x[:5, 0] = np.nan
    own = np.array([1.0, -2, 0, 5])
    found = category_effects(lambda rows: (own[rows[:, 0].astype(int)] + rows[:, 1])[:, None], x, 0)
    assert found.places.tolist() in ([0, 2, 3, 1], [1, 3, 2, 0])
    assert centred(found.effects[:, 0]) == pytest.approx(centred(own[found.places.astype(int)]))


def test_the_report_shows_a_tuned_models_effects_in_the_targets_units_ahead_of_the_search(read):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(-2, 2, 200), "b": rng.integers(0, 3, 200), "kind": ["p", "q"] * 100})
    y = (50 + X.a**2 + 2 * X.b + 3 * (X.kind == "q") + rng.normal(0, 0.1, 200)).rename("y")
    X.loc[:3, "a"] = np.nan
    report = read(svmfleet.tune(X, y, **SMOOTH))
    assert list(report).index("Effects on y") < list(report).index("Feature relevance")
    charts = {chart.title: chart for chart in report["Effects on y"].charts}
    line, rug = charts["a"].traces
    assert line["y"] == pytest.approx(y.mean() - (X.a**2).mean() + np.square(line["x"]), abs=0.25)
    assert rug["x"] == pytest.approx(np.sort(X.a.dropna()), abs=1e-4)
    assert charts["b"].traces[0]["x"] == [0, 1, 2]
    bars = charts["kind: against the average"].bars
    assert [(bar.name, round(bar.length, 1)) for bar in bars] == [
        ("q (50% of rows)", 1.5),
        ("p (50% of rows)", -1.5),
    ]
    assert charts["a (across) with b (up)"].traces[0]["type"] == "contour"


def test_each_target_gets_its_own_leading_features(read):
    x = np.random.default_rng(0).uniform(-1, 1, (150, 12))
    y = pd.DataFrame({"u": x[:, :6].sum(axis=1), "v": x[:, 11]})
    report = read(svmfleet.tune(pd.DataFrame(x).add_prefix("f"), y, kernel="linear", estimate=False))
    assert [chart.title for chart in report["Effects on v"].charts] == ["f11"]


def test_classes_get_the_effects_on_the_rarer_ones_probability(read):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (400, 2))
    y = pd.Series(np.where(rng.random(400) < expit(3 * x[:, 0] - 2), "bad", "good"), name="part")
    report = read(svmfleet.tune(x, y, effort="quick"))
    line = report["Effects on the probability that part is bad"].charts[0].traces[0]
    true = expit(3 * np.array(line["x"]) - 2) - expit(3 * x[:, 0] - 2).mean()
    assert line["y"] == pytest.approx(true, abs=0.15)


@pytest.mark.parametrize(("rows", "features"), [(3000, 8), (1100, 400)])
def test_the_predictions_do_not_grow_with_the_table(monkeypatch, rows, features):
    x = np.random.default_rng(0).normal(size=(rows, features))
    result = svmfleet.tune(
        x, x[:, :8].sum(axis=1), **SMOOTH | {"params": {"C": 1, "gamma": 0.002, "epsilon": 0.5}}
    )
    counts, predict = [], Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda self, x: counts.append(len(x)) or predict(self, x))
    (section,) = effects.sections(result)
    assert len(section.charts) == 6 and 5000 < sum(counts) < 13_000
