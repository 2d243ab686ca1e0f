"""SVR, NuSVR and SVC beside scikit-learn's, with default parameters: a fit, one row, and a thousand rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets, svm
from sklearn.multioutput import MultiOutputRegressor

from benchmarks.harness import Row, timed
from svmfleet.estimators import SVC, SVR, NuSVR


def run(data: Path) -> Iterator[Row]:
    for rows in (30, 300, 5000):
        X, y = datasets.make_friedman1(rows, noise=1, random_state=0)
        yield from _compare(f"SVR, {rows} × 10", SVR(), svm.SVR(), X, y)
    yield from _compare("NuSVR, 5000 × 10", NuSVR(), svm.NuSVR(), X, y)
    X, y = datasets.make_regression(1000, 10, n_targets=8, random_state=0)
    yield from _compare("SVR, 1000 × 10, 8 targets", SVR(), MultiOutputRegressor(svm.SVR()), X, y)
    for name in ("iris", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield from _compare(f"SVC, {name}", SVC(), svm.SVC(), X, y)


def _compare(name: str, ours: Any, peer: Any, X: Any, y: Any) -> Iterator[Row]:
    for step, method, arguments, repeats in (
        ("fit", "fit", (X, y), 2 + 3000 // len(X)),
        ("predict 1 row", "predict", (X[:1],), 300),
        ("predict 1000 rows", "predict", (np.resize(X, (1000, X.shape[1])),), 3),
    ):
        seconds = [timed(partial(getattr(one, method), *arguments), repeats)[0] for one in (ours, peer)]
        yield Row(f"{name}: {step}", 1000 * seconds[0], 1000 * seconds[1], "scikit-learn", "ms")
