"""Decides which worker runs which task. A state machine: events and the time in, instructions out."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from svmfleet.protocol.messages import BEAT_SECONDS, LEASE_SECONDS

DEATHS = 3
SETTLE_SECONDS = 2.0  # workers are still coming back for this long after the master starts or one leaves
_QUIET_SECONDS = 3 * BEAT_SECONDS  # a worker that is silent for longer keeps its tasks but gets no more
_AHEAD_SECONDS = 0.05  # a slot is sent this much work ahead, to hide the round trip
_AHEAD_TASKS = 32
_STRAGGLER_SECONDS = 1.0  # a task gets a second worker after this long, and after
_STRAGGLER_FACTOR = 4.0  # this many times what its job's tasks take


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


@dataclass(eq=False, slots=True)
class JobState:
    number: int
    used: float  # seconds of work received
    typical: float | None = None  # seconds a task, as a moving average
    running: int = 0
    expired: bool = False
    ready: OrderedDict[bytes, None] = field(default_factory=OrderedDict)
    barred: dict[str, str] = field(default_factory=dict)  # workers on which a task raised, with the error


@dataclass(eq=False, slots=True)
class TaskState:
    job: JobState
    essential: bool
    holders: dict[str, float] = field(default_factory=dict)  # since when
    lost_by: dict[str, bool] = field(default_factory=dict)  # whether it was all that the worker held
    deaths: int = 0
    victims: set[str] = field(default_factory=set)  # the successors of the workers that died with it


@dataclass(eq=False, slots=True)
class WorkerState:
    slots: int
    heard: float
    held: dict[bytes, None] = field(default_factory=dict)
    alone: bool = False  # it holds a task that may have killed a worker, and gets no other


class Scheduler:
    """A task is at any time either ready, or a suspect awaiting an idle worker, or held by workers."""

    def __init__(self, now: float = 0.0) -> None:
        self.jobs: dict[int, JobState] = {}
        self.tasks: dict[bytes, TaskState] = {}
        self.workers: dict[str, WorkerState] = {}
        self.suspects: dict[bytes, None] = {}
        self.quiet: set[str] = set()
        self._slots = 0
        self._free: OrderedDict[str, None] = OrderedDict()  # workers that may have a free slot
        self._copied: dict[bytes, None] = {}  # tasks with more than one holder
        self._out: list[Instruction] = []
        self._checked = now
        self._settled = now + SETTLE_SECONDS

    def add_job(self, job: int) -> None:
        self.jobs[job] = JobState(job, used=min((other.used for other in self.jobs.values()), default=0.0))

    def add_task(self, job: int, key: bytes, essential: bool) -> None:
        if job in self.jobs:
            self.tasks[key] = TaskState(self.jobs[job], essential)
            self._queue(key)

    def expire(self, job: int) -> None:
        if job in self.jobs:
            self.jobs[job].expired = True
        for key, task in self._tasks_of(job):
            self._out += [Tell("expire", worker, job, key) for worker in task.holders if not task.essential]
            if not task.holders and not task.essential:
                self._queue(key)

    def remove_job(self, job: int) -> None:
        for key, _ in self._tasks_of(job):
            self._forget(key)
        self.jobs.pop(job, None)
        self._out = [told for told in self._out if not (isinstance(told, Skip | Fail) and told.job == job)]

    def join(self, worker: str, slots: int, holding: tuple[bytes, ...], now: float) -> None:
        """A worker that comes back keeps those of its tasks that are still wanted."""
        self.leave(worker)
        self.workers[worker] = WorkerState(slots, now)
        self._slots += slots
        self._free[worker] = None
        for key in dict.fromkeys(holding):
            task = self.tasks.get(key)
            if task is None or (task.deaths and len(holding) > 1):
                self._out.append(Tell("drop", worker, 0, key))
            else:
                self._lease(worker, key, now)
                if task.job.expired and not task.essential:
                    self._out.append(Tell("expire", worker, task.job.number, key))

    def heard(self, worker: str, now: float) -> None:
        self.workers[worker].heard = now
        self.quiet.discard(worker)

    def leave(self, worker: str) -> None:
        """By itself this counts against no task: machines sleep, and networks fail."""
        if state := self.workers.get(worker):
            alone = len(state.held) == 1
            for key in reversed(list(state.held)):
                self.tasks[key].lost_by[worker] = alone
                self._take_back(worker, key)
            self._slots -= self.workers.pop(worker).slots
            self._free.pop(worker, None)
            self.quiet.discard(worker)
            self._settled = self._checked + SETTLE_SECONDS

    def crashed(self, worker: str, successor: str) -> None:
        """The process died while its machine lived, so what it held is under suspicion."""
        self.leave(worker)
        for key, task in list(self.tasks.items()):
            if worker in task.victims or worker in task.lost_by:
                task.victims.add(successor)
            if worker in task.lost_by and key in self.tasks:
                task.deaths += 1
                if task.lost_by.pop(worker) and task.deaths >= DEATHS:
                    self._fail(task.job, f"One task has crashed {task.deaths} workers, even when run alone.")
                elif not task.holders:
                    self._queue(key)

    def finish(self, worker: str, key: bytes, seconds: float) -> int | None:
        """The task's job if this is its first result, whoever sends it."""
        task = self.tasks.get(key)
        if task is None:
            return None
        if worker in task.holders:
            self._release(worker, key)
        self._forget(key)
        job = task.job
        job.used += seconds
        job.typical = seconds if job.typical is None else 0.8 * job.typical + 0.2 * seconds
        return job.number

    def error(self, worker: str, key: bytes, reason: str) -> None:
        """The fault may be the worker's, such as too little memory: the job fails once no other is left."""
        if key in self.workers[worker].held:
            self.tasks[key].job.barred.setdefault(worker, reason)
            self._take_back(worker, key)

    def step(self, now: float) -> list[Instruction]:
        """Call after each batch of events, and a few times a second."""
        check = now - self._checked >= BEAT_SECONDS
        if check:
            self._checked = now
            self.quiet = {name for name, state in self.workers.items() if now - state.heard > _QUIET_SECONDS}
            for worker in sorted(w for w in self.quiet if now - self.workers[w].heard > LEASE_SECONDS):
                self.leave(worker)
                self._out.append(Evict(worker))
        for job in list(self.jobs.values()) if self.workers and now >= self._settled else ():
            if self.workers.keys() <= job.barred.keys():
                self._fail(job, next(iter(job.barred.values())))
        self._reclaim_copies()
        draining = self._isolate_suspects(now)
        for worker in self._fill_slots(draining, now):
            self._send_ahead(worker, now)
        if check:
            self._copy_stragglers(draining, now)
        out, self._out = self._out, []
        return out

    def _fairest(self, worker: str) -> JobState | None:
        """Jobs get equal numbers of slots and, where slots are too few for that, equal time."""
        waiting = (job for job in self.jobs.values() if job.ready and worker not in job.barred)
        return min(waiting, key=lambda job: (job.running, job.used), default=None)

    def _has_room(self, worker: str) -> bool:
        state = self.workers[worker]
        return len(state.held) < state.slots and not state.alone

    def _fill_slots(self, draining: set[str], now: float) -> dict[str, None]:
        """Deal tasks out to the free workers in turn. Returns those that became full."""
        full: dict[str, None] = {}
        passed = 0
        while passed < len(self._free) and any(job.ready for job in self.jobs.values()):
            worker = next(iter(self._free))
            self._free.move_to_end(worker)
            if not self._has_room(worker):
                del self._free[worker]
                if worker not in draining and not self.workers[worker].alone:
                    full[worker] = None
            elif worker not in draining and (job := self._fairest(worker)):
                self._start(worker, next(iter(job.ready)), now)
                passed = 0
            else:
                passed += 1
        return full

    def _send_ahead(self, worker: str, now: float) -> None:
        """Only short tasks, and only while every slot in the fleet could still get another."""
        state = self.workers[worker]
        while (job := self._fairest(worker)) and job.typical is not None and len(job.ready) > self._slots:
            ahead = min(int(_AHEAD_SECONDS / max(job.typical, 1e-9)), _AHEAD_TASKS)
            if len(state.held) >= state.slots * (1 + ahead):
                break
            self._start(worker, next(iter(job.ready)), now)

    def _isolate_suspects(self, now: float) -> set[str]:
        """Start each on an idle worker. Returns the workers that are to get nothing else for now.

        The fault may be a machine's, so a suspect goes back to one only once it has crashed all the others.
        """
        draining = set(self.quiet)
        for key in list(self.suspects):
            task = self.tasks[key]
            unfit = draining | task.job.barred.keys()
            if self.workers.keys() - task.victims - task.job.barred.keys():
                unfit |= task.victims
            fit = (name for name, state in self.workers.items() if not state.alone and name not in unfit)
            if (worker := min(fit, key=lambda name: len(self.workers[name].held), default=None)) is not None:
                draining.add(worker)
                if not self.workers[worker].held:
                    self._start(worker, key, now)
        return draining

    def _copy_stragglers(self, draining: set[str], now: float) -> None:
        idle = [worker for worker in self._free if worker not in draining and self._has_room(worker)]
        for key in [key for state in self.workers.values() for key in state.held] if idle else ():
            task = self.tasks[key]
            patience = max(_STRAGGLER_SECONDS, _STRAGGLER_FACTOR * (task.job.typical or _STRAGGLER_SECONDS))
            if len(task.holders) > 1 or task.deaths or now - min(task.holders.values()) < patience:
                continue
            others = (w for w in idle if w not in task.holders and w not in task.job.barred)
            if (task.essential or not task.job.expired) and (worker := next(others, None)) is not None:
                self._start(worker, key, now)
                if not self._has_room(worker):
                    idle.remove(worker)

    def _reclaim_copies(self) -> None:
        """A second copy only borrows its slot from tasks that have none."""
        if self._copied:
            spare = sum(max(self.workers[w].slots - len(self.workers[w].held), 0) for w in self._free)
            wanted = sum(len(job.ready) for job in self.jobs.values()) - spare
            for key in list(self._copied)[: max(wanted, 0)]:
                task = self.tasks[key]
                worker = next(reversed(task.holders))
                self._release(worker, key)
                self._out.append(Tell("drop", worker, task.job.number, key))

    def _start(self, worker: str, key: bytes, now: float) -> None:
        self._lease(worker, key, now)
        self._out.append(Tell("start", worker, self.tasks[key].job.number, key))

    def _lease(self, worker: str, key: bytes, now: float) -> None:
        task, state = self.tasks[key], self.workers[worker]
        self._unqueue(key)
        task.holders[worker] = now
        task.lost_by.pop(worker, None)
        task.job.running += 1
        state.held[key] = None
        state.alone = task.deaths > 0
        if len(task.holders) > 1:
            self._copied[key] = None

    def _release(self, worker: str, key: bytes) -> None:
        task, state = self.tasks[key], self.workers[worker]
        del task.holders[worker], state.held[key]
        task.job.running -= 1
        state.alone = False
        self._free[worker] = None
        if len(task.holders) < 2:
            self._copied.pop(key, None)

    def _take_back(self, worker: str, key: bytes) -> None:
        self._release(worker, key)
        task = self.tasks[key]
        if not task.holders:
            self._queue(key)
            if key in task.job.ready:
                task.job.ready.move_to_end(key, last=False)  # its batch has been waiting longest

    def _queue(self, key: bytes) -> None:
        task = self.tasks[key]
        self._unqueue(key)
        if task.job.expired and not task.essential:
            del self.tasks[key]
            self._out.append(Skip(task.job.number, key))
        else:
            (self.suspects if task.deaths else task.job.ready)[key] = None

    def _unqueue(self, key: bytes) -> None:
        self.tasks[key].job.ready.pop(key, None)
        self.suspects.pop(key, None)

    def _forget(self, key: bytes) -> None:
        task = self.tasks[key]
        for worker in list(task.holders):
            self._release(worker, key)
            self._out.append(Tell("drop", worker, task.job.number, key))
        self._unqueue(key)
        del self.tasks[key]

    def _fail(self, job: JobState, reason: str) -> None:
        self.remove_job(job.number)
        self._out.append(Fail(job.number, reason))

    def _tasks_of(self, job: int) -> list[tuple[bytes, TaskState]]:
        return [(key, task) for key, task in self.tasks.items() if task.job.number == job]
