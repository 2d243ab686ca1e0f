"""`svmfleet demo`: a whole fleet on this machine, for one job."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import tell
from svmfleet.cli.tune import search
from svmfleet.core.errors import SvmfleetError
from svmfleet.options.definitions import Options

if TYPE_CHECKING:
    from svmfleet.running import Fleet

_WORKERS = 2
_JOIN_SECONDS = 120.0
_STOP_SECONDS = 5.0


@click.command()
def demo() -> None:
    """See a fleet at work on this machine.

    Starts a master and two workers on loopback, tunes a simulated table with two targets, prints the result
    and stops them. The table and the result go to a new folder here.
    """
    from svmfleet.cli.example import FILE_NAME, TARGETS, write_example
    from svmfleet.folder.writing import new_folder
    from svmfleet.running import load_solver

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the fleet is stopped then, too
    load_solver(ProgressBar(), float64=True)  # compiled here, it need not be by both workers
    with _fleet() as fleet:
        folder = new_folder("demo")
        write_example(folder / FILE_NAME)
        tell(f"Tuning {folder / FILE_NAME}, a simulated batch reactor.")
        search(Options(data=str(folder / FILE_NAME), target=TARGETS, out=str(folder)), fleet)


@contextmanager
def _fleet() -> Iterator["Fleet"]:
    from svmfleet.master.client import Client
    from svmfleet.running import Fleet

    token = secrets.token_hex(16)
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = state / "log.txt"

        def start(*arguments: str) -> subprocess.Popen[str]:
            process = subprocess.Popen(
                [sys.executable, "-m", "svmfleet", *arguments],
                env=os.environ | {"SVMFLEET_TOKEN": token},
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("a")),
                text=True,
            )
            stack.enter_context(process)
            stack.callback(_stop, process.pid)
            return process

        master = start("master", "--bind", "127.0.0.1:0", "--state", str(state))
        assert master.stdout is not None
        if not (listening := master.stdout.readline().split()):
            raise SvmfleetError(f"The demo's master did not start:\n{log.read_text()}")
        address = listening[-1]
        tell(f"A master is listening on {address}.")
        workers = [start("worker", address, "--threads", "1") for _ in range(_WORKERS)]
        deadline = time.monotonic() + _JOIN_SECONDS
        with Client(address, token) as client:
            while len(client.workers()) < _WORKERS:
                if time.monotonic() > deadline or any(worker.poll() is not None for worker in workers):
                    raise SvmfleetError(f"The demo's workers did not join:\n{log.read_text()}")
                time.sleep(0.05)
        tell(f"{_WORKERS} workers have joined it.")
        yield Fleet(address, token, "demo")


def _stop(pid: int) -> None:
    """Windows ends a process without its children, and cannot delete a file that one of those has open."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        family = [process, *process.children(recursive=True)] if psutil.WINDOWS else [process]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        psutil.wait_procs(family, _STOP_SECONDS)
