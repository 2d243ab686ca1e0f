"""The command lines that do what the page did."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath

from svmfleet.options.definitions import JobOptions, describe


def search_command(options: JobOptions, master: str | None) -> str:
    values = {name: getattr(options, name) for name in JobOptions.__struct_fields__ if name != "data"}
    changed = {name: value for name, value in values.items() if value != describe()[name].default}
    table = PureWindowsPath(options.data or "DATA").name  # knows both separators
    return command("submit" if master else "tune", [table], changed | {"master": master})


def command(name: str, arguments: list[str], options: Mapping[str, object]) -> str:
    flags = [word for option, value in options.items() for word in _flag(option, value)]
    return " ".join(map(_quoted, ["svmfleet", name, *arguments, *flags]))


def _flag(name: str, value: object) -> Iterator[str]:
    flag = describe()[name].flag if name in describe() else f"--{name.replace('_', '-')}"
    match value:
        case None:
            pass
        case bool():
            yield flag if value else f"--no-{flag[2:]}"
        case tuple() | list():
            for item in value:
                yield from (flag, str(item))
        case dict():
            for key, item in value.items():
                listed = ",".join(map(str, item)) if isinstance(item, tuple) else item
                yield from (flag, f"{key}={listed}")
        case _:
            yield from (flag, str(value))


def _quoted(word: str) -> str:
    """For a POSIX shell or, on Windows, for PowerShell, which also takes curly quotes for quotes."""
    if os.name != "nt":
        return shlex.quote(word)
    return (
        word
        if re.fullmatch(r"\w[\w.:=-]*|--[a-z-]+", word)
        else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    )
