"""A worker's loop: it takes orders, fetches data, reports results, and finds a lost master again."""

import time
from collections.abc import Callable
from functools import cached_property

from msgspec import structs

from svmfleet.core.errors import SvmfleetError
from svmfleet.protocol.blobs import TransferError, serve
from svmfleet.protocol.keys import Keys
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import (
    BEAT_SECONDS,
    LEASE_SECONDS,
    MAX_MESSAGE,
    Blob,
    Bye,
    Chunk,
    Fetch,
    Hello,
    Orders,
    Refused,
    Report,
    Reports,
)
from svmfleet.protocol.sockets import Link, Mailbox, Unreachable, WrongToken
from svmfleet.worker.cache import DATA_SHARE, DataCache
from svmfleet.worker.pool import INLINE, Assignment, Execute, Pool, failure

_REPORTS_A_MESSAGE = MAX_MESSAGE // INLINE // 2
_RETRY_SECONDS = 0.2


class Worker:
    """Tasks go on, and their results are kept, while the master is away."""

    def __init__(self, address: str, keys: Keys, hello: Hello, load: Callable[[], Execute]) -> None:
        self._address = address
        self._keys = keys
        self._hello = hello
        self._load = load
        self._cache = DataCache(hello.memory)
        self._held: dict[bytes, Assignment] = {}
        self._waiting: list[Assignment] = []  # for their data
        self._ended: Mailbox[tuple[Assignment, Report]] = Mailbox()
        self._stopping = False
        self._joined = False
        self._trouble: str | None = ""  # why it is not with the master; None while it is

    def stop(self) -> None:
        """From any thread or signal handler."""
        self._stopping = True

    def run(self) -> None:
        while not self._stopping:
            try:
                with Link(self._address, self._keys) as link:
                    self._serve(link)
            except (Unreachable, WrongToken) as error:
                # Once a token has worked, a refusal is more likely a proxy whose master is restarting.
                if isinstance(error, WrongToken) and not self._joined:
                    raise
                if str(error) != self._trouble:
                    log.warning("%s Trying again.", error)
                self._trouble = str(error)
                time.sleep(_RETRY_SECONDS)

    @cached_property
    def _pool(self) -> Pool:
        memory = self._hello.memory
        return Pool(self._hello.threads, memory - memory // DATA_SHARE, self._load(), self._ended.put)

    def _serve(self, link: Link) -> None:
        _ = self._pool  # compiling comes after the token is known to be right, and before tasks are promised
        link.send(structs.replace(self._hello, holding=tuple(self._held)))
        for table in self._cache.tables.values():
            if table.download:
                table.download.reconnected()
        reports = [assignment.report for assignment in self._held.values() if assignment.report]
        link.heard = beat = time.monotonic()
        while True:
            reports += self._collect()
            self._advance_waiting(link)
            if reports or time.monotonic() - beat >= BEAT_SECONDS:
                beat = time.monotonic()
                for start in range(0, len(reports) or 1, _REPORTS_A_MESSAGE):
                    link.send(Reports(tuple(reports[start : start + _REPORTS_A_MESSAGE])))
            if self._stopping:
                link.send(Bye())
                link.close(linger_seconds=0.5)
                return
            reports = self._listen(link)

    def _listen(self, link: Link) -> list[Report]:
        """Wait for a message or a finished task. Returns the reports that the master asks for again."""
        match link.receive(BEAT_SECONDS / 5, self._ended.fileno()):
            case Orders() as orders:
                if self._trouble is not None:
                    log.info("Joined the master at %s with %d threads", link.address, self._hello.threads)
                    self._joined, self._trouble = True, None
                    self._hello = structs.replace(self._hello, crashed="")
                return self._obey(orders)
            case Chunk() as chunk:
                self._add(chunk)
            case Fetch() as fetch:
                link.send(serve(fetch, self._large_results()))
            case Refused(reason) if self._trouble is None:  # of one request, as after a failed read of a disk
                raise Unreachable(reason)
            case Refused(reason):
                raise SvmfleetError(reason)
            case Bye():
                raise Unreachable(f"The master at {link.address} had given this worker up.")
            case None if time.monotonic() - link.heard > LEASE_SECONDS:
                raise Unreachable(f"The master at {link.address} has gone silent.")
        return []

    def _obey(self, orders: Orders) -> list[Report]:
        for key in orders.stored:
            if key in self._held and self._held[key].report:
                del self._held[key]
        for key in orders.drop:
            if assignment := self._held.pop(key, None):
                assignment.control.cancelled = True
        for key in orders.expire:
            if assignment := self._held.get(key):
                assignment.control.expired = True
        again = []
        for order in orders.start:
            if order.key not in self._held:
                self._held[order.key] = assignment = Assignment(order)
                if order.data is None:
                    self._pool.add(assignment, None)
                else:
                    self._waiting.append(assignment)
            elif report := self._held[order.key].report:
                again.append(report)
        return again

    def _collect(self) -> list[Report]:
        reports = []
        for assignment, report in self._ended.drain():
            if not assignment.control.cancelled:
                assignment.report = report
                reports.append(report)
        return reports

    def _advance_waiting(self, link: Link) -> None:
        """Start the tasks whose data is here, and fetch the others'. One without room blocks the rest."""
        queue, self._waiting = [a for a in self._waiting if not a.control.cancelled], []
        for place, assignment in enumerate(queue):
            blob = assignment.order.data
            assert blob is not None
            try:
                table = self._cache.get(blob.digest) or self._cache.admit(
                    blob, self._data_in_use(queue[place:])
                )
            except SvmfleetError as error:
                self._ended.put((assignment, failure(assignment.order, error)))
                continue
            if table is None:
                self._waiting += queue[place:]
                return
            if table.download and not table.download.done:
                for request in table.download.requests():
                    link.send(request)
                self._waiting.append(assignment)
            else:
                table.download = None
                self._pool.add(assignment, table)

    def _data_in_use(self, later: list[Assignment]) -> set[bytes]:
        ahead = set(self._held.values()).difference(later)
        return {
            assignment.order.data.digest
            for assignment in ahead
            if assignment.order.data and not assignment.report
        }

    def _add(self, chunk: Chunk) -> None:
        table = self._cache.tables.get(chunk.digest)
        if table and table.download:
            try:
                table.download.add(chunk)
            except TransferError:
                self._give_up(table.blob)

    def _give_up(self, table: Blob) -> None:
        """The connection is authenticated, so the master's copy is at fault, and asking again is no use."""
        del self._cache.tables[table.digest]
        error = SvmfleetError("The master's copy of the table is damaged. Submit the same again to mend it.")
        for assignment in self._waiting:
            if assignment.order.data == table:
                self._ended.put((assignment, failure(assignment.order, error)))
        self._waiting = [assignment for assignment in self._waiting if assignment.order.data != table]

    def _large_results(self) -> dict[bytes, bytes]:
        reports = ((a.report.result, a.large_result) for a in self._held.values() if a.report)
        return {result.digest: content for result, content in reports if isinstance(result, Blob)}
