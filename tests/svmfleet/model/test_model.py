"""The model and its file."""

import contextlib
import json
import pickle
import struct
import zlib
from pathlib import Path

import msgpack
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import svmfleet
from svmfleet.model.training_range import fit_training_range
from svmfleet.options.request import Request

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"
CONTENT = (VERSION_1 / "model.svmf").read_bytes()
ROWS = pd.read_csv(VERSION_1 / "data.csv")
HEADER = 16

pytestmark = pytest.mark.filterwarnings("ignore:Blank cells")


@pytest.fixture(scope="module")
def model(waves, small):
    return svmfleet.tune(*waves(99), **small).model


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.svmf"


def test_a_saved_model_predicts_bit_for_bit(model, waves, tmp_path):
    X = waves(50, seed=1)[0] * 3
    model.save(tmp_path / "m.svmf")
    for copy in svmfleet.load(tmp_path / "m.svmf"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(X), model.predict(X))
        assert np.array_equal(copy.intervals(X), model.intervals(X))
        assert np.array_equal(copy.outside_training(X), model.outside_training(X))


def test_a_model_of_format_1_still_predicts_the_same():
    model, expected = svmfleet.load(VERSION_1), pd.read_csv(VERSION_1 / "predictions.csv")
    assert model.predict(ROWS) == pytest.approx(expected[["a_predicted", "b_predicted"]].to_numpy(), rel=1e-9)
    assert model.intervals(ROWS, 0.8)[0] == pytest.approx(expected[["a_low", "b_low"]].to_numpy(), rel=1e-9)


def test_classes_and_forecasts_of_format_1_still_predict_the_same():
    expected = json.loads((VERSION_1 / "others.json").read_text())
    assert svmfleet.load(VERSION_1 / "classes.svmf").predict(ROWS).tolist() == expected["classes"]
    assert svmfleet.load(VERSION_1 / "forecast.svmf").predict(ROWS).tolist() == pytest.approx(
        expected["forecast"]
    )


def test_an_attachment_of_format_1_still_opens():
    attachment = Request.unpack(None, None, (VERSION_1 / "attachment.bin").read_bytes()).attachment
    assert (attachment.schema.targets, attachment.options.lags, len(attachment.test.y)) == (
        ("a",),
        ("1-2",),
        3,
    )


def test_a_job_file_of_format_1_still_runs():
    result = svmfleet.tune(job=VERSION_1 / "job.toml")
    best = json.loads((VERSION_1 / "result.json").read_text())["best"]
    assert result.best_params == best["params"]
    assert result.best_score == pytest.approx(best["search_score"], rel=5e-3)


def test_the_margin_is_the_finite_sample_quantile(model):
    counted = structs.replace(model, residuals=(np.arange(1.0, 100), np.arange(1.0, 20)))
    assert counted.margins(0.9).tolist() == [90, 18]
    assert counted.margins(0.95).tolist() == [95, 19]
    with pytest.raises(svmfleet.InputError, match="needs 99 held-out errors, and the model has 19"):
        counted.margins(0.99)
    with pytest.raises(svmfleet.InputError, match="between 0 and 1"):
        counted.margins(90)
    with pytest.raises(svmfleet.InputError, match="no held-out errors"):
        structs.replace(model, residuals=()).margins(0.9)


def test_far_rows_are_flagged_and_usual_ones_are_not(small):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1)) + rng.normal(0, 0.05, (3000, 2))  # two features that move together
    model = svmfleet.tune(X[:500], X[:500].sum(axis=1), estimate=False, **small).model
    assert model.outside_training(X[500:]).mean() < 0.005
    rows = [[0, 0], [np.nan, 0], [12, 12], [1e300, 0], [2, -2]]
    assert model.outside_training(rows).tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("law", ["normal", "lognormal"])
def test_a_short_wide_table_does_not_flag_its_own_kind(law):
    X = getattr(np.random.default_rng(0), law)(size=(60, 80, 400))
    extents = [fit_training_range(rows[:30], np.arange(400), ()) for rows in X]
    assert np.mean([extent.outside(rows[30:]) for extent, rows in zip(extents, X, strict=True)]) < 0.05
    assert all(extent.outside(rows[30:] * 1000).all() for extent, rows in zip(extents, X, strict=True))


def test_a_new_category_is_reported_and_flagged():
    model, rows = svmfleet.load(VERSION_1), ROWS[:2].assign(kind=["x", "unheard of"])
    with pytest.warns(UserWarning, match="unheard of"):
        assert model.outside_training(rows).tolist() == [False, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an svmfleet model"),
        (pickle.dumps(list(range(9))), "not an svmfleet model"),
        (CONTENT[:8] + struct.pack("<I", 3) + CONTENT[12:], "format 3"),
        (CONTENT[:-1], "damaged"),
    ],
    ids=["empty", "pickle", "later format", "cut short"],
)
def test_another_file_is_refused(content, cause, scratch):
    scratch.write_bytes(content)
    with pytest.raises(svmfleet.InputError, match=cause):
        svmfleet.load(scratch)


@given(st.integers(0, len(CONTENT) - 1), st.integers(1, 255))
def test_any_damaged_byte_is_noticed(scratch, place, flip):
    content = bytearray(CONTENT)
    content[place] ^= flip
    scratch.write_bytes(content)
    with pytest.raises(svmfleet.InputError):
        svmfleet.load(scratch)


def places(node, path=()):
    yield path
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


BODIES = {file.name: file.read_bytes()[HEADER:] for file in sorted(VERSION_1.glob("*.svmf"))}
FIELDS = [(name, path) for name, body in BODIES.items() for path in places(msgpack.unpackb(body)) if path]
ARRAYS = st.builds(
    lambda dtype, shape, value: [dtype, shape, np.full(shape, value, dtype).tobytes()],
    st.sampled_from(["<f8", "<i8"]),
    st.lists(st.integers(0, 4), max_size=3),
    st.integers(-2, 9),
)
SCALARS = st.none() | st.booleans() | st.integers(-2, 2**63) | st.floats() | st.text(max_size=3)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=600)
@given(st.sampled_from(FIELDS), SCALARS | ARRAYS | st.lists(SCALARS, max_size=3))
def test_a_wrong_field_under_a_right_checksum_is_refused_or_harmless(scratch, field, value):
    body, path = BODIES[field[0]], field[1]
    node = tree = msgpack.unpackb(body)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    body = msgpack.packb(tree)
    scratch.write_bytes(CONTENT[:12] + struct.pack("<I", zlib.crc32(body)) + body)
    with contextlib.suppress(svmfleet.InputError):
        model = svmfleet.load(scratch)
        predicted = model.predict(ROWS)
        assert len(predicted) == len(model.outside_training(ROWS))
        assert predicted.shape == model.intervals(ROWS, 0.5)[0].shape
