"""A forecast's times are understood, and continued, as the user wrote them."""

import io

import numpy as np
import pandas as pd
import pytest

from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.encode import encode, encode_test
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.write import write_csv

OPTIONS = {"target": "y", "time_column": "t", "lags": "1-2", "horizon": 3}
MONTHS = pd.date_range("2019-01", periods=49, freq="MS")
DAYS = pd.date_range("2023-12-01", "2024-03-02")
HOURS = pd.date_range("2024-06-01", "2024-06-06 01:00", freq="h")
AUTUMN = pd.date_range("2024-10-22", "2024-10-30", freq="h", tz="Europe/Berlin")


def frame(times):
    return pd.DataFrame({"t": times, "y": np.random.default_rng(0).normal(size=len(times)).round(3)})


def text(times):
    return frame(times).to_csv(index=False)


def continued(table, schema):
    write_csv(out := io.StringIO(), encode(table, schema).carried)
    return pd.read_csv(io.StringIO(out.getvalue()), dtype=str).t.tolist()


FORMS = {
    **{form: MONTHS.strftime(form) for form in ("%Y%m", "%Y-%m", "%m/%Y", "%b %Y", "%B %Y", "%Y-%m-%d")},
    **{form: DAYS.strftime(form) for form in ("%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d-%b-%y", "%a %d %b %Y")},
    **{form: HOURS.strftime(form) for form in ("%Y%m%d%H", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p")},
    "unpadded": [f"{t.month}/{t.day}/{t.year}" for t in DAYS],
    "upper case": DAYS.strftime("%d%b%Y").str.upper(),
    "ends of months": pd.date_range("2019-01", periods=64, freq="ME").strftime("%d/%m/%Y"),
    "quarters": [f"{year} Q{quarter}" for year in range(2010, 2020) for quarter in (1, 2, 3, 4)][:-2],
    "weekdays": pd.bdate_range("2024-01-01", periods=52).strftime("%Y-%m-%d"),
    "zone": HOURS.tz_localize("Asia/Kolkata").astype(str),
    "zone, short": HOURS.strftime("%Y-%m-%dT%H:%M-0800"),
    "changing zone": AUTUMN.astype(str),
    "days in a changing zone": pd.date_range("2024-09-20", periods=50, tz="Europe/Berlin").astype(str),
    "clock change": AUTUMN.tz_localize(None).astype(str),
    "clock alone": pd.date_range("2024-01-01 08:00", periods=50, freq="5min").strftime("%H:%M"),
    "fractions": pd.date_range("2024-01-01", periods=50, freq="250ms")
    .strftime("%Y-%m-%d %H:%M:%S.%f")
    .str[:-3],
    "years": [str(year) for year in range(1950, 2000)],
}


@pytest.mark.parametrize("form", FORMS)
def test_the_next_times_are_written_as_the_others(read, load, form):
    times = list(FORMS[form])
    table = read(text(times[:-3]), date_order="mdy" if "%I" in form else None)
    found = load(table, **OPTIONS)
    assert continued(table, found.schema) == times[-3:]
    assert (np.diff(found.data.time) == 1).all()


def test_a_declared_arff_format_orders_the_rows_across_a_century(read, load):
    rows = "".join(f"{day:%y%m%d},{n}\n" for n, day in enumerate(pd.date_range("1999-12-01", "2000-02-08")))
    table = read(f'@relation s\n@attribute t date "yyMMdd"\n@attribute y numeric\n@data\n{rows}')
    schema = load(table, **OPTIONS).schema
    assert continued(table, schema) == ["2000-02-09", "2000-02-10", "2000-02-11"]
    assert encode(table, schema).answer(np.zeros((1, 3)))[0] == 69


def test_a_frame_s_zone_is_followed_through_a_clock_change(load):
    times = pd.date_range("2024-10-22", "2024-10-27 03:00", freq="h", tz="Europe/Berlin")
    table = from_arrays(frame(times[:-3]))
    assert continued(table, load(table, **OPTIONS).schema) == list(times[-3:].astype(str))


@pytest.mark.parametrize("order", [1, -1])
def test_the_repeated_hour_gives_the_rows_that_the_zones_would(load, order):
    zoned, local = (
        load(frame(times.astype(str))[::order].to_csv(index=False), **OPTIONS)
        for times in (AUTUMN, AUTUMN.tz_localize(None))
    )
    np.testing.assert_array_equal(local.data.x, zoned.data.x)
    np.testing.assert_array_equal(local.data.y, zoned.data.y)
    assert "The hour from 2024-10-27 02:00 comes twice, as the clocks went back." in local.summary


def test_test_rows_follow_a_history_that_has_the_repeated_hour(read, load):
    whole = frame(AUTUMN.tz_localize(None))
    history, new = read(whole[:170].to_csv(index=False)), read(whole[170:].to_csv(index=False))
    test = encode_test(new, load(history, **OPTIONS).schema, history)
    np.testing.assert_array_equal(test.origins.last_value()[:, 0, 0], whole.y[169:-1])


@pytest.mark.parametrize("twice", [["2024-10-24 02:00"], ["2024-10-27 14:00"], ["2024-10-27 02:00"] * 2])
def test_another_repeat_is_no_clock_change(load, twice):
    times = pd.date_range("2024-10-22", "2024-10-30", freq="h").append(pd.to_datetime(twice)).sort_values()
    with pytest.raises(InputError, match="is also the time of row"):
        load(text(times), **OPTIONS)


def test_a_number_that_is_no_month_is_named(read, load):
    schema = load(text(MONTHS.strftime("%Y%m")), **OPTIONS).schema
    with pytest.raises(InputError, match=r"Row 51.*is not a date such as 202403"):
        encode(read(text([*MONTHS.strftime("%Y%m"), "202313"])), schema)
