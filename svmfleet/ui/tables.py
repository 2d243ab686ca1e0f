"""Tables to and from the page: their columns, how they were understood, and as files."""

import tempfile
from collections.abc import Sequence
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any

from svmfleet.options.definitions import Options
from svmfleet.options.request import request_from_table
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.files import read_table
from svmfleet.tables.table import Table
from svmfleet.tables.write import Columns, write_table

_SHOWN_CELLS = 3
_FIRST_COLUMNS, _LAST_COLUMNS = 400, 100  # of a wider table, those between stay features


def read(path: Path, options: ReadOptions) -> Table:
    """The latest table is kept, since each change of a control asks for it again."""
    return _read(path, path.stat().st_mtime_ns, ReadOptions(**reading(options)))


def reading(options: ReadOptions) -> dict[str, Any]:
    """Those that say how to read a file, and are given."""
    values = {name: getattr(options, name) for name in ReadOptions.__struct_fields__}
    return {name: value for name, value in values.items() if value not in (None, ())}


@lru_cache(maxsize=1)
def _read(path: Path, modified: int, how: ReadOptions) -> Table:
    return read_table(path, how)


def outline(table: Table) -> dict[str, Any]:
    columns = list(zip(table.names, table.columns, strict=True))
    cut = len(columns) > _FIRST_COLUMNS + _LAST_COLUMNS
    del columns[_FIRST_COLUMNS:-_LAST_COLUMNS]
    return {
        "rows": len(table),
        "width": len(table.names),
        "unlisted": [f"{_FIRST_COLUMNS + 1}-{len(table.names) - _LAST_COLUMNS}"] if cut else [],
        "sheets": table.sheets,
        "notes": table.notes,
        "columns": [{"name": name, "cells": texts(column.cells[:_SHOWN_CELLS])} for name, column in columns],
    }


def understand(table: Table, options: Options) -> dict[str, Any]:
    """What `svmfleet tune` would say before it starts. Raises whatever it would refuse."""
    attachment = request_from_table(table, options).attachment
    return {
        "understood": attachment.understood,
        "hints": attachment.hints,
        "inputs": [column.stamp or column.name for column in attachment.schema.inputs],
    }


def texts(cells: Sequence[object], digits: int = 7) -> list[str]:
    return [_text(cell, digits) for cell in cells]


def _text(cell: object, digits: int) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, float):
        return f"{cell:.0f}" if 10**digits <= abs(cell) < 1e15 else f"{cell:.{digits}g}"
    return str(cell)


def table_file(columns: Columns, suffix: str) -> bytes:
    """What `--out` would write to a file with this suffix."""
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, f"table.{suffix}"), columns)
        return path.read_bytes()
