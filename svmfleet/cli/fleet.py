"""The commands that run a fleet, and those that look after its jobs."""

import os
import socket
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from svmfleet.cli.deliver import deliver, output_options
from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import aligned, say, say_json, tell
from svmfleet.core.errors import InputError
from svmfleet.options.units import parse_size

if TYPE_CHECKING:
    from svmfleet.master.client import Client
    from svmfleet.protocol.messages import JobInfo, WorkerInfo

F = TypeVar("F", bound=Callable[..., Any])

_LEAST_MEMORY = 2**26
_SHOWN_TARGETS = 3

master_option = click.option(
    "--master",
    envvar="SVMFLEET_MASTER",
    show_envvar=True,
    required=True,
    metavar="HOST:PORT",
    help="Where the master listens.",
)
token_option = click.option(
    "--token-file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A file that holds the fleet's token. Without it, the token comes from SVMFLEET_TOKEN.",
)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")


def _about_a_job(command: F) -> F:
    return click.argument("job", type=click.IntRange(0, 2**62))(master_option(token_option(command)))


@click.command()
@click.option(
    "--bind", default="0.0.0.0:5757", show_default=True, metavar="HOST:PORT", help="Port 0 takes a free one."
)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path(click.get_app_dir("svmfleet", roaming=False), "master"),
    show_default=True,
    metavar="DIR",
    help="Where jobs, their data and their results are kept.",
)
@token_option
def master(bind: str, state: Path, token_file: Path | None) -> None:
    """Run a fleet's master, and print the line that joins a worker.

    Without a token it makes one, and keeps it in the state folder. Unfinished jobs resume when it starts.
    """
    from svmfleet.master.startup import run_master

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # also for a library that a strategy loads later
    run_master(bind, state, token_file, say, on_screen=sys.stdout.isatty())


@click.command()
@click.argument("address", metavar="HOST:PORT", envvar="SVMFLEET_MASTER")
@click.option("--threads", type=click.IntRange(1, 4096), metavar="N", help="Default: one for each core.")
@click.option(
    "--memory", metavar="SIZE", help="For data and kernels, such as 4G. Default: half of this PC's."
)
@click.option("--name", help="Shown by `svmfleet workers`. Default: the host name.")
@click.option(
    "--priority",
    type=click.Choice(["low", "normal"]),
    default="low",
    show_default=True,
    help="Low lets whoever uses this PC go first.",
)
@token_option
def worker(
    address: str,
    threads: int | None,
    memory: str | None,
    name: str | None,
    priority: str,
    token_file: Path | None,
) -> None:
    """Lend this PC to the master at HOST:PORT.

    It waits for a master that is away, and hands its tasks back when it is stopped.
    """
    from svmfleet.protocol.keys import find_token
    from svmfleet.protocol.logs import start_log
    from svmfleet.protocol.machine import default_memory, default_threads
    from svmfleet.worker.supervisor import Settings, supervise

    size = default_memory() if memory is None else parse_size(memory)
    if not _LEAST_MEMORY <= size < 2**50:
        raise InputError(f"A worker's --memory must be at least {_LEAST_MEMORY // 2**20}M, and under 1024T.")
    token, name = find_token(token_file), name or socket.gethostname()
    start_log()
    supervise(Settings(address, token, name, threads or default_threads(), size, priority == "low"))


@click.command()
@master_option
@token_option
@_json_option
def jobs(master: str, token_file: Path | None, as_json: bool) -> None:
    """List a master's jobs."""
    with _client(master, token_file) as client:
        infos = client.jobs()
    header = ("job", "name", "targets", "state", "done", "candidates", "best", "submitted")
    _show(infos, header, [_job_row(info) for info in infos], as_json, "The master has no jobs.")
    if not as_json:
        tell(*(f"Job {info.number}: {info.error.reason}" for info in infos if info.error))
        waiting = (info for info in infos if info.waiting_for)
        tell(*(f"Job {info.number} waits for {info.waiting_for.removesuffix('.')}." for info in waiting))


@click.command()
@master_option
@token_option
@_json_option
def workers(master: str, token_file: Path | None, as_json: bool) -> None:
    """List the workers that have joined a master.

    The table also has those that were lost or left in the last day.
    """
    with _client(master, token_file) as client:
        infos = client.workers(absent=not as_json)
    header = ("worker", "busy threads", "memory", "tasks done", "jobs", "last heard", "state")
    _show(infos, header, [_worker_row(info) for info in infos], as_json, "No worker has joined.")


@click.command()
@_about_a_job
def watch(job: int, master: str, token_file: Path | None) -> None:
    """Follow a job until it ends. The exit status is 0 if it succeeded."""
    from svmfleet.running import wait_for

    with _client(master, token_file) as client:
        info = client.status(job)
        with ProgressBar(info.metric) as bar:
            info = wait_for(info, client, bar)
    say(f"Job {job} is done, after {info.evaluations:,} candidates. Collect it with: svmfleet result {job}")


@click.command()
@_about_a_job
@output_options
def result(
    job: int, master: str, token_file: Path | None, out: str | None, overwrite: bool, as_json: bool
) -> None:
    """Write a finished job's result folder here."""
    from svmfleet.folder.writing import check_free
    from svmfleet.protocol.keys import find_token
    from svmfleet.running import Fleet, fetch

    check_free(out, overwrite)
    stored = fetch(job, Fleet(master, find_token(token_file)))
    deliver(stored.job, stored.data, stored.attachment, stored.finished, out, overwrite, as_json)


def _change(action: str, state: str, help: str) -> click.Command:
    """The command for one of the client's methods that change a job."""

    @click.command(action, help=help)
    @_about_a_job
    def command(job: int, master: str, token_file: Path | None) -> None:
        with _client(master, token_file) as client:
            getattr(client, action)(job)
        say(f"Job {job} is {state}.")

    return command


cancel = _change("cancel", "cancelled", "Stop a job. What it has finished is kept for `resume`.")
resume = _change("resume", "running", "Carry on with a job that failed or was cancelled.")
delete = _change("delete", "deleted", "Remove a job that has ended, with its data and its result.")


def _client(master: str, token_file: Path | None) -> "Client":
    from svmfleet.master.client import Client
    from svmfleet.protocol.keys import find_token

    return Client(master, find_token(token_file))


def _job_row(info: "JobInfo") -> tuple[str, ...]:
    state = "waiting" if (info.state, info.stage) == ("running", "waiting") else info.state
    best = "" if info.best is None else f"{info.metric} {info.best:.4g}"
    submitted = time.strftime("%Y-%m-%d %H:%M", time.localtime(info.submitted)) if info.submitted else ""
    more = info.target_count - _SHOWN_TARGETS
    return (
        str(info.number),
        info.name,
        ",".join(info.targets[:_SHOWN_TARGETS]) + (f" +{more}" if more > 0 else ""),
        state,
        f"{info.fraction:.0%}",
        f"{info.evaluations:,}",
        best,
        submitted,
    )


def _worker_row(info: "WorkerInfo") -> tuple[str, ...]:
    busy, memory = f"{info.busy}/{info.threads}", f"{info.memory / 2**30:.1f}G"
    return (
        info.name,
        busy,
        memory,
        f"{info.tasks:,}",
        ",".join(map(str, info.jobs)),
        f"{info.silent:.0f} s ago",
        info.note or info.state,
    )


def _show(
    infos: object, header: Sequence[str], rows: Sequence[Sequence[str]], as_json: bool, none: str
) -> None:
    import msgspec

    if as_json:
        say_json(msgspec.to_builtins(infos))
    else:
        say(*aligned([header, *rows]) if rows else [none])
