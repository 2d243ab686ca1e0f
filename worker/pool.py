"""The threads that run a worker's tasks."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

from svmfleet.core.data import Dataset
from svmfleet.core.tasks.self_contained import NO_TABLE
from svmfleet.core.tasks.types import Task, TaskResult
from svmfleet.core.workspace import Cancelled, Control, TooLittleMemory, Workspace
from svmfleet.protocol.blobs import describe
from svmfleet.protocol.codec import decode, encode
from svmfleet.protocol.logs import log
from svmfleet.protocol.machine import start_threads
from svmfleet.protocol.messages import CHUNK, Blob, Order, Report, explain
from svmfleet.worker.cache import CachedData

Execute = Callable[[Task, Dataset, Workspace, Control], TaskResult | None]

INLINE = CHUNK // 4  # the master pulls a larger result in chunks
_IDLE_SECONDS = 10.0
_TASK: Any = Task


@dataclass(eq=False, slots=True)
class Assignment:
    order: Order
    control: Control = field(default_factory=Control)
    report: Report | None = None  # once it has ended
    large_result: bytes = b""


def failure(order: Order, error: Exception) -> Report:
    too_large = isinstance(error, TooLittleMemory | MemoryError)
    return Report(order.key, None, error=explain(error), too_large=too_large)


def load_solver() -> Execute:
    from svmfleet.core.tasks.execute import execute
    from svmfleet.core.tasks.warm_up import warm_up

    warm_up(cache(lambda: log.info("Compiling the solver, once for this machine")))
    return execute


class Pool:
    def __init__(
        self, threads: int, memory: int, execute: Execute, post: Callable[[tuple[Assignment, Report]], None]
    ) -> None:
        self._execute = execute
        self._post = post
        self._workspace = Workspace(memory, threads)
        self._queue: SimpleQueue[tuple[Assignment, CachedData | None]] = SimpleQueue()
        self._running: set[Assignment] = set()
        start_threads([self._work] * threads)

    def add(self, assignment: Assignment, table: CachedData | None) -> None:
        self._queue.put((assignment, table))

    def _work(self) -> None:
        while True:
            try:
                self._run(*self._queue.get(timeout=_IDLE_SECONDS))
            except Empty:
                if not self._running:
                    self._workspace.trim()  # whoever shares this PC gets the memory back

    def _run(self, assignment: Assignment, table: CachedData | None) -> None:
        order = assignment.order
        self._running.add(assignment)
        try:
            data = table.dataset() if table else NO_TABLE
            start = time.perf_counter()
            result = self._execute(decode(order.task, _TASK), data, self._workspace, assignment.control)
            packed: bytes | Blob | None = None if result is None else encode(result)
            if isinstance(packed, bytes) and len(packed) > INLINE:
                assignment.large_result, packed = packed, describe(packed)
            report = Report(order.key, packed, time.perf_counter() - start)
        except Cancelled:
            return
        except Exception as error:
            report = failure(order, error)
        finally:
            self._running.remove(assignment)
        self._post((assignment, report))
