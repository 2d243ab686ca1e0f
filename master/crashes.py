"""Counts each PC's crashes, and rests one that keeps crashing, for longer each time."""

from collections.abc import Collection
from typing import NamedTuple

_FIRST_REST_SECONDS = 15.0  # after the second crash in a row; one may be a task's fault
_REST_GROWTH = 4
_LONGEST_REST_SECONDS = 3600.0


class Streak(NamedTuple):
    crashes: int  # with no task finished in between
    rest: float
    rests_until: float


class Crashes:
    """A worker's process has a new id after each crash, and inherits the streak of the one it replaces."""

    def __init__(self) -> None:
        self.streaks: dict[str, Streak] = {}

    def add(self, worker: str, successor: str, now: float) -> None:
        """A successor tells of the crash again if it did not hear the answer."""
        before = self.streaks.pop(worker, None)
        if before is None:
            self.streaks.setdefault(successor, Streak(1, 0.0, now))
        else:
            rest = min(before.rest * _REST_GROWTH or _FIRST_REST_SECONDS, _LONGEST_REST_SECONDS)
            self.streaks[successor] = Streak(before.crashes + 1, rest, now + rest)

    def forgive(self, worker: str) -> None:
        self.streaks.pop(worker, None)

    def is_sound(self, worker: str) -> bool:
        return worker not in self.streaks

    def on_trial(self, workers: Collection[str]) -> dict[str, Streak]:
        """Those that keep crashing. There are none unless a sound worker is here to do the work instead."""
        faulty = {
            worker: streak for worker, streak in self.streaks.items() if streak.rest and worker in workers
        }
        return faulty if faulty and any(map(self.is_sound, workers)) else {}
