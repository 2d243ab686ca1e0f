"""A grid for each model and kernel beside GridSearchCV, on one thread, on 30, 1,030 and 5,000 rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVR

import svmfleet
from benchmarks.datasets import load
from benchmarks.grid import compare, ours
from benchmarks.harness import Row, timed
from benchmarks.peers import fold_labels, grid_scores

C, GAMMA, TUBE, NU = {"C": [1, 8, 64]}, {"gamma": [1 / 32, 1 / 4]}, {"epsilon": [0.1]}, {"nu": [0.5]}


class MaternSVR(RegressorMixin, BaseEstimator):
    """LIBSVM has no Matérn kernel, so it is given the matrix."""

    def __init__(self, C=1.0, gamma=1.0, epsilon=0.1):
        self.C, self.gamma, self.epsilon = C, gamma, epsilon

    def fit(self, x, y):
        self.svr_ = SVR(kernel=Matern(self.gamma**-0.5, nu=1.5), C=self.C, epsilon=self.epsilon).fit(x, y)
        return self

    def predict(self, x):
        return self.svr_.predict(x)


class SharedBias(RegressorMixin, BaseEstimator):
    """LIBSVM on the stacked targets, with the block-diagonal kernel."""

    def __init__(self, C=1.0, gamma=1.0, epsilon=0.1, nu=None):
        self.C, self.gamma, self.epsilon, self.nu = C, gamma, epsilon, nu

    def fit(self, x, y):
        self.x_, self.targets_ = x, y.shape[1]
        svr = SVR(epsilon=self.epsilon) if self.nu is None else NuSVR(nu=self.nu)
        self.svr_ = svr.set_params(kernel="precomputed", C=self.C).fit(self._blocks(x), y.T.ravel())
        return self

    def predict(self, x):
        return self.svr_.predict(self._blocks(x)).reshape(self.targets_, -1).T

    def _blocks(self, x):
        return np.kron(np.eye(self.targets_), rbf_kernel(x, self.x_, gamma=self.gamma))


def accuracies(estimator, grid: dict, x: np.ndarray, y: np.ndarray) -> dict[tuple, float]:
    named = {f"svc__{name}": values for name, values in grid.items()}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), estimator), named, cv=PredefinedSplit(fold_labels(len(x)))
    )
    results = search.fit(x, y[:, 0]).cv_results_
    pairs = zip(results["params"], results["mean_test_score"], strict=True)
    return {tuple(params[name] for name in named): score for params, score in pairs}


# The name, the grid, the peer and svmfleet's options.
CASES = [
    ("ε-SVR, RBF", C | GAMMA | TUBE, SVR(), {}),
    ("ε-SVR, Matérn", C | GAMMA | TUBE, MaternSVR(), {"kernel": "matern"}),
    ("ε-SVR, linear", {"C": [1 / 16, 1, 16]} | TUBE, SVR(kernel="linear"), {"kernel": "linear"}),
    (
        "ε-SVR, polynomial",
        {"C": [1 / 4, 1, 4], "gamma": [1 / 32, 1 / 8], "degree": [3], "coef0": [1]} | TUBE,
        SVR(kernel="poly"),
        {"kernel": "poly"},
    ),
    (
        "ε-SVR, sigmoid",
        C | {"gamma": [1 / 256, 1 / 64], "coef0": [-1]} | TUBE,
        SVR(kernel="sigmoid"),
        {"kernel": "sigmoid"},
    ),
    ("ν-SVR, RBF", C | GAMMA | NU, NuSVR(), {"model": "nu-svr"}),
    ("shared-bias ε-SVR", C | GAMMA | TUBE, SharedBias(), {"outputs": "shared-bias"}),
    ("shared-bias ν-SVR", C | GAMMA | NU, SharedBias(), {"outputs": "shared-bias", "model": "nu-svr"}),
    ("C-SVC, RBF", C | GAMMA, SVC(), {"model": "svc", "metric": "accuracy"}),
]


def run(data: Path) -> Iterator[Row]:
    concrete, robot = load(data, "concrete"), load(data, "kin8nm")
    few = np.random.default_rng(0).permutation(1030)[:30]
    for x, y in (concrete[0][few], concrete[1][few]), concrete, (robot[0][:5000], robot[1][:5000]):
        for case in CASES:
            yield row(x, y, *case)
    yield from shapes(data)
    yield paper_grid(data)
    yield from guide(data)


def row(x: np.ndarray, y: np.ndarray, name: str, grid: dict, peer, options: dict) -> Row:
    scores = grid_scores
    if (
        len(x) > 2000
    ):  # the peer would take hours on the whole grid; one candidate shares nothing, which favours it
        grid = {key: values[:1] for key, values in grid.items()}
    if options.get("model") == "svc":
        y, scores = (y > np.median(y)).astype(int), accuracies
    elif "outputs" in options:  # the first feature becomes a second target
        x, y, scores = x[:, 1:], np.column_stack([y, x[:, 0]]), partial(grid_scores, each=False)
    return compare(f"{name}, {len(x)} rows", x, y, grid, "GridSearchCV", peer, scores, **options)


def shapes(data: Path) -> Iterator[Row]:
    """Wide tables, many targets and many classes."""
    for name in "atp1d", "oes10":
        x, y = load(data, name)
        title = f"ε-SVR, {x.shape[1]} features, {y.shape[1]} targets, {len(x)} rows"
        yield compare(title, x, y, C | {"gamma": [1 / 2048, 1 / 512]} | TUBE, "GridSearchCV", SVR())
    for classes, rows in (10, 5000), (26, 5000), (100, 2000):
        x, y = make_classification(
            rows, 16, n_informative=12, n_classes=classes, n_clusters_per_class=1, random_state=0
        )
        title, grid = f"C-SVC, {classes} simulated classes, {rows} rows", C | {"gamma": [1 / 64]}
        options = {"model": "svc", "metric": "accuracy"}
        yield compare(title, x, y[:, None], grid, "GridSearchCV", SVC(), accuracies, **options)


def paper_grid(data: Path) -> Row:
    unit = list(np.linspace(0.001, 1, 4))
    grid = {"epsilon": unit, "gamma": unit, "C": list(np.linspace(0.001, 10, 5)), "degree": [3, 4, 5]}
    grid["coef0"] = list(np.linspace(0, 1, 5))
    seconds, result = timed(partial(ours, *load(data, "papir"), grid, kernel="poly"))
    solved = sum(trial.status == "ok" for trial in result.trials)
    return Row(
        "Peng's polynomial grid", seconds, 600, "as published, on other hardware", note=f"{solved} converged"
    )


def guide(data: Path) -> Iterator[Row]:
    for name, c, gamma, published in ("svmguide1", 2, 2, 96.875), ("svmguide3", 128, 0.125, 87.805):
        options = {
            "params": {"C": [c], "gamma": [gamma]},
            "scale_x": "minmax",
            "search": "grid",
            "estimate": False,
        }
        result = svmfleet.tune(data / name, test=data / f"{name}.t", **options)
        yield Row(name, 100 * result.summary["test"]["score"], published, "as published", "% right")
