"""The journal on its own, and under a master whose disk fills up."""

import shutil
import sqlite3
from pathlib import Path

import psutil
import pytest
from lab import Lab, each_process

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import check
from svmfleet.master.catalogue import Catalogue
from svmfleet.master.finished import Finished
from svmfleet.master.journal import FORMAT, Journal, JournalError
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
        model = decode(journal.blob(done.parts.finished.digest), Finished).outcome.model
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
