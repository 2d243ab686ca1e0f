"""What the scheduler knows of jobs, tasks and workers, and the instructions that it gives."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Tell(NamedTuple):
    action: Literal["start", "drop", "expire"]
    worker: str
    job: int
    key: bytes


class Skip(NamedTuple):
    """The time limit has passed, so this task will not run."""

    job: int
    key: bytes


class Fail(NamedTuple):
    job: int
    reason: str


class Evict(NamedTuple):
    """The worker's lease ran out."""

    worker: str


Instruction = Tell | Skip | Fail | Evict


class Bar(NamedTuple):
    """Why a worker gets no more of a job."""

    reason: str
    memory: int | None  # what the worker has, if the error was that this is too little
    table_only: bool  # it may still run the tasks that need no table


@dataclass(eq=False, slots=True)
class JobState:
    number: int
    used: float  # seconds of work received
    fails_after: float  # until then, a worker that can run it may still be coming back
    resumed: bool = False  # from before the master started, so its workers are not known
    typical: float | None = None  # seconds a task, as a moving average
    running: int = 0
    expired: bool = False
    idle_since: float | None = None  # it has no tasks, because its strategy is making the next ones
    waiting_for: str = ""  # set while every worker that is here is barred
    ready: OrderedDict[bytes, None] = field(default_factory=OrderedDict)
    ready_without_table: OrderedDict[bytes, None] = field(default_factory=OrderedDict)  # among `ready`
    barred: dict[str, Bar] = field(default_factory=dict)

    def next_for(self, worker: str) -> bytes | None:
        bar = self.barred.get(worker)
        return next(iter(self.ready if not bar else self.ready_without_table if bar.table_only else ()), None)


@dataclass(eq=False, slots=True)
class TaskState:
    job: JobState
    essential: bool
    needs_table: bool
    holders: dict[str, float] = field(default_factory=dict)  # since when
    lost_by: dict[str, bool] = field(default_factory=dict)  # whether it was all that the worker held
    deaths: int = 0
    suspect: bool = False  # it runs alone from now on
    victims: set[str] = field(default_factory=set)  # the successors of the workers that died with it

    def may_run_on(self, worker: str) -> bool:
        bar = self.job.barred.get(worker)
        return not bar or (bar.table_only and not self.needs_table)


@dataclass(eq=False, slots=True)
class WorkerState:
    slots: int
    memory: int
    heard: float
    held: dict[bytes, None] = field(default_factory=dict)
    alone: bool = False  # it holds a task that may have killed a worker, and gets no other
