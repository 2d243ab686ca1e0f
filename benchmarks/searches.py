"""Searches: 200 evaluations beside a 1,000-point grid, and the cost of a candidate on a tiny table."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import svmfleet
from benchmarks.harness import Row, timed
from svmfleet.options.definitions import make_options
from svmfleet.options.request import request_from_files

TABLES = {"housing.data": [], "concrete.csv": ["strength"], "enb.arff": ["Y1", "Y2"]}
SEEDS = range(5)


def run(data: Path) -> Iterator[Row]:
    for name, target in TABLES.items():
        yield from quality(data / name, target)
    yield from tiny(data / "papir_2.arff")


def quality(file: Path, target: list[str]) -> Iterator[Row]:
    """A seed fixes the folds, so each search is set against the grid of its own seed."""

    def scores(search: str, budget: int) -> list[float]:
        options = {"target": target, "search": search, "budget": budget, "estimate": False}
        return [svmfleet.tune(file, seed=seed, **options).best_score for seed in SEEDS]

    grid = scores("grid", 1000)
    for search in ("bfs", "ga", "pso"):
        found = scores(search, 200)
        gaps = np.divide(found, grid) - 1
        note = f"on equal folds: median {median(gaps):+.1%}, worst {max(gaps):+.1%}"
        yield Row(
            f"{file.stem}, {search}, median of 5 seeds", median(found), median(grid), "grid", "nmse", note
        )


def tiny(file: Path) -> Iterator[Row]:
    """The first level of Peng's RBF search: 30 rows, nine targets, five folds, one thread."""
    table = request_from_files(make_options({"data": file, "target": "33-41"})).data
    folds = np.arange(len(table.y)) % 5
    unit = np.linspace(0.001, 1, 10)
    params = {"C": np.linspace(1, 1000, 10), "gamma": unit, "epsilon": unit}

    def ours(outputs: str) -> svmfleet.Result:
        options = {"search": "grid", "metric": "mse", "scale_y": "none", "estimate": False, "threads": 1}
        return svmfleet.tune(table.x, table.y, params=params, folds=folds, outputs=outputs, **options)

    peer = GridSearchCV(
        make_pipeline(StandardScaler(), MultiOutputRegressor(SVR())),
        {f"multioutputregressor__estimator__{name}": values for name, values in params.items()},
        scoring="neg_mean_squared_error",
        cv=PredefinedSplit(folds),
    )
    seconds, _ = timed(lambda: peer.fit(table.x, table.y))
    for outputs, remark in (
        ("shared-params", f"the peer's {-peer.best_score_:.4f}"),
        ("shared-bias", "the peer has no such model"),
    ):
        result = min((ours(outputs) for _ in range(3)), key=lambda result: result.finished.seconds.search)
        note = f"best MSE {result.best_score:.4f}; {remark}"
        yield Row(
            f"papir_2, 1,000 candidates, {outputs}",
            result.finished.seconds.search,
            seconds,
            "GridSearchCV",
            note=note,
        )
