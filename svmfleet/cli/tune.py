"""`svmfleet tune` and `svmfleet submit`: one search, here or on a fleet."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from svmfleet.cli.deliver import show
from svmfleet.cli.flags import option_flags, read_options
from svmfleet.cli.fleet import master_option, token_option
from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import say, say_json, tell
from svmfleet.core.errors import InputError
from svmfleet.options.definitions import Options

if TYPE_CHECKING:
    from svmfleet.options.request import Request
    from svmfleet.running import Dask, Fleet, Local


@click.command()
@option_flags()
def tune(**values: Any) -> None:
    """Search on this machine.

    DATA is a table in a text, workbook, Parquet, .npy, ARFF or LIBSVM file, or - for standard input. The
    result goes to a folder. An interrupted search resumes when it is run again.
    """
    options = read_options(values)
    from svmfleet.api import place

    search(options, place(options))


@click.command()
@master_option
@token_option
@click.option(
    "--detach", is_flag=True, help="Print the job's number and return. `svmfleet result` collects it."
)
@option_flags(without=("dask",))
def submit(master: str, token_file: Path | None, detach: bool, **values: Any) -> None:
    """Search on a fleet.

    Takes the options of `tune`, and gives the same answer. Closing the terminal does not end the job.
    """
    options = read_options(values)
    from svmfleet import running
    from svmfleet.api import place
    from svmfleet.protocol.keys import find_token

    fleet = place(options, master, find_token(token_file))
    assert isinstance(fleet, running.Fleet)
    if options.threads or options.memory:
        tell("Note: on a fleet, each worker's own --threads and --memory apply.")
    if not detach:
        return search(options, fleet)
    if values["out"] is not None:
        raise InputError("With --detach nothing is written now. Give --out to `svmfleet result` instead.")
    request = _understand(options)
    number = running.submit(request.job, request.data, fleet, request.packed()).number
    tell(*(f"Note: {hint}" for hint in request.attachment.hints))
    tell(f"Submitted as job {number}. Collect it with: svmfleet result {number} --master {master}")
    return say_json({"job": number}) if options.json else say(str(number))


def search(options: Options, where: "Local | Fleet | Dask") -> None:
    """From the options to the folder and the closing lines."""
    from svmfleet.api import run_into_folder
    from svmfleet.folder.writing import check_free

    check_free(options.out, options.overwrite)
    request = _understand(options)
    with ProgressBar(request.job.metric, request.job.time_limit) as bar:
        result, folder = run_into_folder(request, where, options, bar)
    show(result, folder, options.json)


def _understand(options: Options) -> "Request":
    from svmfleet.options.request import request_from_files

    request = request_from_files(options)
    tell(*request.attachment.understood)
    return request
