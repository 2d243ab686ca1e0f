"""Job files: the options as TOML."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from svmfleet.core.errors import InputError
from svmfleet.core.text import decode
from svmfleet.options.definitions import JobOptions, Options, make_options

FORMAT = 1
_PATHS = ("data", "test", "out")
_BACKSLASHES = (
    "Between double quotes a backslash starts an escape, such as \\t for a tab. Put a Windows path in"
    " single quotes, as in 'runs\\test.csv', or write it with forward slashes."
)


def with_job_file(file: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> Options:
    """The options in the file, if there is one, under those given. Tables are merged entry by entry."""
    values = {} if file is None else _read(Path(file))
    for name, value in given.items():
        if isinstance(value, Mapping) and isinstance(values.get(name), dict):
            values[name] |= value
        elif value is not None:
            values[name] = value
    if given.get("horizon") == 1 and not values.get("lags"):
        values["lags"] = "auto"  # 1 is the default, so the options would not show that it was asked for
    return make_options(values)


def job_file_text(options: JobOptions) -> str:
    """Defaults are written out, so that the file means the same to a release with other defaults."""
    import tomli_w

    values = {name: value for name, value in structs.asdict(options).items() if value not in (None, (), {})}
    heading = "# Repeat this search with: svmfleet tune --job job.toml\n"
    return heading + tomli_w.dumps({"job_format": FORMAT, **values})


def _read(file: Path) -> dict[str, Any]:
    text = ""
    try:
        text, _ = decode(file.read_bytes())
        values = tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the job file {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        advice = f" {_BACKSLASHES}" if re.search(r'=\s*"[^"\n]*\\', text) else ""
        problem = str(error).rstrip(".")
        raise InputError(f"The job file {file} is not valid TOML: {problem}.{advice}") from None
    if (version := values.pop("job_format", FORMAT)) != FORMAT:
        raise InputError(
            f"The job file {file} has format {version!r}, and this svmfleet reads format {FORMAT}."
            " Upgrade svmfleet."
        )
    values = {name.replace("-", "_"): value for name, value in values.items()}
    for name in _PATHS:
        if isinstance(values.get(name), str) and values[name] != "-":
            if re.search(r"[\0-\x1f]", values[name]):
                raise InputError(f"In the job file {file}, {name} is {values[name]!r}. {_BACKSLASHES}")
            values[name] = str(file.parent / values[name])
    return values
