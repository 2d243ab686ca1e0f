"""Keeps the computing process alive. Its crashes, unlike sleep or a lost network, count against a task."""

import multiprocessing
import os
import secrets
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from pkgutil import resolve_name

from svmfleet.core.errors import SvmfleetError
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.logs import log, start_log
from svmfleet.protocol.machine import lower_priority
from svmfleet.protocol.messages import Hello, explain, inert, version
from svmfleet.protocol.sockets import parse_address

_STOP_SECONDS = 1.0
_RESTART_SECONDS = 0.5


@dataclass(frozen=True)
class Settings:
    address: str
    token: str = field(repr=False)
    name: str
    threads: int
    memory: int
    low_priority: bool = True
    solver: str = "svmfleet.worker.pool:load_solver"  # by name, so that only the child imports numpy


def supervise(settings: Settings) -> None:
    """Returns after SIGTERM, with the tasks handed back. Raises if the master refuses this worker."""
    parse_address(settings.address)
    derive_keys(settings.token)
    if settings.low_priority:
        lower_priority()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # spares the child a thread and a buffer for each core
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    crashed = ""
    while True:
        identity = secrets.token_hex(8)
        status = _run_child(settings, identity, crashed)
        if status == 0:
            return
        log.warning("The process that runs the tasks died with status %s. Starting another.", status)
        crashed = identity
        time.sleep(_RESTART_SECONDS)


def _run_child(settings: Settings, identity: str, crashed: str) -> int | None:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_child, args=(settings, identity, crashed, theirs))
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited: Ctrl-C is for this process to hear
    child.start()
    try:
        signal.signal(signal.SIGINT, interrupt)
        theirs.close()
        while not wait([ours], 0.2):  # Windows hears Ctrl-C only between waits
            pass
        with suppress(EOFError, OSError):
            raise SvmfleetError(ours.recv_bytes().decode())
    finally:
        ours.close()  # which tells the child to stop, as this process's death would
        child.join(2 * _STOP_SECONDS)
        child.kill()
    return child.exitcode


def _child(settings: Settings, identity: str, crashed: str, parent: Connection) -> None:
    from svmfleet.protocol.blas import machine_kind, one_blas_thread
    from svmfleet.worker.session import Worker

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_log()
    name, kind = inert(settings.name), inert(machine_kind())
    hello = Hello(version(), identity, name, settings.threads, settings.memory, crashed=crashed, kind=kind)
    worker = Worker(settings.address, derive_keys(settings.token), hello, resolve_name(settings.solver))
    signal.signal(signal.SIGTERM, lambda *_: worker.stop())

    def stop_with_parent() -> None:
        wait([parent])
        worker.stop()
        time.sleep(_STOP_SECONDS)  # it may be compiling, or waiting for a master
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        with one_blas_thread():
            worker.run()
    except Exception as error:
        with suppress(OSError):
            parent.send_bytes(explain(error).encode())
    os._exit(0)  # without waiting for the solver's threads
