"""The rows that a forecast learns from, against pandas, and the steps past the end of a history."""

import numpy as np
import pandas as pd
import pytest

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
OPTIONS = {"target": "y", "time_column": "t", "lags": "1-2,12", "horizon": 3, "season": "none"}


def text(frame):
    return frame.to_csv(index=False)


def scale(column):
    return column.diff().abs().expanding().mean()


def features(frame):
    """A row for each origin that has every lag."""

    def lag(column, k):
        change = column - column.rolling(12).mean() if k == 1 else column.shift(k - 1) - column
        return change / scale(column)

    lags = [lag(frame.heat, 1), lag(frame.heat, 2), *(lag(frame.y, k) for k in (1, 2, 12))]
    return pd.concat(lags, axis=1)[11:]


def outputs(frame):
    return pd.concat([(frame.y.shift(-step) - frame.y) / scale(frame.y) for step in (1, 2, 3)], axis=1)[11:-1]


def named(found, *names):
    return found.data.x[:, [found.schema.features.index(name) for name in names]]


def assert_rows(found, *frames):
    lags = named(found, "heat_lag1", "heat_lag2", "y_lag1", "y_lag2", "y_lag12")
    np.testing.assert_allclose(lags, np.vstack([features(frame)[:-1] for frame in frames]), atol=1e-9)
    np.testing.assert_allclose(found.data.y, np.vstack([outputs(frame) for frame in frames]), atol=1e-9)


def test_every_step_is_learned_from_the_latest_values_whatever_the_order_of_the_rows(load):
    found = load(text(SERIES[:30].sample(frac=1, random_state=0)), **OPTIONS)
    assert found.schema.outputs == ("y_step1", "y_step2", "y_step3")
    assert_rows(found, SERIES[:30])


def test_a_long_series_gives_all_steps_the_same_rows(load):
    np.testing.assert_allclose(load(text(SERIES), **OPTIONS).data.y, outputs(SERIES).dropna())


def test_no_fold_trains_on_what_the_forecaster_could_not_know(load):
    found = load(text(SERIES), **OPTIONS)
    train, validation = split_rows(found.data, Split(gap=found.gap, cuts=(Cut(3, 1),)))
    assert found.data.time[validation].min() - found.data.time[train].max() == 3


def test_a_missing_month_does_not_shift_the_lags_or_the_steps(load):
    found = load(text(SERIES.drop(20)), **OPTIONS)
    origins, full = found.history.origins, SERIES.y.mask(SERIES.index == 20)
    at = np.setdiff1d(np.arange(11, 47), [19])
    np.testing.assert_array_equal(origins.actual()[:, 0], np.array([full.shift(-n)[at] for n in (1, 2, 3)]).T)
    lag12 = named(found, "y_lag12")[:, 0] * origins.scale[:, 0, 0] + origins.last_value()[:, 0, 0]
    np.testing.assert_allclose(lag12, full.ffill().shift(11)[at], atol=1e-9)


@pytest.mark.parametrize(
    "times", [pd.bdate_range("2024-01-01", periods=48), SERIES.t.str.replace("-", ""), np.arange(48) / 12]
)
def test_trading_days_and_numbered_months_are_one_step_each(load, times):
    assert_rows(load(text(SERIES.assign(t=times)[:30]), **OPTIONS), SERIES[:30])


def test_without_times_the_rows_are_in_order(load):
    options = OPTIONS | {"time_column": None}
    assert_rows(load(text(SERIES[["y", "heat"]][:30]), **options), SERIES[:30])
    with pytest.raises(InputError, match="Give --time-column 't'"):
        load(text(SERIES), **options)


def test_a_history_gives_the_steps_past_its_end(read, load):
    schema = load(text(SERIES), **OPTIONS).schema
    encoded = encode(read(text(SERIES[:45])), schema)
    np.testing.assert_allclose(encoded.x, features(SERIES).loc[[44]])
    assert dict(encoded.carried) == {"t": ["2022-10", "2022-11", "2022-12"], "steps_ahead": [1, 2, 3]}
    np.testing.assert_allclose(encoded.answer(outputs(SERIES).loc[[44]].to_numpy())[:, 0], SERIES.y[45:])
    assert len(encode(read(text(SERIES[-12:])), schema).x) == 1
    with pytest.raises(InputError, match="needs its last 12 time steps"):
        encode(read(text(SERIES[-11:])), schema)


def test_a_history_short_of_a_season_gets_a_note(read, load):
    schema = load(text(SERIES), **OPTIONS | {"lags": "1-2", "season": ()}).schema
    assert not encode(read(text(SERIES[-13:])), schema).notes
    assert "does not reach a season back" in encode(read(text(SERIES[-5:])), schema).notes[0]


def test_a_history_at_another_interval_is_refused(read, load):
    schema = load(text(SERIES), **OPTIONS).schema
    with pytest.raises(InputError, match="same interval"):
        encode(read(text(SERIES.assign(t=pd.date_range("2024-01-01", periods=48)))), schema)
    with pytest.raises(InputError, match="trained on dates"):
        encode(read(text(SERIES.assign(t=range(48)))), schema)


def test_a_forecast_past_the_calendar_gets_a_message(read, load):
    schema = load(text(SERIES), **OPTIONS).schema
    late = SERIES.assign(t=[f"{9996 + month // 12}-{month % 12 + 1:02}" for month in range(48)])
    with pytest.raises(InputError, match="past the year 9999"):
        encode(read(text(late)), schema)


def test_features_known_ahead_come_from_rows_with_blank_targets(read, load):
    schema = load(text(SERIES), **OPTIONS, known_ahead="heat").schema
    row = dict(
        zip(schema.features, encode(read(text(SERIES.assign(y=SERIES.y[:45]))), schema).x[0], strict=True)
    )
    assert [row[f"heat_{name}"] for name in ("lag1", "step1", "step2", "step3")] == list(SERIES.heat[44:])
    with pytest.raises(InputError, match="needs heat for 3 steps ahead"):
        encode(read(text(SERIES)), schema)


def test_test_rows_take_their_first_lags_from_the_training_table(read, load):
    history = read(text(SERIES[:40]))
    test = encode_test(read(text(SERIES[40:])), load(history, **OPTIONS).schema, history)
    np.testing.assert_allclose(test.x, features(SERIES)[-9:-1])
    np.testing.assert_allclose(test.y, outputs(SERIES)[-8:])


def test_each_group_is_a_series_of_its_own(read, load):
    first, other = SERIES[:30], SERIES.assign(y=1000 * SERIES.y**2 + 100)[:30]
    panel = text(pd.concat([first.assign(shop="n"), other.assign(shop="s")]).sort_values("t"))
    with pytest.raises(InputError, match=r"Row 3, column 't': '2019-01' is also the time of row 2.*--group"):
        load(panel, **OPTIONS)
    found = load(panel, **OPTIONS, group="shop")
    assert_rows(found, first, other)
    assert found.data.group is None
    assert dict(encode(read(panel), found.schema).carried)["shop"] == [*"nnnsss"]


def test_a_row_of_weight_zero_is_forecast_at_no_step(load):
    found = load(text(SERIES.assign(w=1.0 * (SERIES.index != 20))[:30]), **OPTIONS, weight="w")
    forecast = found.history.origins.actual()[:, 0][~np.isnan(found.data.y)]
    assert set(forecast) == set(SERIES.y[12:30].drop(20))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lags": "0-3"}, "from 1"),
        ({"lags": "x"}, "from 1"),
        ({"lags": "1-60"}, "too short"),
        ({"lags": "99999999"}, "the limit is"),
        ({"horizon": 40}, "Lower --horizon"),
        ({"season": "1"}, "--season takes"),
        ({"season": "2-4"}, "--season takes"),
        ({"season": "100"}, "too short"),
    ],
)
def test_bad_options_get_a_message(load, options, message):
    with pytest.raises(InputError, match=message):
        load(text(SERIES), **OPTIONS | options)
