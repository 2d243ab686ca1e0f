"""The thread on which the master drives one job, so that a slow or failing strategy stalls nothing else."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Literal, NamedTuple

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, NoModel, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.strategy import Progress
from svmfleet.master.catalogue import Record, damaged_input
from svmfleet.master.job_driver import TICK, JobDriver, Plan, Store, Ticket
from svmfleet.master.journal import Damaged, Journal, JournalError
from svmfleet.protocol.codec import decode, encode
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import Failure, explain


class Delivery(NamedTuple):
    ticket: Ticket
    result: bytes | None
    worker: str = ""
    name: str = ""
    seconds: float = 0.0
    kind: str = ""


class Update(NamedTuple):
    source: "JobThread"
    tickets: Sequence[Ticket] = ()
    stored: Sequence[Delivery] = ()
    expired: bool = False
    end: bytes | Failure | None = None  # a packed Finished, or why the job failed


class JobThread:
    def __init__(self, record: Record, journal: Journal, plan: Plan, post: Callable[[Update], None]) -> None:
        self.number = record.info.number
        self.parts = record.parts
        self.progress = Progress()
        self.replayed = threading.Event()  # the first tasks that the journal lacks have been posted
        self.inbox: SimpleQueue[Delivery | Literal["started", "stop"]] = SimpleQueue()
        self._journal = journal
        self._plan = plan
        self._post = post
        self._unsaved: list[Delivery] = []
        self.thread = threading.Thread(target=self._run, name=f"job {self.number}", daemon=True)
        self.thread.start()

    def unread(self) -> list[Delivery]:
        """What came too late for a job that has ended. Workers keep a result until it is acknowledged."""
        left = [self.inbox.get() for _ in range(self.inbox.qsize())]
        return [news for news in left if isinstance(news, Delivery)]

    def _run(self) -> None:
        end: bytes | Failure | None
        try:
            end = self._drive(self._driver())
        except Exception as error:
            if not isinstance(error, SvmfleetError):
                log.exception("The strategy of job %d raised", self.number)
            end = Failure(explain(error), isinstance(error, InputError), isinstance(error, NoModel))
        self._post(Update(self, stored=self._unsaved, end=end))
        self.replayed.set()

    def _driver(self) -> JobDriver:
        try:
            job = decode(self._journal.blob(self.parts.job.digest), Job)
            data = decode(self._journal.blob(self.parts.data.digest), Dataset)
        except Damaged:
            raise SvmfleetError(damaged_input(self.number)) from None
        store = Store(self._journal, self.parts.data.digest.hex(), self.number)
        return JobDriver(self._plan(job, data), job.time_limit, store)

    def _drive(self, driver: JobDriver) -> bytes | None:
        """Workers keep a result until it is stored, so commits can be rare and still lose nothing."""
        started = False
        try:
            self._hand_out(driver)
            self.replayed.set()
            while not driver.done:
                batch = self._news()
                self._unsaved += [news for news in batch if isinstance(news, Delivery)]
                for news in batch:
                    if isinstance(news, Delivery):
                        driver.finish(news.ticket, news.result, news.name, news.seconds, news.kind)
                    elif news == "stop":
                        return None
                    else:
                        started = True
                        driver.start_clock()
                self._hand_out(driver)
                if started and driver.expires():
                    self._post(Update(self, expired=True))
                if driver.save_if_due() and self._unsaved:
                    self._post(Update(self, stored=self._unsaved))
                    self._unsaved = []
            return encode(driver.finished())
        finally:
            with suppress(JournalError):  # these results are only computed again
                driver.save()

    def _news(self) -> list[Delivery | Literal["started", "stop"]]:
        try:
            first = self.inbox.get(timeout=TICK)
        except Empty:
            return []
        return [first, *(self.inbox.get() for _ in range(self.inbox.qsize()))]

    def _hand_out(self, driver: JobDriver) -> None:
        tickets = driver.take_packed()
        self.progress = driver.progress
        if tickets:
            self._post(Update(self, tickets))
