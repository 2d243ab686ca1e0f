"""Strategies are generators that ask for tasks. The driver advances them, wherever the tasks run."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import fmean
from typing import Any, Generic, TypeVar

from msgspec import Struct

from svmfleet.core.tasks.self_contained import carried_bytes
from svmfleet.core.tasks.types import Task, TaskResult

T = TypeVar("T")

# The most that is handed out and not yet finished. It bounds memory, and never affects a result.
MOST_TASKS = 20_000
MOST_BYTES = 2**28


@dataclass(frozen=True)
class Note:
    """What a strategy tells the progress bar. It never affects a result."""

    advance: float = 0.0  # a share of the whole job
    evaluations: int = 0
    best: tuple[float, float] | None = None  # a loss and its score
    targets: tuple[int, ...] = ()  # those that `best` is for
    all_targets: int = 0  # how many the data set has
    stage: str | None = None


@dataclass(frozen=True)
class Fork:
    children: Sequence["Strategy[Any]"]


# `results = yield tasks` gives a result a task, or None for one that the time limit skipped.
Strategy = Generator[Sequence[Task] | Fork | Note, Any, T]


class Progress(Struct):
    """The stages are "search", then "finish": the final fit and the error estimate."""

    stage: str = "search"
    fraction: float = 0.0
    evaluations: int = 0
    best: float | None = None
    waiting_for: str = ""  # on a fleet, such as "a worker"


def gather(strategies: Iterable[Strategy[T]]) -> Strategy[list[T]]:
    """Run strategies side by side, each advancing when its own batch is done. They must share no state."""
    values: list[T] = yield Fork(list(strategies))
    return values


@dataclass(slots=True)
class _Branch:
    strategy: Strategy[Any]
    parent: "_Branch | None" = None
    place: int = 0
    answers: list[Any] = field(default_factory=list)
    missing: int = 0


class Driver(Generic[T]):
    """Hands out a strategy's tasks and feeds it their results, which may come in any order.

    While MOST_TASKS or MOST_BYTES are out, further tasks wait, and the children of a Fork are not started.
    An exception raised by the strategy comes out of the constructor or of `finish`.
    """

    value: T  # set once `done`

    def __init__(self, strategy: Strategy[T]) -> None:
        self.done = False
        self.progress = Progress()
        self._best: dict[tuple[int, ...], tuple[float, float]] = {}
        self._expired = False
        self._ids = count()
        self._fresh: list[tuple[int, Task]] = []
        self._waiting: dict[int, tuple[_Branch, int, int]] = {}  # with the task's place and bytes
        self._bytes = 0
        self._held_back: deque[tuple[_Branch, Iterator[tuple[int, Task]]]] = deque()
        self._unstarted: deque[_Branch] = deque()
        self._runnable: deque[tuple[_Branch, Any]] = deque([(_Branch(strategy), None)])
        self._advance()

    def take(self) -> list[tuple[int, Task]]:
        """The tasks asked for since the last call, each with the id that `finish` wants."""
        fresh, self._fresh = self._fresh, []
        return fresh

    def finish(self, task_id: int, result: TaskResult | None) -> None:
        """Deliver a result, once; None for a task that is not essential and that the time limit stopped."""
        branch, place, size = self._waiting.pop(task_id)
        self._bytes -= size
        self._answer(branch, place, result)
        self._advance()

    def expire(self) -> None:
        """The time limit has passed: of the tasks asked for from now on, only essential ones come out."""
        self._expired = True

    def _answer(self, branch: _Branch, place: int, answer: Any) -> None:
        branch.answers[place] = answer
        branch.missing -= 1
        if not branch.missing:
            self._runnable.append((branch, branch.answers))

    def _advance(self) -> None:
        while True:
            if self._runnable:
                self._resume(*self._runnable.popleft())
            elif self._held_back and self._has_room():
                self._hand_out(*self._held_back[0])
            elif self._unstarted and self._has_room():
                self._resume(self._unstarted.popleft(), None)
            else:
                return

    def _has_room(self) -> bool:
        return len(self._waiting) < MOST_TASKS and self._bytes < MOST_BYTES

    def _resume(self, branch: _Branch, answers: Any) -> None:
        try:
            request = branch.strategy.send(answers)
            while isinstance(request, Note):
                self._record(request)
                request = branch.strategy.send(None)
        except StopIteration as stop:
            if branch.parent is None:
                self.value, self.done, self.progress.fraction = stop.value, True, 1.0
            else:
                self._answer(branch.parent, branch.place, stop.value)
        else:
            self._open(branch, request)

    def _open(self, branch: _Branch, request: Sequence[Task] | Fork) -> None:
        branch.missing = len(request.children if isinstance(request, Fork) else request)
        branch.answers = [None] * branch.missing
        if not branch.missing:
            self._runnable.append((branch, []))
        elif isinstance(request, Fork):
            self._unstarted.extend(_Branch(child, branch, n) for n, child in enumerate(request.children))
        else:
            self._held_back.append((branch, enumerate(request)))

    def _hand_out(self, branch: _Branch, tasks: Iterator[tuple[int, Task]]) -> None:
        """As much of the oldest batch as there is room for."""
        for place, task in tasks:
            if self._expired and not task.essential:
                self._answer(branch, place, None)
                continue
            task_id, size = next(self._ids), carried_bytes(task)
            self._waiting[task_id] = branch, place, size
            self._bytes += size
            self._fresh.append((task_id, task))
            if not self._has_room():
                return
        self._held_back.popleft()

    def _record(self, note: Note) -> None:
        progress = self.progress
        progress.stage = note.stage or progress.stage
        progress.fraction = min(progress.fraction + note.advance, 1.0)
        progress.evaluations += note.evaluations
        if note.best and note.best < self._best.get(note.targets, (math.inf, 0)):
            self._best[note.targets] = note.best
            together = [best for targets, best in self._best.items() if len(targets) == note.all_targets]
            apart = [best for targets, best in self._best.items() if len(targets) < note.all_targets]
            if len(apart) == note.all_targets:
                together.append((fmean(best[0] for best in apart), fmean(best[1] for best in apart)))
            progress.best = min(together)[1] if together else None


def drive(strategy: Strategy[T], execute: Callable[[Task], TaskResult | None]) -> T:
    """Run a strategy to its end on this thread."""
    driver = Driver(strategy)
    while not driver.done:
        for task_id, task in driver.take():
            driver.finish(task_id, execute(task))
    return driver.value
