"""How a column's dates are written: as whole numbers, with zones, and new dates in the same form."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.tables.forecast.description import DIGIT_PATTERNS
from svmfleet.tables.parse.cells import CLOCK
from svmfleet.tables.parse.dates import EPOCH

HOUR = 3600.0
DAY = 24 * HOUR
YEAR = 365.2425 * DAY

Field = Callable[[datetime], str]
Writer = Callable[[datetime, Any], Any]  # from a new date, and the cell that it follows, to the new cell

_YEARS = range(1700, 2200)  # of whole numbers that pass for dates
_PARTS = re.compile(rf"(?P<day>.*?)(?P<clock>{CLOCK})?(?P<zone>(?<=[\dm]) ?(?:Z|UTC|GMT))?", re.IGNORECASE)
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)?(?: ?[ap]m)?( ?([+-])(\d\d):?(\d\d)?)$", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?")
_TOKEN = re.compile(r"\d+|[a-z]+|.", re.IGNORECASE)
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
# What a number or a word in a date may stand for. strftime would follow the locale, and always pad.
_FIELDS: dict[str, tuple[Field, ...]] = {
    "day": (
        lambda t: f"{t.year:04}",
        lambda t: f"{t.month:02}",
        lambda t: f"{t.day:02}",
        lambda t: f"{t.month}",
        lambda t: f"{t.day}",
        lambda t: f"{t.year % 100:02}",
        lambda t: f"{(t.month + 2) // 3}",
        lambda t: _MONTHS.split()[t.month - 1][:3],
        lambda t: _MONTHS.split()[t.month - 1],
        lambda t: _WEEKDAYS.split()[t.weekday()][:3],
        lambda t: _WEEKDAYS.split()[t.weekday()],
    ),
    "clock": (
        lambda t: f"{t.hour:02}",
        lambda t: f"{t.hour}",
        lambda t: f"{(t.hour - 1) % 12 + 1:02}",
        lambda t: f"{(t.hour - 1) % 12 + 1}",
        lambda t: f"{t.minute:02}",
        lambda t: f"{t.second:02}",
        lambda t: "AM" if t.hour < 12 else "PM",
        *(partial(lambda digits, t: f"{t.microsecond:06}"[:digits], digits) for digits in (1, 2, 3, 6)),
    ),
}


def moment(seconds: float) -> datetime:
    return EPOCH + timedelta(seconds=seconds)


def digit_pattern(numbers: Floats) -> str:
    """Such as "%Y%m" if all the numbers are dates like 202403, else ""."""
    pattern = DIGIT_PATTERNS.get(len(f"{numbers[0]:.0f}"), "")
    return pattern if pattern and not np.isnan(digit_dates(numbers, pattern)).any() else ""


def digit_dates(numbers: Floats, pattern: str) -> Floats:
    """Seconds since 1970, or NaN for a number that is no such date."""
    width = len(EPOCH.strftime(pattern))

    def seconds(number: float) -> float:
        text = f"{number:.0f}"
        if not (number.is_integer() and len(text) == width and int(text[:4]) in _YEARS):
            return np.nan
        fields: list[Any] = [int(text[:4]), *(int(text[n : n + 2]) for n in range(4, width, 2))]
        try:
            return (datetime(*fields, *[1] * (3 - len(fields))) - EPOCH).total_seconds()
        except ValueError:
            return np.nan

    distinct, inverse = np.unique(numbers, return_inverse=True)
    return np.array([seconds(number) for number in distinct.tolist()])[inverse]


def zone_offsets(cells: Sequence[Any]) -> Floats:
    """How many seconds each cell's zone is ahead of UTC; 0 where it names none."""

    def seconds(cell: Any) -> float:
        if isinstance(cell, datetime) and cell == cell:
            return (cell.utcoffset() or timedelta()).total_seconds()
        if isinstance(cell, str) and (zone := _OFFSET.search(cell.strip())):
            return int(f"{zone[2]}1") * (int(zone[3]) * HOUR + int(zone[4] or 0) * 60)
        return 0.0

    return np.fromiter(map(seconds, cells), np.float64, len(cells))


def date_writer(cells: Sequence[Any], clock: Floats, digits: str) -> Writer:
    """Learns from cells, in order of time, and their times by the clock. Its fallback is ISO 8601."""
    last = cells[-1]
    if digits and not isinstance(last, date) and str(last).strip().removesuffix(".0").isdigit():
        return lambda time, _: int(time.strftime(digits))
    fields = None
    if all(isinstance(cell, str) for cell in cells) and not _ISO.fullmatch(last.strip()):
        parts, times = [_split(cell) for cell in cells], [moment(seconds) for seconds in clock.tolist()]
        day, hour = (_fields([part[name] for part in parts], times, _FIELDS[name]) for name in _FIELDS)
        fields = None if day is None or hour is None else day + hour

    def write(time: datetime, before: Any) -> Any:
        zone = _split(before)["zone"] if isinstance(before, str) else ""
        if fields is not None:
            return "".join(field(time) for field in fields) + zone
        return time.isoformat(" ") + zone if zone or time.tzinfo else time

    return write


def _split(cell: str) -> dict[str, str]:
    offset = _OFFSET.search(text := cell.strip())
    parts = _PARTS.fullmatch(text[: offset.start(1)] if offset else text)
    assert parts is not None
    return parts.groupdict("") | ({"zone": offset[1]} if offset else {})


def _fields(texts: list[str], times: list[datetime], known: tuple[Field, ...]) -> list[Field] | None:
    """For each token the first field that gives it in every text, and was not given to an earlier one."""
    tokens = [_TOKEN.findall(text) for text in texts]
    if len(set(map(len, tokens))) > 1:
        return None
    fields: list[Field] = []
    unused = list(known)
    for column in zip(*tokens, strict=True):
        written = [token.lower() for token in column]
        fitting = [field for field in unused if [field(time).lower() for time in times] == written]
        if fitting:
            if known is _FIELDS["day"] and len(fitting) > 1 and _could_swap(times, fields):
                return None
            unused = [f for f in unused if f is not fitting[0] and not _same_hour(f, fitting[0])]
            fields.append(partial(_in_case, fitting[0], column[-1]))
        elif len(set(column)) == 1 and not column[0].isdigit():
            fields.append(partial(lambda text, _: text, column[0]))
        else:
            return None
    return fields


def _could_swap(times: list[datetime], before: list[Field]) -> bool:
    """Whether nothing shows which is the day and which the month, as it does after a leading year."""
    return not before and all(time.day == time.month for time in times) and len(set(times)) > 1


def _same_hour(first: Field, second: Field) -> bool:
    hours = _FIELDS["clock"][:4]
    return first in hours and second in hours


def _in_case(field: Field, example: str, time: datetime) -> str:
    text = field(time)
    return text.upper() if example.isupper() else text.lower() if example.islower() else text
