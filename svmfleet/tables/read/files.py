"""A file or standard input to a Table: tell the format, and decode the text."""

import io
import os
import re
from itertools import islice

import numpy as np
from msgspec import structs

from svmfleet.core.errors import InputError
from svmfleet.core.text import decode
from svmfleet.tables import limits
from svmfleet.tables.names import unnamed
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.arff import read_arff
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.read.body import table_from_grid
from svmfleet.tables.read.containers import ZIP, read_content, unless_damaged
from svmfleet.tables.read.header import Purpose
from svmfleet.tables.read.libsvm import read_libsvm
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import MARKS, Table
from svmfleet.tables.wording import shown

Path = str | os.PathLike[str]
_XLS, _PARQUET, _NPY = b"\xd0\xcf\x11\xe0", b"PAR1", b"\x93NUMPY"


def read_table(path: Path, options: ReadOptions) -> Table:
    """The table in a file, or on standard input for "-". TableOptions' targets help to find the header."""
    targets = getattr(options, "target", ())
    return _read(path, options, Purpose((*targets, *",".join(targets).split(",")) if targets else ()))


def read_new_rows(path: Path, options: ReadOptions, schema: Schema, scored: bool = False) -> Table:
    """A table for a model to predict, of which no row is dropped; or, if `scored`, to be tested on."""
    names = (
        *(column.stamp or column.name for column in schema.inputs),
        *(schema.targets if schema.forecast else ()),
    )
    return _read(
        path, options, Purpose(names if schema.named else (), schema, not (scored or schema.forecast))
    )


def _read(path: Path, options: ReadOptions, purpose: Purpose) -> Table:
    table = _table(path, options, purpose)
    decimal = MARKS.get(options.decimal) or table.decimal
    return structs.replace(table, decimal=decimal, date_order=options.date_order).with_blanks(options.blank)


def _table(path: Path, options: ReadOptions, purpose: Purpose) -> Table:
    content = read_content(path)
    if options.format == "workbook" or (options.format is None and content.startswith((ZIP, _XLS))):
        from svmfleet.tables.read.workbook import read_workbook

        return read_workbook(content, options, purpose)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {shown(path)} is not one.")
    if content.startswith(_NPY) or (content.startswith(_PARQUET) and content.endswith(_PARQUET)):
        return _stored_array(content)
    text, encoding = decode(content, options.encoding)
    del content
    text = _in_lines(text)
    if (kind := _format(text, options)) == "text":
        from svmfleet.tables.read.text import text_grid

        grid = text_grid(text, options, purpose)
        del text
        table = table_from_grid(grid, options, purpose)
    else:
        table = read_arff(text) if kind == "arff" else read_libsvm(text)
    if options.encoding or encoding.startswith(("ascii", "utf")):
        return table
    guess = f"Read the text as {encoding}. If names look garbled, give --encoding."
    return structs.replace(table, guessed_encoding=encoding, notes=(guess, *table.notes))


def _stored_array(content: bytes) -> Table:
    import polars as pl

    with unless_damaged("a Parquet or .npy file"):
        if content.startswith(_NPY):
            array = np.load(io.BytesIO(content), allow_pickle=False)
        else:
            scan = pl.scan_parquet(content)
            limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            array = scan.select(pl.exclude("^__index_level_.*$")).collect()  # as pandas stores its index
    table = from_arrays(array)
    names = table.names if table.named else tuple(map(unnamed, range(len(table.names))))
    return structs.replace(table, names=names, origin="file")


def _in_lines(text: str) -> str:
    """With every line ended by a newline."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        row = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"Row {row} holds a zero byte: the file is damaged, or is not text or a workbook.")
    text = text.replace("\ufeff", "").removesuffix("\x1a")  # DOS ends a file with Ctrl-Z
    return text if text.endswith("\n") else text + "\n"


def _format(text: str, options: ReadOptions) -> str:
    if options.format or options.separator:
        return options.format or "text"
    head = [line[1].rstrip() for line in islice(re.finditer(r"(?m)^[ \t]*+([^%#\n].*)", text), 20)]
    if head and head[0].lower().startswith("@relation"):
        return "arff"
    # "1 12:30" may be a number and a time of day, which has no single digit after its colon.
    pairs = [
        line.split()[1:] or line.split() for line in head if re.match(r"(\S+\s+)?(\d+|qid):\S+(\s|$)", line)
    ]
    sparse = 2 * len(pairs) > len(head) and all(":" in words[-1] or "#" in "".join(words) for words in pairs)
    clock = all(re.match(r"\d\d?:\d\d(?![\d.])", words[0]) and len(words) < 3 for words in pairs)
    return "libsvm" if sparse and not clock and "," not in pairs[0][0] else "text"
