"""How much faster a job would be on a larger fleet, from its tasks' recorded times.

python -m benchmarks.replay --on 32,256 TABLE --target ... [options of tune]

The job runs once on one thread. It is then replayed through the real scheduler and job driver on a simulated
clock: a task takes its recorded CPU time, and the master's one thread for the job takes what it really does.
Workers are taken to have the table already, and threads not to slow each other.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from benchmarks.datasets import friedman
from benchmarks.harness import Row
from svmfleet.cli.flags import option_flags, read_options
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import plan
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.self_contained import table_for
from svmfleet.core.tasks.warm_up import warm_up
from svmfleet.core.workspace import Control, Workspace
from svmfleet.master.job_driver import JobDriver
from svmfleet.options.definitions import Options
from svmfleet.options.request import request_from_files
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.protocol.codec import encode
from svmfleet.protocol.machine import default_memory
from tests.lab.simulation import Machine, SimulatedJob, Simulation

THREADS_A_PC = 8


@dataclass
class Recording:
    job: Job
    data: Dataset
    tasks: dict[bytes, tuple[bytes, float]] = field(default_factory=dict)  # packed result and seconds, by key
    by_type: Counter[str] = field(default_factory=Counter)  # seconds
    strategy_seconds: float = 0.0

    @property
    def seconds(self) -> float:
        """Of the whole job on one thread."""
        return self.strategy_seconds + self.by_type.total()


@dataclass(frozen=True)
class Replay:
    threads: int
    seconds: float
    speed_up: float
    master_seconds: float  # the strategy, and packing its tasks: no fleet is faster than this


def record(job: Job, data: Dataset, *, cold: bool = False) -> Recording:
    """With `cold`, no task finds what an earlier one has cached, as if each ran on another PC."""
    if job.time_limit is not None:
        raise InputError("A job with a time limit cannot be replayed.")
    warm_up()
    recording, workspace = Recording(job, data), Workspace(default_memory(), 1)
    with one_blas_thread():
        start = time.thread_time()
        driver = JobDriver(plan(job, data), None, None)
        ready = deque(driver.take())
        recording.strategy_seconds = time.thread_time() - start
        while ready:
            ticket = driver.label(ready.popleft())
            if cold:
                workspace.trim()
            start = time.thread_time()
            result = execute(ticket.task, table_for(ticket.task, data), workspace, Control())
            seconds = time.thread_time() - start
            recording.tasks[ticket.key] = encode(result), seconds
            recording.by_type[type(ticket.task).__name__] += seconds
            start = time.thread_time()
            driver.finish(ticket, result, "", seconds)
            ready += driver.take()
            recording.strategy_seconds += time.thread_time() - start
    return recording


def replay(recording: Recording, threads: int, gigabits: float | None = None) -> Replay:
    """`gigabits` is the speed of the master's network link, which tasks that carry rows can fill."""
    sizes = [min(THREADS_A_PC, threads - first) for first in range(0, threads, THREADS_A_PC)]
    simulation = Simulation(map(Machine, sizes), bytes_a_second=gigabits and gigabits * 1e9 / 8)
    job = SimulatedJob(
        lambda: JobDriver(plan(recording.job, recording.data), None, None),
        lambda ticket: recording.tasks[ticket.key],
        _cpu_seconds,
    )
    with one_blas_thread():
        simulation.submit(job)
        simulation.run(lambda: job.ended is not None)
    return Replay(threads, simulation.now, recording.seconds / simulation.now, job.thought)


def speed_ups(options: Options, threads: Sequence[int]) -> list[Replay]:
    """For example, speed_ups(Options(data="table.csv", target=("y",), effort="thorough"), [32, 256])."""
    request = request_from_files(options)
    recording = record(request.job, request.data)
    return [replay(recording, count) for count in threads]


def run(data: Path) -> Iterator[Row]:
    for effort, threads in ("normal", 32), ("thorough", 256):
        options = Options(data=str(data / "concrete.csv"), target=("strength",), effort=effort)
        (fleet,) = speed_ups(options, [threads])
        name = f"concrete, {effort}, replayed on {threads} threads"
        yield Row(name, fleet.seconds, fleet.seconds * fleet.speed_up, "one thread")
    recording = record(Job(any_model=True, blend=True), Dataset(*friedman(10**6)))
    fleet = replay(recording, 64)
    note = f"with a master's link of 1 Gb/s, {replay(recording, 64, 1).speed_up:.1f}"
    yield Row(
        "a million rows, replayed on 64 threads", fleet.seconds, recording.seconds, "one thread", note=note
    )


def _cpu_seconds(call: Callable[[], None]) -> float:
    start = time.thread_time()
    call()
    return time.thread_time() - start


@click.command(help=__doc__)
@click.option("--on", default="1,8,32,64,256", show_default=True, help="The numbers of threads.")
@click.option("--gigabits", type=float, help="The speed of the master's link. Default: no limit.")
@click.option("--cold", is_flag=True, help="Let no task use what an earlier one has cached.")
@option_flags(without=("dask",))
def main(on: str, gigabits: float | None, cold: bool, **values: Any) -> None:
    request = request_from_files(read_options(values))
    recording = record(request.job, request.data, cold=cold)
    longest = max(seconds for _, seconds in recording.tasks.values())
    shares = ", ".join(f"{name} {seconds:.3g} s" for name, seconds in recording.by_type.most_common())
    click.echo(f"One thread: {recording.seconds:.3g} s; the strategy {recording.strategy_seconds:.3g} s")
    click.echo(f"{len(recording.tasks):,} tasks, the longest {longest:.3g} s: {shares}")
    for threads in map(int, on.split(",")):
        fleet = replay(recording, threads, gigabits)
        click.echo(
            f"{threads:5} threads: {fleet.speed_up:6.1f} times as fast, {fleet.seconds:.3g} s;"
            f" the master is busy for {fleet.master_seconds:.3g} s"
        )


if __name__ == "__main__":
    main()
