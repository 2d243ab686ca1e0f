"""What a pool of threads shares: a memory budget, the things cached within it, and each task's stop signals."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.errors import InputError

T = TypeVar("T")
Buffer = NDArray[np.uint8]

_CACHE_SHARE = 8  # prepared folds may take this part of the budget
_CACHE_ENTRIES = 512
_SPARES = 4  # unused buffers that stay when none of them suits
_SLACK = 2**22
_KEPT_BYTES = 2**28  # the most that is kept of prepared folds, and of kernels, for later tasks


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
    """A buffer and what was built in it. Without a key, only the buffer is of use to others."""

    buffer: Buffer
    key: Hashable = None
    value: Any = None
    users: int = 0
    building: threading.Lock = field(default_factory=threading.Lock)


class Workspace:
    """Thread-safe. Its size changes how fast tasks run, never what they return."""

    def __init__(self, memory: int, threads: int) -> None:
        self._cache_room = memory // _CACHE_SHARE
        self._room = memory - self._cache_room
        self.share = self._room // threads  # what one task may take without making others wait
        self._changed = threading.Condition()
        self._holdings: list[_Holding] = []  # least recently used first
        self._reserved = 0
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
            needed = (size + scratch + other) * _CACHE_SHARE / (_CACHE_SHARE - 1)
            raise InputError(f"This table needs --memory {needed / 2**20 + 1:.0f}M or more.")
        with self._changed:
            while not self._fits(key, size, scratch + other):
                self._changed.wait(0.1)
                poll()
            self._reserved += other
            shared, own = self._take(key, size), self._take(None, scratch)
            self._evict(self._room - self._reserved)
        try:
            with shared.building:
                if shared.value is None:
                    shared.value = build(shared.buffer)
            yield shared.value, own.buffer
        finally:
            with self._changed:
                self._reserved -= other
                for holding in shared, own:
                    holding.users -= 1
                # Past the limit, the oldest kernels are forgotten, which makes their buffers spare.
                kept = 0
                for number, holding in enumerate(h for h in reversed(self._holdings) if not h.users):
                    kept += holding.buffer.size * (holding.key is not None)
                    if holding.key is None or kept > _KEPT_BYTES or number > _CACHE_ENTRIES:
                        holding.key = holding.value = None
                self._changed.notify_all()

    def trim(self) -> None:
        """Give back the memory that no task is using."""
        with self._changed:
            self._holdings = [holding for holding in self._holdings if holding.users]
            self._cache.clear()
            self._cached = 0

    def _fits(self, key: Hashable, size: int, more: int) -> bool:
        joins = key is not None and any(holding.key == key and holding.users for holding in self._holdings)
        in_use = sum(holding.buffer.size for holding in self._holdings if holding.users)
        return in_use + self._reserved + more + (0 if joins else size) <= self._room

    def _take(self, key: Hashable, size: int) -> _Holding:
        """What has the key; or a spare buffer of about the size, since fresh pages are slow; or a new one."""
        same = (h for h in self._holdings if key is not None and h.key == key)
        spares = [h for h in reversed(self._holdings) if h.key is None and not h.users]
        suitable = (h for h in spares if size <= h.buffer.size <= size + min(size, _SLACK))
        holding = next(same, None) or next(suitable, None)
        if holding is None:
            for spare in spares[_SPARES:]:
                self._holdings.remove(spare)
            self._evict(self._room - self._reserved - size)
            holding = _Holding(
                new_buffer(size + min(size // 16, _SLACK))
            )  # the next fold may have a row more
        else:
            self._holdings.remove(holding)
        holding.key, holding.users = key, holding.users + 1
        self._holdings.append(holding)
        return holding

    def _evict(self, limit: int) -> None:
        excess = sum(holding.buffer.size for holding in self._holdings) - limit
        for holding in [holding for holding in self._holdings if not holding.users]:
            if excess > 0:
                excess -= holding.buffer.size
                self._holdings.remove(holding)
