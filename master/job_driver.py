"""Drives one job, wherever its tasks run: replays the journal, keeps the clock and counts the work."""

import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from msgspec import Struct, structs

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job, Outcome
from svmfleet.core.numerics import NUMERICS
from svmfleet.core.strategy import Driver, Progress, Strategy
from svmfleet.core.tasks.self_contained import SelfContained, identity
from svmfleet.core.tasks.types import Ran, Task, TaskResult, answers
from svmfleet.master.finished import Finished, Seconds, Work
from svmfleet.master.journal import Journal
from svmfleet.protocol.codec import decode, encode, fingerprint
from svmfleet.protocol.messages import MAX_TASK

Plan = Callable[[Job, Dataset], Strategy[Outcome]]
OnProgress = Callable[[Progress], None]

TICK = 0.1  # seconds between looks at the clock and reports of progress
_SAVE_SECONDS = 0.5
_RESULT: Any = TaskResult


class Ticket(Struct):
    """A task that has been handed out. `JobDriver.label` fills in the key; the master packs it."""

    id: int
    task: Task
    key: bytes = b""
    packed: bytes = b""

    @property
    def needs_table(self) -> bool:
        return not isinstance(self.task, SelfContained)


class Store(Struct, frozen=True):
    """Where a job's results are kept, and the digest of the data that they come from."""

    journal: Journal
    data: str
    job: int = 0


class JobDriver:
    """Not thread-safe, except that one other thread may call `save`."""

    def __init__(self, strategy: Strategy[Outcome], time_limit: float | None, store: Store | None) -> None:
        self.expired = False
        self._time_limit = time_limit
        self._store = store
        self._start = self._saved_at = time.monotonic()
        self._search_seconds: float | None = None
        self._notes: list[str] = []
        self._work: dict[tuple[str, str], Work] = {}  # by the worker's name and kind
        self._asked: Counter[bytes] = Counter()
        self._unsaved: deque[tuple[Ticket, TaskResult | bytes]] = deque()
        self._stored = self._recall(store) if store else set()
        self._scope = (store.job, store.data, NUMERICS) if store else ()
        self._replayed = self._damaged = 0
        self._driver = Driver(strategy)

    @property
    def done(self) -> bool:
        return self._driver.done

    @property
    def progress(self) -> Progress:
        """At the end, the outcome's figures: the best so far may be from a screening on fewer rows."""
        if self.done and isinstance(outcome := self._driver.value, Outcome):
            return structs.replace(self._driver.progress, evaluations=len(outcome.trials), best=outcome.score)
        return structs.replace(self._driver.progress)

    def take(self) -> list[Ticket]:
        """The tasks asked for since the last call that the journal cannot answer."""
        tickets = []
        while fresh := self._driver.take():
            for task_id, task in fresh:
                ticket = Ticket(task_id, task)
                if self._stored and (packed := self._look_up(ticket)):
                    self._replayed += 1
                    self._driver.finish(task_id, decode(packed, _RESULT))
                else:
                    tickets.append(ticket)
        if self._search_seconds is None and self._driver.progress.stage != "search":
            self._search_seconds = time.monotonic() - self._start
        return tickets

    def take_packed(self) -> list[Ticket]:
        """As `take`, for tasks that go over the wire."""
        tickets = [self.label(ticket) for ticket in self.take()]
        for ticket in tickets:
            ticket.packed = encode(ticket.task)
            if len(ticket.packed) > MAX_TASK:
                raise InputError(
                    f"One task of this job is over the fleet's limit of {MAX_TASK // 2**20} MB."
                    " Ask for fewer candidates or smaller cells, or use `svmfleet tune`."
                )
        return tickets

    def label(self, ticket: Ticket) -> Ticket:
        """The key is the same in every run of the job. A task that is asked for again gets another."""
        if not ticket.key:
            content = fingerprint((self._scope, identity(ticket.task)))
            ticket.key = content + self._asked[content].to_bytes(4)
            self._asked[content] += 1
        return ticket

    def finish(
        self, ticket: Ticket, result: TaskResult | bytes | None, worker: str, seconds: float, kind: str = ""
    ) -> None:
        """Deliver a result, which may be packed. None stands for a task that the time limit stopped."""
        value = decode(result, _RESULT) if isinstance(result, bytes) else result
        stopped = value is None or (isinstance(value, Ran) and value.cut_short)
        may_stop = self._time_limit is not None and not ticket.task.essential
        if not (may_stop if stopped else answers(value, ticket.task)):
            raise SvmfleetError(f"{worker} sent a result that does not fit its task.")
        if result is not None:
            work = self._work.get((worker, kind)) or Work(worker, 0, 0.0, kind)
            self._work[worker, kind] = Work(worker, work.tasks + 1, work.seconds + seconds, kind)
            if self._store and not stopped:
                self._unsaved.append((ticket, result))
        self._driver.finish(ticket.id, value)

    def start_clock(self, ago: float = 0.0) -> None:
        """Leave out the time that the job spent waiting for its first worker."""
        self._start = time.monotonic() - ago

    def expires(self) -> bool:
        """True once, when the time limit has passed. The caller then stops all but essential tasks."""
        if self.expired or self._time_limit is None or time.monotonic() - self._start < self._time_limit:
            return False
        self.expired = True
        self._driver.expire()
        return True

    def save(self) -> None:
        """Write the results delivered since the last call, in one commit."""
        self._saved_at = time.monotonic()
        if self._store and self._unsaved:
            batch = [self._unsaved.popleft() for _ in range(len(self._unsaved))]
            rows = [(self.label(t).key, r if isinstance(r, bytes) else encode(r)) for t, r in batch]
            self._store.journal.add_results(self._store.job, (self._store.data, NUMERICS), rows)

    def save_if_due(self) -> bool:
        due = time.monotonic() - self._saved_at >= _SAVE_SECONDS
        if due:
            self.save()
        return due

    def finished(self) -> Finished:
        total = time.monotonic() - self._start
        work, notes = tuple(self._work[worker] for worker in sorted(self._work)), list(self._notes)
        if self._replayed:
            notes.append(f"This job was resumed: {self._replayed:,} finished tasks came from its journal.")
        if self._damaged:
            notes.append(f"Damaged results in the journal were computed again: {self._damaged:,}.")
        if (kinds := len({one.kind for one in work})) > 1:
            notes.append(
                f"This job ran on {kinds} kinds of PC, which round differently."
                " Another run may choose a slightly different model."
            )
        return Finished(self._driver.value, Seconds(self._search_seconds or total, total), work, tuple(notes))

    def _look_up(self, ticket: Ticket) -> bytes | None:
        if self._store is None or self.label(ticket).key not in self._stored:
            return None
        packed = self._store.journal.result(self._store.job, ticket.key)
        self._damaged += packed is None
        return packed

    def _recall(self, store: Store) -> set[bytes]:
        expected = store.data.encode(), str(NUMERICS).encode()
        data, numerics = store.journal.basis(store.job) or expected
        if data != expected[0] and not store.job:
            raise InputError(
                f"{store.journal.path} holds an interrupted search on other data, so it cannot be resumed."
                " Choose another --out, or discard that search with --overwrite."
            )
        if (data, numerics) != expected:
            store.journal.drop_results(store.job)
            why = "an upgrade changed the numerics" if data == expected[0] else "its journal was damaged"
            self._notes.append(f"This job started again, because {why}.")
        return store.journal.keys(store.job)
