"""Columns to CSV or xlsx, such that no text becomes a formula when a spreadsheet opens the file."""

import csv
import io
import math
import os
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.tables.parse.cells import CURRENCIES, Kind, spelling

Columns = Sequence[tuple[str, Any]]  # names, each with a sequence or a vector of values

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r]", re.DOTALL)
# Where the list separator is a semicolon, a spreadsheet starts a new cell in the middle of ours.
_INNER_FORMULA = re.compile(r'(?<=[;\t])(?="?(?:=|[+\-@][^\s;]*[(|]))')
_HARMLESS_LINES = re.compile(r"(?:(?:-[0-9.]++(?:e-?[0-9]++)?|\w[\w .,:/+-]*+)?\n)*+")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-][0-9]{2})?")
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_TEXT = 1_048_576, 16_384, 32_767


def write_table(path: str | os.PathLike[str], columns: Columns) -> None:
    """A workbook if the name ends in .xlsx, else CSV. None and NaN are left blank."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".xlsm", ".xlsb"):
        raise InputError(f"Cannot write {suffix} files. End the name with .xlsx or .csv.")
    if suffix == ".xlsx":
        content = _workbook(columns)
    else:
        write_csv(text := io.StringIO(), columns)
        # Without a byte-order mark, Excel garbles whatever is not ASCII.
        content = text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
    Path(path).write_bytes(content)


def write_csv(stream: TextIO, columns: Columns) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(_csv_cell(name) for name, _ in columns)
    writer.writerows(zip(*(_csv_cells(values) for _, values in columns), strict=True))


def _values(values: Any) -> list[Any]:
    cells = values.tolist() if isinstance(values, np.ndarray) else values
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]


def _csv_cells(values: Any) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub" and not np.isnan(values).any():
        return list(values.tolist())
    cells = _values(values)
    if set(map(type, cells)) == {str} and _HARMLESS_LINES.fullmatch("\n".join(cells) + "\n"):
        return cells
    if all(cell is None or (isinstance(cell, datetime) and cell.time() == time()) for cell in cells):
        return [cell and cell.date() for cell in cells]
    if all(cell.is_integer() and abs(cell) < 1e15 for cell in cells if isinstance(cell, float)):
        cells = [
            int(cell) if isinstance(cell, float) else cell for cell in cells
        ]  # workbooks hold only floats
    return [_csv_cell(cell) for cell in cells]


def _csv_cell(cell: Any) -> Any:
    if cell is None or isinstance(cell, int | float):
        return None if cell != cell else cell
    text = _INNER_FORMULA.sub("'", str(cell))
    if _FORMULA.match(text):
        found = spelling(text.strip(" "))
        if found.kind < Kind.PLAIN or found.unit not in ("", "%", *CURRENCIES):
            text = f"'{text}"
    return text.replace("\r\n", "\n").replace("\r", "\n")  # the writer quotes only its own line ending


def _workbook(columns: Columns) -> bytes:
    from xlsxwriter import Workbook

    rows = [[name for name, _ in columns], *zip(*(_values(values) for _, values in columns), strict=True)]
    if len(rows) > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
        raise InputError("The table is too large for a sheet. Write it as CSV.")
    settings = {"in_memory": True, "remove_timezone": True}
    with Workbook(content := io.BytesIO(), settings) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns) - 1, 18)
        day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{end}"}) for end in ("", " hh:mm:ss"))
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if row and isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell):
                    cell = float(cell)
                if cell is None or cell != cell or cell == "":
                    continue
                if isinstance(cell, int | float) and math.isfinite(cell):
                    sheet.write(row, column, cell)
                elif isinstance(cell, date) and cell.year >= 1900:
                    timed = isinstance(cell, datetime) and cell.time() != time()
                    sheet.write_datetime(row, column, cell, moment if timed else day)
                elif len(str(cell)) > _SHEET_TEXT:
                    raise InputError(f"Row {row + 1} has a text too long for a sheet. Write it as CSV.")
                else:
                    sheet.write_string(row, column, str(cell))
    return content.getvalue()
