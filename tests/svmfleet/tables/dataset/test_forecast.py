"""Lags against pandas' shift, and the steps past the end of a history."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.errors import InputError
from svmfleet.core.folds import Cut, Split, split_rows
from svmfleet.tables.dataset.encode import encode, encode_test

RNG = np.random.default_rng(0)
SERIES = pd.DataFrame(
    {
        "t": pd.period_range("2019-01", periods=48, freq="M").astype(str),
        "y": RNG.normal(size=48).round(3),
        "heat": RNG.normal(size=48).round(3),
    }
)
OPTIONS = {"target": "y", "time_column": "t", "lags": "1-2,12", "horizon": 3}


def text(frame):
    return frame.to_csv(index=False)


def shifted(frame):
    return pd.concat([frame.heat.shift(3), *(frame.y.shift(lag + 2) for lag in (1, 2, 12))], axis=1)[14:]


def test_lags_are_shifts_whatever_the_order_of_the_rows(load):
    found = load(text(SERIES.sample(frac=1, random_state=0)), **OPTIONS)
    assert found.schema.features == ("heat", "y_lag1", "y_lag2", "y_lag12")
    np.testing.assert_array_equal(found.data.x, shifted(SERIES))
    np.testing.assert_array_equal(found.data.y[:, 0], SERIES.y[14:])
    np.testing.assert_array_equal(found.last[:, 0], SERIES.y.shift(3)[14:])


def test_no_fold_trains_on_what_the_forecaster_could_not_know(load):
    found = load(text(SERIES), **OPTIONS)
    train, validation = split_rows(found.data, Split(gap=found.gap, cuts=(Cut(3, 1),)))
    assert found.data.time[validation].min() - found.data.time[train].max() == 3


def test_a_missing_month_does_not_shift_the_lags(load):
    filled = SERIES.drop(20).reindex(SERIES.index).ffill()
    np.testing.assert_array_equal(load(text(SERIES.drop(20)), **OPTIONS).data.x, shifted(filled).drop(20))


@pytest.mark.parametrize(
    "times", [pd.bdate_range("2024-01-01", periods=48), SERIES.t.str.replace("-", ""), np.arange(48) / 12]
)
def test_trading_days_and_numbered_months_are_one_step_each(load, times):
    np.testing.assert_array_equal(load(text(SERIES.assign(t=times)), **OPTIONS).data.x, shifted(SERIES))


def test_a_history_gives_the_steps_past_its_end(read, load):
    schema = load(text(SERIES), **OPTIONS).schema
    encoded = encode(read(text(SERIES[:45])), schema)
    np.testing.assert_array_equal(encoded.x, shifted(SERIES)[-3:])
    months = [datetime(2022, month, 1) for month in (10, 11, 12)]
    assert dict(encoded.carried) == {"t": months, "steps_ahead": [1, 2, 3]}
    assert len(encode(read(text(SERIES[-14:])), schema).x) == 3
    with pytest.raises(InputError, match="needs its last 14 time steps"):
        encode(read(text(SERIES[-13:])), schema)


def test_a_forecast_past_the_calendar_gets_a_message(read, load):
    schema = load(text(SERIES), **OPTIONS).schema
    late = SERIES.assign(t=[f"{9996 + month // 12}-{month % 12 + 1:02}" for month in range(48)])
    with pytest.raises(InputError, match="past the year 9999"):
        encode(read(text(late)), schema)


def test_features_known_ahead_come_from_rows_with_blank_targets(read, load):
    schema = load(text(SERIES), **OPTIONS, known_ahead="heat").schema
    planned = SERIES.assign(y=SERIES.y[:45])
    np.testing.assert_array_equal(encode(read(text(planned)), schema).x[:, 0], SERIES.heat[45:])
    with pytest.raises(InputError, match="needs heat for 3 steps ahead"):
        encode(read(text(SERIES)), schema)


def test_test_rows_take_their_first_lags_from_the_training_table(read, load):
    history = read(text(SERIES[:40]))
    test = encode_test(read(text(SERIES[40:])), load(history, **OPTIONS).schema, history)
    np.testing.assert_array_equal(test.x, shifted(SERIES)[-8:])
    np.testing.assert_array_equal(test.last[:, 0], SERIES.y[37:45])


def test_each_group_is_a_series_of_its_own(read, load):
    other = SERIES.assign(y=SERIES.y + 100)
    panel = text(pd.concat([SERIES.assign(shop="n"), other.assign(shop="s")]).sort_values("t"))
    with pytest.raises(InputError, match=r"Row 3, column 't': '2019-01' is also the time of row 2.*--group"):
        load(panel, **OPTIONS)
    found = load(panel, **OPTIONS, group="shop")
    np.testing.assert_array_equal(found.data.x, np.r_[shifted(SERIES), shifted(other)])
    assert found.data.group is None
    assert dict(encode(read(panel), found.schema).carried)["shop"] == [*"nnnsss"]


@pytest.mark.parametrize(("lags", "message"), [("0-3", "from 1"), ("x", "from 1"), ("1-60", "too short")])
def test_bad_lags_get_a_message(load, lags, message):
    with pytest.raises(InputError, match=message):
        load(text(SERIES), **OPTIONS | {"lags": lags})


def test_a_wave_is_continued():
    wave = pd.DataFrame({"t": np.arange(204), "y": np.sin(np.arange(204) / 3)})
    params = {"C": [100], "gamma": [0.1], "epsilon": [0.001]}
    options = {"target": "y", "time_column": "t", "lags": "1-6", "horizon": 4, "estimate": False}
    model = svmfleet.tune(wave[:200], search="grid", params=params, **options).model
    np.testing.assert_allclose(np.ravel(model.predict(wave[:200])), wave.y[200:], atol=0.01)
