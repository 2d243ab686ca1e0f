"""The held-out error of --effort thorough beside that of the default. Nothing here is timed."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import rivals
from benchmarks.accuracy import ROWS, SEEDS
from benchmarks.datasets import Division, load_table
from benchmarks.harness import Row, mean_row

TABLES = ["concrete", "housing", "enb", "slump", "kin8nm", "pol", "meats", "jura", "airfoil", "edm"]


def run(data: Path) -> Iterator[Row]:
    rows = []
    for name in TABLES:
        division = Division.of(load_table(data, name), SEEDS[0], ROWS, targets=1)
        errors = (
            rivals.ours(division, effort=effort, estimate=False).errors[0]
            for effort in ("thorough", "normal")
        )
        rows.append(Row(name, *errors, "normal", "RMSE"))
        yield rows[-1]
    yield mean_row("all tables", rows)
