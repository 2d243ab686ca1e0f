"""The bytes of a file or of standard input, unpacked, within the limit on size."""

import gzip
import io
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.wording import listed, shown

ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"


@contextmanager
def unless_damaged(kind: str) -> Iterator[None]:
    """Libraries meet damage with errors of any class, and those written in Rust with a BaseException."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(f"The file is not {kind} that can be read: {shown(error)}.") from None


def read_content(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            limits.check("The file", os.fstat(file.fileno()).st_size, "bytes")
            content = _within_limit(file)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None
    if not content:
        raise InputError(f"{os.fspath(path)!r} is empty." if path != "-" else "Standard input is empty.")
    with unless_damaged("a workbook or archive"):
        if content.startswith(_GZIP):
            content = _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
        return _unzipped(content)


def _unzipped(content: bytes, nested: bool = False) -> bytes:
    """The one file in a zip file. A workbook is a zip file too, and stays as it is."""
    if not content.startswith(ZIP):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    limits.check("The unpacked file", sum(member.file_size for member in archive.infolist()), "bytes")
    if nested or {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return content
    names = [name for name in archive.namelist() if not re.search(r"(?:^|/)(?:\.|__MACOSX|$)", name)]
    if len(names) != 1:
        raise InputError(f"A zip file must hold one table, and it has {listed([*map(shown, names)]) or 0}.")
    return _unzipped(archive.read(names[0]), nested=True)


def _within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    """A pipe and a compressed file do not tell their size."""
    content = io.BytesIO()
    while content.write(file.read(2**22)):
        limits.check("The input so far", content.tell(), "bytes")
    return content.getvalue()
