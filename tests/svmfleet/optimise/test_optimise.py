"""Settings on processes whose formulas are known."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import svmfleet

SMOOTH = {"search": "grid", "params": {"C": [100, 1000], "gamma": [0.03, 0.1], "epsilon": 0.02}, "threads": 1}


def gain(a, b, kind):
    return 10 - (a - 3) ** 2 / 2 - (b - 12) ** 2 / 20 + 2 * (kind == "new")


@pytest.fixture(scope="module")
def plant():
    """The best is 12, at a = 3, b = 12 and the new kind. The cost is a + b/4, and `idle` has no effect."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": rng.uniform(0, 5, 150),
            "b": rng.integers(0, 21, 150),
            "kind": rng.choice(["old", "new", "a=b"], 150),
            "idle": rng.uniform(0, 1, 150),
        }
    )
    y = pd.DataFrame({"gain": gain(X.a, X.b, X.kind), "cost": X.a + X.b / 4}) + rng.normal(0, 0.1, (150, 2))
    return svmfleet.tune(X, y, **SMOOTH).model


def test_the_first_setting_is_the_known_optimum_on_whole_numbers_and_real_categories(plant):
    settings = plant.optimise(maximise="gain")
    assert gain(*(settings[0][name] for name in ("a", "b", "kind"))) > 11.85
    assert all(type(row["b"]) is int and row["kind"] in ("old", "new", "a=b") for row in settings)
    table = pd.DataFrame(settings.rows)
    assert len(table.drop_duplicates(["a", "b", "kind"])) == 5
    assert table.gain_predicted.is_monotonic_decreasing


def test_the_columns_are_what_predict_gives(plant):
    table = pd.DataFrame(plant.optimise(maximise="gain", count=2, interval=0.8).rows)
    X = table[list(plant.features)]
    for end, values in zip(
        ("predicted", "low", "high"), (plant.predict(X), *plant.intervals(X, 0.8)), strict=True
    ):
        assert table[[f"gain_{end}", f"cost_{end}"]].to_numpy() == pytest.approx(values)
    assert not plant.outside_training(X).any()


def test_a_higher_chance_keeps_a_wider_margin(plant):
    rows = [plant.optimise(maximise="gain", require="cost<=4", chance=p, count=1)[0] for p in (0.6, 0.95)]
    assert 3.6 < rows[1]["cost_predicted"] < rows[0]["cost_predicted"] - 0.1 < 3.9
    assert [row["cost_chance"] for row in rows] == pytest.approx([0.6, 0.95], abs=0.02)
    assert rows[1]["a"] + rows[1]["b"] / 4 < 4


@pytest.mark.parametrize(
    "held",
    [
        {"fix": {"kind": "a=b", "b": 4}, "range": {"a": (None, 2)}},
        {"fix": ["kind=a=b", "B = 4"], "range": "a=:2"},
        {"fix": "kind=a=b", "require": ["a<=2", "3.5<=b<=4.5"]},
    ],
)
def test_fixed_and_bounded_features_hold(plant, held):
    settings = plant.optimise(maximise="gain", count=2, **held)
    assert [(row["kind"], row["b"]) for row in settings] == [("a=b", 4)] * 2
    assert settings[0]["a"] == 2


def test_with_everything_fixed_there_is_one_setting(plant):
    fix = {"a": 1.234567, "b": 3, "kind": "old", "idle": 0.5}
    (only,) = plant.optimise(maximise="gain", fix=fix)
    assert fix.items() <= only.items()


def test_several_aims_give_the_known_front(plant):
    table = pd.DataFrame(plant.optimise(maximise="gain", minimise="cost").rows)
    assert len(table) >= 7
    a, b = np.meshgrid(np.linspace(0, 5, 200), np.arange(21))
    for row in table.itertuples():
        assert gain(row.a, row.b, row.kind) > gain(a, b, "new")[a + b / 4 <= row.a + row.b / 4].max() - 0.7
    assert table.cost_predicted[1:].is_monotonic_decreasing
    assert table.cost_predicted.min() + 1 < table.cost_predicted[0] < table.cost_predicted.max() - 1


def test_the_requirement_in_the_way_is_named_with_its_nearest_value(plant):
    with pytest.raises(svmfleet.SvmfleetError, match=r"gain >= 15 is in the way: the .* is (11\.9|12)") as e:
        plant.optimise(minimise="a", require=["gain>=15", "cost<=7"])
    assert "cost" not in str(e.value)
    with pytest.raises(
        svmfleet.SvmfleetError, match=r"cost <= 2 is in the way: with gain >= 11, .* is [34]\."
    ):
        plant.optimise(require=["gain>=11", "cost<=2"])


def test_a_band_narrower_than_the_error_gets_its_true_low_chance(plant):
    settings = plant.optimise(maximise="gain", require="cost=3.95:4.05", count=1)
    assert 3.95 < settings[0]["cost_predicted"] < 4.05
    assert 0.1 < settings[0]["cost_chance"] < 0.39  # the noise alone leaves 0.38
    assert "at best" in settings.notes[0]


@pytest.mark.parametrize("whole", [False, True])
def test_a_mixture_keeps_its_total(whole):
    rng = np.random.default_rng(1)
    X = 100 * rng.dirichlet(np.ones(4), 80)
    if whole:
        X = np.array([rng.multinomial(100, shares / 100) for shares in X])
    y = X[:, 0] * X[:, 1] / 100 + 0.05 * X[:, 2] + rng.normal(0, 0.1, 80)
    model = svmfleet.tune(pd.DataFrame(X, columns=list("pqrs")), pd.Series(y, name="y"), **SMOOTH).model
    for fix in {}, {"s": 20}:
        parts = pd.DataFrame(model.optimise(maximise="y", fix=fix).rows)[list("pqrs")].to_numpy()
        assert parts.sum(axis=1) == pytest.approx(100, abs=0.002)
        assert parts.min() >= 0
        assert (parts == parts.round()).all() == whole
        assert parts[0, :2] == pytest.approx([(100 - fix.get("s", 0)) / 2] * 2, abs=6)


def test_correlated_features_stay_together_and_unseen_pairs_of_categories_apart():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(
        {"u": rng.uniform(0, 10, 120), "site": ["n", "s"] * 60, "oven": ["n1", "s1", "n2", "s1"] * 30}
    )
    X["v"] = X.u + rng.normal(0, 0.5, 120)
    y = (X.u - X.v + (X.site == "s") + 2 * (X.oven == "n2")).rename("y") + rng.normal(0, 0.05, 120)
    model = svmfleet.tune(X, y, **SMOOTH).model
    for row in model.optimise(maximise="y"):
        assert row["u"] - row["v"] < 3 * 0.5  # deviations of their difference
        assert row["oven"][0] == row["site"]
    with pytest.raises(svmfleet.InputError, match="did not occur together"):
        model.optimise(maximise="y", fix={"u": 1, "v": 9})


def test_a_model_without_intervals_keeps_a_margin_and_claims_no_chance(plant):
    settings = structs.replace(plant, residuals=()).optimise(maximise="gain", require="cost<=4", count=1)
    assert 3.7 < settings[0]["cost_predicted"] < 3.9
    assert list(settings[0]) == ["a", "b", "kind", "idle", "gain_predicted", "cost_predicted"]
    assert "no chances" in settings.notes[0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"maximise": ()}, "Say what is wanted"),
        ({"maximise": "gian"}, "Did you mean 'gain'"),
        ({"minimise": "gain"}, "twice"),
        ({"minimise": "kind"}, "holds categories"),
        ({"require": "cost=4"}, "give a band"),
        ({"require": "cost<=1,5"}, "takes"),
        ({"require": ["cost<=1", "cost>=2"]}, "no room"),
        ({"fix": "a=9"}, "outside the training data, where a runs from"),
        ({"fix": "a=nan"}, "outside the training data"),
        ({"fix": "a=hot"}, "takes a number"),
        ({"fix": "a"}, "COLUMN=VALUE"),
        ({"fix": "kind=odd"}, "no category 'odd'"),
        ({"fix": "cost=3"}, "Use --require"),
        ({"fix": "a=1", "range": "a=2:3"}, "contradicts"),
        ({"range": "a=7:9"}, "outside the training data"),
        ({"range": "a=3:2"}, "lower end"),
        ({"range": "b=3.2:3.8"}, "none of the values"),
        ({"range": {"a": 3}}, "a pair"),
        ({"chance": 90}, "between 0 and 1"),
        ({"count": 0}, "--count"),
        ({"interval": 2}, "between 0 and 1"),
    ],
)
def test_a_bad_specification_is_explained(plant, wanted, message):
    with pytest.raises(svmfleet.InputError, match=message):
        plant.optimise(**{"maximise": "gain", **wanted})


def test_the_command_writes_the_same_table_from_a_saved_model(plant, cli):
    plant.save("model.svmf")
    ran = cli("optimize model.svmf --maximize gain --require cost<=4 --range a=-1:9 --count 2")
    expected = plant.optimise(maximise="gain", require="cost<=4", count=2)
    assert list(csv.DictReader(io.StringIO(ran.out))) == [{k: str(v) for k, v in r.items()} for r in expected]
    assert "stay inside the training data" in ran.err
    assert cli("optimise model.svmf --require gain>=15")[:2] == (1, "")
    assert cli("optimise model.svmf --maximise gain --out model.svmf").status == 2


def test_a_gap_among_the_rows_is_left_alone():
    rng = np.random.default_rng(3)
    angle, radius = rng.uniform(0, 2 * np.pi, 60), rng.uniform(1, 1.6, 60)
    X = pd.DataFrame({"u": radius * np.cos(angle), "v": radius * np.sin(angle)})
    first = svmfleet.tune(X, pd.Series(radius**2, name="y"), **SMOOTH).model.optimise(minimise="y")[0]
    assert np.hypot(first["u"], first["v"]) > 0.3


def test_dates_levels_and_constants_come_back_as_the_table_has_them():
    rng = np.random.default_rng(4)
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "same": 1.5, "dose": [0.1, 0.3] * 30})
    X["rare"] = np.where(rng.random(60) < 0.7, np.nan, rng.random(60))
    table = X.assign(y=5 * X.dose + np.arange(60) / 60)
    model = svmfleet.tune(table, target="y", features=list(X), **SMOOTH).model
    first = model.optimise(maximise="y", fix="day=2024-02-01")[0]
    assert (first["day"], first["same"], first["dose"]) == (pd.Timestamp("2024-02-01"), 1.5, 0.3)


def test_models_without_settings_say_why(plant):
    classes = svmfleet.tune(np.arange(20.0)[:, None] ** 2, ["a", "b"] * 10, effort="quick").model
    for model, why in (classes, "predicts classes"), (structs.replace(plant, design=None), "Tune it again"):
        with pytest.raises(svmfleet.InputError, match=why):
            model.optimise(maximise=model.targets[0])
