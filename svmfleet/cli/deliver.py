"""The end of a command that yields a result: its folder, and what is printed."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from svmfleet.cli.flags import F, flag
from svmfleet.cli.terminal import say, say_json, tell

if TYPE_CHECKING:
    from svmfleet.core.data import Dataset
    from svmfleet.core.jobs.job import Job
    from svmfleet.master.finished import Finished
    from svmfleet.result import Result


def output_options(command: F) -> F:
    """--out, --overwrite and --json, as the parameters out, overwrite and as_json."""
    return flag("out")(flag("overwrite")(flag("json", "as_json")(command)))


def deliver(
    job: "Job",
    data: "Dataset",
    attachment: bytes,
    finished: "Finished",
    out: str | Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write and show a result that a master has kept."""
    from svmfleet.folder.writing import claimed_folder
    from svmfleet.options.request import Request
    from svmfleet.result import Result

    result = Result(Request.unpack(job, data, attachment), finished)
    with claimed_folder(result.request, out, overwrite) as folder:
        result.save(folder, overwrite=overwrite)
    tell(*result.facts.understood)
    show(result, folder, as_json)


def show(result: "Result", folder: Path, as_json: bool) -> None:
    from svmfleet.cli.result_text import recap

    saved = f"The model and the details are in {click.format_filename(folder)}"
    if as_json:
        say_json(result.summary)
        tell(saved)
    else:
        say("", *recap(result.facts), "", saved)
