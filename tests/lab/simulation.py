"""The real scheduler and job driver on a simulated clock, with workers that only take time."""

import heapq
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from svmfleet.core.errors import SvmfleetError
from svmfleet.master.job_driver import TICK, JobDriver, Ticket
from svmfleet.master.scheduler import Scheduler
from svmfleet.master.scheduler_state import Fail, Tell

RESTART_SECONDS = 1.0  # from a worker's crash to the greeting of its successor


@dataclass(eq=False)
class Machine:
    threads: int
    crashes_after: float | None = None  # seconds into any task
    queue: deque = field(default_factory=deque)
    running: dict = field(default_factory=dict)  # by key, a token of the attempt


@dataclass(eq=False)
class SimulatedJob:
    """`outcome_of` gives a task's result and seconds. `think` makes a call and tells how long it took."""

    make_driver: Callable[[], JobDriver]
    outcome_of: Callable[[Ticket], tuple[object, float]]
    think: Callable[[Callable[[], None]], float]
    driver: JobDriver | None = None
    tickets: dict = field(default_factory=dict)
    inbox: list = field(default_factory=list)
    thinking: bool = False
    thought: float = 0.0
    ended: float | None = None


class Simulation:
    """A message takes `latency` each way. Tasks also share the master's link, if that has a speed."""

    def __init__(self, machines, latency=0.0005, bytes_a_second=None):
        self.now = 0.0
        self.scheduler = Scheduler()
        self.machines = {}
        self._latency, self._bytes_a_second, self._link_free = latency, bytes_a_second, 0.0
        self._jobs, self._events, self._numbers = {}, [], count(1)
        for machine in machines:
            self._join(machine)
        self._beat()

    def submit(self, job):
        number = next(self._numbers)
        self._jobs[number] = job
        self.scheduler.add_job(number)
        self._think(number)
        return job

    def run(self, until):
        while not until():
            self.now, _, event, arguments = heapq.heappop(self._events)
            event(*arguments)
            for told in self.scheduler.step(self.now):
                if isinstance(told, Fail):
                    raise SvmfleetError(told.reason)
                if isinstance(told, Tell):
                    self._send(told)

    def _after(self, seconds, event, *arguments):
        heapq.heappush(self._events, (self.now + seconds, next(self._numbers), event, arguments))

    def _beat(self):
        for name in self.machines:
            self.scheduler.heard(name, self.now)
        self._after(TICK, self._beat)

    def _join(self, machine, crashed=None):
        name = f"w{next(self._numbers)}"
        if crashed:
            self.scheduler.crashed(crashed, name)
        self.machines[name] = machine
        self.scheduler.join(name, machine.threads, (), self.now)

    def _send(self, tell):
        ticket = self._jobs[tell.job].tickets[tell.key] if tell.action == "start" else None
        self._link_free = max(self._link_free, self.now)
        if ticket and self._bytes_a_second:
            self._link_free += len(ticket.packed) / self._bytes_a_second
        self._after(self._link_free - self.now + self._latency, self._obey, tell, ticket)

    def _obey(self, tell, ticket):
        if machine := self.machines.get(tell.worker):
            if ticket:
                machine.queue.append((tell.job, ticket))
            elif machine.running.pop(tell.key, None) is None:
                machine.queue = deque(order for order in machine.queue if order[1].key != tell.key)
            self._start_tasks(tell.worker)

    def _start_tasks(self, name):
        machine = self.machines[name]
        while machine.queue and len(machine.running) < machine.threads:
            number, ticket = machine.queue.popleft()
            result, seconds = self._jobs[number].outcome_of(ticket)
            machine.running[ticket.key] = attempt = object()
            if machine.crashes_after is None:
                self._after(seconds, self._finish, name, attempt, ticket.key, result, seconds)
            else:
                self._after(machine.crashes_after, self._crash, name, attempt)

    def _crash(self, name, attempt):
        if name in self.machines and attempt in self.machines[name].running.values():
            machine = self.machines.pop(name)
            self.scheduler.leave(name)
            self._after(RESTART_SECONDS, self._join, Machine(machine.threads, machine.crashes_after), name)

    def _finish(self, name, attempt, key, result, seconds):
        if self.machines[name].running.get(key) is attempt:
            del self.machines[name].running[key]
            self._after(self._latency, self._report, name, key, result, seconds)
            self._start_tasks(name)

    def _report(self, name, key, result, seconds):
        if (number := self.scheduler.finish(name, key, seconds)) is not None:
            job = self._jobs[number]
            job.inbox.append((job.tickets.pop(key), result, name, seconds))
            self._think(number)

    def _think(self, number):
        """A job has one thread on the master, which takes all the results that are waiting."""
        job, tickets = self._jobs[number], []
        if job.thinking or (job.driver and not job.inbox):
            return
        deliveries, job.inbox, job.thinking = job.inbox, [], True

        def advance():
            job.driver = job.driver or job.make_driver()
            for delivery in deliveries:
                job.driver.finish(*delivery)
            tickets.extend(job.driver.take_packed())

        seconds = job.think(advance)
        job.thought += seconds
        self._after(seconds, self._hand_out, number, tickets)

    def _hand_out(self, number, tickets):
        job = self._jobs[number]
        for ticket in tickets:
            job.tickets[ticket.key] = ticket
            self.scheduler.add_task(number, ticket.key, ticket.task.essential, ticket.needs_table)
        job.thinking = False
        if job.driver.done:
            job.ended = self.now
            self.scheduler.remove_job(number)
        else:
            self._think(number)
