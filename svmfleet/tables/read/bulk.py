"""Large text files, parsed by polars without first becoming Python strings."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from svmfleet.core.data import Ints
from svmfleet.tables import limits
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.header import Layout, split_footer, table_from_columns, table_from_rows
from svmfleet.tables.read.text import split_rows, survey
from svmfleet.tables.table import Column, Table

_BLOCK = 2**18  # bytes that stay in the processor's cache


def read_bulk(content: bytes, head: str, options: ReadOptions) -> Table | None:
    """The table that `read_text` would give, from UTF-8 whose first lines are `head`.

    None unless each line from the first row of data on is one whole row, which leaves any fault to be named
    by `read_text`.
    """
    separator, rows, layout = survey(head, options)
    decimal = table_from_rows(rows, layout, options, separator == ";").decimal
    top, end = 0, len(content)
    for _ in range(layout.start - 1):
        top = content.index(b"\n", top) + 1
    while content[end - 1] in b"\r\n":
        end -= 1
    count = _count(content, "\n", top, end) + 1
    limits.check_shape(count, layout.width)
    tail = content[content.find(b"\n", max(top, end - _BLOCK), end) + 1 or top : end].decode(errors="replace")
    quoted = _quoted_separators(content, separator, top, end)
    if quoted is None or not separator.isascii() or b"\0" in content:
        return None
    if split_footer(list(split_rows(tail.replace("\r", "") + "\n", separator)), layout)[1]:
        return None
    read = partial(pl.read_csv, content, has_header=False, separator=separator, skip_lines=layout.start - 1)
    numeric: list[int] = []
    if decimal == ".":
        sample = [row.cells for row in rows if row.number >= layout.start and len(row.cells) >= layout.width]
        firsts = (Column([cells[i] for cells in sample]) for i in range(layout.width))
        numeric = [i for i, column in enumerate(firsts) if column.plain_numbers(".") is not None]
        options = structs.replace(options, decimal="point")
    frame = _parse(read, layout.width, numeric)
    if frame is None and numeric:  # a word further down, perhaps "NA"
        frame = _parse(read, layout.width, ())
    if frame is None or len(frame) < count or _has_asides(frame[:, 0], layout):
        return None
    frame, kept = frame.head(count), np.arange(count)
    # polars refuses a long row, but pads a short one.
    if frame[:, -1].null_count() and _count(content, separator, top, end) - quoted != count * (
        layout.width - 1
    ):
        return None
    if frame[:, 0].null_count():
        kept = np.flatnonzero(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
        frame = frame[kept]
    columns = {series.name: Column(series) for series in frame if series.dtype == pl.String}
    floats = frame.select(pl.col(pl.Float64))
    for name, values in zip(floats.columns, floats.to_numpy().T, strict=True):
        columns[name] = Column(values, spelled=partial(_spelled, read, layout.width, int(name), kept))
    ordered = [columns[name] for name in frame.columns]
    return table_from_columns(ordered, kept + layout.start, layout, options, separator == ";")


def _count(content: bytes, character: str, start: int, end: int) -> int:
    """Ten times as fast as bytes.count."""
    codes = np.frombuffer(content, np.uint8)[start:end]
    blocks = (codes[first : first + _BLOCK] for first in range(0, len(codes), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _quoted_separators(content: bytes, separator: str, top: int, end: int) -> int | None:
    """How many lie inside quotes. None if quotes span lines or are padded, which polars reads differently."""
    if b"\n" in b"".join(content[:top].split(b'"')[1::2]):
        return None
    if content.find(b'"', top) < 0:
        return 0
    parts = content[top:end].split(b'"')
    inside, outside = b"".join(parts[1::2]), b'"'.join(parts[::2])
    padded = separator != " " and (b' "' in outside or b'" ' in outside)
    return None if padded or b"\n" in inside else inside.count(separator.encode())


def _parse(read: Any, width: int, numeric: Sequence[int], only: int | None = None) -> pl.DataFrame | None:
    floats = set(numeric)
    schema = {str(i): pl.Float64 if i in floats else pl.String for i in range(width)}
    try:
        frame: pl.DataFrame = read(schema=schema, columns=None if only is None else [only])
    except pl.exceptions.PolarsError:
        return None
    return frame


def _has_asides(firsts: pl.Series, layout: Layout) -> bool:
    """Comments, or the header again."""
    if firsts.dtype != pl.String:
        return False
    return firsts.str.starts_with("#").any() or bool(layout.header and layout.header.cells[0] in firsts)


def _spelled(read: Any, width: int, column: int, kept: Ints) -> list[Any]:
    frame = _parse(read, width, (), column)
    assert frame is not None  # it parsed once already
    return frame.to_series()[kept].to_list()
