"""The columns that weigh, group and order rows. A row that is used needs a value in each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.parse.columns import read_categories, read_numbers
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.table import Table


def read_weights(table: Table, column: int) -> Floats:
    """NaN for blanks, which only rows with no target may have."""
    weights = read_numbers(table, column).numbers("A weight must be one.")
    if (negative := weights < 0).any():
        raise table.fault(negative.argmax(), column, "is negative, and a weight cannot be.")
    if not (weights > 0).any():
        raise InputError("No row has a weight above zero.")
    return weights


def read_groups(table: Table, columns: tuple[int, ...], rows: Mask, use: str) -> Ints:
    """For each of these rows, a code that is equal for those that are equal in all the columns."""
    codes = np.zeros(np.count_nonzero(rows), np.int64)
    for column in columns:
        labels, more = read_categories(table, column, rows)
        require(table, column, more, rows, use)
        codes = ranks(codes * len(labels) + more[rows].astype(np.int64))
    return codes


def read_times(table: Table, column: int, rows: Mask) -> tuple[Floats, bool]:
    """These rows' times, and whether they are dates, in seconds, or the column's own numbers."""
    reading = read_numbers(table, column)
    dated = reading.kind() != "number"
    times = read_dates(table, column) if dated else reading.numbers("Correct it.")
    require(table, column, times, rows, "a time")
    return times[rows], dated


def require(table: Table, column: int, values: Floats, rows: Mask, use: str) -> None:
    if (blank := np.isnan(values) & rows).any():
        raise table.fault(blank.argmax(), column, f"is blank, but each row needs {use}.")


def ranks(values: NDArray[np.number[Any]]) -> Ints:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
