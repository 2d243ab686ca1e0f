"""An uploaded table as columns that the workbench can plot, and the workbench's points as CSV."""

import io
import tempfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from svmfleet.core.errors import InputError
from svmfleet.report.plotting import spaced
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.columns import read_categories, read_numbers
from svmfleet.tables.read.files import read_table
from svmfleet.tables.write import write_csv
from svmfleet.ui.workbench import MOST_CLASSES, MOST_POINTS, Points

_MOST_COLUMNS = 500


class Drawn(Struct, frozen=True):
    points: Points
    names: tuple[str, str, str]  # of x, y and the class
    classes: Annotated[list[str], Meta(min_length=MOST_CLASSES)] | None = None  # None leaves that column out


def read_columns(content: bytes) -> dict[str, Any]:
    """A column may be offered twice, as numbers and as classes. Blanks and stray words are NaN."""
    if not content:
        raise InputError("The file is empty.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(content)
        table = read_table(path, ReadOptions())
    rows, notes = spaced(len(table), MOST_POINTS), list(table.notes)
    if len(rows) < len(table):
        notes.append(f"Took {len(rows):,} of the {len(table):,} rows, evenly spaced.")
    if len(table.names) > _MOST_COLUMNS:
        notes.append(f"Took the first {_MOST_COLUMNS} columns.")
    numbers, classes = [], []
    for column, name in enumerate(table.names[:_MOST_COLUMNS]):
        reading = read_numbers(table, column)
        distinct = np.unique(reading.values[np.isfinite(reading.values)])
        numeric = reading.kind() == "number" and distinct.size
        if numeric:
            numbers.append({"name": name, "values": reading.values[rows].tolist()})
        if len(distinct) <= MOST_CLASSES:
            labels, codes = read_categories(table, column)
            if 2 <= len(labels) <= MOST_CLASSES:
                classes.append(
                    {"name": name, "labels": list(map(str, labels)), "values": codes[rows].tolist()}
                )
    if len(numbers) < 2:
        raise InputError("The workbench needs a table with two columns of numbers.")
    return {"numbers": numbers, "classes": classes, "notes": notes}


def points_csv(drawn: Drawn) -> bytes:
    columns: list[list[Any]] = [[point[side] for point in drawn.points] for side in (0, 1)]
    if drawn.classes:
        columns.append([drawn.classes[point[2]] for point in drawn.points])
    write_csv(text := io.StringIO(), list(zip(drawn.names, columns, strict=False)))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles whatever is not ASCII
