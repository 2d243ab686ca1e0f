"""A forecast's time column: reading it, counting its steps, and the times that come after it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.role_columns import read_times
from svmfleet.tables.forecast.description import Forecast
from svmfleet.tables.parse.date_forms import DAY, HOUR, YEAR, digit_dates, moment, zone_offsets
from svmfleet.tables.table import Table

_MONTH = YEAR / 12
_SHORTEST_DAY = 23 * HOUR
_LONGEST_HOLE = 2**16  # steps


class Stamps(Struct, frozen=True, eq=False):
    """Some rows of a time column: seconds for dates, else the column's own numbers."""

    table: Table
    column: int
    rows: Ints  # their positions in the table
    instants: Floats
    offsets: Floats  # of their zones; 0 where none is written
    dated: bool


class Times(Struct, frozen=True, eq=False):
    """The rows' times, distinct within each series."""

    elapsed: Floats  # what steps are counted in
    clock: Floats  # as written, whatever the zone
    dated: bool = False
    notes: tuple[str, ...] = ()

    def usual_gap(self) -> float:
        return _usual_gap(self.elapsed)

    def interval(self) -> float:
        """The series' interval, if times keep to one and under a tenth are missing; otherwise 0.

        So a missing month leaves a hole, while the weekends between trading days do not.
        """
        gaps = np.diff(np.unique(self.elapsed))
        if not gaps.size:
            return 0.0
        single = gaps[np.abs(gaps / self.usual_gap() - 1) < 0.15]  # months differ in length
        steps = gaps / single.mean()
        even = (np.abs(steps - steps.round()) < 0.25).all() and steps.min() > 0.5
        return float(single.mean()) if even and steps.sum() < 1.1 * len(gaps) else 0.0

    def on_weekdays(self) -> bool:
        """Whether there is a row a day, and none at a weekend."""
        daily = self.dated and abs(self.usual_gap() - DAY) <= HOUR
        return daily and bool(np.is_busday(_days(self.clock)).all())

    def steps(self, interval: float) -> Ints:
        """Each row's time step, from 0."""
        distinct, rank = np.unique(self.elapsed, return_inverse=True)
        gaps = np.diff(distinct)
        strides = np.clip((gaps / interval).round(), 1, _LONGEST_HOLE) if interval else np.ones(len(gaps))
        steps: Ints = np.append(0, strides.cumsum()).astype(np.int64)[rank]
        return steps


def read_stamps(table: Table, column: int, rows: Mask, digits: str) -> Stamps:
    instants, dated = read_times(table, column, rows)
    index = np.flatnonzero(rows)
    offsets = zone_offsets(table.columns[column].values())[index] if dated else np.zeros(len(index))
    if digits and not dated:
        instants, dated = digit_dates(instants, digits), True
        if (wrong := np.isnan(instants)).any():
            example = datetime(2024, 3, 31).strftime(digits)
            raise table.fault(index[wrong.argmax()], column, f"is not a date such as {example}.")
    return Stamps(table, column, index, instants, offsets, dated)


def in_row_order(series: Ints) -> Times:
    """Each row is a step, and all series end together."""
    order = np.argsort(series, kind="stable")
    steps = np.empty(len(series))
    steps[order] = np.arange(len(series)) - np.bincount(series).cumsum()[series[order]]
    steps += 1 - steps.min()
    return Times(steps, steps)


def joined(parts: Sequence[Stamps], series: Ints) -> Times:
    """Raises InputError if a series has two rows at one time, unless the clocks went back."""
    instants = np.concatenate([part.instants for part in parts])
    clock = instants + np.concatenate([part.offsets for part in parts])
    # A day lasts 23 or 25 hours when the clocks change, so days and longer steps go by the clock.
    elapsed = clock if _usual_gap(instants) >= _SHORTEST_DAY else instants
    order = np.lexsort((elapsed, series))
    same = np.flatnonzero((np.diff(elapsed[order]) == 0) & (np.diff(series[order]) == 0))
    if not same.size:
        return Times(elapsed, clock, parts[0].dated)
    first, second = order[same], order[same + 1]
    explained = _in_repeated_hour(clock[second]) & ~np.isin(first, second)
    if not (parts[0].dated and _usual_gap(clock) <= HOUR and (clock == instants).all()):
        explained[:] = False
    if not explained.all():
        rows = [(part, row) for part in parts for row in part.rows.tolist()]
        (above, row_above), (part, row) = rows[first[explained.argmin()]], rows[second[explained.argmin()]]
        advice = "If there are several series, give --group."
        raise part.table.fault(
            row, part.column, f"is also the time of row {above.table.rows[row_above]}. {advice}"
        )
    hours = np.unique(clock[second] // HOUR) * HOUR
    passed = np.searchsorted(hours + HOUR, clock, side="right")
    passed[second if clock[0] <= clock[-1] else first] += 1  # the newest row may be at the top
    notes = (
        f"The hour from {moment(hour):%Y-%m-%d %H:%M} comes twice, as the clocks went back." for hour in hours
    )
    return Times(clock + passed * HOUR, clock, True, tuple(notes))


def later(clock: float, dated: bool, forecast: Forecast, zone: Any = None) -> list[Any] | None:
    """The times of the steps after this one, if they can be known. `zone` is its tzinfo."""
    steps = range(1, forecast.horizon + 1)
    if not (forecast.step or (dated and forecast.weekdays)):
        return None
    if not dated:
        return [round(clock + step * forecast.step, 9) for step in steps]
    try:
        return [_later_date(moment(clock).replace(tzinfo=zone), step, forecast) for step in steps]
    except (OverflowError, ValueError):
        raise InputError("The forecast would reach past the year 9999. Check the last date.") from None


def _later_date(start: datetime, steps: int, forecast: Forecast) -> datetime:
    if forecast.weekdays:
        day = np.datetime64(start.date())
        return start + timedelta(int((np.busday_offset(day, steps, roll="backward") - day).astype(int)))
    months = round(forecast.step / _MONTH)
    if months and abs(forecast.step / _MONTH - months) <= 0.05:
        from dateutil.relativedelta import relativedelta

        ends_month = (start + timedelta(days=1)).day == 1
        end: datetime = start + relativedelta(months=steps * months, day=31 if ends_month else None)
        return end
    # The mean interval of a logger whose stamps waver is no round number.
    ahead = timedelta(seconds=round(steps * forecast.step, 0 if forecast.step >= 60 else 6))
    if start.tzinfo is None or forecast.step >= _SHORTEST_DAY:
        return start + ahead
    return datetime.fromtimestamp(start.timestamp() + ahead.total_seconds(), start.tzinfo)


def _usual_gap(times: Floats) -> float:
    gaps = np.sort(np.diff(np.unique(times)))
    return float(gaps[len(gaps) // 2]) if gaps.size else 0.0


def _days(clock: Floats) -> Any:
    return (clock // DAY).astype(np.int64).astype("datetime64[D]")


def _in_repeated_hour(clock: Floats) -> Mask:
    """Clocks go back by one hour, in a night from Saturday to Sunday in the autumn of either hemisphere."""
    night = _days(np.clip(clock + HOUR, -1e12, 1e12))  # from 23:00
    month = night.astype("datetime64[M]").astype(np.int64) % 12 + 1
    possible = np.is_busday(night, "Sun") & ((clock + HOUR) % DAY < 5 * HOUR)
    possible &= np.isin(month, (2, 3, 4, 9, 10, 11))
    hours = np.unique(clock // HOUR)
    crowded = hours[1:][np.diff(hours) < 300 * 24]  # it happens once a year
    return np.asarray(possible & ~np.isin(clock // HOUR, crowded))
