"""The feature columns as numbers and category codes, without those that only name a row."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import compress

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Dataset, Floats, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.dataset.calendar import calendar_values, read_clock, useful_parts
from svmfleet.tables.dataset.roles import Roles
from svmfleet.tables.dataset.row_numbers import FEW_ROWS, NEARLY_ALL, numbers_rows
from svmfleet.tables.parse.columns import read_categories, read_numbers
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.schema import Input
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

_DATES = "dates, which --time-column can use"
_MANY_ROWS = 10_000

Found = tuple[Input, Floats] | str  # a column's description and values, or the reason to leave it out


class Features(Struct, frozen=True, eq=False):
    inputs: tuple[Input, ...]
    x: Floats  # (the table's rows, inputs)
    left_out: tuple[str, ...]  # each a name and the reason


def read_features(
    table: Table, roles: Roles, rows: Mask, y: Floats, classes: int, forecast: bool
) -> Features:
    """Only `rows` have a say in the categories and in what is left out. `y` has the table's targets."""
    found = {column: _feature(table, roles, column, rows) for column in roles.features}

    @cache
    def judged() -> Dataset:
        """The features so far, for the questions that the targets must settle."""
        kept = [own for own in found.values() if not isinstance(own, str)]
        categorical = tuple(n for n, (own, _) in enumerate(kept) if own.categories is not None)
        x = side_by_side([values[rows] for _, values in kept], int(rows.sum()))
        return Dataset(x, y[rows], categorical, classes)

    if len(roles.features) > 1 and table.origin != "libsvm" and not _has_positions(table):
        numbering = _row_numbers(found, roles, table.named, None if forecast else judged)
        found |= dict.fromkeys(numbering, "a row number")
        judged.cache_clear()
    made: list[tuple[Input, Floats]] = []
    for column in () if forecast else _stamps(found, roles):
        if parts := _calendar(table, column, rows, judged):
            made += parts
            if found.get(column) == _DATES:
                del found[column]
    kept = [*(own for own in found.values() if not isinstance(own, str)), *made]
    inputs, columns = [own for own, _ in kept], [values for _, values in kept]
    left_out = [f"{table.names[column]} ({own})" for column, own in found.items() if isinstance(own, str)]
    coded = sum(len(column.categories or "1") for column in inputs)
    limits.check("With a column for each category, the table", coded * len(table), "cells")
    return Features(tuple(inputs), side_by_side(columns, len(table)), tuple(left_out))


def side_by_side(columns: list[Floats], rows: int) -> Floats:
    matrix = np.empty((rows, len(columns)))
    block = 1000  # rows that stay in the cache; a power of two would make the columns evict each other
    for start in range(0, rows if columns else 0, block):
        matrix[start : start + block] = np.array([column[start : start + block] for column in columns]).T
    return matrix


def _feature(table: Table, roles: Roles, column: int, rows: Mask) -> Found:
    name, ahead, insisted = table.names[column], column in roles.known_ahead, column in roles.insisted
    declared = column in roles.categorical or table.columns[column].nominal
    reading = None if declared else read_numbers(table, column)
    kind = reading.kind() if reading else "text"
    if reading and kind == "number":
        values = reading.numbers()
        optional = not (insisted or _has_positions(table))
        if optional and np.isnan(values[rows.argmax()]) and np.isnan(values[rows]).all():
            return "blank"
        return Input(name, known_ahead=ahead), values
    if kind == "date":
        if not insisted:
            return _DATES
        return Input(name, date=True, known_ahead=ahead), read_dates(table, column)
    if not insisted and (used := np.count_nonzero(rows)) > _MANY_ROWS:
        # A million names are left out as they are spelled, without first being tidied.
        spellings = len(set(map(str, compress(table.columns[column].values(), rows.tolist()))))
        if spellings >= NEARLY_ALL * used:
            return f"text that differs in {spellings:,} of {used:,} rows"
    labels, codes = read_categories(table, column, rows)
    filled = np.count_nonzero(~np.isnan(codes[rows]))
    if not labels:
        return "blank"
    if not insisted and filled >= FEW_ROWS and len(labels) >= NEARLY_ALL * filled:
        return f"text that differs in {len(labels):,} of {filled:,} rows"
    limits.check(f"Column {shown(name)}", len(labels), "categories", "Leave it out with --ignore or --group.")
    return Input(name, labels, known_ahead=ahead), codes


def _has_positions(table: Table) -> bool:
    """Whether its columns are known by position alone, as an array's are, so that none may go."""
    return table.origin == "python" and not table.named


def _row_numbers(
    found: dict[int, Found], roles: Roles, named: bool, judged: Callable[[], Dataset] | None
) -> Iterator[int]:
    kept = ((column, own) for column, own in found.items() if not isinstance(own, str))
    for feature, (column, (own, values)) in enumerate(kept):
        plain = own.categories is None and column not in roles.insisted
        if plain and numbers_rows(own.name, values, named, judged, feature):
            yield column


def _stamps(found: dict[int, Found], roles: Roles) -> list[int]:
    """The columns of dates, and the time column unless the user has listed the features."""
    dated = [n for n, own in found.items() if (own == _DATES if isinstance(own, str) else own[0].date)]
    listed = set(roles.features) <= roles.insisted and bool(roles.features)
    return dated if roles.time is None or roles.time in dated or listed else [*dated, roles.time]


def _calendar(
    table: Table, column: int, rows: Mask, judged: Callable[[], Dataset]
) -> list[tuple[Input, Floats]]:
    try:
        clock = read_clock(table, column) if read_numbers(table, column).kind() == "date" else None
    except InputError:  # nobody asked for these dates, so a fault in them only leaves them out
        clock = None
    if clock is None:
        return []
    stamp = table.names[column]
    return [
        (Input(f"{stamp}_{part}", stamp=stamp, part=part), calendar_values(clock, part))
        for part in useful_parts(judged(), clock[rows])
        if f"{stamp}_{part}" not in table.names
    ]
