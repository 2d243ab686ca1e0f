"""Names the workers, and remembers for a while those that have gone."""

from collections.abc import Collection
from itertools import count

from msgspec import structs

from svmfleet.protocol.messages import MAX_NAME, WorkerInfo, inert

_REMEMBERED = 1000
_REMEMBERED_SECONDS = 24 * 3600.0


def free_name(wanted: str, taken: Collection[str]) -> str:
    base = inert(wanted, MAX_NAME - 8)
    return next(name for n in count(1) if (name := f"{base} ({n})" if n > 1 else base) not in taken)


class Absentees:
    """A worker is listed until another joins under its name."""

    def __init__(self) -> None:
        self._gone: dict[str, tuple[WorkerInfo, float]] = {}  # with when it was last heard

    def add(self, info: WorkerInfo, now: float) -> None:
        self._gone[info.name] = info, now - info.silent
        if len(self._gone) > _REMEMBERED:
            del self._gone[next(iter(self._gone))]

    def discard(self, name: str) -> None:
        self._gone.pop(name, None)

    def infos(self, now: float) -> list[WorkerInfo]:
        infos = (structs.replace(info, silent=now - heard) for info, heard in self._gone.values())
        return [info for info in infos if info.silent < _REMEMBERED_SECONDS]
