"""The default run with its estimate, beside GridSearchCV on the reference grid for each target."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import svmfleet
from benchmarks.accuracy import SEEDS, TABLES
from benchmarks.datasets import load, split
from benchmarks.harness import Row, mean_row, timed
from benchmarks.peers import expert_predictions


def run(data: Path) -> Iterator[Row]:
    for group, names in TABLES.items():
        rows = []
        for name in names:
            x, y, queries, _ = split(*load(data, name), SEEDS[0], 0.25)
            seconds, _ = timed(partial(svmfleet.tune, x, y, model="eps-svr", threads=1))
            peer = sum(timed(partial(expert_predictions, x, target, queries))[0] for target in y.T)
            rows.append(Row(name, seconds, peer, "GridSearchCV"))
            yield rows[-1]
        yield mean_row(group, rows)
