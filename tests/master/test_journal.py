"""The journal on its own, and under a master whose disk fills up."""

import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from lab import Lab, each_process

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import check
from svmfleet.master.catalogue import Catalogue
from svmfleet.master.finished import read_finished
from svmfleet.master.journal import FORMAT, Journal, JournalError
from svmfleet.protocol import disk
from svmfleet.protocol.codec import decode

BASIS = ("data", 1)


def test_a_journal_of_format_1_still_opens(tmp_path):
    """It holds a grid search on y = x² that is done, and the same job still waiting for workers."""
    path = shutil.copy(Path(__file__).with_name("journal-1.sqlite"), tmp_path)
    with Journal(Path(path)) as journal:
        done, waiting = Catalogue(journal).records()
        assert (done.info.number, done.info.state, waiting.info.state) == (1, "done", "running")
        data = decode(journal.blob(waiting.parts.data.digest), Dataset)
        check(decode(journal.blob(waiting.parts.job.digest), Job), data)
        model = read_finished(journal.blob(done.parts.finished.digest)).outcome.model
    assert model.predict(data.x) == pytest.approx(data.x**2, abs=0.1)


def test_a_later_format_and_a_foreign_file_are_refused_and_left_alone(tmp_path):
    later, foreign = tmp_path / "later", tmp_path / "foreign"
    database = sqlite3.connect(later)
    database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    database.close()
    foreign.write_bytes(b"not a database" * 100)
    before = later.read_bytes(), foreign.read_bytes()
    with pytest.raises(InputError, match=f"format {FORMAT + 1}.*Upgrade"):
        Journal(later)
    with pytest.raises(JournalError, match="not a database"):
        Journal(foreign)
    assert (later.read_bytes(), foreign.read_bytes()) == before


def test_a_new_journal_is_synced_from_its_first_table_on_and_so_is_its_folder(tmp_path, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **options):
        database = real(*arguments, **options)
        database.set_trace_callback(lambda statement: statements.append(statement.strip(" ;\n")))
        return database

    statements, synced = [], []
    monkeypatch.setattr(sqlite3, "connect", connect)
    monkeypatch.setattr(disk, "sync_names", synced.append)
    with Journal(tmp_path / "new/state/journal"):
        first = next(n for n, statement in enumerate(statements) if statement.startswith("CREATE"))
    assert {"PRAGMA synchronous = FULL", "PRAGMA fullfsync = ON"} <= set(statements[:first])
    assert sum("synchronous" in statement for statement in statements) == 1
    assert set(synced) == {tmp_path, tmp_path / "new"}


FILL_THE_DISK = """
import contextlib, os, pathlib, shutil, sys
from svmfleet.master.journal import Journal, JournalError

def fill(journal):
    for size in 10**6, 10**4, 10:
        with contextlib.suppress(JournalError):
            while True:
                journal.add_job(b"filler", {os.urandom(32): [bytes(size)]})

with Journal(pathlib.Path(sys.argv[1], "journal"), spare_room=True) as journal:
    first = journal.add_job(b"record", {b"table": [bytes(2**20)] * 10})
    journal.add_results(first, ("data", 1), [(os.urandom(20), bytes(1000)) for _ in range(20_000)])
    fill(journal)
    assert shutil.disk_usage(sys.argv[1]).free < 10**5
    digests = {digest for (digest,) in journal._read("SELECT digest FROM chunks")}
    journal.delete_job(first, keep=digests - {b"table"})
    assert shutil.disk_usage(sys.argv[1]).free > 30 * 10**6
    journal.add_job(b"record", {b"table": [bytes(2**20)] * 10})
    assert journal._read("PRAGMA integrity_check") == [("ok",)]
"""


@pytest.mark.skipif(not shutil.which("unshare"), reason="mounts a small disk")
def test_a_job_is_deleted_from_a_disk_that_the_journal_has_filled(tmp_path):
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=80m none "$0" && "$@"', tmp_path]
    if subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("this user may not mount a disk")
    subprocess.run([*on_small_disk, sys.executable, "-c", FILL_THE_DISK, tmp_path], check=True)


def test_one_owner_at_a_time(tmp_path):
    for _ in ("new", "existing"):
        with Journal(tmp_path / "journal"), pytest.raises(JournalError, match="Another svmfleet process"):
            Journal(tmp_path / "journal")


def test_a_write_that_does_not_fit_leaves_nothing_behind(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        journal.add_results(1, BASIS, [(b"first", b"result")])
        journal._db.execute("PRAGMA max_page_count = 20")
        with pytest.raises(JournalError, match=r"disk is full.*Free some space"):
            journal.add_results(1, BASIS, [(b"small", b"result"), (b"large", bytes(10**6))])
        assert journal.keys(1) == {b"first"}


def test_a_job_is_deleted_even_if_the_file_cannot_be_shrunk(tmp_path):
    def refuse_pragmas(action, *_):
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_PRAGMA else sqlite3.SQLITE_OK

    with Journal(tmp_path / "journal") as journal:
        journal._db.set_authorizer(refuse_pragmas)
        journal.delete_job(journal.add_job(b"record", {b"digest": [b"chunk"]}), keep=())
        assert (journal.records(), journal.chunk(b"digest", 0)) == ([], None)


def test_results_that_come_after_their_job_was_deleted_are_not_kept(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        deleted, kept = journal.add_job(b"record", {}), journal.add_job(b"record", {})
        journal.delete_job(deleted, [])
        for job in deleted, kept:
            journal.add_results(job, BASIS, [(b"late", b"result")])
        assert (journal.keys(deleted), journal.basis(deleted), journal.keys(kept)) == (set(), None, {b"late"})


def test_deleting_a_job_gives_its_space_back(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        journal.delete_job(journal.add_job(b"record", {b"digest": [bytes(10**6)] * 5}), keep=())
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 10**5


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process's file sizes")
def test_a_disk_that_takes_no_more_stops_the_job_and_corrupts_nothing(tmp_path):
    with Lab(tmp_path, stubs=True) as lab:
        lab.start_fleet(workers=1)
        master = psutil.Process(lab.master.pid)
        _, unlimited = master.rlimit(psutil.RLIMIT_FSIZE)
        master.rlimit(psutil.RLIMIT_FSIZE, (300_000, unlimited))
        job = lab.submit_stub(tasks=30, size=5000, seconds=0.03)
        with pytest.raises(SvmfleetError, match="Cannot use the journal"):
            lab.stub_result(job)
        master.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        lab.client.resume(job)
        assert lab.stub_result(job)["outcome"] == [5000 * n for n in range(30)]
        each_process(lab.master, "kill")
    assert sqlite3.connect(lab.state / "journal.sqlite").execute("PRAGMA integrity_check").fetchall() == [
        ("ok",)
    ]
