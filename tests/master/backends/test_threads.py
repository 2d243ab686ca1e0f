"""The job driver on local threads: interruption, resumption and the time limit."""

import threading

import pytest
from lab import TINY, stubs

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.tasks.types import Fitted, Ran
from svmfleet.master import job_driver as driver
from svmfleet.master.backends.threads import run_on_threads
from svmfleet.master.job_driver import JobDriver, Store
from svmfleet.master.journal import Journal


@pytest.fixture
def store(tmp_path):
    with Journal(tmp_path / "journal") as journal:
        yield Store(journal, "data")


def solve(task, control):
    return stubs.execute(task, TINY, None, control)


def run(store=None, execute=solve, time_limit=None, on_progress=lambda _: None, **settings):
    job = JobDriver(stubs.plan(Job(settings=settings), TINY), time_limit, store)
    run_on_threads(job, execute, 3, on_progress)
    return job.finished()


def interrupt(store):
    """Ctrl-C while the third of four rounds hangs."""

    def hang_late(task, control):
        while task.settings["n"] >= 10:
            control.poll(False)
        return solve(task, control)

    def on_progress(progress):
        if progress.evaluations == 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(store, hang_late, on_progress=on_progress, rounds=4, tasks=5)


def test_results_keep_their_order_and_each_is_credited_once():
    finished = run(rounds=20, tasks=50)
    assert finished.outcome == list(range(1000))
    assert sum(work.tasks for work in finished.work) == 1001
    assert finished.notes == ()


def test_an_interrupted_job_runs_only_what_was_left(store):
    interrupt(store)
    finished = run(store, rounds=4, tasks=5)
    assert finished.outcome == list(range(20))
    assert sum(work.tasks for work in finished.work) == 11
    assert "resumed: 10 finished tasks" in finished.notes[0]


def test_more_threads_than_the_machine_allows_get_one_message(monkeypatch):
    def start(thread, real=threading.Thread.start):
        if len(started) == 1:
            raise RuntimeError("can't start new thread")
        started.append(thread)
        real(thread)

    started = []
    monkeypatch.setattr(threading.Thread, "start", start)
    with pytest.raises(InputError, match=r"only 1 of the \d threads"):
        run(tasks=5)
    started[0].join(30)
    assert not started[0].is_alive()


def test_other_data_is_refused(store):
    interrupt(store)
    with pytest.raises(InputError, match="other data"):
        run(Store(store.journal, "changed"), rounds=4, tasks=5)


def test_new_numerics_start_the_job_again_and_say_so(store, monkeypatch):
    interrupt(store)
    monkeypatch.setattr(driver, "NUMERICS", driver.NUMERICS + 1)
    finished = run(store, rounds=4, tasks=5)
    assert sum(work.tasks for work in finished.work) == 21
    assert "upgrade changed the numerics" in finished.notes[0]


def test_the_time_limit_stops_running_and_queued_tasks():
    assert run(time_limit=0.05, rounds=2, tasks=7, seconds=600).outcome == [None] * 14


def test_what_the_time_limit_cut_short_is_never_stored(store):
    job = JobDriver(stubs.plan(Job(settings={"tasks": 4}), TINY), 1.0, store)
    for ticket, result in zip(job.take(), [None, Ran(cut_short=True), Ran()], strict=False):
        job.finish(ticket, result, "thread", 0.0)
    job.save()
    assert len(store.journal.keys(store.job)) == 1


def test_an_error_in_a_task_stops_the_others_and_comes_out():
    with pytest.raises(KeyError, match="broken"):
        run(tasks=9, raises=2, seconds=600)


@pytest.mark.parametrize("result", [None, Fitted("ok")])
def test_a_result_that_does_not_fit_its_task_is_refused(result):
    with pytest.raises(SvmfleetError, match="does not fit its task"):
        run(execute=lambda task, control: result)
