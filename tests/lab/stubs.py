"""A strategy and a solver that do what a job's settings say, in a fleet that is otherwise real.

Run as a script, this is `svmfleet` with them in place.
"""

import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Floats
from svmfleet.core.jobs.job import Job
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Note, gather
from svmfleet.core.tasks import types
from svmfleet.core.tasks.self_contained import SelfContained
from svmfleet.core.tasks.types import Ran, Run, Study
from svmfleet.core.workspace import Expired
from svmfleet.worker import pool

STUDY = Study(Problem(), Space(Candidate(), ()))


class Cell(SelfContained, frozen=True, tag=True):
    rows: Floats
    essential: bool = True


def cell(n, size):
    (result,) = yield [Cell(np.full(size, float(n)))]
    return float(result.state[0])


def plan(job, data):
    """Asks for `rounds` batches of `tasks`, and returns each result's sum; None where skipped."""
    settings, sums = job.settings, []
    if "think" in settings:
        end = time.monotonic() + settings["think"]
        while time.monotonic() < end:
            pass
    if "plan_raises" in settings:
        raise ZeroDivisionError("the strategy is broken")
    if branches := settings.get("branches"):
        branch = Job(settings=settings | {"branches": 0})
        return (yield from gather(plan(branch, data) for _ in range(branches)))
    if "cells" in settings:
        types._ANSWERS[Cell] = Ran
        return (yield from gather(cell(n, settings["size"]) for n in range(settings["cells"])))
    rounds, tasks = settings.get("rounds", 1), settings.get("tasks", 1)
    for first in range(0, rounds * tasks, tasks):
        results = yield [Run("stub", STUDY, settings | {"n": n}) for n in range(first, first + tasks)]
        sums += [None if result is None else float(result.state.sum()) for result in results]
        yield Note(1 / rounds, tasks)
    yield Note(stage="finish")
    (last,) = yield [Run("stub", STUDY, {"n": 0}, essential=True)]
    assert last is not None
    return sums


def execute(task, data, workspace, control):
    """Task n returns `size` copies of n plus the data's last value."""
    if isinstance(task, Cell):
        assert not data.x.size
        return Ran(state=np.full(len(task.rows) // 10, task.rows.sum()))
    settings, n = task.settings, task.settings["n"]
    if "trace" in settings:
        with Path(settings["trace"]).open("a") as trace:
            trace.write(f"{n}\n")
    if n == settings.get("crash") and not Path(settings.get("antidote", "none")).exists():
        os._exit(70)
    if "STUB_CRASHES" in os.environ:
        os._exit(70)
    if n == settings.get("raises"):
        raise KeyError("the task is \x1b[2Jbroken")
    end = time.monotonic() + settings.get("seconds", 0)
    try:
        while time.monotonic() < end or ("until" in settings and not Path(settings["until"]).exists()):
            control.poll(task.essential)
            time.sleep(0.002)
    except Expired:
        return None
    return Ran(state=np.full(settings.get("size", 1), n + data.x[-1, -1]))


def load_solver():
    pool._TASK |= Cell
    return execute


if __name__ == "__main__":
    from svmfleet.cli import main

    if sys.argv[1] == "master":
        from svmfleet.master import scheduler
        from svmfleet.master import startup as service

        scheduler.SETTLE_SECONDS = 0.0  # no better worker is on its way
        service.run_master = partial(service.run_master, plan=plan)
    else:
        from svmfleet.worker import supervisor

        supervise = supervisor.supervise
        supervisor.supervise = lambda s: supervise(replace(s, solver="stubs:load_solver"))
    main()
