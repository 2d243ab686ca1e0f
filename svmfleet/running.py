"""Runs a job to its end on local threads, on a fleet or on a Dask cluster."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.jobs.duration import long_search_warning
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import check, plan
from svmfleet.core.strategy import Progress
from svmfleet.core.tasks.self_contained import table_for
from svmfleet.master.finished import Finished, read_finished
from svmfleet.master.job_driver import JobDriver, Store
from svmfleet.master.job_driver import OnProgress as OnProgress
from svmfleet.master.journal import Journal
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.protocol.codec import decode, encode
from svmfleet.protocol.machine import default_memory, default_threads

if TYPE_CHECKING:
    from svmfleet.master.client import Client, JobRef
    from svmfleet.protocol.messages import JobInfo


@dataclass(frozen=True)
class Local:
    """With a journal, an interrupted job resumes. The caller deletes that file once the result is safe."""

    threads: int | None = None  # default: one a core
    memory: int | None = None  # bytes; default: half of the machine's
    journal: Path | None = None


@dataclass(frozen=True)
class Fleet:
    address: str
    token: str = field(repr=False)
    name: str = ""  # shown by `svmfleet jobs`


@dataclass(frozen=True)
class Dask:
    address: str
    journal: Path | None = None


@dataclass(frozen=True)
class Stored:
    """All that a master keeps of a finished job."""

    job: Job
    data: Dataset
    attachment: bytes
    finished: Finished


def run_job(
    job: Job,
    data: Dataset,
    where: Local | Fleet | Dask,
    attachment: bytes = b"",
    on_progress: OnProgress | None = None,
) -> Finished:
    """Ctrl-C stops a local or Dask job. A fleet's job goes on, and the interrupt's note gives its number.

    `on_progress` is called on the caller's thread, about ten times a second. Besides the strategy's stages,
    it hears "compile" (the solver's first run on a machine) and "waiting" (for a worker or the master).
    """
    start = time.monotonic()
    _check(job, data)
    show = on_progress or _ignore
    if isinstance(where, Fleet):
        return _run_on_fleet(job, data, where, attachment, show)
    with _store(where.journal, data) as store:
        if isinstance(where, Local):
            finished = _run_locally(job, data, where, store, show)
        else:
            finished = _run_on_dask(job, data, where, store, show)
    return structs.replace(
        finished, seconds=structs.replace(finished.seconds, total=time.monotonic() - start)
    )


def submit(job: Job, data: Dataset, fleet: Fleet, attachment: bytes = b"") -> "JobInfo":
    """Hand a job to the master, and return once it is on the master's disk."""
    _check(job, data)
    with _client(fleet) as client:
        return client.submit(fleet.name, encode(job), encode(data), attachment)


def follow(job: "JobRef", fleet: Fleet, on_progress: OnProgress | None = None) -> Finished:
    """Wait for a submitted job, through restarts of the master. Raises if it fails or is cancelled."""
    with _client(fleet) as client:
        return _collect(job, client, on_progress or _ignore)


def wait_for(job: "JobRef", client: "Client", on_progress: OnProgress) -> "JobInfo":
    """The job as it is when done."""
    latest = client.status(job) if isinstance(job, int) else job
    try:
        for info in client.watch(latest):
            if info is not None:
                latest = info
            stage, why = (latest.stage, latest.waiting_for) if info else ("waiting", "the master")
            on_progress(Progress(stage, latest.fraction, latest.evaluations, latest.best, why))
    except KeyboardInterrupt as interrupt:
        number = latest.number
        interrupt.add_note(f"Job {number} goes on. See `svmfleet watch {number}`, `result` and `cancel`.")
        raise
    return latest


def fetch(job: "JobRef", fleet: Fleet) -> Stored:
    with _client(fleet) as client:
        options, data, attachment, finished = map(client.download, client.parts(job).blobs)
    return Stored(decode(options, Job), decode(data, Dataset), attachment, read_finished(finished))


def _check(job: Job, data: Dataset) -> None:
    check(job, data)
    if warning := long_search_warning(job, data):
        logging.getLogger(__name__).warning(warning)


def _run_on_fleet(job: Job, data: Dataset, fleet: Fleet, attachment: bytes, show: OnProgress) -> Finished:
    with _client(fleet) as client:
        return _collect(client.submit(fleet.name, encode(job), encode(data), attachment), client, show)


def _collect(job: "JobRef", client: "Client", show: OnProgress) -> Finished:
    return read_finished(client.download(client.parts(wait_for(job, client, show)).blobs[-1]))


def _run_locally(job: Job, data: Dataset, where: Local, store: Store | None, show: OnProgress) -> Finished:
    from svmfleet.core.tasks.execute import execute
    from svmfleet.core.tasks.warm_up import is_compiling
    from svmfleet.core.workspace import Workspace
    from svmfleet.master.backends.threads import run_on_threads

    # All of it under a time limit, so that compiling takes none of that.
    load_solver(show, float64=job.time_limit is not None, learning=job.search == "auto")
    threads = where.threads or default_threads()
    workspace = Workspace(where.memory or default_memory(), threads)
    with one_blas_thread():
        driver = JobDriver(plan(job, data), job.time_limit, store)
        run_on_threads(
            driver,
            lambda task, control: execute(task, table_for(task, data), workspace, control),
            threads,
            lambda progress: show(Progress("compile") if is_compiling() else progress),
        )
    return driver.finished()


def load_solver(show: OnProgress, *, float64: bool = False, learning: bool = True) -> None:
    from svmfleet.core.tasks.warm_up import warm_up

    warm_up(lambda: show(Progress("compile")), float64=float64, learning=learning)


def _run_on_dask(job: Job, data: Dataset, where: Dask, store: Store | None, show: OnProgress) -> Finished:
    try:
        from svmfleet.master.backends.dask import run_on_cluster
    except ImportError:
        raise InputError('--dask needs the optional extra: pip install ".[dask]" in the checkout.') from None
    with one_blas_thread():
        driver = JobDriver(plan(job, data), job.time_limit, store)
        run_on_cluster(driver, data, where.address, show)
    return driver.finished()


@contextmanager
def _store(path: Path | None, data: Dataset) -> Iterator[Store | None]:
    if path is None:
        yield None
    else:
        with Journal(path) as journal:
            yield Store(journal, data.digest)


def _client(fleet: Fleet) -> "Client":
    from svmfleet.master.client import Client  # a local job need not import ZeroMQ

    return Client(fleet.address, fleet.token)


def _ignore(progress: Progress) -> None:
    pass
