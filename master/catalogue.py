"""The master's jobs and their states, kept in step with the journal."""

import time

from msgspec import Struct, structs

from svmfleet.core.errors import InputError
from svmfleet.core.jobs.job import Job
from svmfleet.core.strategy import Progress
from svmfleet.master.journal import Journal, JournalError
from svmfleet.protocol.blobs import describe, split
from svmfleet.protocol.codec import decode, encode
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import JobInfo, Parts, Refused, explain, inert


class Record(Struct, frozen=True):
    info: JobInfo
    parts: Parts


class Catalogue:
    """One thread makes the changes, which wait for the disk. Any thread may read."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._records: dict[int, Record] = {}
        for number, packed in journal.records():
            self._remember(decode(packed, Record), number=number)

    def records(self) -> list[Record]:
        return list(self._records.values())

    def find(self, number: int) -> Record | None:
        return self._records.get(number)

    def get(self, number: int) -> Record:
        if record := self.find(number):
            return record
        raise InputError(f"The master has no job {number}. `svmfleet jobs` lists those that it has.")

    def finished_parts(self, number: int) -> Parts:
        record = self.get(number)
        if record.info.state != "done":
            why = f" {record.info.error.reason}" if record.info.error else ""
            raise InputError(f"Job {number} has no result: its state is '{record.info.state}'.{why}")
        return record.parts

    def add(self, name: str, parts: Parts, blobs: dict[bytes, list[bytes]]) -> JobInfo:
        job = decode(b"".join(blobs[parts.job.digest]), Job)
        record = Record(
            JobInfo(0, inert(name), "running", time.time(), inert(job.search), inert(job.metric)), parts
        )
        info = self._remember(record, number=self._journal.add_job(encode(record), blobs))
        log.info("Job %d submitted: %r, %.1f MB of data", info.number, info.name, parts.data.size / 1e6)
        return info

    def complete(self, number: int, progress: Progress, finished: bytes) -> JobInfo:
        record = self.get(number)
        if record.info.state != "running":
            return record.info
        try:
            blob = describe(finished)
            info = structs.replace(with_progress(record.info, progress), state="done")
            record = Record(info, structs.replace(record.parts, finished=blob))
            self._journal.complete_job(number, encode(record), {blob.digest: split(finished)})
        except (JournalError, InputError) as error:
            return self.stop(number, progress, Refused(explain(error)))
        log.info("Job %d is done, after %d candidates", number, info.evaluations)
        return self._remember(record)

    def stop(self, number: int, progress: Progress, error: Refused | None = None) -> JobInfo:
        """The job has failed or, with no error, is cancelled. It stops even if the disk is full."""
        record = self.get(number)
        if record.info.state != "running":
            return record.info
        state = "failed" if error else "cancelled"
        record = Record(
            structs.replace(with_progress(record.info, progress), state=state, error=error), record.parts
        )
        log.info("Job %d %s", number, f"failed: {inert(error.reason, 500)}" if error else "was cancelled")
        try:
            self._journal.update_job(number, encode(record))
        except JournalError as trouble:
            log.warning("Job %d will carry on if the master restarts. %s", number, trouble)
        return self._remember(record)

    def cancel(self, number: int, progress: Progress) -> JobInfo:
        if self.get(number).info.state in ("done", "failed"):
            raise InputError(f"Job {number} has already ended.")
        return self.stop(number, progress)

    def resume(self, number: int) -> JobInfo:
        record = self.get(number)
        if record.info.state == "done":
            raise InputError(f"Job {number} is done. Fetch it with `svmfleet result {number}`.")
        record = Record(structs.replace(record.info, state="running", error=None), record.parts)
        self._journal.update_job(number, encode(record))
        return self._remember(record)

    def delete(self, number: int) -> JobInfo:
        record = self.get(number)
        if record.info.state == "running":
            raise InputError(f"Job {number} is running. Cancel it first.")
        shared = {
            blob.digest for other in self.records() if other is not record for blob in other.parts.blobs
        }
        self._journal.delete_job(number, {blob.digest for blob in record.parts.blobs} - shared)
        del self._records[number]
        log.info("Job %d was deleted", number)
        return record.info

    def _remember(self, record: Record, **changes: int) -> JobInfo:
        info = structs.replace(record.info, **changes)
        self._records[info.number] = Record(info, record.parts)
        return info


def with_progress(info: JobInfo, progress: Progress) -> JobInfo:
    return structs.replace(info, **structs.asdict(progress))
