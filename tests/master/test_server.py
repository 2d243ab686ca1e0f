"""A real master and real workers, on jobs whose tasks sleep, raise or crash as they are told."""

import time

import numpy as np
import psutil
import pytest
from lab import Lab, each_process, until

from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.protocol.codec import encode
from svmfleet.protocol.messages import CHUNK


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), stubs=True) as lab:
        yield lab.start_fleet(workers=2, threads=2)


def busy(lab):
    return sum(worker.busy for worker in lab.client.workers())


def test_every_task_is_run_and_counted_once(lab, tmp_path):
    finished = lab.stub_result(lab.submit_stub(rounds=3, tasks=200, trace=tmp_path / "trace"))
    assert finished["outcome"] == list(range(600))
    assert sum(work["tasks"] for work in finished["work"]) == 601
    assert {work["name"] for work in finished["work"]} == {"w0", "w1"}
    assert set(map(int, (tmp_path / "trace").read_text().split())) == set(range(600))


def test_large_data_and_results_move_in_chunks(lab):
    size = 5 * CHUNK // 8  # numbers: more chunks than are asked for at once
    data = Dataset(np.full((2, size // 2), 7.0), np.zeros((2, 1)))
    finished = lab.stub_result(lab.submit_stub(data, tasks=3, size=size))
    assert finished["outcome"] == [(7 + n) * size for n in range(3)]


def test_a_short_job_does_not_wait_for_a_long_one(lab):
    long = lab.submit_stub(tasks=5000, seconds=0.1)
    until(lambda: busy(lab) == 4)
    assert lab.stub_result(lab.submit_stub(tasks=4))["outcome"] == [0, 1, 2, 3]
    assert lab.client.status(long).state == "running"
    lab.client.cancel(long)


def test_cancelling_frees_the_threads_and_resuming_finishes_the_job(lab, tmp_path):
    stuck = lab.submit_stub(tasks=8, until=tmp_path / "go")
    until(lambda: busy(lab) == 4)
    with pytest.raises(InputError, match="Cancel it first"):
        lab.client.delete(stuck)
    lab.client.cancel(stuck)
    with pytest.raises(SvmfleetError, match="was cancelled"):
        lab.stub_result(stuck)
    assert lab.stub_result(lab.submit_stub(tasks=8))["outcome"] == list(range(8))
    (tmp_path / "go").touch()
    lab.client.resume(stuck)
    assert lab.stub_result(stuck)["outcome"] == list(range(8))


def test_the_time_limit_stops_running_and_queued_tasks_but_not_the_final_one(lab):
    assert (
        lab.stub_result(lab.submit_stub(time_limit=0.2, rounds=2, tasks=9, seconds=600))["outcome"]
        == [None] * 18
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [({"raises": 3}, r"failed on worker w\d: KeyError.*broken"), ({"plan_raises": 1}, "strategy is broken")],
)
def test_an_error_fails_its_job_alone(lab, fault, message):
    other = lab.submit_stub(tasks=20, seconds=0.02)
    with pytest.raises(SvmfleetError, match=message):
        lab.stub_result(lab.submit_stub(tasks=9, **fault))
    assert lab.stub_result(other)["outcome"] == list(range(20))


def test_damaged_data_fails_its_job_alone(lab):
    with pytest.raises(SvmfleetError, match="Expected `object`"):
        lab.stub_result(lab.client.submit("bad", encode(Job()), encode([1, 2])))
    with pytest.raises(SvmfleetError, match="refused a message"):
        lab.client.submit("bad", b"\xc1", b"")


def test_a_task_that_kills_its_workers_fails_alone_and_can_be_resumed(lab, tmp_path):
    other = lab.submit_stub(tasks=60, seconds=0.02)
    deadly = lab.submit_stub(tasks=6, crash=2, antidote=tmp_path / "antidote")
    with pytest.raises(SvmfleetError, match=r"crashed \d workers, even when run alone"):
        lab.stub_result(deadly)
    assert lab.stub_result(other)["outcome"] == list(range(60))
    (tmp_path / "antidote").touch()
    lab.client.resume(deadly)
    assert lab.stub_result(deadly)["outcome"] == list(range(6))
    lab.await_workers(2)


def test_deleting_a_job_spares_the_data_that_another_shares(lab):
    first, second = lab.submit_stub(), lab.submit_stub()
    lab.stub_result(first), lab.stub_result(second)
    parts = lab.client.parts(first)
    lab.client.delete(first)
    with pytest.raises(InputError, match=f"no job {first}"):
        lab.client.status(first)
    with pytest.raises(SvmfleetError, match="deleted"):
        lab.client.download(parts.finished)
    assert len(lab.client.download(parts.data)) == parts.data.size
    assert lab.submit_stub() > second


def test_a_second_master_on_the_state_folder_is_refused(lab):
    second = lab.start("second", "master", "--bind", "127.0.0.1:0", "--state", lab.state)
    assert second.wait(30) == 1
    assert "Another svmfleet process is using" in lab.log("second")


def test_a_busy_strategy_stalls_no_other_job(lab):
    thinking = lab.submit_stub(think=5)
    assert lab.stub_result(lab.submit_stub(rounds=3, tasks=4))["outcome"] == list(range(12))
    assert lab.client.status(thinking).state == "running"
    lab.client.cancel(thinking)


def test_a_job_of_millions_of_tasks_takes_little_memory_and_ends_when_cancelled(lab, tmp_path):
    started = psutil.Process(lab.master.pid)
    master = [started, *started.children(recursive=True)][-1]  # on Windows, the first is only a launcher
    before = master.memory_info().rss
    job = lab.submit_stub(branches=4096, tasks=8192, until=tmp_path / "never")
    until(lambda: lab.client.status(job).running)
    assert master.memory_info().rss - before < 200e6
    threads = master.num_threads()
    lab.client.cancel(job)
    until(lambda: master.num_threads() < threads)


@pytest.fixture
def fresh_lab(tmp_path_factory):
    """With all four slots free. A worker of the shared lab that has crashed may be held to one task."""
    with Lab(tmp_path_factory.mktemp("fresh"), stubs=True) as lab:
        yield lab.start_fleet(workers=2, threads=2)


def test_running_tasks_survive_a_restart_of_the_master(fresh_lab, tmp_path):
    lab = fresh_lab
    done = lab.submit_stub(tasks=2)
    lab.stub_result(done)
    job = lab.submit_stub(tasks=4, until=tmp_path / "go", trace=tmp_path / "trace")
    until(lambda: (tmp_path / "trace").exists() and len((tmp_path / "trace").read_text().split()) == 4)
    for worker in lab.workers:
        each_process(worker, "suspend")
    each_process(lab.master, "kill")
    lab.start_master()
    assert lab.client.status(job).stage == "waiting"
    for worker in lab.workers:
        each_process(worker, "resume")
    lab.await_workers(2)
    time.sleep(0.1)
    (tmp_path / "go").touch()
    assert lab.stub_result(job)["outcome"] == [0, 1, 2, 3]
    assert sorted((tmp_path / "trace").read_text().split()) == ["0", "1", "2", "3"]
    assert lab.stub_result(done)["outcome"] == [0, 1]
