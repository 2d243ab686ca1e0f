"""Two threads on one job, beside half the time that two one-thread jobs take side by side."""

import multiprocessing
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import svmfleet
from benchmarks.datasets import load
from benchmarks.harness import Row, timed

SEARCHES = {
    "grid": {"budget": 600},
    "bfs": {"budget": 400},
    "ga": {"budget": 200},
    "auto": {"estimate": True},
}


def run(data: Path) -> Iterator[Row]:
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(partial(search, data, "auto"), [1, 1], chunksize=1)  # loads the solver and scipy
        search(data, "auto", 2)
        for name in SEARCHES:
            apart = pool.map(partial(search, data, name), [1, 1], chunksize=1)
            seconds, trials = search(data, name, 2)
            note = "the same trials" if trials == apart[0][1] else "DIFFERENT trials"
            yield Row(
                f"{name} on concrete", seconds, (apart[0][0] + apart[1][0]) / 4, "independent runs", note=note
            )


def search(data: Path, name: str, threads: int) -> tuple[float, str]:
    options = {"search": name, "threads": threads, "estimate": False} | SEARCHES[name]
    seconds, result = timed(partial(svmfleet.tune, *load(data, "concrete"), **options))
    return seconds, repr(
        [(trial.params, trial.score) for trial in result.trials]
    )  # NaN equals itself as text
