"""Large tables on one thread beside CatBoost's defaults: seconds, and test RMSE in standard deviations."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import rivals
from benchmarks.accuracy import SEEDS, remembered
from benchmarks.datasets import Division, load_table
from benchmarks.harness import Row, mean_row

WITH_TEST_FILES = ["pol", "kin40k", "protein"]
OTHERS = ["california, whole", "kin8nm", "ccpp", "diamonds"]
FRESH = ["randhie", "elecdemand"]  # these had no part in the design


def division(data: Path, name: str) -> Division:
    table = load_table(data, name)
    if name not in WITH_TEST_FILES:
        return Division.of(table, SEEDS[0], len(table.x), held_out=0.1)
    test = np.loadtxt(data / f"{name}.test.csv", delimiter=",", skiprows=1)
    return Division(table.x, table.y, test[:, :-1], test[:, -1:])


def run(data: Path) -> Iterator[Row]:
    rivals.warm()
    rows = defaultdict(list)
    for name in [*WITH_TEST_FILES, *OTHERS, *FRESH]:
        own = division(data, name)
        peer, deviation = rivals.catboost(own), own.y.std()
        others = f"CatBoost {peer.errors[0] / deviation:.3f}"
        if name not in WITH_TEST_FILES:  # on one of which it takes hours
            others += f", 0.1.0 {remembered(rivals.release)(own, estimate=False).errors[0] / deviation:.3f}"
        for case, options in {
            "without the estimate": {"estimate": False},
            "with it": {},
            "quick": {"effort": "quick"},
        }.items():
            answer = rivals.ours(own, **options)
            note = f"{len(own.x):,} rows; RMSE {answer.errors[0] / deviation:.3f}, {others}"
            rows[case].append(Row(f"{name}, {case}", answer.seconds, peer.seconds, "CatBoost", note=note))
            yield rows[case][-1]
    yield from (mean_row(case, own) for case, own in rows.items())
