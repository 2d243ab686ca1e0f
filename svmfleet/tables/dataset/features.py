"""The feature columns as numbers and category codes, without those that only name a row."""

import re

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Mask
from svmfleet.tables import limits
from svmfleet.tables.dataset.roles import Roles
from svmfleet.tables.parse.columns import read_categories, read_numbers
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.schema import Input
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

_IDENTIFIER = re.compile(
    r"(?i:#|no\.?|nr\.?|index|idx|row ?(?:names?|numbers?)?|unnamed: 0|(?:.*[ _.])?id)|.*[a-z]I[dD]"
)
_NEARLY_ALL = 0.9
_FEW_ROWS = 5  # too few to tell an identifier from a feature


class Features(Struct, frozen=True, eq=False):
    inputs: tuple[Input, ...]
    x: Floats  # (the table's rows, inputs)
    left_out: tuple[str, ...]  # each a name and the reason


def read_features(table: Table, roles: Roles, rows: Mask) -> Features:
    """Only `rows` have a say in the categories and in what is left out."""
    inputs, columns, left_out = [], [], []
    for column in roles.features:
        found = _feature(table, roles, column, rows)
        if isinstance(found, str):
            left_out.append(f"{table.names[column]} ({found})")
        else:
            inputs.append(found[0])
            columns.append(found[1])
    coded = sum(len(column.categories or "1") for column in inputs)
    limits.check("With a column for each category, the table", coded * len(table), "cells")
    return Features(tuple(inputs), side_by_side(columns, len(table)), tuple(left_out))


def side_by_side(columns: list[Floats], rows: int) -> Floats:
    matrix = np.empty((rows, len(columns)))
    block = 1000  # rows that stay in the cache; a power of two would make the columns evict each other
    for start in range(0, rows if columns else 0, block):
        matrix[start : start + block] = np.array([column[start : start + block] for column in columns]).T
    return matrix


def _feature(table: Table, roles: Roles, column: int, rows: Mask) -> tuple[Input, Floats] | str:
    """The column's description and values, or the reason to leave it out."""
    name, ahead, insisted = table.names[column], column in roles.known_ahead, column in roles.insisted
    declared = column in roles.categorical or table.columns[column].nominal
    reading = None if declared else read_numbers(table, column)
    kind = reading.kind() if reading else "text"
    if reading and kind == "number":
        values = reading.numbers()
        has_position = table.origin == "python" and not table.named
        if not (insisted or has_position):
            if np.isnan(values[rows.argmax()]) and np.isnan(values[rows]).all():
                return "blank"
            spare = len(roles.features) > 1 and table.origin != "libsvm"
            if spare and _numbers_rows(name, values, table.named):
                return "a row number"
        return Input(name, known_ahead=ahead), values
    if kind == "date":
        if not insisted:
            return "dates, which --time-column can use"
        return Input(name, date=True, known_ahead=ahead), read_dates(table, column)
    labels, codes = read_categories(table, column, rows)
    filled = np.count_nonzero(~np.isnan(codes[rows]))
    if not labels:
        return "blank"
    if not insisted and filled >= _FEW_ROWS and len(labels) >= _NEARLY_ALL * filled:
        return f"text that differs in {len(labels):,} of {filled:,} rows"
    limits.check(f"Column {shown(name)}", len(labels), "categories", "Leave it out with --ignore or --group.")
    return Input(name, labels, known_ahead=ahead), codes


def _numbers_rows(name: str, values: Floats, named: bool) -> bool:
    """1, 2, 3, ... under any name; or, under a name like "id", whole numbers that rarely repeat."""
    if len(values) < _FEW_ROWS and not (named and name == "column_1"):
        return False
    if values[0] in (0, 1) and values[-1] == values[0] + len(values) - 1 and (np.diff(values) == 1).all():
        return True
    if not (_IDENTIFIER.fullmatch(name) or name == "column_1") or (values != values.round()).any():
        return False
    distinct = len(np.unique(values))
    if name == "column_1":  # the index that pandas and R write, of rows that were since filtered or shuffled
        dense = np.ptp(values) < 2 * len(values) and values.min() < 10
        return bool(distinct == len(values) and (named or dense))
    return distinct >= _NEARLY_ALL * len(values)
