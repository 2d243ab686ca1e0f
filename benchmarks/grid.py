"""The reference grid (90 candidates, 5 folds, and the final fit) on one thread."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.svm import SVR

import svmfleet
from benchmarks.datasets import load
from benchmarks.harness import Row, mean_row, timed
from benchmarks.peers import REFERENCE_GRID, fold_labels, grid_scores

TABLES = ["housing", "concrete", "enb", "airfoil", "jura", "red wine"]


def run(data: Path) -> Iterator[Row]:
    peers = {"GridSearchCV": SVR()}
    if find_spec("sklearnex"):
        from sklearnex.svm import SVR as IntelSVR

        peers["with scikit-learn-intelex"] = IntelSVR(n_jobs=1)
    for peer, estimator in peers.items():
        rows = []
        for name in TABLES:
            rows.append(compare(name, *load(data, name), REFERENCE_GRID, peer, estimator))
            yield rows[-1]
        yield mean_row("six tables", rows)


def ours(x: np.ndarray, y: np.ndarray, grid: dict, **options) -> svmfleet.Result:
    options = {"model": "eps-svr", "metric": "mse", "folds": fold_labels(len(x)), "threads": 1} | options
    return svmfleet.tune(x, y, search="grid", params=grid, estimate=False, **options)


def compare(name: str, x, y, grid: dict, peer: str, estimator, scores=grid_scores, **options) -> Row:
    seconds, result = timed(partial(ours, x, y, grid, **options), repeats=2)
    peer_seconds, expected = timed(partial(scores, estimator, grid, x, y))
    gaps = [trial.score / expected[tuple(trial.params[key] for key in grid)] - 1 for trial in result.trials]
    return Row(name, seconds, peer_seconds, peer, note=f"scores within {np.abs(gaps).max():.2%}")
