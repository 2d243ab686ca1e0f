"""Everything that may cross the wire. Jobs, tasks and results travel packed, so this needs no numpy."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from svmfleet.core.errors import SvmfleetError
from svmfleet.protocol.codec import DecodeError, decode, encode

PROTOCOL = 2  # raise it with any change to these messages

MAX_MESSAGE = 2**24
MAX_TASK = MAX_MESSAGE // 2
CHUNK = 2**20
MAX_BLOB = 2**31  # a data set, a model or a job's attachment
MAX_THREADS = 4096
MAX_NAME = 100
MAX_TEXT = 2000
LISTED_TARGETS = 8

BEAT_SECONDS = 0.5
LEASE_SECONDS = 15.0  # either side gives up on the other after this much silence

Key = Annotated[bytes, Meta(max_length=20)]
Digest = Annotated[bytes, Meta(min_length=32, max_length=32)]
Name = Annotated[str, Meta(max_length=MAX_NAME)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Count = Annotated[int, Meta(ge=0, le=2**62)]
State = Literal["running", "done", "failed", "cancelled"]


class _Message(Struct, frozen=True, tag=True, array_like=True):
    pass


class Blob(Struct, frozen=True, array_like=True):
    """Bytes that the receiver pulls from the sender, chunk by chunk."""

    digest: Digest  # SHA-256
    size: Annotated[int, Meta(ge=0, le=MAX_BLOB)]


class Fetch(_Message, frozen=True):
    digest: Digest
    place: Count


class Chunk(_Message, frozen=True):
    digest: Digest
    place: Count
    content: Annotated[bytes, Meta(max_length=CHUNK)] | None  # None: the sender no longer has the blob


class Refused(_Message, frozen=True):
    reason: Text
    bad_input: bool = False


class Failure(Struct, frozen=True):
    """Why a job failed."""

    reason: Text
    bad_input: bool = False
    no_model: bool = False


# Between a worker and the master. One connection is one session, which starts with Hello.


class Hello(_Message, frozen=True):
    version: Name
    id: Name  # of this process
    name: Name
    threads: Annotated[int, Meta(ge=1, le=MAX_THREADS)]
    memory: Count
    holding: tuple[Key, ...] = ()  # tasks from an earlier session, running or not yet acknowledged
    crashed: Name = ""  # the id of the process that this one replaces
    kind: Name = ""  # its system, processor and libraries, on which the last digits of a result depend


class Order(Struct, frozen=True, array_like=True):
    key: Key
    data: Blob | None  # None for a task that needs no table
    task: bytes


class Orders(_Message, frozen=True):
    """With nothing in it, the master's heartbeat."""

    start: tuple[Order, ...] = ()
    drop: tuple[Key, ...] = ()
    expire: tuple[Key, ...] = ()  # their job's time limit has passed
    stored: tuple[Key, ...] = ()  # these results need not be kept any longer


class Report(Struct, frozen=True, array_like=True):
    key: Key
    result: bytes | Blob | None  # None after an error or the time limit
    seconds: Annotated[float, Meta(ge=0, le=1e9)] = 0.0
    error: Text | None = None
    too_large: bool = False  # the error is that the task or its table does not fit the worker's memory


class Reports(_Message, frozen=True):
    """With nothing in it, a worker's heartbeat."""

    reports: tuple[Report, ...] = ()


class Bye(_Message, frozen=True):
    """A worker hands its tasks back, or the master ends a session or an upload that it does not know."""


# Between a client and the master: one request, then one reply.


class JobInfo(Struct, frozen=True):
    number: Count
    name: Name
    state: State
    submitted: float  # Unix time
    search: Name
    metric: Name
    stage: Name = "waiting"  # for a worker; then "search" and "finish"
    fraction: float = 0.0
    evaluations: Count = 0
    best: float | None = None
    running: Count = 0  # tasks that workers hold
    error: Failure | None = None
    id: Name = ""  # unlike the number, never the same for two jobs, whatever happens to the master's state
    targets: tuple[Name, ...] = ()  # the first LISTED_TARGETS
    target_count: Count = 0
    waiting_for: Text = ""  # in the stage "waiting", such as "a worker"


class WorkerInfo(Struct, frozen=True):
    name: Name
    threads: Count
    memory: Count
    busy: Count  # threads
    tasks: Count  # finished since the worker connected
    jobs: tuple[Count, ...]
    silent: float  # seconds since the master last heard from it
    # Resting: it keeps crashing, and gets no tasks for a while. Lost: it went without a word.
    state: Literal["ready", "resting", "lost", "left"] = "ready"
    note: Text = ""  # the state in words, with its cause; empty while it is ready
    kind: Name = ""

    @property
    def connected(self) -> bool:
        return self.state in ("ready", "resting")


class Parts(_Message, frozen=True):
    """A job's packed Job, Dataset and attachment and, once it is done, its Finished."""

    job: Blob
    data: Blob
    attachment: Blob
    finished: Blob | None = None

    @property
    def blobs(self) -> list[Blob]:
        return [blob for blob in (self.job, self.data, self.attachment, self.finished) if blob]


class Submit(_Message, frozen=True):
    version: Name
    name: Name
    parts: Parts
    id: Annotated[str, Meta(min_length=1, max_length=MAX_NAME)]  # random, and the same when it is sent again


class Ask(_Message, frozen=True):
    action: Literal["status", "cancel", "resume", "delete", "parts"]
    job: Count
    id: Name = ""  # if given, the job must have it


class Ping(_Message, frozen=True):
    """The master sends it back at once, which tells one that is waiting for its disk from a frozen one."""


class Survey(_Message, frozen=True):
    what: Literal["jobs", "workers"]


class Jobs(_Message, frozen=True):
    jobs: tuple[JobInfo, ...]


class Workers(_Message, frozen=True):
    workers: tuple[WorkerInfo, ...]


ToMaster = Hello | Reports | Bye | Fetch | Chunk | Submit | Ask | Survey | Ping
FromMaster = Orders | Bye | Fetch | Chunk | Refused | Jobs | Workers | Parts | Ping

_HEADER = b"svmfleet" + PROTOCOL.to_bytes(2)  # the same ten bytes open a message in every release


class ProtocolMismatch(SvmfleetError):
    def __init__(self, theirs: int) -> None:
        super().__init__(
            f"The other side speaks svmfleet protocol {theirs} and this side protocol {PROTOCOL}."
            " Install the same release on both."
        )


def pack(message: ToMaster | FromMaster) -> bytes:
    return _HEADER + encode(message)


def unpack(frame: bytes, kinds: Any) -> Any:
    """`kinds` is ToMaster or FromMaster."""
    if not len(_HEADER) < len(frame) <= MAX_MESSAGE or not frame.startswith(_HEADER[:-2]):
        raise DecodeError("not a svmfleet message")
    if not frame.startswith(_HEADER):
        raise ProtocolMismatch(int.from_bytes(frame[len(_HEADER) - 2 : len(_HEADER)]))
    return decode(memoryview(frame)[len(_HEADER) :], kinds)


def version() -> str:
    """What a master, its workers and whoever submits to it must have in common."""
    from importlib import metadata

    from svmfleet.core.numerics import NUMERICS

    return f"{metadata.version('svmfleet')} (numerics {NUMERICS})"


def explain(error: BaseException) -> str:
    """An error as a Text. One that was not written for users keeps its type."""
    text = str(error) if isinstance(error, SvmfleetError) else f"{type(error).__name__}: {error}"
    return inert(text, MAX_TEXT)


def inert(text: str, limit: int = MAX_NAME) -> str:
    """One line that cannot drive a terminal or forge an entry in a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:limit])[:limit]
