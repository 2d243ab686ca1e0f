"""Joins the scheduler to the world: workers' sessions on one side, and the jobs' threads on the other."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import structs

from svmfleet.master.catalogue import with_progress
from svmfleet.master.job_driver import Ticket
from svmfleet.master.job_thread import Delivery, JobThread, Update
from svmfleet.master.roster import Absentees, free_name
from svmfleet.master.scheduler import Scheduler
from svmfleet.master.scheduler_state import Evict, Fail, Skip, Tell, WorkerState
from svmfleet.protocol.blobs import Download, TransferError
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import (
    BEAT_SECONDS,
    CHUNK,
    MAX_TEXT,
    Blob,
    Bye,
    Chunk,
    Failure,
    FromMaster,
    Hello,
    JobInfo,
    Order,
    Orders,
    Report,
    Reports,
    WorkerInfo,
    inert,
)

_KEYS_A_MESSAGE = 50_000


@dataclass(eq=False)
class _Session:
    peer: bytes
    hello: Hello
    name: str
    state: WorkerState  # the scheduler's, which forgets it as soon as the lease runs out
    tasks: int = 0
    stored: list[bytes] = field(default_factory=list)  # goes out with the next orders
    arriving: dict[bytes, tuple[Report, Download]] = field(default_factory=dict)  # large results, by key


@dataclass(eq=False)
class _Active:
    job_thread: JobThread
    tickets: dict[bytes, Ticket] = field(default_factory=dict)
    started: bool = False


class Dispatcher:
    """Lives on the server's loop, and never waits."""

    def __init__(
        self, send: Callable[[bytes, FromMaster], bool], on_end: Callable[[JobThread, bytes | Failure], None]
    ) -> None:
        self._send = send
        self._on_end = on_end
        self._scheduler = Scheduler(time.monotonic())
        self._active: dict[int, _Active] = {}
        self._sessions: dict[str, _Session] = {}
        self._peers: dict[bytes, _Session] = {}
        self._absentees = Absentees()
        self._beat = 0.0

    @property
    def job_threads(self) -> dict[int, JobThread]:
        return {number: active.job_thread for number, active in self._active.items()}

    def start_job(self, job_thread: JobThread, *, resumed: bool = False) -> None:
        self._active[job_thread.number] = _Active(job_thread)
        self._scheduler.add_job(job_thread.number, resumed=resumed)

    def stop_job(self, number: int) -> None:
        if active := self._active.pop(number, None):
            active.job_thread.inbox.put("stop")
            self._scheduler.remove_job(number)

    def update(self, update: Update) -> None:
        for delivery in [*update.stored, *(() if update.end is None else update.source.unread())]:
            if session := self._sessions.get(delivery.worker):
                session.stored.append(delivery.ticket.key)
        number = update.source.number
        active = self._active.get(number)
        if active is None or active.job_thread is not update.source:
            return
        for ticket in update.tickets:
            active.tickets[ticket.key] = ticket
            self._scheduler.add_task(number, ticket.key, ticket.task.essential, ticket.needs_table)
        if update.expired:
            self._scheduler.expire(number)
        if update.end is not None:
            self._end(number, update.end)

    def live(self, info: JobInfo) -> JobInfo:
        """A stored job's description, brought up to date."""
        active, state = self._active.get(info.number), self._scheduler.jobs.get(info.number)
        if active is None or state is None:
            return info
        info = with_progress(info, active.job_thread.progress)
        if not self._sessions:
            return structs.replace(info, stage="waiting", waiting_for="a worker")
        if state.waiting_for and not state.running:
            return structs.replace(info, stage="waiting", waiting_for=state.waiting_for[:MAX_TEXT])
        return structs.replace(info, running=state.running)

    def workers(self) -> tuple[WorkerInfo, ...]:
        """Those that are connected, then those that have gone."""
        infos = [*map(self._describe, self._sessions.values()), *self._absentees.infos(time.monotonic())]
        return tuple(sorted(infos, key=lambda info: (not info.connected, info.name)))

    def heard(self, peer: bytes) -> bool:
        """Renews the lease of a worker. False if the peer is none."""
        if session := self._peers.get(peer):
            self._scheduler.heard(session.hello.id, time.monotonic())
        return session is not None

    def hello(self, peer: bytes, hello: Hello) -> None:
        for earlier in (self._peers.get(peer), self._sessions.get(hello.id)):
            if earlier and earlier.peer in self._peers:
                self._part(earlier, "is reconnecting")
        if hello.crashed:
            if dead := self._sessions.get(hello.crashed):
                self._part(dead, "crashed")
            self._scheduler.crashed(hello.crashed, hello.id)
        hello = structs.replace(hello, kind=inert(hello.kind))
        name = free_name(hello.name, {session.name for session in self._sessions.values()})
        self._absentees.discard(name)
        self._scheduler.join(hello.id, hello.threads, hello.holding, time.monotonic(), hello.memory)
        session = _Session(peer, hello, name, self._scheduler.workers[hello.id])
        self._peers[peer] = self._sessions[hello.id] = session
        for key in hello.holding:
            if task := self._scheduler.tasks.get(key):
                self._note_start(self._active[task.job.number])
        after = ", after a crash" if hello.crashed else ""
        log.info("Worker %r joined%s: %d threads, %.1f GB", name, after, hello.threads, hello.memory / 2**30)
        self._send(peer, Orders())

    def hear(self, peer: bytes, message: Reports | Chunk | Bye) -> None:
        session = self._peers[peer]
        if isinstance(message, Bye):
            self._part(session, "left", "left")
        elif isinstance(message, Chunk):
            self._pull(session, message)
        else:
            for report in message.reports:
                self._report(session, report)

    def step(self) -> None:
        """Carry out what the scheduler decides, and send heartbeats when they are due."""
        now = time.monotonic()
        tells: defaultdict[str, list[Tell]] = defaultdict(list)
        for instruction in self._scheduler.step(now):
            match instruction:
                case Tell():
                    tells[instruction.worker].append(instruction)
                case Skip(job, key) if job in self._active:
                    self._active[job].job_thread.inbox.put(Delivery(self._active[job].tickets.pop(key), None))
                case Fail(job, reason) if job in self._active:
                    self._end(job, Failure(reason[:MAX_TEXT]))
                case Evict(worker):
                    self._part(self._sessions[worker], "went silent")
        beat = now - self._beat >= BEAT_SECONDS
        if beat:
            self._beat = now
        for worker in list(self._sessions if beat else tells):
            if (session := self._sessions.get(worker)) and not self._instruct(session, tells.get(worker, [])):
                self._part(session, "was disconnected")

    def _instruct(self, session: _Session, tells: list[Tell]) -> bool:
        drop = tuple(tell.key for tell in tells if tell.action == "drop")
        expire = tuple(tell.key for tell in tells if tell.action == "expire")
        stored, session.stored = tuple(session.stored[:_KEYS_A_MESSAGE]), session.stored[_KEYS_A_MESSAGE:]
        batches: list[list[Order]] = [[]]
        size = 0
        for tell in tells:
            if tell.action == "start":
                active = self._active[tell.job]
                self._note_start(active)
                if size > CHUNK:
                    batches.append([])
                    size = 0
                ticket = active.tickets[tell.key]
                table = active.job_thread.parts.data if ticket.needs_table else None
                batches[-1].append(Order(tell.key, table, ticket.packed))
                size += len(batches[-1][-1].task) + 100
        first, *rest = map(tuple, batches)
        return all(
            self._send(session.peer, o) for o in (Orders(first, drop, expire, stored), *map(Orders, rest))
        )

    def _note_start(self, active: _Active) -> None:
        if not active.started:
            active.started = True
            active.job_thread.inbox.put("started")

    def _report(self, session: _Session, report: Report) -> None:
        worker, key = session.hello.id, report.key
        if key not in self._scheduler.tasks:
            session.stored.append(key)
        elif report.error is not None:
            reason = f"A task failed on worker {session.name}: {inert(report.error, MAX_TEXT)}"
            log.warning("Job %d: %s", self._scheduler.tasks[key].job.number, reason)
            self._scheduler.error(worker, key, reason, report.too_large)
            session.stored.append(key)
        elif isinstance(report.result, Blob):
            session.arriving[key] = report, Download(report.result)
            self._pull(session, None)
        elif (job := self._scheduler.finish(worker, key, report.seconds)) is not None:
            session.tasks += 1
            ticket = self._active[job].tickets.pop(key)
            self._active[job].job_thread.inbox.put(
                Delivery(ticket, report.result, worker, session.name, report.seconds, session.hello.kind)
            )

    def _pull(self, session: _Session, chunk: Chunk | None) -> None:
        """Fetch a worker's large results, one at a time."""
        while session.arriving:
            key, (report, download) = next(iter(session.arriving.items()))
            try:
                if chunk is not None:
                    download.add(chunk)
            except TransferError:
                if key in session.state.held:
                    self._part(session, "sent a damaged result")
                    return
            else:
                if not download.done:
                    for request in download.requests():
                        self._send(session.peer, request)
                    return
                self._report(session, structs.replace(report, result=b"".join(download.chunks)))
            del session.arriving[key]
            chunk = None

    def _end(self, number: int, end: bytes | Failure) -> None:
        job_thread = self._active[number].job_thread
        self.stop_job(number)
        self._on_end(job_thread, end)

    def _describe(self, session: _Session) -> WorkerInfo:
        hello, state = session.hello, session.state
        jobs = tuple(sorted({self._scheduler.tasks[key].job.number for key in state.held}))
        now = time.monotonic()
        busy, silent = min(len(state.held), state.slots), now - state.heard
        info = WorkerInfo(
            session.name, state.slots, hello.memory, busy, session.tasks, jobs, silent, kind=hello.kind
        )
        if (streak := self._scheduler.on_trial.get(hello.id)) and now < streak.rests_until:
            note = f"resting for {streak.rests_until - now:.0f} s: it crashed {streak.crashes} times in a row"
            return structs.replace(info, state="resting", note=note)
        return info

    def _part(self, session: _Session, why: str, state: Literal["lost", "left"] = "lost") -> None:
        note = why if state == "left" else f"lost: it {why}"
        info = structs.replace(self._describe(session), busy=0, jobs=(), state=state, note=note)
        self._absentees.add(info, time.monotonic())
        del self._peers[session.peer], self._sessions[session.hello.id]
        self._scheduler.leave(session.hello.id)
        log.info("Worker %r %s; it finished %d tasks", session.name, why, session.tasks)
