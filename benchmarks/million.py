"""A million simulated rows × 10 features through the command line, on one thread, beside 100,000."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import svmfleet
from benchmarks import rivals
from benchmarks.datasets import Division, friedman, rmse
from benchmarks.harness import Row, timed

SIZES, TESTED = (100_000, 1_000_000), 20_000


def command(*words: object) -> tuple[float, float]:
    """Its seconds and its peak megabytes."""
    arguments = [sys.executable, "-m", "svmfleet", *map(str, words)]
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    assert not status, words
    return seconds, usage.ru_maxrss / 1024


def run(data: Path) -> Iterator[Row]:
    rivals.warm()
    x, y = friedman(SIZES[-1] + TESTED)
    queries, truth = x[-TESTED:], y[-TESTED:]
    with tempfile.TemporaryDirectory() as name:
        folder, runs = Path(name), []
        for rows in SIZES:
            pl.DataFrame(x[:rows]).with_columns(y=y[:rows, 0]).write_csv(
                folder / "table.csv", float_precision=6
            )
            runs.append(
                command(
                    "tune", folder / "table.csv", "--target=y", "--threads=1", "--out", folder / f"{rows}"
                )
            )
        (small, _), (large, peak) = runs
        error = rmse(svmfleet.load(folder / f"{rows}").predict(queries), truth)[0]
        size = (folder / f"{rows}" / "model.svmf").stat().st_size / 1e6
        note = f"peak {peak:,.0f} MB; model {size:.0f} MB; RMSE {error:.4f}, where the noise is 1"
        yield Row("tune, with the estimate and the report", large, small, "100,000 rows", note=note)
        seconds, peak = command(
            "predict", folder / f"{rows}", folder / "table.csv", "--out", folder / "out.csv"
        )
        yield Row("predict a million rows", seconds, large, "tuning on them", note=f"peak {peak:,.0f} MB")
    peer = rivals.catboost(Division(x[:rows], y[:rows], queries, truth))
    yield Row(
        "tune, as above", large, peer.seconds, "one CatBoost fit", note=f"its RMSE {peer.errors[0]:.4f}"
    )
