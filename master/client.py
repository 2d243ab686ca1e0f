"""Talks to a master: submits jobs, watches and manages them, and fetches what they produced."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Self, TypeVar

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.protocol.blobs import Download, describe, serve
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.messages import (
    Ask,
    Blob,
    Chunk,
    Fetch,
    FromMaster,
    JobInfo,
    Jobs,
    Parts,
    Refused,
    Submit,
    Survey,
    ToMaster,
    WorkerInfo,
    Workers,
    inert,
    version,
)
from svmfleet.protocol.sockets import Link, Unreachable, WrongToken

M = TypeVar("M", bound=FromMaster)

_REPLY_SECONDS = 60.0  # storing a large data set on a slow disk takes a while
_OUTAGE_SECONDS = 600.0


class Client:
    """For one thread at a time. It connects on first use, and again after the connection has broken."""

    def __init__(self, address: str, token: str) -> None:
        self._address = address
        self._keys = derive_keys(token)
        self._link: Link | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None

    def submit(self, name: str, job: bytes, data: bytes, attachment: bytes = b"") -> int:
        """Takes a packed Job and Dataset. Returns the job's number once all is on the master's disk."""
        parts = Parts(describe(job), describe(data), describe(attachment))
        contents = {
            b.digest: content for b, content in zip(parts.blobs, (job, data, attachment), strict=True)
        }
        return self._call([Submit(version(), inert(name), parts)], Jobs, contents).jobs[0].number

    def jobs(self) -> tuple[JobInfo, ...]:
        return self._call([Survey("jobs")], Jobs).jobs

    def workers(self) -> tuple[WorkerInfo, ...]:
        return self._call([Survey("workers")], Workers).workers

    def status(self, job: int) -> JobInfo:
        return self._call([Ask("status", job)], Jobs).jobs[0]

    def cancel(self, job: int) -> None:
        self._call([Ask("cancel", job)], Jobs)

    def resume(self, job: int) -> None:
        """Carry on with a job that failed or was cancelled."""
        self._call([Ask("resume", job)], Jobs)

    def delete(self, job: int) -> None:
        self._call([Ask("delete", job)], Jobs)

    def parts(self, job: int) -> Parts:
        """What `download` can fetch of a job that is done."""
        return self._call([Ask("parts", job)], Parts)

    def download(self, blob: Blob) -> bytes:
        download = Download(blob)
        try:
            while not download.done:
                download.add(self._call(download.requests(), Chunk))
        except BaseException:
            self.close()  # chunks may still be on their way
            raise
        return b"".join(download.chunks)

    def watch(self, job: int) -> Iterator[JobInfo | None]:
        """The job's status until it is done; None while the master is away. Raises if it ends otherwise."""
        info = self.status(job)
        start = time.monotonic()
        while info.state == "running":
            yield info
            time.sleep(min(0.005 + (time.monotonic() - start) / 50, 0.2))  # a short job ends promptly
            info = yield from self._status_when_back(job)
        if info.state != "done":
            raise _error(info.error or Refused(f"Job {job} was cancelled."))
        yield info

    def _status_when_back(self, job: int) -> Generator[None, None, JobInfo]:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return self.status(job)
            except (Unreachable, WrongToken) as error:  # a proxy whose master is away looks like the latter
                if time.monotonic() > deadline:
                    raise Unreachable(f"{error} Job {job} goes on when the master is back.") from None
            yield None

    def _call(self, requests: Sequence[ToMaster], kind: type[M], offer: Mapping[bytes, bytes] = {}) -> M:
        if self._link and self._link.has_broken():
            self.close()
        try:
            link = self._link = self._link or Link(self._address, self._keys)
            for request in requests:
                link.send(request)
            while isinstance(reply := _await(link), Fetch):
                link.send(serve(reply, offer))
            if isinstance(reply, kind):
                return reply
            raise _error(
                reply if isinstance(reply, Refused) else Refused("The master's reply made no sense.")
            )
        except BaseException:
            self.close()  # so that a late reply cannot be taken for the next one
            raise


def _await(link: Link) -> FromMaster:
    for _ in range(int(_REPLY_SECONDS * 10)):  # Windows hears Ctrl-C only between waits
        if (reply := link.receive(0.1)) is not None:
            return reply
    raise Unreachable(f"The master at {link.address} has stopped answering.")


def _error(refusal: Refused) -> SvmfleetError:
    return (InputError if refusal.bad_input else SvmfleetError)(refusal.reason)
