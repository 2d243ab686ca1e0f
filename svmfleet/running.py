"""Runs a job to its end on local threads, on a fleet or on a Dask cluster."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from svmfleet.core.data import Dataset
from svmfleet.core.job import Job
from svmfleet.core.strategy import Progress
from svmfleet.master.finished import Finished

# Called on the caller's thread, about ten times a second. Besides the strategy's stages, "search" and
# "finish", it hears "compile" (the solver's first run on a machine) and "waiting" (for a worker or the master).
OnProgress = Callable[[Progress], None]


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
    """Ctrl-C stops a local or Dask job. A fleet's job goes on, and the interrupt's note gives its number."""
    raise NotImplementedError


def submit(job: Job, data: Dataset, fleet: Fleet, attachment: bytes = b"") -> int:
    """Hand a job to the master, and return its number once it is on the master's disk."""
    raise NotImplementedError


def follow(number: int, fleet: Fleet, on_progress: OnProgress | None = None) -> Finished:
    """Wait for a submitted job, through restarts of the master. Raises if it fails or is cancelled."""
    raise NotImplementedError


def fetch(number: int, fleet: Fleet) -> Stored:
    raise NotImplementedError
