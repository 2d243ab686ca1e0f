"""A column of dates or times as seconds."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.tables.parse.cells import CLOCK, DATE, is_blank
from svmfleet.tables.table import Table

EPOCH = datetime(1970, 1, 1)
_DAY = 86_400.0


def read_dates(table: Table, column: int) -> Floats:
    """Seconds since 1970, with NaN for blanks. A time without a zone is taken as it stands."""
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in table.columns[column].values()]
    matches = {cell: DATE.fullmatch(cell) for cell in dict.fromkeys(cells) if isinstance(cell, str)}
    day_first = date_order(table, column) != "mdy"
    seconds = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            seconds[row] = _seconds(cell, matches.get(cell), day_first)
        except (ValueError, OverflowError):
            raise table.fault(row, column, "is not a date such as 2024-03-31 or 31.03.2024.") from None
    known = np.flatnonzero(~np.isnan(seconds))
    if known.size and _is_clock(cells[known[0]]) and (back := np.diff(seconds[known]) < 0).any():
        raise table.fault(
            known[back.argmax() + 1], column, "is earlier than the time above it. Add the dates."
        )
    short = [match[0] for match in matches.values() if match and not re.search(r"\d{4}", match["day"])]
    if short and np.diff(np.unique(seconds[known])).max(initial=0) > 20 * 365 * _DAY:
        raise table.fault(cells.index(short[0]), column, "leaves the century unclear. Write years in full.")
    return seconds


def _is_clock(cell: Any) -> bool:
    return isinstance(cell, time) or (
        isinstance(cell, str) and bool(re.fullmatch(CLOCK, cell, re.IGNORECASE))
    )


def date_order(table: Table, column: int) -> str | None:
    """From the option, a day past the 12th, the model, or the dots that day-first countries write."""
    if table.date_order:
        return table.date_order
    cells, trained = table.columns[column].values(), table.columns[column].date_order
    unclear = []
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and (match := DATE.fullmatch(cell.strip())) and match["first"]:
            if max(first := int(match["first"]), second := int(match["second"])) > 12:
                return "dmy" if first > 12 else "mdy"
            unclear += [(row, match["between"])] if first != second else []
    dots = all(between == "." for _, between in unclear)
    if unclear and (trained == "mdy" if dots else not trained):
        problem = "could start with the day or the month. Give --date-order dmy or mdy."
        raise table.fault(unclear[0][0], column, problem, "date_order", "dmy", "mdy")
    return trained or ("dmy" if unclear else None)


def _seconds(cell: Any, match: re.Match[str] | None, day_first: bool) -> float:
    if match:
        if match["first"] and int(match["second" if day_first else "first"]) > 12:
            raise ValueError("the library would swap the day and the month")
        day = _day(match["day"].lower(), day_first and bool(match["first"]))
        return day + (_clock(match["clock"]) if match["clock"] else 0)
    if isinstance(cell, datetime):
        return (cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp()
    if isinstance(cell, date):
        return (cell - EPOCH.date()).total_seconds()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if _is_clock(cell):
        return _clock(str(cell))
    if hasattr(cell, "start_time"):  # a pandas Period
        return _seconds(cell.start_time, None, day_first)
    if is_blank(cell):
        return np.nan
    raise ValueError("not a date")


@lru_cache(maxsize=4096)
def _day(text: str, day_first: bool) -> float:
    if quarter := re.search(r"q(\d)", text):
        text = f"{text.replace(quarter[0], '').strip('- ')}-{3 * int(quarter[1]) - 2}"
    return _parsed(re.sub("[年月日]", "-", text).rstrip("-"), day_first)


@lru_cache(maxsize=4096)
def _clock(text: str) -> float:
    return _parsed(f"1970-01-01 {text.zfill(5).upper()}", False)


def _parsed(text: str, day_first: bool) -> float:
    try:
        moment = datetime.fromisoformat(f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)
    except ValueError:
        from dateutil.parser import parse

        moment = parse(text, default=EPOCH, dayfirst=day_first)
    return _seconds(moment, None, day_first)
