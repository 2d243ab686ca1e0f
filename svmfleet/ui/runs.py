"""The page's searches. Each runs on a thread, into a result folder, whether or not a tab is open."""

import logging
import os
import shutil
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from svmfleet import running
from svmfleet.api import run_into_folder
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.strategy import Progress
from svmfleet.folder.writing import new_folder
from svmfleet.master.client import Client
from svmfleet.options.definitions import Options
from svmfleet.options.request import Request, request_from_table
from svmfleet.protocol.messages import JobInfo, explain
from svmfleet.result import Result
from svmfleet.running import Fleet, Local
from svmfleet.ui import tables
from svmfleet.ui.controls import page_options
from svmfleet.ui.folder import Missing, PageFolder, inside, only_file
from svmfleet.ui.records import Entry, FleetJob, Launch, Record, entry, read_record, write_record

DATA = "data"  # the folder, within a result's, that keeps its table
_PAUSE_SECONDS = 0.1
_CLOSING_SECONDS = 3.0


class _Stop(Exception):
    """Raised from the progress callback, which is how a caller ends a search."""


@dataclass
class _Run:
    folder: Path
    record: Record
    resumes: bool  # a job that has stopped on the fleet is set going again
    progress: Progress = field(default_factory=lambda: Progress("reading"))
    cancelled: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)

    def show(self, progress: Progress) -> None:
        self.progress = progress
        if self.stop.is_set():
            raise _Stop


class Runs:
    """Searches on this PC take turns, since each uses all its cores."""

    def __init__(self, folder: PageFolder, here: Local, fleet: Fleet | None) -> None:
        self.folder, self.fleet, self._here = folder, fleet, here
        self._active: dict[str, _Run] = {}  # by the folder's name, oldest first
        self._lock = threading.RLock()
        for found in self.entries():  # a fleet's jobs went on while the page was away
            record = read_record(folder.result(found.name))
            if found.state == "interrupted" and record and fleet and record.master == fleet.address:
                self._launch(folder.result(found.name), record)

    def entries(self) -> list[Entry]:
        """The latest first."""
        found = (self._entry(folder) for folder in self.folder.results())
        return sorted(filter(None, found), key=lambda own: -own.started)

    def entry(self, name: str) -> Entry:
        if (found := self._entry(self.folder.result(name))) is None:
            raise Missing(f"{name} is not a result.")
        return found

    def start(self, table: Path, values: dict[str, Any], on_fleet: bool) -> str:
        """Refuses what `svmfleet tune` would, or returns the name of the new folder."""
        master = self.the_fleet().address if on_fleet else None
        options = page_options(values)
        targets = request_from_table(tables.read(table, options), options).attachment.schema.targets
        folder = new_folder(table.stem, self.folder.root)
        (folder / DATA).mkdir()
        shutil.copy(table, folder / DATA)
        record = Record(started=time.time(), table=table.name, targets=targets, options=values, master=master)
        return self._launch(folder, record)

    def collect(self, info: JobInfo) -> str:
        """The name of the folder that has, or will soon have, the result of one of the fleet's jobs."""
        master, job = self.the_fleet().address, FleetJob(info.number, info.id)
        with self._lock:
            for folder in self.folder.results():
                if (record := read_record(folder)) and (record.master, record.job) == (master, job):
                    return self.resume(folder.name)
            record = Record(
                started=info.submitted, table=info.name, targets=info.targets, master=master, job=job
            )
            return self._launch(new_folder(Path(info.name).stem, self.folder.root), record)

    def resume(self, name: str) -> str:
        with self._lock:
            folder = self.folder.result(name)
            if self.entry(name).state in ("running", "elsewhere", "done") or not (
                record := read_record(folder)
            ):
                return name
            if record.master not in (None, self.fleet and self.fleet.address):
                raise InputError(f"This search is on a fleet. Start the page with --master {record.master}.")
            return self._launch(folder, record, resumes=True)

    def cancel(self, name: str) -> None:
        if run := self._active.get(name):
            run.cancelled = True
            run.stop.set()

    def delete(self, name: str) -> None:
        with self._lock:
            found = self.entry(name)
            if found.state in ("running", "elsewhere"):
                raise InputError("Cancel the search before you delete it.")
            if not found.own:
                raise InputError("The page deletes only the folders that it made.")
            shutil.rmtree(self.folder.result(name))

    def close(self) -> None:
        """Local searches keep what they have finished. A fleet's go on."""
        runs = list(self._active.values())
        for run in runs:
            run.stop.set()
        for run in runs:
            run.ended.wait(_CLOSING_SECONDS if run.record.master is None else 0)

    def the_fleet(self) -> Fleet:
        if self.fleet is None:
            raise Missing("Start `svmfleet ui` with --master to use a fleet.")
        return self.fleet

    def _entry(self, folder: Path) -> Entry | None:
        with self._lock:
            run, found = self._active.get(folder.name), entry(folder)
        return structs.replace(found, state="running", progress=run.progress) if found and run else found

    def _launch(self, folder: Path, record: Record, *, resumes: bool = False) -> str:
        run = _Run(folder, record, resumes)
        with self._lock:
            self._note(run, stopped=None, reason="", launch=Launch.of(os.getpid()))
            self._active[folder.name] = run
        threading.Thread(target=self._work, args=(run,), daemon=True).start()
        return folder.name

    def _note(self, run: _Run, **changes: Any) -> None:
        with self._lock:  # Windows cannot replace a file that is being read
            run.record = structs.replace(run.record, **changes)
            write_record(run.folder, run.record)

    def _work(self, run: _Run) -> None:
        stopped, reason = None, ""
        try:
            (self._run_here if run.record.master is None else self._run_on_fleet)(run)
        except _Stop:
            stopped = "cancelled" if run.cancelled else None
        except Exception as error:
            if not isinstance(error, SvmfleetError):
                logging.getLogger(__name__).exception("The search in %s failed.", run.folder)
            stopped, reason = "failed", explain(error)
        with self._lock:
            del self._active[run.folder.name]
            self._note(run, stopped=stopped, reason=reason, launch=None)
        run.ended.set()

    def _run_here(self, run: _Run) -> None:
        while next(other for other in list(self._active.values()) if other.record.master is None) is not run:
            run.show(Progress("queued"))
            time.sleep(_PAUSE_SECONDS)
        request, options = _request(run)
        run_into_folder(request, self._here, options, run.show)

    def _run_on_fleet(self, run: _Run) -> None:
        fleet = replace(self.the_fleet(), name=run.record.table)
        if (job := run.record.job) is None:
            request, _ = _request(run)
            run.show(Progress("sending"))
            info = running.submit(request.job, request.data, fleet, request.packed())
            self._note(run, job=(job := FleetJob(info.number, info.id)))
        with Client(fleet.address, fleet.token) as client:
            info = job.on(client)
            if run.resumes and info.state in ("cancelled", "failed"):
                client.resume(info)
            try:
                running.wait_for(info, client, run.show)
            except _Stop:
                if run.cancelled:
                    client.cancel(info)
                raise
            except SvmfleetError:
                if client.status(info).state != "cancelled":
                    raise
                run.cancelled = True  # by someone else
                raise _Stop from None
        _save(running.fetch(info, fleet), run.folder)


def _save(stored: running.Stored, folder: Path) -> None:
    """With a report, which is how the page shows a result, even if the job was submitted without one."""
    request = Request.unpack(stored.job, stored.data, stored.attachment)
    options = structs.replace(request.attachment.options, report=True)
    request = replace(request, attachment=structs.replace(request.attachment, options=options))
    Result(request, stored.finished).save(folder)


def kept_table(folder: Path) -> Path:
    return only_file(inside(folder, DATA))


def _request(run: _Run) -> tuple[Request, Options]:
    table = kept_table(run.folder)
    options = structs.replace(page_options(run.record.options), data=str(table), out=str(run.folder))
    return request_from_table(tables.read(table, options), options), options
