"""The seasons that dates and values show, and the features and baselines that they give."""

import numpy as np
import pandas as pd
import pytest

from svmfleet.tables.read.arrays import from_arrays

RNG = np.random.default_rng(0)


def prepared(load, t, y, **options):
    return load(
        from_arrays(pd.DataFrame({"t": t, "y": y})), target="y", time_column="t", **{"horizon": 2} | options
    )


@pytest.mark.parametrize(
    ("interval", "rows", "seasons", "cycles"),
    [
        ("MS", 60, (12,), ["year"]),
        ("MS", 20, (), []),
        ("QS", 40, (4,), ["year"]),
        ("W", 200, (52,), ["year"]),
        ("D", 100, (7,), ["week"]),
        ("D", 1500, (7, 364), ["week", "year"]),
        ("B", 100, (5,), ["week"]),
        ("h", 100, (24,), ["day"]),
        ("30min", 1400, (48, 336), ["day", "week"]),
        ("YS", 60, (), []),
    ],
)
def test_the_dates_give_the_seasons(load, interval, rows, seasons, cycles):
    times = pd.date_range("2001-01-01", periods=rows, freq=interval)
    forecast = prepared(load, times, RNG.normal(size=rows)).schema.forecast
    assert (forecast.seasons, [cycle.name for cycle in forecast.cycles]) == (seasons, cycles)


def test_without_dates_the_values_give_them(load):
    t, rng = np.arange(3000), np.random.default_rng(1)
    day, noise = 3 * rng.normal(size=24)[t % 24], rng.normal(size=len(t))
    assert prepared(load, t, day + noise + t / 10).schema.forecast.seasons == (24,)
    assert prepared(load, t, day * (t % 168 < 120) + noise / 3).schema.forecast.seasons[-1] == 168
    weather = pd.Series(rng.normal(size=(125, 24)).ravel()).ewm(alpha=0.5).mean().to_numpy().reshape(125, 24)
    weather = pd.DataFrame(weather).ewm(alpha=0.4).mean().to_numpy().ravel()  # so yesterday is the most alike
    week = rng.normal(size=168)[t % 168]
    assert prepared(load, t, day + 4 * weather + week).schema.forecast.seasons == (24, 168)
    for rows in 40, 100, 3000:
        assert prepared(load, t[:rows], noise[:rows]).schema.forecast.seasons == ()
        assert prepared(load, t[:rows], noise[:rows].cumsum()).schema.forecast.seasons == ()


def test_each_step_sees_the_same_time_in_both_seasons(load):
    y = RNG.normal(size=300)
    found = prepared(load, np.arange(300), y, lags="1", horizon=6, season="4,28")
    lags = {int(name.removeprefix("y_lag")) for name in found.schema.features if "lag" in name}
    assert lags == {*range(1, 6), *range(23, 30)}
    origins, first = found.history.origins, found.index[:, None]
    np.testing.assert_array_equal(origins.last_season(28)[:, 0], y[first + np.arange(6) - 28])
    np.testing.assert_array_equal(origins.last_season(4)[:, 0], y[first + np.arange(6) % 4 - 4])


def test_the_hour_of_the_day_goes_by_the_local_clock(load):
    times = pd.date_range("2024-03-27", periods=200, freq="h", tz="Europe/Berlin")
    found = prepared(load, times.astype(str), RNG.normal(size=200))
    sine = found.data.x[:, found.schema.features.index("t_day_sin")]
    np.testing.assert_allclose(sine, np.sin(2 * np.pi * times.hour[found.index - 1] / 24), atol=1e-9)
