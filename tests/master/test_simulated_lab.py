"""Whole jobs through the scheduler and the job driver, on a simulated clock."""

import numpy as np
import pytest
from inline import search, table
from lab import TINY, stubs
from lab.simulation import Machine, SimulatedJob, Simulation

from benchmarks.replay import record, replay
from svmfleet.core.data import Dataset
from svmfleet.core.jobs.job import Job
from svmfleet.core.strategy import Note
from svmfleet.core.tasks.types import Ran, Run
from svmfleet.master.job_driver import JobDriver

RESULT = Ran(state=np.zeros(1))


def job(rounds, tasks, seconds, thought=0.002):
    """Its last task, the final fit, takes no time."""
    return SimulatedJob(
        lambda: JobDriver(stubs.plan(Job(settings={"rounds": rounds, "tasks": tasks}), TINY), None, None),
        lambda ticket: (RESULT, 0.0 if ticket.task.essential else seconds),
        lambda call: call() or thought,
    )


def duration(simulation, job):
    start = simulation.now
    simulation.submit(job)
    simulation.run(lambda: job.ended is not None)
    return job.ended - start


def test_a_job_takes_what_its_rounds_add_up_to():
    assert duration(Simulation([Machine(4)], latency=0), job(3, 8, 5.0, thought=0)) == pytest.approx(30)


@pytest.mark.parametrize("others", [0.002, 0.02, 0.5, 5.0])
@pytest.mark.parametrize("tasks", [1, 5])
def test_a_job_of_many_rounds_gets_its_share_of_one_thread_beside_a_grid(others, tasks):
    alone = duration(Simulation([Machine(1)]), job(100 // tasks, tasks, 0.005))
    lab = Simulation([Machine(1)])
    grid = lab.submit(job(1, 3000, others))
    lab.run(lambda: lab.now > 1)
    first_wait = others  # a running task is not interrupted
    assert duration(lab, job(100 // tasks, tasks, 0.005)) < alone / 0.4 + first_wait
    assert grid.ended is None


def test_a_job_that_mostly_thinks_takes_no_more_than_its_share():
    lab = Simulation([Machine(1)])
    lab.submit(job(10**6, 1, 0.001, thought=0.5))
    assert duration(lab, job(1, 100, 1.0)) < 100 / 0.45


@pytest.mark.parametrize("crashes_after", [0.1, 2.5, 5.0])
@pytest.mark.parametrize(("threads", "rounds", "tasks"), [(1, 1, 80), (4, 1, 320), (4, 20, 16), (8, 30, 20)])
def test_a_pc_that_crashes_on_every_task_costs_little(crashes_after, threads, rounds, tasks):
    without = duration(Simulation([Machine(threads) for _ in range(4)]), job(rounds, tasks, 5.0))
    lab = Simulation([Machine(threads, crashes_after), *(Machine(threads) for _ in range(4))])
    assert duration(lab, job(rounds, tasks, 5.0)) < 1.2 * without


def test_its_rests_grow_and_it_gets_its_threads_back_once_it_finishes_a_task():
    lab, rests = Simulation([Machine(4, crashes_after=0.1), Machine(4)]), {}
    lab.submit(job(1, 10_000, 5.0))
    lab.run(lambda: rests.update(lab.scheduler.on_trial) or len(rests) == 3)
    assert [streak.rest for streak in rests.values()] == [15, 60, 240]
    name, streak = rests.popitem()
    lab.machines[name].crashes_after = None
    lab.run(lambda: lab.machines[name].running)
    assert lab.now >= streak.rests_until and len(lab.scheduler.workers[name].held) == 1
    lab.run(lambda: lab.now > streak.rests_until + 6)
    assert len(lab.machines[name].running) == 4


def test_a_finished_job_shows_the_figures_of_its_outcome_and_tells_of_mixed_workers():
    def screened_first(outcome):
        yield Note(evaluations=8, best=(0.0, 0.0), targets=(0,), all_targets=1)
        yield [Run("stub", stubs.STUDY)] * 2
        return outcome

    outcome = search(Dataset(*table(0)), {"C": [1, 2]})
    driver = JobDriver(screened_first(outcome), None, None)
    for ticket, kind in zip(driver.take(), ("old", "new"), strict=True):
        driver.finish(ticket, RESULT, f"{kind} pc", 1.0, kind)
    assert (driver.progress.evaluations, driver.progress.best) == (len(outcome.trials), outcome.score)
    assert [work.kind for work in driver.finished().work] == ["new", "old"]
    assert "2 kinds of PC" in driver.finished().notes[0]


def test_a_replay_follows_the_recorded_times():
    recording = record(Job(search="random", budget=20, folds=4, estimate=False), Dataset(*table(0)))
    recording.tasks = {key: (result, 100.0) for key, (result, _) in recording.tasks.items()}
    assert replay(recording, 1).seconds == pytest.approx(100 * len(recording.tasks), rel=0.01)
    assert replay(recording, 100).seconds == pytest.approx(200, rel=0.01)  # the search, then the final fit
