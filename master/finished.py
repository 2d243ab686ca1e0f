"""What a job leaves behind, wherever it ran."""

from msgspec import Struct

from svmfleet.core.jobs.job import Outcome
from svmfleet.protocol.codec import decode
from svmfleet.protocol.migrations import from_format_1


class Seconds(Struct, frozen=True):
    search: float  # until the final fit starts, without compiling or loading the solver
    total: float


class Work(Struct, frozen=True):
    """What one worker or local thread contributed."""

    name: str
    tasks: int
    seconds: float  # inside tasks, summed over a worker's threads
    kind: str = ""  # a worker's system, processor and libraries


class Finished(Struct, frozen=True, eq=False):
    outcome: Outcome
    seconds: Seconds
    work: tuple[Work, ...] = ()
    notes: tuple[str, ...] = ()  # about the run, such as that it was resumed; the outcome has its own
    format: int = 2


class _Stamp(Struct):
    format: int = 1  # which had no such field


def read_finished(packed: bytes) -> Finished:
    """As this release or an older one stored it."""
    old = decode(packed, _Stamp).format == 1
    return decode(from_format_1(packed, "outcome", "model") if old else packed, Finished)
