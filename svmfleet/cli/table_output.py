"""Where a command's table goes: to the file that --out names, or to standard output."""

import io
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from svmfleet.cli.terminal import reader_may_leave, tell
from svmfleet.core.errors import InputError


def check_not_an_input(out: str | None, model_path: str, *others: str) -> None:
    from svmfleet.model.model import FILE_NAME

    inputs = model_path, os.path.join(model_path, FILE_NAME), *others
    if out is not None and any(_same_file(out, source) for source in inputs):
        raise InputError(f"--out {out} would replace an input. Choose another file.")


def deliver_table(out: str | None, columns: Sequence[tuple[str, Any]], notes: Iterable[str]) -> None:
    from svmfleet.storage import drafts
    from svmfleet.tables.write import write_csv, write_table

    if out is not None:
        with drafts([Path(out)]) as (draft,):
            write_table(draft, columns)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        with reader_may_leave(sys.stdout):
            write_csv(sys.stdout, columns)
    tell(*(f"Note: {note}" for note in notes))


def _same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
