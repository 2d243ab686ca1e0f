"""The hour, the weekday and the season of a time stamp, and which of them are worth a feature."""

from typing import NamedTuple

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.tables.dataset.usefulness import gain, sampled
from svmfleet.tables.forecast.description import CalendarPart
from svmfleet.tables.parse.date_forms import DAY, YEAR, zone_offsets
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.table import Table


class _Cycle(NamedTuple):
    period: float  # in seconds, as are the next two
    step: float  # one unit of the feature
    unit: float  # rows that are closer than this count as one piece of evidence
    harmonics: int


_CYCLES: dict[CalendarPart, _Cycle] = {
    "hour": _Cycle(DAY, DAY / 24, DAY / 8, 4),
    "weekday": _Cycle(7 * DAY, DAY, DAY, 3),
    "season": _Cycle(YEAR, DAY, 7 * DAY, 2),
}
_MONDAY = 4 * DAY  # the first, counted from 1970
_LEAST_ROUNDS = 1.5
_CLEAR_GAIN = 3.0  # standard errors


def read_clock(table: Table, column: int) -> Floats:
    """Seconds since 1970 by the local clock, which is what people and the sun keep to."""
    return read_dates(table, column) + zone_offsets(table.columns[column].values())


def calendar_values(seconds: Floats, part: CalendarPart) -> Floats:
    """The hour from 0 to 24, the weekday from 0 for Monday, or the day of the year from 0."""
    cycle = _CYCLES[part]
    if part == "weekday":
        return (seconds - _MONDAY) % cycle.period // cycle.step
    return seconds % cycle.period / cycle.step


def useful_parts(data: Dataset, seconds: Floats) -> list[CalendarPart]:
    """Those that clearly help on days, weeks or years that were held out, beside a trend and each other."""
    rows = np.flatnonzero(~np.isnan(seconds))
    rows = rows[sampled(len(rows))]
    seconds, span = seconds[rows], np.ptp(seconds[rows]) if rows.size else 0
    waves = {part: _waves(seconds, part) for part, c in _CYCLES.items() if span >= _LEAST_ROUNDS * c.period}
    useful = []
    for part, terms in waves.items():
        cycle, others = _CYCLES[part], [some for other, some in waves.items() if other != part]
        known = Dataset(
            np.column_stack([data.x[rows], seconds]), data.y[rows], data.categorical, data.classes
        )
        since = seconds - seconds.min()
        periods, units = ((since // length).astype(np.int64) for length in (cycle.period, cycle.unit))
        if gain(known, terms, periods, units, others) > _CLEAR_GAIN:
            useful.append(part)
    return useful


def _waves(seconds: Floats, part: CalendarPart) -> Floats:
    cycle = _CYCLES[part]
    turns = calendar_values(seconds, part) * cycle.step / cycle.period
    angles = 2 * np.pi * np.outer(turns, np.arange(1, cycle.harmonics + 1))
    return np.hstack([np.sin(angles), np.cos(angles)]).round(9)
