"""Features from the past of one or more series."""

from datetime import datetime, timedelta

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.dataset.features import side_by_side
from svmfleet.tables.names import whole_range
from svmfleet.tables.parse.dates import EPOCH
from svmfleet.tables.schema import Forecast, Input
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

_SPAN = 2**40  # places set aside for each series
_MONTH = 365.25 * 86_400 / 12


def parse_lags(arguments: tuple[str, ...]) -> tuple[int, ...]:
    lags: set[int] = set()
    for part in ",".join(arguments).split(","):
        if not (span := whole_range(part)):
            raise InputError(f"--lags takes whole numbers from 1 and ranges such as 1-12, not {shown(part)}.")
        limits.check("With these --lags, the table", len(lags) + len(span), "columns")
        lags.update(span)
    return tuple(sorted(lags))


def time_step(times: Floats) -> float:
    """The series' interval, if times keep to one and under a tenth are missing; otherwise 0.

    So a missing month leaves a hole, while the weekends between trading days do not.
    """
    gaps = np.diff(np.unique(times))
    if not gaps.size:
        return 0.0
    single = gaps[np.abs(gaps / np.sort(gaps)[len(gaps) // 2] - 1) < 0.15]  # months differ in length
    steps = gaps / single.mean()
    even = (np.abs(steps - steps.round()) < 0.25).all() and steps.min() > 0.5
    return float(single.mean()) if even and steps.sum() < 1.1 * len(gaps) else 0.0


def later_time(time: float, steps: int, step: float, dated: bool) -> float | datetime:
    if not dated:
        return round(time + steps * step, 9)
    try:
        return _later_date(time, steps, step)
    except (OverflowError, ValueError):
        raise InputError("The forecast would reach past the year 9999. Check the last date.") from None


def _later_date(time: float, steps: int, step: float) -> datetime:
    moment = EPOCH + timedelta(seconds=time)
    months = round(step / _MONTH)
    if not months or abs(step / _MONTH - months) > 0.05:
        return moment + timedelta(seconds=steps * step)
    from dateutil.relativedelta import relativedelta

    ends_month = (moment + timedelta(days=1)).day == 1
    later: datetime = moment + relativedelta(months=steps * months, day=31 if ends_month else None)
    return later


class Timeline(Struct, frozen=True, eq=False):
    """Rows in order of series and time. A place counts time steps, and is far from other series' places."""

    forecast: Forecast
    inputs: tuple[Input, ...]
    order: Ints  # the position that each row had before
    places: Ints
    x: Floats
    y: Floats

    @property
    def steps(self) -> Ints:
        return self.places % _SPAN

    @property
    def depth(self) -> int:
        """How many steps before a row its oldest lag lies."""
        return self.forecast.lags[-1] + self.forecast.horizon - 1

    def has_past(self, places: Ints) -> Mask:
        """Whether each place's series has begun by its oldest lag."""
        known = np.where(np.isnan(self.y).all(axis=1), np.nan, 0.0)
        return ~np.isnan(self._latest(known, places, [self.depth])[0])

    def ends(self) -> Ints:
        """The last row with a target in each series."""
        known = np.flatnonzero(~np.isnan(self.y).all(axis=1))
        return known[np.flatnonzero(np.diff(self.places[known] // _SPAN, append=-1))]

    def row_at(self, places: Ints) -> Ints:
        """The row at each place, or -1."""
        rows = np.minimum(np.searchsorted(self.places, places), len(self.places) - 1)
        return np.where(self.places[rows] == places, rows, -1)

    def features(self, places: Ints) -> Floats:
        """Nothing later than `horizon` steps before a place enters, unless it is known ahead."""
        horizon = self.forecast.horizon
        limits.check_shape(len(places), len(self.inputs) + self.y.shape[1] * len(self.forecast.lags))
        rows = self.row_at(places)
        columns = [
            values[rows] if column.known_ahead else self._latest(values, places, [horizon])[0]
            for column, values in zip(self.inputs, self.x.T, strict=True)
        ]
        for values in self.y.T:
            columns += self._latest(values, places, [lag + horizon - 1 for lag in self.forecast.lags])
        return side_by_side(columns, len(places))

    def last(self, places: Ints) -> Floats:
        """The baseline: each target's latest known value."""
        columns = [self._latest(values, places, [self.forecast.horizon])[0] for values in self.y.T]
        return side_by_side(columns, len(places))

    def _latest(self, values: Floats, places: Ints, distances: list[int]) -> list[Floats]:
        """For each distance, the last known value at least that far before each place, in its own series."""
        known = ~np.isnan(values)
        at, values = np.append(-_SPAN, self.places[known]), np.append(np.nan, values[known])
        found = (np.searchsorted(at, places - distance, side="right") - 1 for distance in distances)
        return [np.where(at[rows] // _SPAN == places // _SPAN, values[rows], np.nan) for rows in found]


def arrange(
    forecast: Forecast, inputs: tuple[Input, ...], series: Ints, times: Floats, x: Floats, y: Floats
) -> Timeline:
    distinct, rank = np.unique(times, return_inverse=True)
    gaps = np.diff(distinct)
    strides = np.clip((gaps / forecast.step).round(), 1, 2**16) if forecast.step else np.ones(len(gaps))
    places = series * _SPAN + np.append(0, strides.cumsum()).astype(np.int64)[rank]
    order = np.argsort(places, kind="stable")
    return Timeline(forecast, inputs, order, places[order], x[order], y[order])


def check_one_row_a_time(table: Table, column: int, rows: Ints, series: Ints, times: Floats) -> None:
    order = np.lexsort((times, series))
    if (same := (np.diff(times[order]) == 0) & (np.diff(series[order]) == 0)).any():
        first, second = rows[order[same.argmax() :][:2]]
        problem = f"is also the time of row {table.rows[first]}. If there are several series, give --group."
        raise table.fault(second, column, problem)
