"""The default search and its rivals, CatBoost's defaults and release 0.1.0, each on one thread."""

import os
import pickle
import subprocess
import tempfile
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import svmfleet
from benchmarks.datasets import Division
from benchmarks.harness import timed


class Answer(NamedTuple):
    seconds: float
    errors: np.ndarray  # for each target
    log_loss: float = np.nan


def _arguments(rows: Division, options: dict) -> dict:
    return {"categorical": [column + 1 for column in rows.categorical], "threads": 1} | options


def _log_loss(rows: Division, probabilities: np.ndarray, classes) -> float:
    given = (probabilities * (rows.truth == np.asarray(classes, float))).sum(axis=1)
    return float(-np.log(np.maximum(given, 1e-15)).mean())


def ours(rows: Division, **options) -> Answer:
    arguments = _arguments(rows, {"task": "classes" if rows.classes else "regression"} | options)
    seconds, model = timed(lambda: svmfleet.tune(rows.x, rows.y, **arguments).model)
    errors = rows.errors(model.predict(rows.queries))
    if not rows.classes:
        return Answer(seconds, errors)
    return Answer(seconds, errors, _log_loss(rows, model.predict_proba(rows.queries), model.classes))


def catboost(rows: Division) -> Answer:
    """One fit; for several targets, one that serves them all."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    def frame(x: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {n: column.astype(str) if n in rows.categorical else column for n, column in enumerate(x.T)}
        )

    settings = {
        "thread_count": 1,
        "verbose": 0,
        "allow_writing_files": False,
        "cat_features": list(rows.categorical),
    }
    x, queries, (mean, deviation) = (
        frame(rows.x),
        frame(rows.queries),
        (rows.y.mean(axis=0), rows.y.std(axis=0)),
    )
    if rows.classes:
        seconds, model = timed(lambda: CatBoostClassifier(**settings).fit(x, rows.y[:, 0].astype(int)))
        log_loss = _log_loss(rows, model.predict_proba(queries), model.classes_)
        return Answer(seconds, rows.errors(model.predict(queries)), log_loss)
    loss = "MultiRMSE" if rows.y.shape[1] > 1 else "RMSE"
    y = ((rows.y - mean) / np.where(deviation > 0, deviation, 1)).squeeze()
    seconds, model = timed(lambda: CatBoostRegressor(loss_function=loss, **settings).fit(x, y))
    return Answer(seconds, rows.errors(model.predict(queries).reshape(rows.truth.shape) * deviation + mean))


# The release lives in an environment of its own, and answers one question after another.
_RELEASE = """
import pickle, sys, time, warnings, numpy as np, svmfleet
warnings.simplefilter("ignore")
svmfleet.tune(np.random.rand(30, 2), np.random.rand(30), time_limit="1m", threads=1)
while sys.stdin.buffer.peek():
    x, y, queries, arguments = pickle.load(sys.stdin.buffer)
    start = time.perf_counter()
    model = svmfleet.tune(x, y, **arguments).model
    pickle.dump((time.perf_counter() - start, model.predict(queries)), sys.stdout.buffer)
    sys.stdout.flush()
"""


@cache
def _release() -> subprocess.Popen:
    python = os.environ.get("RELEASE_PYTHON")
    if not python:
        raise SystemExit("Set RELEASE_PYTHON to the Python of an environment that has svmfleet 0.1.0.")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([python, "-I", "-c", _RELEASE], cwd=tempfile.gettempdir(), **pipes)


def release(rows: Division, **options) -> Answer:
    process, arguments = (
        _release(),
        _arguments(rows, {"model": "svc" if rows.classes else "eps-svr"} | options),
    )
    pickle.dump((rows.x, rows.y, rows.queries, arguments), process.stdin)
    process.stdin.flush()
    seconds, predicted = pickle.load(process.stdout)
    return Answer(seconds, rows.errors(predicted))


def warm() -> None:
    """So that no figure includes compiling or importing."""
    x = np.random.default_rng(0).random((3000, 3))
    ours(Division(x, x[:, :1] ** 4, x, x[:, :1]), time_limit="1m")


def error_ratio(answers: list[Answer], others: list[Answer]) -> float:
    """Of the errors pooled over the splits, averaged over the targets."""
    ours, theirs = (
        np.sqrt(np.mean([answer.errors**2 for answer in side], axis=0)) for side in (answers, others)
    )
    return float((ours / theirs).mean())
