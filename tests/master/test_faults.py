"""Real searches give the undisturbed run's trials.csv, whatever happens to the fleet on the way."""

import json

import numpy as np
import psutil
import pytest
from lab import Lab, each_process, until
from sklearn.datasets import load_diabetes

from svmfleet.cli import run
from svmfleet.core.search.scoring import RUN_CELLS

# Rows and budget. The table for `ga` is small enough for workers to evolve whole islands.
SEARCHES = {"bfs": (442, 160), "ga": (RUN_CELLS // 2, 500)}


def command(*arguments):
    assert run(list(map(str, arguments))) == 0


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder, table, options = tmp_path_factory.mktemp("tables"), np.c_[load_diabetes(return_X_y=True)], {}
    for search, (rows, budget) in SEARCHES.items():
        np.savetxt(folder / f"{search}.txt", table[:rows])
        options[search] = [folder / f"{search}.txt", "--target=3,11", "--no-estimate", "--no-report"]
        options[search] += [f"--search={search}", f"--budget={budget}"]
    return options


@pytest.fixture(scope="module")
def undisturbed(options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    for search in SEARCHES:
        command("tune", *options[search], "--threads=1", "--out", folder / search)
    return {search: (folder / search / "trials.csv").read_bytes() for search in SEARCHES}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, undisturbed):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab.start_fleet()


def kill_a_worker(lab, job):
    each_process(lab.living[0], "kill")


def join_late(lab, job):
    for worker in (others := lab.living):
        each_process(worker, "suspend")
    lab.start_worker()
    until(
        lambda: lab.client.workers()[-1].name == f"w{len(lab.workers) - 1}" and lab.client.workers()[-1].tasks
    )
    for worker in others:
        each_process(worker, "resume")


def stop_a_worker_until_its_task_is_copied(lab, job):
    each_process(sleeper := lab.living[0], "suspend")
    until(lambda: lab.client.status(job).stage == "finish")
    each_process(sleeper, "resume")


def kill_the_master(lab, job):
    each_process(lab.master, "kill")
    lab.start_master()


def kill_all_workers(lab, job):
    for worker in lab.living:
        each_process(worker, "kill")
    lab.start_worker()


@pytest.mark.parametrize(
    ("search", "fault"),
    [
        ("ga", stop_a_worker_until_its_task_is_copied),
        ("bfs", kill_a_worker),
        ("ga", join_late),
        ("ga", kill_the_master),
        ("bfs", kill_all_workers),
    ],
)
def test_a_fault_changes_no_trial(lab, options, undisturbed, search, fault, tmp_path, capsys):
    fleet = "--master", lab.address, "--token-file", lab.token_file
    command("submit", *options[search], "--detach", *fleet)
    job = int(capsys.readouterr().out)
    until(lambda: lab.client.status(job).evaluations)
    assert lab.client.status(job).state == "running"
    fault(lab, job)
    list(lab.client.watch(job))
    command("result", job, "--out", tmp_path, *fleet)
    assert (tmp_path / "trials.csv").read_bytes() == undisturbed[search]
    info, summary = lab.client.status(job), json.loads((tmp_path / "result.json").read_text())
    assert (info.evaluations, info.best) == (summary["evaluations"], summary["best"]["search_score"])
    assert list(info.targets) == summary["targets"]
    assert all("numpy" in work["kind"] for work in summary["work"])
    if psutil.LINUX:  # even the final fit ran on a worker
        assert not any("llvmlite" in mapped.path for mapped in psutil.Process(lab.master.pid).memory_maps())
