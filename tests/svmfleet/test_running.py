"""One job gives one answer on threads and on Dask, and a killed `tune` resumes."""

import signal
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import psutil
import pytest
from lab import stubs, until
from msgspec import structs
from sklearn.datasets import load_diabetes

from svmfleet.cli import run
from svmfleet.core import strategy
from svmfleet.core.data import Dataset
from svmfleet.core.errors import SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.core.tasks import types
from svmfleet.core.tasks.types import Ran
from svmfleet.master import job_driver
from svmfleet.protocol.codec import fingerprint
from svmfleet.running import Dask, Local, run_job

X, Y = load_diabetes(return_X_y=True)
DATA = Dataset(X[:120], Y[:120, None])
JOB = Job(search="bfs", budget=40, folds=3)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        yield cluster


@pytest.mark.parametrize(
    "job", [JOB, Job(any_model=True, blend=True, cells=45, folds=2)], ids=["bfs", "cells"]
)
def test_threads_and_dask_give_the_same_outcome(cluster, tmp_path, job):
    stages = []
    alone = run_job(job, DATA, Local(1))
    assert fingerprint(run_job(job, DATA, Local(3)).outcome) == fingerprint(alone.outcome)
    on_dask = run_job(job, DATA, Dask(cluster.scheduler_address, tmp_path / "journal"), b"", stages.append)
    assert fingerprint(on_dask.outcome) == fingerprint(alone.outcome)
    assert stages[-1].stage == "finish"
    assert 0 < alone.seconds.search <= alone.seconds.total


def test_dask_runs_tasks_that_carry_their_rows_without_being_sent_the_table(cluster, monkeypatch):
    from svmfleet.master.backends import dask

    def run_stubs():
        from svmfleet.master.backends import dask

        dask.real_load, dask._load = dask._load, lambda *_: lambda task, data, control: Ran(asked=data.x.size)

    def restore():
        from svmfleet.master.backends import dask

        dask._load = dask.real_load

    def cell():
        return (yield [stubs.Cell(np.zeros(1000))])[0].asked

    monkeypatch.setattr(strategy, "MOST_BYTES", 50_000)
    monkeypatch.setitem(types._ANSWERS, stubs.Cell, Ran)
    driver = job_driver.JobDriver(strategy.gather(cell() for _ in range(30)), None, None)
    unsendable = threading.Lock()
    with cluster.get_client() as client:
        client.run(run_stubs)
        try:
            dask.run_on_cluster(driver, unsendable, cluster.scheduler_address, lambda progress: None)
        finally:
            client.run(restore)
    assert driver.finished().outcome == [0] * 30


def test_the_time_limit_holds_on_dask(cluster):
    job = structs.replace(JOB, search="ga", budget=200_000, time_limit=0.3, estimate=False)
    assert 0 < len(run_job(job, DATA, Dask(cluster.scheduler_address)).outcome.trials) < 100_000


def test_ctrl_c_frees_a_dask_cluster(cluster):
    def interrupt(progress):
        if progress.evaluations:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(
            structs.replace(JOB, search="ga", budget=200_000),
            DATA,
            Dask(cluster.scheduler_address),
            b"",
            interrupt,
        )
    with cluster.get_client() as client:
        until(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))


def test_a_dask_address_that_is_none_gets_one_message():
    pytest.importorskip("distributed")
    with pytest.raises(SvmfleetError, match="Cannot reach a Dask scheduler"):
        run_job(JOB, DATA, Dask("nonsense://127.0.0.1:1"))


@pytest.mark.skipif(psutil.WINDOWS, reason="sends SIGINT")
def test_tune_resumes_after_ctrl_c_and_after_sigkill(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt(tmp_path / "table.txt", np.c_[X, Y])
    tune = ["tune", "table.txt", "--search=ga", "--budget=1000", "--no-estimate", "--no-report", "--out"]
    assert run([*tune, "whole"]) == 0
    slowly = [sys.executable, "-m", "svmfleet", *tune, "pieces", "--threads=1"]
    hear = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it

    def stored():
        return sum(journal.stat().st_size for journal in tmp_path.glob("pieces/*.sqlite"))

    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        with subprocess.Popen(slowly, stderr=subprocess.DEVNULL, preexec_fn=hear) as process:
            before = stored() or 40_000  # an empty journal is smaller
            until(lambda before=before: stored() > before)
            process.send_signal(stop)
        assert process.returncode == status
    assert run([*tune, "pieces"]) == 0
    assert "resumed" in capsys.readouterr().out
    assert (tmp_path / "pieces/trials.csv").read_bytes() == (tmp_path / "whole/trials.csv").read_bytes()
