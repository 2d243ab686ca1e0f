"""The fleet: what a second worker gains, what a task costs to hand out, and how the master bears a load."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row, timed
from svmfleet.core.data import Dataset
from svmfleet.core.jobs.job import Job
from svmfleet.core.tasks.types import Ran
from svmfleet.master.backends.threads import run_on_threads
from svmfleet.master.client import Client
from svmfleet.master.job_driver import JobDriver
from svmfleet.protocol.messages import BEAT_SECONDS, LEASE_SECONDS
from tests.lab import TINY, Lab, stubs

_BUDGETS = {"bfs": 260, "ga": 260, "grid": 2400}  # over 20 s on one thread


def run(data: Path) -> Iterator[Row]:
    yield from default_jobs(data)
    for search, budget in _BUDGETS.items():
        options = "--target=Y1,Y2", f"--search={search}", f"--budget={budget}", "--no-estimate"
        yield speed_up(f"{search} on enb", data / "enb.arff", *options)
    yield empty_tasks()
    yield thread_overhead()
    yield master_memory()
    yield large_table()
    yield from many_cells()


def default_jobs(data: Path) -> Iterator[Row]:
    yield speed_up("the default on enb", data / "enb.arff", "--target=Y1,Y2")
    yield speed_up("the default on protein, in cells", data / "protein.train.csv", "--target=y")


def speed_up(name: str, *job: object) -> Row:
    """Two runs side by side show what two cores can give here; half their time is the ideal for one job."""
    options = [*map(str, job), "--no-report", "--json", "--out"]
    with _lab(stubs=False) as lab, ThreadPoolExecutor(2) as pair:
        tune = [sys.executable, "-m", "svmfleet", "tune", "--threads=1", *options]
        runs = pair.map(lambda out: subprocess.run([*tune, lab.folder / out], capture_output=True), "ab")
        alone = [json.loads(done.stdout)["seconds"]["total"] for done in runs]
        lab.command("submit", *options, lab.folder / "warm", "--seed=1")  # the workers load their code
        fleet = json.loads(lab.command("submit", *options, lab.folder / "c").stdout)["seconds"]["total"]
        same = len({(lab.folder / out / "model.svmf").read_bytes() for out in "abc"}) == 1
    note = f"one run takes {min(alone):.0f} s; {'the same' if same else 'ANOTHER'} model"
    return Row(f"{name}, two workers", fleet, sum(alone) / 4, "half of two independent runs", note=note)


def empty_tasks() -> Row:
    import distributed

    tasks = 20_000
    with _lab() as lab:
        ours, _ = timed(lambda: lab.stub_result(lab.submit_stub(rounds=10, tasks=tasks // 10)))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster, distributed.Client(cluster) as client:
        client.gather(client.map(abs, range(100), pure=False))
        peer, _ = timed(lambda: client.gather(client.map(abs, range(2000), pure=False)), repeats=2)
    note = f"{tasks / ours:,.0f} a second, encrypted and journalled"
    return Row(
        "An empty task, two workers", ours / tasks * 1e6, peer / 2000 * 1e6, "dask.distributed", "µs", note
    )


def thread_overhead() -> Row:
    tasks, result = 20_000, Ran(state=np.zeros(1))

    def ours() -> None:
        driver = JobDriver(stubs.plan(Job(settings={"tasks": tasks}), TINY), None, None)
        run_on_threads(driver, lambda task, control: result, 2, lambda progress: None)

    with ThreadPoolExecutor(2) as pool:
        peer, _ = timed(lambda: list(pool.map(abs, range(tasks))), repeats=3)
    seconds, _ = timed(ours, repeats=3)
    return Row(
        "An empty task, two threads", seconds / tasks * 1e6, peer / tasks * 1e6, "ThreadPoolExecutor", "µs"
    )


def master_memory() -> Row:
    resident = []
    with _lab() as lab:
        for n in range(100):
            lab.stub_result(
                lab.submit_stub(Dataset(np.full((10_000, 10), n + 0.0), np.zeros((10_000, 1))), tasks=200)
            )
            resident.append(psutil.Process(lab.master.pid).memory_info().rss / 1e6)
    note = "each with 0.9 MB of its own data and 200 tasks"
    return Row("Master's memory after 100 jobs", resident[-1], resident[19], "after 20", "MB", note)


def large_table() -> Row:
    """The longest that the master went without hearing from a worker, or without answering a client."""
    table = Dataset(np.random.default_rng(0).random((100_000, 250)), np.zeros((100_000, 1)))
    with _lab() as lab, ThreadPoolExecutor(1) as pool, Client(lab.address, lab.token) as observer:
        job = pool.submit(timed, lambda: lab.stub_result(lab.submit_stub(table, tasks=2)))
        longest = 0.0
        while not job.done():
            delay, workers = timed(observer.workers)
            assert len(workers) == 2
            longest = max(longest, delay, *(worker.silent for worker in workers))
            time.sleep(0.01)
    note = f"a beat is due every {BEAT_SECONDS} s; the job took {job.result()[0]:.1f} s"
    return Row(
        "Longest silence while 200 MB reach two workers", longest, LEASE_SECONDS, "the lease", note=note
    )


def many_cells() -> Iterator[Row]:
    """The most memory used for a million rows, in tasks that carry their own."""
    cells, size = 4000, 40_000
    table = Dataset(np.random.default_rng(0).random((10**6, 10)), np.zeros((10**6, 1)))
    with _lab() as lab:
        processes = {"Master's": [psutil.Process(lab.master.pid)]}
        processes["A worker's"] = psutil.Process(lab.workers[0].pid).children()
        most = dict.fromkeys(processes, 0.0)
        for _ in lab.client.watch(lab.submit_stub(table, cells=cells, size=size)):
            for name, family in processes.items():
                most[name] = max(most[name], *(process.memory_info().rss / 1e6 for process in family))
    for name, megabytes in most.items():
        yield Row(f"{name} memory, {cells:,} cells", megabytes, cells * size * 8 / 1e6, "all cells", "MB")


@contextmanager
def _lab(stubs: bool = True) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder, Lab(folder, stubs=stubs) as lab:
        yield lab.start_fleet()
