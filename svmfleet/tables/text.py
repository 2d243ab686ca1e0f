"""Text with separators: CSV, TSV and columns lined up with spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.layout import (
    HEAD,
    Layout,
    Row,
    filled_rows,
    find_layout,
    split_footer,
    table_from_columns,
    table_from_rows,
)
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import shown

_SEPARATORS = ",;\t| "
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_BULK = 2**21  # characters; for fewer, importing polars takes longer than it saves


def read_text(text: str, options: ReadOptions) -> Table:
    count = text.count("\n")
    limits.check("The table", count - 1, "rows")
    separator = _chosen(options.separator) if options.separator else _separator(text)
    head = list(islice(_rows(lines(text), separator), HEAD + (options.header_row or 0)))
    limits.check_shape(count - 1, len(head[-1].cells) if head else 0)
    layout = find_layout(head, options.header_row)
    doubtful = separator == ";"
    if len(text) > _BULK and (table := _bulk(text, count, separator, layout, options, doubtful)) is not None:
        return table
    return table_from_rows(list(_rows(lines(text), separator)), layout, options, doubtful)


def lines(text: str) -> Iterator[str]:
    """One by one, so that a look at the first few costs nothing. The text ends with a newline."""
    start = 0
    while end := text.find("\n", start) + 1:
        yield text[start:end]
        start = end


def _chosen(name: str) -> str:
    separator = _SPELLED.get(name.lower(), name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, 'tab' or 'space', not {shown(name)}.")
    return separator


def _separator(text: str) -> str:
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):  # Excel's convention
        return declared[1]
    head = [line for line in islice(lines(text), HEAD) if line.strip()]
    later = head[len(head) // 2 :][: max(2, min(12, 8000 // len(head[-1])))] if head else []
    # Padding would count as separators.
    sample = [re.sub(r" ?([,;\t|]) ?", r"\1", re.sub(" +", " ", line).strip(" \n")) for line in later]
    present = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]
    if len(present) < 2:
        return "".join(present) or ","
    import clevercsv

    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=present)
    if dialect is None or not dialect.delimiter:
        raise InputError(
            f"The columns could be divided by {' or '.join(map(repr, present))}. Give --separator."
        )
    return dialect.delimiter


def _rows(source: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    padded = re.compile(rf'" +(?={re.escape(separator)}|\n)')
    source = (padded.sub('"', line) if '" ' in line and separator != " " else line for line in source)
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for row in filled_rows(reader):
            number = row.number
            yield row
    except csv.Error as error:
        raise InputError(f"Row {number + 1} has a stray or unclosed quotation mark ({error}).") from None


def _bulk(
    text: str, count: int, separator: str, layout: Layout, options: ReadOptions, doubtful: bool
) -> Table | None:
    """The same table as row by row, but far sooner. None unless each line is a whole row of data."""
    top = sum(map(len, islice(lines(text), layout.start - 1)))
    end = len(text)
    while text[end - 2] == "\n":
        end, count = end - 1, count - 1
    count -= layout.start - 1
    quoted = "".join(text.split('"')[1::2]) if '"' in text else ""
    if "\n" in quoted or (quoted and re.search(r' "|" ', text[top:]) and separator != " "):
        return None
    body = text[top:end]
    inside = "".join(body.split('"')[1::2]).count(separator) if quoted else 0
    # polars refuses long rows and pads short ones: with this many separators there are no short ones.
    if not separator.isascii() or body.count(separator) - inside != count * (layout.width - 1):
        return None
    tail = list(_rows(lines(body[body.find("\n", -(2**18)) + 1 :]), separator))
    if "\n#" in body or split_footer(tail, layout)[1]:
        return None
    import polars as pl

    schema = dict.fromkeys(map(str, range(layout.width)), pl.String)
    try:
        frame = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    firsts = frame[:, 0]
    if len(frame) != count or (layout.header and (firsts == layout.header.cells[0]).any()):
        return None
    rows = np.arange(layout.start, layout.start + count)
    if firsts.null_count():
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        frame, rows = frame.filter(filled), rows[filled.to_numpy()]
    columns = [Column(cells) for cells in frame.get_columns()]
    return table_from_columns(columns, rows, layout, options, doubtful)
