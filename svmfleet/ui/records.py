"""What the page knows of a result folder: run.json for a search that it started, and result.json."""

import tomllib
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

import msgspec
import psutil
from msgspec import Struct

from svmfleet.core.errors import InputError
from svmfleet.master.client import Client
from svmfleet.protocol.messages import JobInfo
from svmfleet.storage import drafts

RECORD = "run.json"
SUMMARY = "result.json"


class FleetJob(Struct, frozen=True):
    """The number alone may pass to another job, when a master is restored from an older copy."""

    number: int
    id: str

    def on(self, client: Client) -> JobInfo:
        for info in client.jobs():
            if (info.number, info.id) == (self.number, self.id):
                return info
        raise InputError(f"The master no longer has job {self.number}.")


class Launch(Struct, frozen=True):
    """A process of `svmfleet ui`. Several may share a folder."""

    pid: int
    created: float  # tells it from a later process with the same pid

    @classmethod
    def of(cls, pid: int) -> Self | None:
        try:
            return cls(pid, psutil.Process(pid).create_time())
        except (psutil.Error, ValueError):
            return None


class Record(Struct, frozen=True, kw_only=True):
    """Enough to carry on with a search after a restart. Fields are only added."""

    started: float  # Unix time
    table: str
    targets: tuple[str, ...]
    options: dict[str, Any] = {}  # as the page gave them
    master: str | None = None
    job: FleetJob | None = None  # once the master has it
    stopped: Literal["cancelled", "failed"] | None = None
    reason: str = ""
    launch: Launch | None = None  # the one that is running it


class Entry(Struct, frozen=True, kw_only=True):
    """A line of the list of results."""

    name: str
    started: float
    table: str
    targets: tuple[str, ...]
    state: Literal["running", "elsewhere", "done", "cancelled", "failed", "interrupted"]
    reason: str = ""
    expected: str = ""  # the error to expect, in a few words
    on_fleet: bool = False
    own: bool = False  # the page made the folder, and so may delete it
    progress: object = None


class _Summary(Struct, frozen=True):
    targets: tuple[str, ...]
    estimate: dict[str, dict[str, Any]] | None = None


def write_record(folder: Path, record: Record) -> None:
    with drafts([folder / RECORD]) as (draft,):
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)))


def read_record(folder: Path) -> Record | None:
    try:
        return msgspec.json.decode((folder / RECORD).read_bytes(), type=Record)
    except (OSError, ValueError):
        return None


def entry(folder: Path) -> Entry | None:
    """The folder as it stands on the disk. None if it holds neither a result nor a search."""
    record = read_record(folder)
    try:
        done = _finished(folder, (folder / SUMMARY).stat().st_mtime)
    except (OSError, ValueError):
        done = None
    if record is None:
        return done
    alive = record.launch is not None and record.launch == Launch.of(record.launch.pid)
    return Entry(
        name=folder.name,
        started=record.started,
        table=record.table,
        targets=done.targets if done else record.targets,
        state="done" if done else "elsewhere" if alive else record.stopped or "interrupted",
        reason="" if done else record.reason,
        expected=done.expected if done else "",
        on_fleet=record.master is not None,
        own=True,
    )


@lru_cache(maxsize=4096)
def _finished(folder: Path, written: float) -> Entry:
    summary = msgspec.json.decode((folder / SUMMARY).read_bytes(), type=_Summary)
    data = tomllib.loads((folder / "job.toml").read_text("utf-8-sig")).get("data", "")
    return Entry(
        name=folder.name,
        started=written,
        table=PureWindowsPath(str(data)).name,  # knows both separators
        targets=summary.targets,
        state="done",
        expected=_expected(summary.estimate or {}),
    )


def _expected(estimate: dict[str, dict[str, Any]]) -> str:
    for key, word in ("accuracy", "accuracy"), ("r2", "R²"):
        if figures := [own[key] for own in estimate.values() if isinstance(own.get(key), float)]:
            ends = dict.fromkeys(f"{figure:.3f}" for figure in (min(figures), max(figures)))
            return f"{word} {' to '.join(ends)}"
    return ""
