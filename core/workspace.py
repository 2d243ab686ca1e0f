"""What a pool of threads shares: a memory budget and what is cached in it. Also a task's stop signals."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.errors import InputError

T = TypeVar("T")
Buffer = NDArray[np.uint8]

_CACHE_SHARE = 8  # prepared folds may take this part of the budget
_CACHE_ENTRIES = 512
_SLACK = 2**22
_KEPT_BYTES = 2**28  # the most that is kept of prepared folds, and of kernels, for later tasks


class TooLittleMemory(InputError):
    """The task would run with a larger --memory."""


class Cancelled(Exception):
    """The task's job no longer wants it."""


class Expired(Exception):
    """The job's time limit has passed."""


@dataclass
class Control:
    """Another thread sets these to stop a running task."""

    cancelled: bool = False
    expired: bool = False

    def poll(self, essential: bool) -> None:
        if self.cancelled:
            raise Cancelled
        if self.expired and not essential:
            raise Expired


def new_buffer(size: int) -> Buffer:
    """Bytes that start on a cache line, so that no vector load straddles two."""
    raw = np.empty(size + 64, np.uint8)
    skip = -raw.__array_interface__["data"][0] % 64
    return raw[skip : skip + size]


@dataclass(eq=False)
class _Holding:
    """A buffer and what was built in it."""

    buffer: Buffer
    value: Any = None
    users: int = 0
    building: threading.Lock = field(default_factory=threading.Lock)


class Workspace:
    """Thread-safe. Its size changes how fast tasks run, never what they return."""

    def __init__(self, memory: int, threads: int) -> None:
        self._cache_room = memory // _CACHE_SHARE
        self._room = memory - self._cache_room
        self.share = self._room // threads  # what one task may take without making others wait
        self._most_spares = 2 * threads + 2
        self._changed = threading.Condition()
        self._active: dict[Hashable, _Holding] = {}
        self._kept: OrderedDict[Hashable, _Holding] = OrderedDict()  # unused, but later tasks may ask
        self._spares: list[Buffer] = []  # worth keeping only because fresh pages are slow
        self._active_bytes = self._kept_bytes = 0
        self._cache: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._cached = 0

    def cached(self, key: Hashable, make: Callable[[], tuple[T, int]]) -> T:
        """The value for a key, from `make`, which also tells its size, unless it was made lately."""
        with self._changed:
            if key in self._cache:
                self._cache.move_to_end(key)
                known: T = self._cache[key][0]
                return known
        value, size = make()
        with self._changed:
            if key not in self._cache:
                self._cache[key] = value, size
                self._cached += size
            while self._cached > min(self._cache_room, _KEPT_BYTES) or len(self._cache) > _CACHE_ENTRIES:
                self._cached -= self._cache.popitem(last=False)[1][1]
        return value

    @contextmanager
    def hold(
        self,
        key: Hashable,
        size: int,
        build: Callable[[Buffer], T],
        scratch: int,
        other: int,
        poll: Callable[[], None],
    ) -> Iterator[tuple[T, Buffer]]:
        """Wait for room, then give what `build` makes in `size` bytes, and `scratch` bytes of the task's own.

        Tasks with one key, other than None, share what was built, at once or one after another.
        `other` is what the task allocates for itself meanwhile.
        """
        if size + scratch + other > self._room:
            factor = math.ceil(10 * (size + scratch + other) / self._room) / 10
            raise TooLittleMemory(
                f"This table needs {factor:g} times the memory that it was given. Raise --memory."
            )
        shared_key = object() if key is None else key
        with ExitStack() as stack:
            with self._changed:
                while (
                    self._active_bytes + scratch + other + size * (shared_key not in self._active)
                    > self._room
                ):
                    self._changed.wait(0.1)
                    poll()
                shared = self._take(shared_key, size)
                stack.callback(self._give_back, shared_key, key is not None, 0)
                own = self._take(own_key := object(), scratch)
                self._active_bytes += other
                stack.callback(self._give_back, own_key, False, other)
                self._make_room()
            with shared.building:
                if shared.value is None:
                    shared.value = build(shared.buffer)
            yield shared.value, own.buffer

    def trim(self) -> None:
        """Give back the memory that no task is using."""
        with self._changed:
            for unused in self._kept, self._spares, self._cache:
                unused.clear()
            self._kept_bytes = self._cached = 0

    def _take(self, key: Hashable, size: int) -> _Holding:
        if key not in self._active:
            holding = self._kept.pop(key, None)
            self._kept_bytes -= holding.buffer.size if holding else 0
            self._active[key] = holding = holding or _Holding(self._buffer(size))
            self._active_bytes += holding.buffer.size
        self._active[key].users += 1
        return self._active[key]

    def _buffer(self, size: int) -> Buffer:
        for place, spare in reversed(list(enumerate(self._spares))):
            if size <= spare.size <= size + min(size, _SLACK):
                return self._spares.pop(place)
        # The next fold may have a row more. Room is made before the pages are written.
        return new_buffer(size + min(size // 16, _SLACK))

    def _make_room(self) -> None:
        while self._spares and self._total() > self._room:
            del self._spares[0]
        while self._kept and self._total() > self._room:
            self._forget_oldest()

    def _give_back(self, key: Hashable, keep: bool, other: int) -> None:
        with self._changed:
            self._changed.notify_all()
            holding = self._active[key]
            holding.users -= 1
            self._active_bytes -= other
            if holding.users:
                return
            del self._active[key]
            self._active_bytes -= holding.buffer.size
            if keep:
                self._kept[key] = holding
                self._kept_bytes += holding.buffer.size
            else:
                self._spares.append(holding.buffer)
            while self._kept_bytes > _KEPT_BYTES or len(self._kept) > _CACHE_ENTRIES:
                self._spares.append(self._forget_oldest())
            del self._spares[: -self._most_spares]

    def _forget_oldest(self) -> Buffer:
        buffer = self._kept.popitem(last=False)[1].buffer
        self._kept_bytes -= buffer.size
        return buffer

    def _total(self) -> int:
        return self._active_bytes + self._kept_bytes + sum(spare.size for spare in self._spares)
