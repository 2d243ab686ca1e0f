"""Runs a job's tasks on a dask.distributed cluster, which does the scheduling and the retrying."""

import threading
import time
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from svmfleet.core.data import Dataset
from svmfleet.core.errors import SvmfleetError
from svmfleet.core.tasks.self_contained import NO_TABLE
from svmfleet.core.tasks.types import Task, TaskResult
from svmfleet.core.workspace import Control, Workspace
from svmfleet.master.job_driver import TICK, JobDriver, OnProgress, Ticket
from svmfleet.protocol.blas import machine_kind, one_blas_thread
from svmfleet.protocol.machine import default_memory
from svmfleet.protocol.messages import explain, version

_CONNECT_SECONDS = 5
_LOADING = threading.Lock()
_controls: dict[str, Control] = {}  # in each of the cluster's processes, one for each job that it has seen


def run_on_cluster(driver: JobDriver, data: Dataset, address: str, on_progress: OnProgress) -> None:
    """However it ends, the finished tasks are saved and the cluster is freed."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise SvmfleetError(f"Cannot reach a Dask scheduler at {address}.") from None
    job = uuid.uuid4().hex
    with client:
        try:
            _drive(driver, data, client, job, on_progress)
        finally:
            if not driver.done:
                driver.save()
                with suppress(OSError):
                    client.run(_signal, job, "cancelled", on_error="ignore", callback_timeout=1)


def _drive(driver: JobDriver, data: Dataset, client: Any, job: str, on_progress: OnProgress) -> None:
    @cache
    def table() -> Any:
        """Unlike scattered data, a task's output is made again when the workers that held it are gone."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the graph's size
            return client.submit(_unwrap, _Opaque(data), key=f"svmfleet-data-{job}")

    ended: SimpleQueue[Any] = SimpleQueue()
    pending: dict[Any, Ticket] = {}
    ours, started = version(), False
    while True:
        for ticket in driver.take():
            key = f"svmfleet-{job}-{ticket.id}"
            rows = table() if ticket.needs_table else None  # Dask sends it only to the workers that use it
            future = client.submit(_run, _Opaque(ticket.task), rows, job, ours, key=key, priority=-ticket.id)
            pending[future] = ticket
            future.add_done_callback(ended.put)
        if driver.done:
            return
        with suppress(Empty):
            future = ended.get(timeout=TICK)
            try:
                answer = future.result()
            except Exception as error:
                raise SvmfleetError(f"A task failed on the Dask cluster: {explain(error)}") from None
            if not started:  # a batch queue may hold the workers back for hours
                started = True
                driver.start_clock(ago=answer[2])
            driver.finish(pending.pop(future), *answer)
        if started and driver.expires():
            client.run(_signal, job, "expired", on_error="ignore")
        driver.save_if_due()
        progress = driver.progress
        progress.stage = progress.stage if started else "waiting"
        on_progress(progress)


class _Opaque:
    """Keeps Dask from looking inside a value for tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(opaque: _Opaque) -> Any:
    return opaque.value


def _run(
    task: _Opaque, data: Dataset | None, job: str, wanted: str
) -> tuple[TaskResult | None, str, float, str]:
    worker = distributed.get_worker()
    with _LOADING:
        run = _load(wanted, int(worker.memory_manager.memory_limit or 0) // 2, worker.state.nthreads)
    start = time.perf_counter()
    with one_blas_thread():  # and no longer: the process serves others too
        result = run(task.value, data or NO_TABLE, _controls.setdefault(job, Control()))
    return result, str(worker.name), time.perf_counter() - start, machine_kind()


@cache
def _load(wanted: str, memory: int, threads: int) -> Callable[[Task, Dataset, Control], TaskResult | None]:
    from svmfleet.core.tasks.execute import execute
    from svmfleet.core.tasks.warm_up import warm_up

    if version() != wanted:
        raise SvmfleetError(f"The cluster runs svmfleet {version()}, and this machine {wanted}.")
    warm_up()
    workspace = Workspace(memory or default_memory(), threads)
    return lambda task, data, control: execute(task, data, workspace, control)


def _signal(job: str, signal: str) -> None:
    setattr(_controls.setdefault(job, Control()), signal, True)
