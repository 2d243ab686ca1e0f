"""Wide, many-target and many-class simulated tables on one thread: the default without its estimate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import rivals
from benchmarks.datasets import Division
from benchmarks.harness import Row

# Rows, features, and targets or, if negative, classes.
SHAPES = [
    (100, 3000, 1),
    (1500, 300, 1),
    (10_000, 200, 1),
    (1000, 20, 50),
    (10_000, 20, 20),
    (2000, 20, -100),
    (20_000, 10, -26),
]


def simulated(rows: int, features: int, outputs: int) -> Division:
    """The features are noisy mixtures of five factors, on which the outputs depend smoothly."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows + 1000, 5))
    x = factors @ rng.normal(size=(5, features)) + 0.3 * rng.normal(size=(len(factors), features))
    y = np.sin(factors @ rng.normal(size=(5, abs(outputs))) / 2) + 0.1 * rng.normal(
        size=(len(x), abs(outputs))
    )
    if outputs < 0:
        y = 1.0 * ((factors[:, None] - factors[:-outputs]) ** 2).sum(axis=2).argmin(axis=1)[:, None]
    return Division(x[:rows], y[:rows], x[rows:], y[rows:], classes=outputs < 0)


def run(data: Path) -> Iterator[Row]:
    rivals.warm()
    for rows, features, outputs in SHAPES:
        division = simulated(rows, features, outputs)
        ours, peer = rivals.ours(division, estimate=False), rivals.catboost(division)
        name = f"{rows:,} × {features:,}, {abs(outputs)} {'classes' if outputs < 0 else 'targets'}"
        note = f"error × {rivals.error_ratio([ours], [peer]):.2f}"
        yield Row(name, ours.seconds, peer.seconds, "CatBoost", note=note)
