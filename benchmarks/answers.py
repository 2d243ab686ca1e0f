"""The default's probabilities beside CatBoost's, and how its 90% intervals cover, on held-out rows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import scale

import svmfleet
from benchmarks.datasets import FILES
from benchmarks.harness import Row, mean_row
from svmfleet.options.definitions import make_options
from svmfleet.options.request import request_from_files

CLASSES = "churn", "default", "glass", "heart", "hpc", "svmguide1", "svmguide2", "svmguide3"
TRAINING_ROWS = {"diamonds": 500, "enb": 500, "ames": 1000, "concrete": 600}
SEEDS = range(3)
LEVEL = 0.9


def run(data: Path) -> Iterator[Row]:
    losses = [log_losses(data, name) for name in CLASSES]
    yield from (*losses, mean_row("log loss", losses), rare_class(data))
    for name in TRAINING_ROWS:
        yield coverage(data, name)


def log_losses(data: Path, name: str) -> Row:
    from catboost import CatBoostClassifier

    x, y = _table(data, name)
    labels, losses = np.unique(y), []
    for seed in SEEDS:
        train, test = _split(len(y), min(2000, len(y) * 3 // 4), seed)
        ours = svmfleet.tune(x.iloc[train], y[train, 0], task="classes", estimate=False).model
        text = list(x.select_dtypes(exclude="number"))
        peer = CatBoostClassifier(verbose=False, allow_writing_files=False, thread_count=1, cat_features=text)
        models = ours, peer.fit(x.iloc[train], y[train, 0])
        losses.append(
            [log_loss(y[test], model.predict_proba(x.iloc[test]), labels=labels) for model in models]
        )
    return Row(f"log loss, {name}", *np.mean(losses, axis=0), "CatBoost", "")


def rare_class(data: Path) -> Row:
    x, y = _table(data, "default")
    numbers, y, areas = scale(x.astype(float)), y[:, 0], []
    for seed in SEEDS:
        train, test = _split(len(y), 2000, seed)
        ours = svmfleet.tune(x.iloc[train], y[train], estimate=False).model.predict_proba(x.iloc[test])
        peer = LogisticRegression().fit(numbers[train], y[train]).predict_proba(numbers[test])
        areas.append([roc_auc_score(y[test], shares[:, 1]) for shares in (ours, peer)])
    return Row("AUC, 2,000 rows of default", *np.mean(areas, axis=0), "logistic regression", "")


def coverage(data: Path, name: str) -> Row:
    x, y = _table(data, name)
    fifths = []
    for seed in SEEDS:
        train, test = _split(len(y), TRAINING_ROWS[name], seed)
        model = svmfleet.tune(x.iloc[train], y[train]).model
        low, high = model.intervals(x.iloc[test], LEVEL)
        order = model.predict(x.iloc[test]).argsort(axis=0)
        covered = np.take_along_axis((low <= y[test]) & (y[test] <= high), order, axis=0)
        fifths.append([100 * fifth.mean() for fifth in np.array_split(covered, 5)])
    note = f"by fifth of the predictions: {', '.join(f'{share:.0f}' for share in np.mean(fifths, axis=0))}"
    return Row(f"coverage, {name}", float(np.mean(fifths)), 100 * LEVEL, "asked for", "%", note)


def _table(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """With categories as text."""
    file, options = FILES[name]
    kind = {"task": "classes"} if name in CLASSES and "model" not in options else {}
    table = request_from_files(make_options({"data": data / file} | options | kind)).data
    frame = pd.DataFrame(table.x).astype(dict.fromkeys(table.categorical, str)).add_prefix("x")
    return frame.astype({f"x{column}": "category" for column in table.categorical}), table.y


def _split(rows: int, training: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(rows)
    return order[:training], order[training : training + 5000]
