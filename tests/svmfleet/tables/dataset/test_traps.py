"""Columns and rows that would flatter or mislead a model, and their harmless look-alikes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.errors import Question
from svmfleet.options.definitions import make_options
from svmfleet.options.request import request_from_table
from svmfleet.tables.read.arrays import from_arrays

SMALL = {"search": "grid", "params": {"C": [1, 100], "gamma": [0.1, 3]}, "threads": 1}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def request(columns, **options):
    chosen = make_options({"target": "y", **options})
    return request_from_table(from_arrays(pd.DataFrame(columns), options=chosen), chosen)


def with_labels(rng, x):
    return pd.DataFrame(x).add_prefix("x").assign(y=rng.choice(["no", "yes"], len(x)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(80, 1)),
        lambda rng: rng.normal(size=(80, 5)),
        lambda rng: rng.integers(2, size=(80, 14)),
        lambda rng: np.column_stack([rng.normal(size=80), rng.integers(2, size=80)]),
        lambda rng: np.where(rng.random((80, 6)) < 0.2, np.nan, rng.normal(size=(80, 6))),
    ],
    ids=["one", "five", "bits", "mixed", "blanks"],
)
@pytest.mark.parametrize("copies", [2, 5])
def test_copies_of_rows_with_random_classes_cannot_be_predicted(rng, draw, copies):
    frame = pd.concat([with_labels(rng, draw(rng))] * copies).sample(frac=1, random_state=0)
    summary = svmfleet.tune(frame, target="y", **SMALL).summary
    assert summary["estimate"]["y"]["accuracy"] < 0.68
    assert summary["estimate_basis"]["covers"] == "new rows like these"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(2, size=(200, 3)),
        lambda rng: rng.integers(4, size=(400, 4)),
        lambda rng: np.column_stack([rng.integers(18, 80, 500), rng.integers(2, size=500)]),
        lambda rng: rng.choice([f"site {n}" for n in range(50)], (400, 1)),
        lambda rng: np.hstack([np.eye(4)[rng.integers(4, size=300)] for _ in range(3)]),
        lambda rng: rng.integers(2, size=(6, 16))[rng.integers(6, size=150)] ^ (rng.random((150, 16)) < 0.06),
    ],
    ids=["bits", "levels", "ages", "category", "indicators", "families"],
)
def test_coarse_rows_repeat_as_new_ones_will(rng, draw):
    assert request(with_labels(rng, draw(rng))).data.group is None


@pytest.mark.parametrize("name", ["sample", "lfd", "番号"])
@pytest.mark.parametrize("gaps", [1, 3, 500])
@pytest.mark.parametrize("kind", ["classes", "values"])
def test_numbers_given_after_sorting_by_the_target_are_left_out(rng, name, gaps, kind):
    y = np.sort(rng.choice(["a", "b", "c"], 90) if kind == "classes" else rng.normal(size=90))
    found = request({name: 100 + rng.integers(1, gaps + 1, 90).cumsum(), "a": rng.normal(size=90), "y": y})
    assert found.attachment.schema.features == ("a",)


def test_they_are_left_out_of_a_table_that_was_shuffled_since(rng):
    frame = pd.DataFrame({"k": range(60), "a": rng.normal(size=60), "y": np.repeat(["a", "b"], 30)})
    assert request(frame.sample(frac=1, random_state=0)).attachment.schema.features == ("a",)


@pytest.mark.parametrize("name", ["day", "Elapsed (h)", "jour", "x"])
@pytest.mark.parametrize("curve", [lambda t: t / 20, lambda t: np.sin(t / 15), lambda t: 100 * np.sqrt(t)])
def test_a_count_that_the_target_follows_is_kept(rng, name, curve):
    count, a = np.arange(1, 101), rng.normal(size=100)
    found = request({name: count, "a": a, "y": curve(count) + 0.5 * a + rng.normal(0, 0.2, 100)})
    assert found.attachment.schema.features == (name, "a")


def factorial(rng, *levels):
    x = np.array(list(product(*map(range, levels))), float)
    return pd.DataFrame(x).add_prefix("x").assign(y=5 * x[:, 0] ** 2 + x[:, 1] + rng.normal(0, 0.1, len(x)))


@pytest.mark.parametrize("levels", [(2, 2, 2, 2, 2), (3, 3, 3, 3), (4, 3, 2, 6), (5, 5)])
def test_a_factorial_design_in_standard_order_gets_no_hint_and_loses_its_numbering(rng, levels):
    frame = factorial(rng, *levels)
    found = request(frame.assign(k=range(1, len(frame) + 1))).attachment
    assert "k" not in found.schema.features
    assert not [hint for hint in found.hints if "nearly equals" not in hint]


@pytest.mark.parametrize(("classes", "first"), [(26, 1), (60, 100)])
def test_many_class_codes_get_the_question(rng, classes, first):
    codes = rng.integers(classes, size=15 * classes)
    x = rng.normal(0, 2, (classes, 4))[codes] + rng.normal(size=(len(codes), 4))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=first + codes)
    with pytest.raises(Question, match=f"{classes} whole values"):
        request(frame)
    assert request(frame, model="eps-svr").data.classes == 0


@pytest.mark.parametrize(
    "amount",
    [
        lambda rng, x: rng.poisson(np.exp(2.5 + 0.5 * x[:, 0])),
        lambda rng, x: (45 + 9 * x[:, 0] + 5 * x[:, 1] + rng.normal(0, 4, len(x))).round(),
        lambda rng, x: (8 * x[:, 0] ** 2).round(),
        lambda rng, x: rng.integers(40, size=len(x)),
    ],
    ids=["counts", "ages", "bowl", "noise"],
)
@pytest.mark.parametrize("rows", [150, 2000])
def test_counts_and_ages_stay_amounts(rng, amount, rows):
    x = rng.normal(size=(rows, 5))
    assert request(pd.DataFrame(x).add_prefix("x").assign(y=amount(rng, x))).data.classes == 0


EFFECTS = {
    "hour": lambda when: 3 * np.sin(when.hour / 24 * 2 * np.pi),
    "weekday": lambda when: 3.0 * (when.weekday >= 5),
    "season": lambda when: 3 * np.cos(when.dayofyear / 365 * 2 * np.pi),
}


def logged(rng, rows, parts):
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(3 * 365 * 24, size=rows), "h")
    a = rng.normal(size=rows)
    y = a + rng.normal(0, 0.3, rows) + sum(np.asarray(EFFECTS[part](when)) for part in parts)
    return pd.DataFrame({"when": when, "a": a, "y": y})


@pytest.mark.parametrize("parts", [(), ("hour",), ("weekday",), ("season",), tuple(EFFECTS)], ids=str)
def test_a_time_stamp_gives_the_parts_that_matter(rng, parts):
    features = request(logged(rng, 300, parts)).attachment.schema.features
    assert features == ("a", *(f"when_{part}" for part in parts))


def test_new_rows_may_have_the_stamp_in_any_zone_or_its_parts(rng, tmp_path):
    svmfleet.tune(logged(rng, 300, ["hour"]), target="y", estimate=False, **SMALL).model.save(tmp_path / "m")
    model, new = svmfleet.load(tmp_path / "m"), logged(rng, 100, ["hour"])
    predicted = model.predict(new)
    assert np.sqrt(np.mean((predicted - new.y) ** 2)) < 0.6
    assert model.predict(new.assign(when=new.when.astype(str) + "+05:30")) == pytest.approx(predicted)
    assert model.predict(new[["a"]].assign(when_hour=new.when.dt.hour)) == pytest.approx(predicted)


def test_what_was_left_out_is_among_the_notes(rng):
    frame = pd.DataFrame({"id": range(30), "a": rng.normal(size=30), "y": [None, *rng.normal(size=29)]})
    notes = svmfleet.tune(frame, target="y", estimate=False, **SMALL).notes
    assert {"Left out of the features: id (a row number).", "Left out 1 row with no target: 1."} <= set(notes)
