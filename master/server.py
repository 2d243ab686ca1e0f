"""The master's loop, which reads messages and answers clients. Another thread waits for the disk."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from msgspec import structs

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.strategy import Progress
from svmfleet.master.catalogue import Catalogue
from svmfleet.master.dispatcher import Dispatcher
from svmfleet.master.job_driver import TICK, Plan
from svmfleet.master.job_thread import JobThread
from svmfleet.master.journal import Journal
from svmfleet.protocol import messages as wire
from svmfleet.protocol.blobs import Download
from svmfleet.protocol.codec import DecodeError
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.logs import log
from svmfleet.protocol.sockets import Listener, Mailbox

_REPLAY_SECONDS = 3.0
_LISTED_JOBS = 5000  # the newest, so that the list fits in one message
_COMPLAINT_SECONDS = 10.0


@dataclass
class _Upload:
    submit: wire.Submit
    downloads: list[Download]
    heard: float


class Server:
    """Listens from the moment it is made. `serve` returns after `stop`, from any thread or signal."""

    def __init__(self, journal: Journal, address: str, token: str, plan: Plan) -> None:
        self._journal = journal
        self._plan = plan
        self._version = wire.version()
        self._catalogue = Catalogue(journal)
        self._complained: dict[str, float] = {}
        self.listener = Listener(address, derive_keys(token), self._complain)
        self._mailbox: Mailbox[Callable[[], object]] = Mailbox()
        self._disk_thread = ThreadPoolExecutor(1, "disk")
        self._dispatcher = Dispatcher(self.listener.send, self._job_ended)
        self._uploads: dict[bytes, _Upload] = {}
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def serve(self) -> None:
        # After each socket call, this loop must wait for a busy strategy's turn to end.
        sys.setswitchinterval(0.001)
        try:
            self._resume_jobs()
            while not self._stopping:
                received = self.listener.receive(TICK, self._mailbox)
                for call in self._mailbox.drain():
                    call()
                for peer, *frames in received:
                    if reply := self._guarded(partial(self._handle, peer, frames)):
                        self.listener.send(peer, reply)
                self._dispatcher.step()
                stale = time.monotonic() - 4 * wire.LEASE_SECONDS
                self._uploads = {
                    peer: upload for peer, upload in self._uploads.items() if upload.heard > stale
                }
        finally:
            self._shut_down()

    def _resume_jobs(self) -> None:
        """Know the open tasks before workers come back, so that they can keep the ones that they hold."""
        for record in self._catalogue.records():
            if record.info.state == "running":
                log.info("Resuming job %d", record.info.number)
                self._follow_catalogue(record.info, resumed=True)
        deadline = time.monotonic() + _REPLAY_SECONDS
        for job_thread in self._dispatcher.job_threads.values():
            job_thread.replayed.wait(max(deadline - time.monotonic(), 0))

    def _shut_down(self) -> None:
        job_threads = self._dispatcher.job_threads
        for number in job_threads:
            self._dispatcher.stop_job(number)
        deadline = time.monotonic() + 1
        for job_thread in job_threads.values():
            job_thread.thread.join(max(deadline - time.monotonic(), 0))
        self._disk_thread.shutdown()
        self.listener.close()
        self._mailbox.close()

    def _handle(self, peer: bytes, frames: list[bytes]) -> wire.FromMaster | None:
        if len(frames) != 1:
            raise DecodeError("a message has one frame")
        message: wire.ToMaster = wire.unpack(frames[0], wire.ToMaster)
        is_worker = self._dispatcher.heard(peer)
        match message:
            case wire.Reports() | wire.Chunk() | wire.Bye() if is_worker:
                self._dispatcher.hear(peer, message)
            case wire.Reports():
                return wire.Bye()
            case wire.Hello() | wire.Submit() if message.version != self._version:
                reason = (
                    f"The master runs svmfleet {self._version}, but {wire.inert(message.name)!r} comes from"
                )
                reason += f" {wire.inert(message.version)}. Install the same release on both."
                self._complain(reason, "version")
                return wire.Refused(reason)
            case wire.Hello():
                self._dispatcher.hello(peer, message)
            case wire.Fetch(digest, place):
                self._on_disk_thread(
                    peer, lambda: wire.Chunk(digest, place, self._journal.chunk(digest, place))
                )
            case wire.Submit() if known := self._catalogue.find_id(message.id):
                return wire.Jobs((known,))
            case wire.Submit():
                parts = structs.replace(message.parts, finished=None)
                downloads = [Download(blob) for blob in parts.blobs]
                self._upload(peer, _Upload(structs.replace(message, parts=parts), downloads, 0.0), None)
            case wire.Chunk() if peer in self._uploads:
                self._upload(peer, self._uploads.pop(peer), message)
            case wire.Chunk():
                return wire.Bye()
            case wire.Ping():
                return message
            case wire.Survey("workers"):
                return wire.Workers(self._dispatcher.workers())
            case wire.Survey():
                records = self._catalogue.records()[-_LISTED_JOBS:]
                return wire.Jobs(tuple(self._dispatcher.live(record.info) for record in records))
            case wire.Ask(action, number, id):
                return self._ask(peer, action, self._catalogue.get(number, id).info)
        return None

    def _ask(self, peer: bytes, action: str, stored: wire.JobInfo) -> wire.FromMaster | None:
        catalogue, number = self._catalogue, stored.number
        if action == "parts":
            self._on_disk_thread(peer, partial(catalogue.finished_parts, number))
            return None
        info = self._dispatcher.live(stored)
        if action == "status":
            return wire.Jobs((info,))
        progress = Progress(info.stage, info.fraction, info.evaluations, info.best)
        changes: dict[str, Callable[[int], wire.JobInfo]] = {
            "cancel": partial(catalogue.cancel, progress=progress),
            "resume": catalogue.resume,
            "delete": catalogue.delete,
        }
        self._change(peer, partial(changes[action], number))
        return None

    def _upload(self, peer: bytes, upload: _Upload, chunk: wire.Chunk | None) -> None:
        if chunk is not None:
            next(download for download in upload.downloads if not download.done).add(chunk)
        if unfinished := next((download for download in upload.downloads if not download.done), None):
            upload.heard = time.monotonic()
            self._uploads[peer] = upload
            for request in unfinished.requests():
                self.listener.send(peer, request)
        else:
            blobs = {download.blob.digest: download.chunks for download in upload.downloads}
            self._change(peer, partial(self._catalogue.add, upload.submit, blobs))

    def _job_ended(self, job_thread: JobThread, end: bytes | wire.Failure) -> None:
        if isinstance(end, bytes):
            self._change(None, partial(self._catalogue.complete, job_thread.number, job_thread.progress, end))
        else:
            self._change(None, partial(self._catalogue.stop, job_thread.number, job_thread.progress, end))

    def _change(self, peer: bytes | None, change: Callable[[], wire.JobInfo]) -> None:
        """Jobs change one at a time, on the disk's thread, and their own threads follow in that order."""

        def work() -> wire.Jobs:
            info = change()
            self._mailbox.put(partial(self._follow_catalogue, info))
            return wire.Jobs((info,))

        self._on_disk_thread(peer, work)

    def _follow_catalogue(self, info: wire.JobInfo, *, resumed: bool = False) -> None:
        if info.state != "running":
            self._dispatcher.stop_job(info.number)
        elif info.number not in self._dispatcher.job_threads and (
            record := self._catalogue.find(info.number)
        ):
            job_thread = JobThread(
                record,
                self._journal,
                self._plan,
                lambda update: self._mailbox.put(partial(self._dispatcher.update, update)),
            )
            self._dispatcher.start_job(job_thread, resumed=resumed)

    def _on_disk_thread(self, peer: bytes | None, work: Callable[[], wire.FromMaster]) -> None:
        def work_and_reply() -> None:
            if (reply := self._guarded(work)) and peer is not None:
                self._mailbox.put(partial(self.listener.send, peer, reply))

        self._disk_thread.submit(work_and_reply)

    def _guarded(self, work: Callable[[], wire.FromMaster | None]) -> wire.FromMaster | None:
        """No request may bring the master down."""
        try:
            return work()
        except (DecodeError, wire.ProtocolMismatch) as error:
            self._complain(f"Refused a message: {wire.explain(error)}", "message")
            return wire.Refused(f"The master refused a message: {wire.explain(error)}")
        except Exception as error:
            if not isinstance(error, SvmfleetError):
                log.exception("A request raised")
            return wire.Refused(wire.explain(error), isinstance(error, InputError))

    def _complain(self, text: str, kind: str = "") -> None:
        """Rarely enough that nobody can fill the log from outside."""
        kind = kind or text
        if time.monotonic() >= self._complained.get(kind, 0.0):
            self._complained[kind] = time.monotonic() + _COMPLAINT_SECONDS
            log.warning("%s", text)
