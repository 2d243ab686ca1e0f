"""Decides which worker runs which task. A state machine: events and the time in, instructions out."""

from collections import Counter, OrderedDict

from svmfleet.master.crashes import Crashes, Streak
from svmfleet.master.scheduler_state import (
    Bar,
    Evict,
    Fail,
    Instruction,
    JobState,
    Skip,
    TaskState,
    Tell,
    WorkerState,
)
from svmfleet.protocol.messages import BEAT_SECONDS, LEASE_SECONDS

DEATHS = 3
SETTLE_SECONDS = 2.0  # workers are still coming back for this long after the master starts
RETURN_SECONDS = 300.0  # a job that no other worker can run waits this long for one that has left
_QUIET_SECONDS = 3 * BEAT_SECONDS  # a worker that is silent for longer keeps its tasks but gets no more
_KEEP_SECONDS = 1.0  # a slot is kept this long for a job that is between two rounds of tasks
_AHEAD_SECONDS = 0.05  # a slot is sent this much work ahead, to hide the round trip
_AHEAD_TASKS = 32
_STRAGGLER_SECONDS = 1.0  # a task gets a second worker after this long, and after
_STRAGGLER_FACTOR = 4.0  # this many times what its job's tasks take


class Scheduler:
    """A task is at any time either ready, or a suspect awaiting an idle worker, or held by workers."""

    def __init__(self, now: float = 0.0) -> None:
        self.jobs: dict[int, JobState] = {}
        self.tasks: dict[bytes, TaskState] = {}
        self.workers: dict[str, WorkerState] = {}
        self.suspects: dict[bytes, None] = {}
        self.quiet: set[str] = set()
        self.on_trial: dict[str, Streak] = {}  # workers that keep crashing: after a rest, each gets one task
        self.kept: dict[JobState, str] = {}  # the worker on which a slot awaits the job's next round
        self._crashes = Crashes()
        self._slots = 0
        self._most_memory = 0  # that any worker has had
        self._free: OrderedDict[str, None] = OrderedDict()  # workers that may have a free slot
        self._copied: dict[bytes, None] = {}  # tasks with more than one holder
        self._out: list[Instruction] = []
        self._checked = self._stepped = now
        self._settled = now + SETTLE_SECONDS

    def add_job(self, job: int, *, resumed: bool = False) -> None:
        used = min((other.used for other in self.jobs.values()), default=0.0)
        self.jobs[job] = JobState(job, used, self._settled, resumed)

    def add_task(self, job: int, key: bytes, essential: bool, needs_table: bool = True) -> None:
        if job in self.jobs:
            self.tasks[key] = TaskState(self.jobs[job], essential, needs_table)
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

    def join(self, worker: str, slots: int, holding: tuple[bytes, ...], now: float, memory: int = 0) -> None:
        """A worker that comes back keeps those of its tasks that are still wanted."""
        self.leave(worker)
        self.workers[worker] = WorkerState(slots, memory, now)
        self._most_memory = max(self._most_memory, memory)
        self._slots += slots
        self._free[worker] = None
        for key in dict.fromkeys(holding):
            task = self.tasks.get(key)
            if task is None or (task.suspect and len(holding) > 1):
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
            for job in self.jobs.values():
                if worker not in job.barred:
                    job.fails_after = self._stepped + RETURN_SECONDS

    def crashed(self, worker: str, successor: str) -> None:
        """The process died while its machine lived, so the fault is either the machine's or a task's.

        It is the machine's if that has finished nothing since its last crash, while another is sound.
        A task is run alone after its second crash, or at once if there is no sound worker to try it.
        """
        self.leave(worker)
        repeated = not self._crashes.is_sound(worker)
        self._crashes.add(worker, successor, self._stepped)
        sound = [other for other in self.workers if self._crashes.is_sound(other)]
        for key, task in list(self.tasks.items()):
            if worker in task.victims or worker in task.lost_by:
                task.victims.add(successor)
            if worker not in task.lost_by or key not in self.tasks:
                continue
            alone, has_other = task.lost_by.pop(worker), any(map(task.may_run_on, sound))
            if repeated and has_other:
                continue
            task.deaths += 1
            task.suspect = task.deaths > 1 or not has_other
            if alone and task.deaths >= DEATHS:
                self._fail(task.job, f"One task has crashed {task.deaths} workers, even when run alone.")
            elif task.suspect and not task.holders:
                self._queue(key)

    def finish(self, worker: str, key: bytes, seconds: float) -> int | None:
        """The task's job if this is its first result, whoever sends it."""
        task = self.tasks.get(key)
        if task is None:
            return None
        if worker in task.holders:
            self._release(worker, key)
        self._forget(key)
        self._crashes.forgive(worker)
        job = task.job
        job.used += seconds
        job.typical = seconds if job.typical is None else 0.8 * job.typical + 0.2 * seconds
        return job.number

    def error(self, worker: str, key: bytes, reason: str, too_large: bool = False) -> None:
        """The fault may be the worker's, such as too little memory, so the job goes on without it."""
        if key in (state := self.workers[worker]).held:
            task = self.tasks[key]
            if task.may_run_on(worker):
                memory = state.memory if too_large else None
                task.job.barred[worker] = Bar(reason, memory, table_only=too_large and task.needs_table)
            self._take_back(worker, key)

    def step(self, now: float) -> list[Instruction]:
        """Call after each batch of events, and a few times a second."""
        for job in self.kept:
            job.used += now - self._stepped
        self._stepped = now
        check = now - self._checked >= BEAT_SECONDS
        if check:
            self._checked = now
            self.quiet = {name for name, state in self.workers.items() if now - state.heard > _QUIET_SECONDS}
            for worker in sorted(w for w in self.quiet if now - self.workers[w].heard > LEASE_SECONDS):
                self.leave(worker)
                self._out.append(Evict(worker))
        for job in list(self.jobs.values()):
            self._review(job, now)
        self.on_trial = self._crashes.on_trial(self.workers)
        self._reclaim_copies()
        draining = self._isolate_suspects(now)
        for worker in self._fill_slots(draining, now):
            self._send_ahead(worker, now)
        if check:
            self._copy_stragglers(draining, now)
        out, self._out = self._out, []
        return out

    def _review(self, job: JobState, now: float) -> None:
        """A job that no worker here can run fails, unless there is reason to expect one that can."""
        if job.running or job.ready or any(self.tasks[key].job is job for key in self.suspects):
            job.idle_since = None
        elif job.idle_since is None:
            job.idle_since = now
        job.waiting_for = ""
        if not self.workers or not self.workers.keys() <= job.barred.keys():
            return
        worst = max(job.barred.values(), key=lambda bar: (bar.memory is None, bar.memory or 0))
        if worst.memory is not None and (job.resumed or self._most_memory > worst.memory):
            job.waiting_for = f"a worker with more memory. {worst.reason}"
        elif now < job.fails_after:
            job.waiting_for = f"another worker to come back. {worst.reason}"
        else:
            self._fail(job, worst.reason)

    def _fairest(self, worker: str) -> tuple[JobState, bytes] | None:
        """Jobs get equal numbers of slots and, where slots are too few for that, equal time."""
        offers = ((job, key) for job in self.jobs.values() if (key := job.next_for(worker)) is not None)
        return min(offers, key=lambda offer: (offer[0].running, offer[0].used), default=None)

    def _has_room(self, worker: str) -> bool:
        state = self.workers[worker]
        return len(state.held) < state.slots and not state.alone

    def _fill_slots(self, draining: set[str], now: float) -> dict[str, None]:
        """Deal tasks out to the free workers in turn. Returns those that became full.

        A job whose turn it is keeps one slot between its rounds, or it would wait for a long task after each.
        """
        full: dict[str, None] = {}
        idle = [
            j for j in self.jobs.values() if j.idle_since is not None and now - j.idle_since < _KEEP_SECONDS
        ]
        self.kept, kept_slots = {}, Counter[str]()
        passed = 0
        while passed < len(self._free) and any(job.ready for job in self.jobs.values()):
            worker = next(iter(self._free))
            state = self.workers[worker]
            self._free.move_to_end(worker)
            slots = 0 if worker in draining else 1 if worker in self.on_trial else state.slots
            if not self._has_room(worker):
                del self._free[worker]
                if slots and not state.alone and worker not in self.on_trial:
                    full[worker] = None
            elif len(state.held) + kept_slots[worker] < slots and (offer := self._fairest(worker)):
                job, key = offer
                sooner = (j for j in idle if (0, j.used) < (job.running, job.used) and worker not in j.barred)
                if first := next(sooner, None):
                    idle.remove(first)
                    self.kept[first] = worker
                    kept_slots[worker] += 1
                else:
                    self._start(worker, key, now)
                passed = 0
            else:
                passed += 1
        return full

    def _send_ahead(self, worker: str, now: float) -> None:
        """Only small, short tasks, while every slot could still get another and no job is owed this one."""
        state = self.workers[worker]
        rivals = {self.tasks[key].job for key in state.held}
        rivals.update(job for job in self.jobs.values() if job.ready or not job.running)
        least_used = min(job.used for job in rivals)
        while offer := self._fairest(worker):
            job, key = offer
            if job.typical is None or len(job.ready) <= self._slots or not self.tasks[key].needs_table:
                return
            ahead = min(int(_AHEAD_SECONDS / max(job.typical, 1e-9)), _AHEAD_TASKS)
            if len(state.held) >= state.slots * (1 + ahead) or job.used > least_used:
                return
            self._start(worker, key, now)

    def _isolate_suspects(self, now: float) -> set[str]:
        """Start each on an idle worker. Returns the workers that are to get nothing else for now.

        The fault may be a machine's, so a suspect goes back to one only once it has crashed all the others.
        """
        resting = {worker for worker, streak in self.on_trial.items() if now < streak.rests_until}
        draining = self.quiet | resting
        for key in list(self.suspects):
            task = self.tasks[key]
            able = [name for name in self.workers if task.may_run_on(name) and name not in resting]
            able = [name for name in able if name not in task.victims] or able
            able = [name for name in able if self._crashes.is_sound(name)] or able
            fit = (name for name in able if not self.workers[name].alone and name not in draining)
            if (worker := min(fit, key=lambda name: len(self.workers[name].held), default=None)) is not None:
                draining.add(worker)
                if not self.workers[worker].held:
                    self._start(worker, key, now)
        return draining

    def _copy_stragglers(self, draining: set[str], now: float) -> None:
        """A task counts as one at once if its worker keeps crashing."""
        idle = [w for w in self._free if w not in draining and w not in self.on_trial and self._has_room(w)]
        for key in [key for state in self.workers.values() for key in state.held] if idle else ():
            task = self.tasks[key]
            (holder, since), *copies = task.holders.items()
            patience = max(_STRAGGLER_SECONDS, _STRAGGLER_FACTOR * (task.job.typical or _STRAGGLER_SECONDS))
            if copies or task.deaths or (now - since < patience and holder not in self.on_trial):
                continue
            others = (w for w in idle if w != holder and task.may_run_on(w))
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
        state.alone = task.suspect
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
            for queue in task.job.ready, task.job.ready_without_table:
                if key in queue:
                    queue.move_to_end(key, last=False)  # its batch has been waiting longest

    def _queue(self, key: bytes) -> None:
        task = self.tasks[key]
        self._unqueue(key)
        if task.job.expired and not task.essential:
            del self.tasks[key]
            self._out.append(Skip(task.job.number, key))
        elif task.suspect:
            self.suspects[key] = None
        else:
            task.job.ready[key] = None
            if not task.needs_table:
                task.job.ready_without_table[key] = None

    def _unqueue(self, key: bytes) -> None:
        self.tasks[key].job.ready.pop(key, None)
        self.tasks[key].job.ready_without_table.pop(key, None)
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
