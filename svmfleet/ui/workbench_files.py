"""A table as columns that the workbench can plot, and the workbench's points as CSV."""

import io
from datetime import timedelta
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from svmfleet.core.data import Floats, Ints
from svmfleet.core.errors import InputError
from svmfleet.report.plotting import spaced
from svmfleet.tables.parse.columns import read_categories, read_numbers
from svmfleet.tables.parse.dates import EPOCH, read_dates
from svmfleet.tables.table import Table
from svmfleet.tables.write import write_csv
from svmfleet.ui.workbench import MOST_CLASSES, MOST_POINTS, Points

_MOST_COLUMNS = 500
_MOST_CODES = 30  # more whole numbers than this are amounts


class Drawn(Struct, frozen=True):
    points: Points
    names: tuple[str, str, str]  # of x, y and the class
    classes: Annotated[list[str], Meta(min_length=MOST_CLASSES)]
    dated: bool = False  # x counts seconds


class _Numbers(Struct, frozen=True):
    name: str
    values: Floats  # NaN for blanks and stray words
    dated: bool


class _Classes(Struct, frozen=True):
    name: str
    values: Floats  # codes; NaN for a row with no class
    labels: list[str]
    refusal: str = ""  # why they cannot be shown


def plottable(table: Table) -> dict[str, Any]:
    """A column may be offered twice, as numbers and as classes."""
    rows, notes = spaced(len(table), MOST_POINTS), list(table.notes)
    if len(rows) < len(table):
        notes.append(f"Took {len(rows):,} of the {len(table):,} rows, evenly spaced.")
    if len(table.names) > _MOST_COLUMNS:
        notes.append(f"Took the first {_MOST_COLUMNS} columns.")
    numbers, classes = [], []
    for column, name in enumerate(table.names[:_MOST_COLUMNS]):
        reading = read_numbers(table, column)
        kind = reading.kind()
        if kind == "date":
            numbers.append(_Numbers(name, read_dates(table, column)[rows], dated=True))
            continue
        distinct = np.unique(reading.values[np.isfinite(reading.values)])
        if kind == "number" and distinct.size:
            numbers.append(_Numbers(name, reading.values[rows], dated=False))
        codes = len(distinct) <= _MOST_CODES and (distinct == distinct.round()).all()
        if kind == "text" or (distinct.size and codes):
            classes.append(_classes(table, column, rows))
    chosen = _choose(numbers, classes)
    return {"numbers": numbers, "classes": classes, "chosen": chosen, "sheets": table.sheets, "notes": notes}


def _classes(table: Table, column: int, rows: Ints) -> _Classes:
    name, (labels, codes) = table.names[column], read_categories(table, column)
    if len(labels) <= MOST_CLASSES:
        return _Classes(name, codes[rows], [str(label) for label in labels])
    refusal = f"{name} has {len(labels):,} classes, and the workbench shows {MOST_CLASSES} at most."
    return _Classes(name, np.full(len(rows), np.nan), [], f"{refusal} New model takes more.")


def _choose(numbers: list[_Numbers], classes: list[_Classes]) -> tuple[int, int, int]:
    """The positions of x and y among the numbers, and of the class among the classes, or -1.

    The class is the last that leaves two other columns for the axes. Of those, x is the first and y the last.
    """
    for kind in *reversed(range(len(classes))), -1:
        axes = [n for n, own in enumerate(numbers) if kind < 0 or own.name != classes[kind].name]
        heights = [n for n in axes if not numbers[n].dated]
        if len(axes) >= 2 and heights:
            return next(n for n in axes if n != heights[-1]), heights[-1], kind
    raise InputError("The workbench needs a table with two columns of numbers, or with dates and numbers.")


def points_csv(drawn: Drawn) -> bytes:
    x, y, codes = ([point[side] for point in drawn.points] for side in range(3))
    columns: list[list[Any]] = [x, y]
    if drawn.dated:
        try:
            columns[0] = [EPOCH + timedelta(seconds=point[0]) for point in drawn.points]
        except OverflowError:
            raise InputError("A point lies outside the years 1 to 9999.") from None
    if any(code is not None for code in codes):
        columns.append([None if code is None else drawn.classes[code] for *_, code in drawn.points])
    write_csv(text := io.StringIO(), list(zip(drawn.names, columns, strict=False)))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles whatever is not ASCII
