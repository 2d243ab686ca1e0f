"""--effort quick beside liquidSVM and Optuna, on one thread and a table's first target."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.svm import SVR

import svmfleet
from benchmarks.datasets import load, rmse, split
from benchmarks.harness import Row, mean_row, timed
from benchmarks.peers import fold_labels, liquid, liquid_python, scaled

TABLES = ["diabetes", "housing", "enb", "concrete", "wq", "airfoil", "red wine", "svmguide1", "white wine"]
SEEDS = (101, 102, 103)


def run(data: Path) -> Iterator[Row]:
    if liquid_python():
        pairs = []
        for name in TABLES:
            x, y = load(data, name)
            pairs.append(beside_liquid(name, x, y[:, :1] * 1.0))
            yield pairs[-1][0]
        yield mean_row("all tables", [row for row, _ in pairs])
        yield Row(
            "held-out error, geometric mean", geometric_mean(e for _, e in pairs), 1, "liquidSVM", "× RMSE"
        )
    if find_spec("optuna"):
        rows = [beside_optuna(name, *load(data, name)) for name in ("diabetes", "housing", "concrete")]
        yield from rows
        yield mean_row("three tables", rows)


def quick(x: np.ndarray, y: np.ndarray, **options) -> svmfleet.Result:
    return svmfleet.tune(x, y, task="regression", effort="quick", threads=1, **options)


def beside_liquid(name: str, x: np.ndarray, y: np.ndarray) -> tuple[Row, float]:
    ours, peer, errors = [], [], []
    for seed in SEEDS:
        train_x, train_y, queries, truth = split(x, y, seed, 0.2)
        seconds, result = timed(partial(quick, train_x, train_y), repeats=2)
        peer_seconds, predicted = liquid(train_x, train_y[:, 0], queries, repeats=2)
        ours.append(seconds)
        peer.append(peer_seconds)
        errors.append(rmse(result.model.predict(queries), truth)[0] / rmse(predicted, truth)[0])
    error = geometric_mean(errors)
    return Row(name, np.mean(ours), np.mean(peer), "liquidSVM", note=f"held-out RMSE × {error:.3f}"), error


def beside_optuna(name: str, x: np.ndarray, y: np.ndarray) -> Row:
    """100 trials of TPE over the reference grid's ranges, on the same folds."""
    import optuna
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    labels = fold_labels(len(x))
    ranges = {"C": (0.25, 256), "gamma": (2**-8, 1), "epsilon": (0.02, 0.25)}

    def objective(trial: optuna.Trial) -> float:
        svr = SVR(**{key: trial.suggest_float(key, *ends, log=True) for key, ends in ranges.items()})
        predicted = cross_val_predict(scaled(svr, x, y)[0], x, y[:, 0], cv=PredefinedSplit(labels))
        return rmse(predicted, y)[0] ** 2

    optuna.logging.disable_default_handler()
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    peer_seconds, _ = timed(partial(study.optimize, objective, n_trials=100))
    seconds, result = timed(partial(quick, x, y, folds=labels, metric="mse"), repeats=2)
    return Row(
        name,
        seconds,
        peer_seconds,
        "Optuna",
        note=f"CV score {result.best_score / study.best_value - 1:+.1%}",
    )
