"""Runs a job on this process's threads, each of which advances the driver itself."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from svmfleet.core.tasks.types import Task, TaskResult
from svmfleet.core.workspace import Control
from svmfleet.master.job_driver import TICK, JobDriver, OnProgress, Ticket
from svmfleet.protocol.machine import start_threads

Execute = Callable[[Task, Control], TaskResult | None]

_STOP_SECONDS = 1.0
_QUICK_SECONDS = 2.0  # a job that ends sooner is cheap to repeat


def run_on_threads(driver: JobDriver, execute: Execute, threads: int, on_progress: OnProgress) -> None:
    """However it ends, Ctrl-C included, the finished tasks are saved and the threads are told to stop."""
    start, pool = time.monotonic(), _Pool(driver, execute)
    started: list[threading.Thread] = []
    try:
        started = start_threads([partial(pool.work, f"thread {n + 1}") for n in range(threads)])
        while not pool.ended.wait(TICK):
            pool.check_time_limit()
            driver.save_if_due()
            on_progress(driver.progress)
        if pool.error is not None:
            raise pool.error
    finally:
        pool.stop()
        if not driver.done or time.monotonic() - start > _QUICK_SECONDS:
            driver.save()  # even when done: the caller has yet to write the result
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in started:
            thread.join(max(deadline - time.monotonic(), 0))


class _Pool:
    def __init__(self, driver: JobDriver, execute: Execute) -> None:
        self.ended = threading.Event()
        self.error: BaseException | None = None
        self._driver = driver
        self._execute = execute
        self._changed = threading.Condition()
        self._ready = deque(driver.take())
        self._running: dict[str, tuple[Ticket, Control]] = {}

    def work(self, name: str) -> None:
        try:
            while claim := self._claim(name):
                ticket, control = claim
                start = time.perf_counter()
                result = self._execute(ticket.task, control)
                seconds = time.perf_counter() - start
                with self._changed:
                    del self._running[name]
                    self._deliver(ticket, result, name, seconds)
        except BaseException as error:
            if not self.ended.is_set():  # afterwards, tasks end by being cancelled
                self.error = error
        finally:
            self.stop()

    def check_time_limit(self) -> None:
        with self._changed:
            if self._driver.expires():
                for _, control in self._running.values():
                    control.expired = True

    def stop(self) -> None:
        self.ended.set()
        locked = self._changed.acquire(timeout=TICK)  # a slow strategy must not hold up Ctrl-C
        for _, control in list(self._running.values()):
            control.cancelled = True
        if locked:
            self._changed.notify_all()
            self._changed.release()

    def _claim(self, name: str) -> tuple[Ticket, Control] | None:
        with self._changed:
            while not (self._driver.done or self.ended.is_set()):
                if not self._ready:
                    self._changed.wait(TICK)
                    continue
                ticket = self._ready.popleft()
                if self._driver.expired and not ticket.task.essential:
                    self._deliver(ticket, None, name, 0.0)
                    continue
                self._running[name] = claim = ticket, Control()
                return claim
        return None

    def _deliver(self, ticket: Ticket, result: TaskResult | None, name: str, seconds: float) -> None:
        self._driver.finish(ticket, result, name, seconds)
        self._ready += self._driver.take()
        if len(self._ready) > 1:
            self._changed.notify(len(self._ready) - 1)
