"""A file or standard input to a Table: fetch the bytes, tell the format, decode the text."""

import io
import os
import re
import sys
from itertools import islice

from msgspec import structs

from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.arff import read_arff
from svmfleet.tables.read.header import HEAD
from svmfleet.tables.read.libsvm import read_libsvm
from svmfleet.tables.read.text import lines, read_text
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

BULK = 2**20  # bytes; for fewer, importing polars takes longer than it saves

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_READERS = {"text": read_text, "arff": read_arff, "libsvm": read_libsvm}


def read_table(path: str | os.PathLike[str], options: ReadOptions) -> Table:
    """The table in a file, or on standard input for "-"."""
    content = _content(path)
    if options.format == "workbook" or (options.format is None and content.startswith(_WORKBOOKS)):
        from svmfleet.tables.read.workbook import read_workbook

        return read_workbook(content, options)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {shown(path)} is not one.")
    encoding = options.encoding or _encoding(content)
    table = _large(content, encoding, options) if len(content) > BULK else None
    if table is None:
        text = _decoded(content, encoding)
        del content
        table = _READERS[_format(text, options)](text, options)
    if options.encoding or encoding.startswith(("ascii", "utf")):
        return table
    guess = f"Read the text as {encoding}. If names look garbled, give --encoding."
    return structs.replace(table, notes=(guess, *table.notes))


def _large(content: bytes, encoding: str, options: ReadOptions) -> Table | None:
    if encoding not in ("ascii", "utf-8", "utf-8-sig"):
        content = _decoded(content, encoding).encode()
    start = b"".join(islice(io.BytesIO(content), HEAD + (options.header_row or 0)))
    head = _decoded(start, "utf-8")
    if _format(head, options) != "text" or head.count('"') % 2 or re.search(rb"\r(?!\n)", start):
        return None
    from svmfleet.tables.read.bulk import read_bulk

    return read_bulk(content, head, options)


def _content(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            size = os.fstat(file.fileno()).st_size
            limits.check("The file", size, "bytes")
            blocks = [file.read(size)]
            while size <= limits.LIMITS["bytes"] and (block := file.read(2**22)):  # a pipe has no size
                blocks.append(block)
                size += len(block)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
    limits.check("The input so far", size, "bytes")
    if not size:
        raise InputError(f"{os.fspath(path)!r} is empty." if path != "-" else "Standard input is empty.")
    return b"".join(blocks)


def _encoding(content: bytes) -> str:
    if content.isascii() and b"\0" not in content[:2]:  # nothing to detect, and the call costs 0.1 s
        return "ascii"
    from chardet import detect

    encoding = detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is neither text nor a workbook. If it is compressed, unpack it first.")
    return encoding.lower()


def _decoded(content: bytes, encoding: str) -> str:
    """The text, with every line ended by a newline."""
    try:
        text = content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        problem = f"Cannot read the file as {shown(encoding)} ({error}). Set --encoding."
        raise Question(problem, "encoding") from None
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
    head = list(islice((line for line in map(str.strip, lines(text)) if line[:1] not in "%#"), 20))
    if head and head[0].lower().startswith("@relation"):
        return "arff"
    # "1 12:30" may be a number and a time of day, which has no single digit after its colon.
    pairs = [line.split()[1:] or line.split() for line in head if re.match(r"(\S+\s+)?\d+:\S+(\s|$)", line)]
    sparse = 2 * len(pairs) > len(head) and all(":" in words[-1] or "#" in "".join(words) for words in pairs)
    clock = all(re.match(r"\d\d?:\d\d(?![\d.])", words[0]) and len(words) < 3 for words in pairs)
    return "libsvm" if sparse and not clock and "," not in pairs[0][0] else "text"
