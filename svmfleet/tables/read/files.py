"""A file or standard input to a Table: fetch the bytes, unpack them, tell the format, decode the text."""

import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from itertools import islice
from typing import IO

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
from svmfleet.tables.read.header import Purpose
from svmfleet.tables.read.libsvm import read_libsvm
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import MARKS, Table
from svmfleet.tables.wording import listed, shown

Path = str | os.PathLike[str]
_ZIP, _XLS, _GZIP, _PARQUET, _NPY = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1", b"\x93NUMPY"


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
    content = _unpacked(_content(path))
    if options.format == "workbook" or (options.format is None and content.startswith((_ZIP, _XLS))):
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


def _content(path: Path) -> bytes:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            limits.check("The file", os.fstat(file.fileno()).st_size, "bytes")
            content = _within_limit(file)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
    if not content:
        raise InputError(f"{os.fspath(path)!r} is empty." if path != "-" else "Standard input is empty.")
    return content


def _within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    """A pipe and a compressed file do not tell their size."""
    content = io.BytesIO()
    while content.write(file.read(2**22)):
        limits.check("The input so far", content.tell(), "bytes")
    return content.getvalue()


def _unpacked(content: bytes) -> bytes:
    """The one file in a gzip or zip file. A workbook is a zip file too, and stays as it is."""
    try:
        if content.startswith(_GZIP):
            return _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(_ZIP) else None
        if archive is None or {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return content
        names = [name for name in archive.namelist() if not re.search(r"(?:^|/)(?:\.|__MACOSX|$)", name)]
        if len(names) == 1 and archive.getinfo(names[0]).file_size <= limits.LIMITS["bytes"]:
            return archive.read(names[0])
    except (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"The file is not a workbook or archive that can be read: {shown(error)}.") from None
    limits.check("The unpacked file", sum(member.file_size for member in archive.infolist()), "bytes")
    raise InputError(
        f"The zip file must hold one table, and it has {listed([*map(shown, names)]) or 'none'}."
    )


def _stored_array(content: bytes) -> Table:
    import polars as pl

    try:
        if content.startswith(_NPY):
            array = np.load(io.BytesIO(content), allow_pickle=False)
        else:
            scan = pl.scan_parquet(content)
            limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
            array = scan.select(pl.exclude("^__index_level_.*$")).collect()  # as pandas stores its index
    except InputError:
        raise
    except (
        ValueError,
        OSError,
        MemoryError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise InputError(
            f"The file is not a Parquet or .npy file that can be read: {shown(error)}."
        ) from None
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
