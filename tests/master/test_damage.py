"""Flipped bits in a journal never change an answer, and cost no more than the job that they hit."""

import random
import struct
from contextlib import suppress

import numpy as np
import pytest
from lab import Lab, each_process, stubs

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.master.job_driver import JobDriver, Store
from svmfleet.master.journal import Journal, JournalError
from svmfleet.protocol.blobs import describe

VALUE = 1234.5678
TABLE = Dataset(np.full((2, 1), VALUE), np.zeros((2, 1)))


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path, stubs=True) as lab:
        lab.start_master()
        yield lab


def flip(path, marker):
    """A bit of the marker, wherever the file has it."""
    content = path.read_bytes()
    assert marker in content
    with path.open("r+b") as stream:
        stream.write(content.replace(marker, marker[:-2] + bytes([marker[-2] ^ 1]) + marker[-1:]))


def restart_with_damage(lab, marker):
    each_process(lab.master, "kill")
    flip(lab.state / "journal.sqlite", marker)
    lab.start_master()


def test_a_damaged_table_fails_its_job_by_name_and_is_mended_when_submitted_again(lab):
    hit, other = lab.submit_stub(TABLE), lab.submit_stub(tasks=2)
    restart_with_damage(lab, np.float64(VALUE).tobytes())
    lab.start_worker()
    with pytest.raises(SvmfleetError, match=f"table or the options of job {hit} are damaged"):
        lab.stub_result(hit)
    assert lab.stub_result(other)["outcome"] == [0, 1]
    assert lab.stub_result(lab.submit_stub(TABLE))["outcome"] == [VALUE]
    lab.client.resume(hit)
    assert lab.stub_result(hit)["outcome"] == [VALUE]


def test_a_damaged_record_fails_its_job_alone_which_can_be_deleted(lab):
    hit, other = lab.submit_stub(name="a rare name"), lab.submit_stub(tasks=2)
    restart_with_damage(lab, b"a rare name")
    lab.start_worker()
    assert f"record of job {hit} is damaged" in lab.client.status(hit).error.reason
    with pytest.raises(SvmfleetError, match="Delete it"):
        lab.client.resume(hit)
    lab.client.delete(hit)
    assert lab.stub_result(other)["outcome"] == [0, 1]


def test_a_damaged_result_of_a_job_is_computed_again(lab):
    lab.start_worker()
    job = lab.submit_stub(TABLE, tasks=2)
    assert lab.stub_result(job)["outcome"] == [VALUE, VALUE + 1]
    restart_with_damage(lab, struct.pack(">d", VALUE + 1))
    with pytest.raises(SvmfleetError, match=f"result of job {job} is damaged.*resume {job}"):
        lab.stub_result(job)
    lab.client.resume(job)
    assert lab.stub_result(job)["outcome"] == [VALUE, VALUE + 1]


def test_a_damaged_result_of_a_task_is_computed_again_and_stored_anew(tmp_path):
    def run():
        with Journal(tmp_path / "journal") as journal:
            driver = JobDriver(stubs.plan(Job(settings={"tasks": 3}), TABLE), None, Store(journal, "data"))
            while tickets := driver.take():
                for ticket in tickets:
                    driver.finish(ticket, stubs.execute(ticket.task, TABLE, None, None), "thread", 0.0)
            driver.save()
        return driver.finished()

    sound = run().outcome
    flip(tmp_path / "journal", np.float64(VALUE + 1).tobytes())
    again = run()
    assert (again.outcome, again.work[0].tasks) == (sound, 1)
    assert "Damaged results" in again.notes[-1]
    assert not run().work


def test_whichever_bit_is_flipped_nothing_is_read_that_was_not_written(tmp_path):
    path, rng = tmp_path / "journal", random.Random(0)
    table, results = rng.randbytes(300), {rng.randbytes(20): rng.randbytes(50) for _ in range(20)}
    with Journal(path) as journal:
        journal.add_job(b"record" * 20, {describe(table).digest: [table]})
        journal.add_results(1, ("data", 1), results.items())
    sound, noticed = path.read_bytes(), 0
    for place in rng.sample([place for place, byte in enumerate(sound) if byte], 400):
        path.write_bytes(sound[:place] + bytes([sound[place] ^ 1 << rng.randrange(8)]) + sound[place + 1 :])
        with suppress(JournalError, InputError), Journal(path) as journal:
            assert all(record in ((1, b"record" * 20), (record[0], None)) for record in journal.records())
            read = {key: journal.result(1, key) for key in results}
            assert all(result in (results[key], None) for key, result in read.items())
            noticed += read != results
            assert journal.blob(describe(table).digest) == table
    assert noticed > 100
