"""Writing to the terminal: users' text cannot drive it, and a closed pipe does no harm."""

import errno
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO


def say(*lines: str) -> None:
    """Write a command's answer to standard output."""
    _write(sys.stdout, lines)


def say_json(value: object) -> None:
    """As strict JSON in ASCII, which no console's encoding can spoil."""
    import json

    import msgspec

    say(json.dumps(msgspec.json.decode(msgspec.json.encode(value)), indent=2))  # msgspec makes NaN null


def tell(*lines: str) -> None:
    """Write progress, notes and errors to standard error."""
    _write(sys.stderr, lines)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table whose first column is set left and whose others are set right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in rows
    ]


@contextmanager
def reader_may_leave(stream: TextIO) -> Iterator[None]:
    """Once nobody reads the stream, as after `| head`, what is written to it is dropped."""
    try:
        yield
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports the second
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _write(stream: TextIO, lines: Sequence[str]) -> None:
    with reader_may_leave(stream):
        for line in lines:
            stream.write("".join(map(_visible, line)) + "\n")


def _visible(character: str) -> str:
    return character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
