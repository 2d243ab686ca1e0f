"""Talks to a master: submits jobs, watches and manages them, and fetches what they produced."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Literal, Self, TypeVar

from svmfleet.core.errors import InputError, NoModel, SvmfleetError
from svmfleet.protocol.blobs import Download, describe, serve
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import (
    Ask,
    Blob,
    Bye,
    Chunk,
    Failure,
    Fetch,
    FromMaster,
    JobInfo,
    Jobs,
    Parts,
    Ping,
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
T = TypeVar("T")

# A number means whichever job has it now. A JobInfo means that very job, even on a master that was restored
# from an older copy of its state and has given the number to another.
JobRef = int | JobInfo

SILENCE_SECONDS = 4.0  # a master that answers no ping for this long is taken to be frozen
_TRANSFER_SILENCE_SECONDS = 60.0  # on a slow network, a ping waits behind the chunks
_OUTAGE_SECONDS = 600.0
_WAIT_SECONDS = 0.1  # Windows hears Ctrl-C only between waits
_WAITS_A_PING = 5


class Client:
    """For one thread at a time. It connects on first use, and again after the connection has broken.

    Once it has reached the master, `submit`, `watch` and the downloads outlast an outage of ten minutes.
    The other methods raise Unreachable within seconds.
    """

    def __init__(self, address: str, token: str) -> None:
        self._address = address
        self._keys = derive_keys(token)
        self._link: Link | None = None
        self._reached = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None

    def submit(self, name: str, job: bytes, data: bytes, attachment: bytes = b"") -> JobInfo:
        """Takes a packed Job and Dataset. Returns once all is on the master's disk."""
        parts = Parts(describe(job), describe(data), describe(attachment))
        offer = {b.digest: content for b, content in zip(parts.blobs, (job, data, attachment), strict=True)}
        submit = Submit(version(), inert(name), parts, secrets.token_hex(16))
        return self._patiently(lambda: self._call([submit], Jobs, offer, _TRANSFER_SILENCE_SECONDS)).jobs[0]

    def jobs(self) -> tuple[JobInfo, ...]:
        return self._call([Survey("jobs")], Jobs).jobs

    def workers(self, *, absent: bool = False) -> tuple[WorkerInfo, ...]:
        """Those that are connected. With `absent`, also those that were lost or left in the last day."""
        infos = self._call([Survey("workers")], Workers).workers
        return tuple(info for info in infos if absent or info.connected)

    def status(self, job: JobRef) -> JobInfo:
        return self._call([_ask("status", job)], Jobs).jobs[0]

    def cancel(self, job: JobRef) -> None:
        self._call([_ask("cancel", job)], Jobs)

    def resume(self, job: JobRef) -> None:
        """Carry on with a job that failed or was cancelled."""
        self._call([_ask("resume", job)], Jobs)

    def delete(self, job: JobRef) -> None:
        self._call([_ask("delete", job)], Jobs)

    def parts(self, job: JobRef) -> Parts:
        """What `download` can fetch of a job that is done."""
        info = job if isinstance(job, JobInfo) else self.status(job)
        return self._patiently(lambda: self._call([_ask("parts", info)], Parts))

    def download(self, blob: Blob) -> bytes:
        download = Download(blob)

        def next_chunk() -> Chunk:
            self._drop_broken_link()
            if self._link is None:
                download.reconnected()
            return self._exchange(download.requests(), Chunk, {}, _TRANSFER_SILENCE_SECONDS)

        try:
            while not download.done:
                download.add(self._patiently(next_chunk))
        except BaseException:
            self.close()  # chunks may still be on their way
            raise
        return b"".join(download.chunks)

    def watch(self, job: JobRef) -> Iterator[JobInfo | None]:
        """The job's status until it is done; None while the master is away. Raises if it ends otherwise."""
        info = job if isinstance(job, JobInfo) else self.status(job)
        self._reached = True  # the job's description came from it, if through another client
        start, away_since = time.monotonic(), None
        while True:
            try:
                info = self.status(info)
            except (Unreachable, WrongToken) as error:
                away_since = away_since or time.monotonic()
                self._bear(error, away_since, f" Job {info.number} goes on when the master is back.")
                yield None
                continue
            if info.state not in ("running", "done"):
                raise _error(info.error or Failure(f"Job {info.number} was cancelled."))
            yield info
            if info.state == "done":
                return
            time.sleep(min(0.005 + (time.monotonic() - start) / 50, 0.2))  # a short job ends promptly
            away_since = None

    def _patiently(self, attempt: Callable[[], T]) -> T:
        """`attempt` must do no harm when it is repeated."""
        since = None
        while True:
            try:
                return attempt()
            except (Unreachable, WrongToken) as error:
                if since is None and self._reached:
                    log.warning("%s Trying again for up to %.0f minutes.", error, _OUTAGE_SECONDS / 60)
                since = since or time.monotonic()
                self._bear(error, since)

    def _bear(self, error: Unreachable | WrongToken, since: float, advice: str = "") -> None:
        """Once the token has worked, a refusal is more likely a proxy whose master is away."""
        if not self._reached:
            raise error
        if time.monotonic() - since > _OUTAGE_SECONDS:
            raise Unreachable(f"{error}{advice}") from None
        time.sleep(_WAIT_SECONDS)

    def _call(
        self,
        requests: Sequence[ToMaster],
        kind: type[M],
        offer: Mapping[bytes, bytes] = {},
        silence: float = SILENCE_SECONDS,
    ) -> M:
        self._drop_broken_link()
        return self._exchange(requests, kind, offer, silence)

    def _drop_broken_link(self) -> None:
        if self._link and self._link.has_broken():
            self.close()

    def _exchange(
        self, requests: Sequence[ToMaster], kind: type[M], offer: Mapping[bytes, bytes], silence: float
    ) -> M:
        try:
            link = self._link = self._link or Link(self._address, self._keys)
            self._reached = True
            for request in requests:
                link.send(request)
            while isinstance(reply := _await(link, silence), Fetch):
                link.send(serve(reply, offer))
            if isinstance(reply, kind):
                return reply
            if isinstance(reply, Bye):
                raise Unreachable(f"The master at {link.address} had given this upload up.")
            raise _error(
                reply if isinstance(reply, Refused) else Refused("The master's reply made no sense.")
            )
        except BaseException:
            self.close()  # so that a late reply cannot be taken for the next one
            raise


def _ask(action: Literal["status", "cancel", "resume", "delete", "parts"], job: JobRef) -> Ask:
    return Ask(action, job.number, job.id) if isinstance(job, JobInfo) else Ask(action, job)


def _await(link: Link, silence: float) -> FromMaster:
    """It counts waits and reads no clock, so that a client that was suspended does not blame the master."""
    heard = 0
    for wait in count(1):
        reply = link.receive(_WAIT_SECONDS)
        if isinstance(reply, Ping):
            heard = wait
        elif reply is not None:
            return reply
        if (wait - heard) * _WAIT_SECONDS > silence or wait * _WAIT_SECONDS > _OUTAGE_SECONDS:
            break
        if wait % _WAITS_A_PING == 0:
            link.send(Ping())
    raise Unreachable(f"The master at {link.address} has stopped answering.")


def _error(refusal: Refused | Failure) -> SvmfleetError:
    if isinstance(refusal, Failure) and refusal.no_model:
        return NoModel(refusal.reason)
    return (InputError if refusal.bad_input else SvmfleetError)(refusal.reason)
