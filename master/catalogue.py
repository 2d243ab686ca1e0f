"""The master's jobs and their states, kept in step with the journal."""

import time
from contextlib import suppress

from msgspec import Struct, structs

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.strategy import Progress
from svmfleet.master.journal import Journal, JournalError
from svmfleet.protocol.blobs import describe, split
from svmfleet.protocol.codec import DecodeError, decode, encode
from svmfleet.protocol.logs import log
from svmfleet.protocol.messages import LISTED_TARGETS, Failure, JobInfo, Parts, Submit, explain, inert

_NO_PARTS = Parts(*[describe(b"")] * 3)


class Record(Struct, frozen=True):
    info: JobInfo
    parts: Parts


class _Schema(Struct):
    targets: tuple[str, ...]


class _Attachment(Struct):
    """All that the master reads of what a client attaches to a job."""

    schema: _Schema


class Catalogue:
    """One thread makes the changes, which wait for the disk. Any thread may read."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._records: dict[int, Record] = {}
        for number, packed in journal.records():
            self._remember(_read_record(number, packed), number=number)

    def records(self) -> list[Record]:
        return list(self._records.values())

    def find(self, number: int) -> Record | None:
        return self._records.get(number)

    def find_id(self, id: str) -> JobInfo | None:
        return next((record.info for record in self.records() if record.info.id == id), None)

    def get(self, number: int, id: str = "") -> Record:
        """With an id, only the very job that was submitted under it."""
        record = self.find(number)
        if record and id in ("", record.info.id):
            return record
        if id:
            raise SvmfleetError(
                f"The master no longer has the job that was number {number}. It was deleted, or the master"
                " was started on an older or another state folder. Submit it again."
            )
        raise InputError(f"The master has no job {number}. `svmfleet jobs` lists those that it has.")

    def add(self, submit: Submit, blobs: dict[bytes, list[bytes]]) -> JobInfo:
        """A client that did not hear the answer asks again, and gets the same job."""
        if known := self.find_id(submit.id):
            return known
        parts = submit.parts
        job = decode(b"".join(blobs[parts.job.digest]), Job)
        targets = _targets(b"".join(blobs[parts.attachment.digest]))
        info = JobInfo(
            number=0,
            name=inert(submit.name),
            state="running",
            submitted=time.time(),
            search=inert(job.search),
            metric=inert(job.metric),
            id=submit.id,
            targets=tuple(map(inert, targets[:LISTED_TARGETS])),
            target_count=len(targets),
        )
        record = Record(info, parts)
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
            return self.stop(number, progress, Failure(explain(error)))
        log.info("Job %d is done, after %d candidates", number, info.evaluations)
        return self._remember(record)

    def stop(self, number: int, progress: Progress, error: Failure | None = None) -> JobInfo:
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
        if record.parts == _NO_PARTS:
            raise SvmfleetError(_damaged_record(number))
        if record.parts.finished and self._journal.is_sound(record.parts.finished.digest):
            raise InputError(f"Job {number} is done. Fetch it with `svmfleet result {number}`.")
        info = structs.replace(record.info, state="running", error=None)
        record = Record(info, structs.replace(record.parts, finished=None))
        self._journal.update_job(number, encode(record))
        return self._remember(record)

    def finished_parts(self, number: int) -> Parts:
        """Checked, so that a client is told what to do about damage before it downloads anything."""
        info, parts = structs.astuple(self.get(number))
        if parts.finished is None:
            why = f" {info.error.reason}" if info.error else ""
            raise InputError(f"Job {number} has no result: its state is '{info.state}'.{why}")
        if not self._journal.is_sound(parts.finished.digest):
            raise SvmfleetError(
                f"The result of job {number} is damaged in the master's journal."
                f" `svmfleet resume {number}` computes it again."
            )
        if not all(self._journal.is_sound(blob.digest) for blob in (parts.job, parts.data, parts.attachment)):
            raise SvmfleetError(damaged_input(number))
        return self.get(number).parts

    def delete(self, number: int) -> JobInfo:
        record = self.get(number)
        if record.info.state == "running":
            raise InputError(f"Job {number} is running. Cancel it first.")
        keep = {blob.digest for other in self.records() if other is not record for blob in other.parts.blobs}
        self._journal.delete_job(number, keep)
        del self._records[number]
        log.info("Job %d was deleted", number)
        return record.info

    def _remember(self, record: Record, **changes: int) -> JobInfo:
        info = structs.replace(record.info, **changes)
        self._records[info.number] = Record(info, record.parts)
        return info


def with_progress(info: JobInfo, progress: Progress) -> JobInfo:
    return structs.replace(
        info,
        stage=progress.stage,
        fraction=progress.fraction,
        evaluations=progress.evaluations,
        best=progress.best,
    )


def damaged_input(number: int) -> str:
    return (
        f"The table or the options of job {number} are damaged in the master's journal."
        " Submit the same again, which also mends this job's copy."
    )


def _damaged_record(number: int) -> str:
    return f"The record of job {number} is damaged in the master's journal. Delete it and submit it again."


def _read_record(number: int, packed: bytes | None) -> Record:
    with suppress(DecodeError):
        return decode(packed or b"", Record)
    log.warning("%s", reason := _damaged_record(number))
    return Record(JobInfo(number, "", "failed", 0.0, "", "", error=Failure(reason)), _NO_PARTS)


def _targets(attachment: bytes) -> tuple[str, ...]:
    """A client need not attach anything."""
    with suppress(DecodeError):
        return decode(attachment, _Attachment).schema.targets
    return ()
