"""The default search's held-out error beside GridSearchCV's, on three splits with a quarter held out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from joblib import Memory
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import svmfleet
from benchmarks.datasets import load, rmse, split
from benchmarks.harness import Row, mean_row
from benchmarks.peers import expert_predictions

TABLES = {
    "seven tables": ["enb", "airfoil", "concrete", "housing", "jura", "edm", "slump"],
    "other tables": ["andro", "atp1d", "oes10", "wq", "scpf", "red wine", "diabetes"],
}
CLASS_TABLES = ["svmguide2", "svmguide3", "heart", "digits"]
SEEDS = (101, 102, 103)  # the search's rules were chosen on other splits

# Nothing here is timed, so the peer's predictions, which take most of an hour, are kept between runs.
remembered = Memory(Path(__file__).parent / ".peer_cache", verbose=0).cache


def run(data: Path) -> Iterator[Row]:
    covered: list[np.ndarray] = []
    for group, names in TABLES.items():
        rows = []
        for name in names:
            rows.append(regression(data, name, covered))
            yield rows[-1]
        yield mean_row(group, rows)
    note = "pooled over every held-out value above"
    yield Row("coverage of 0.9 intervals", np.concatenate(covered).mean(), 0.9, "nominal", "", note)
    yield noise()
    for name in CLASS_TABLES:
        yield classes(data, name)
    guide = svmfleet.tune(data / "svmguide1", test=data / "svmguide1.t").summary["test"]["score"]
    yield Row("svmguide1 on its test file", 100 * guide, 96.875, "the guide", "% right")


def regression(data: Path, name: str, covered: list[np.ndarray]) -> Row:
    ratios = []
    for seed in SEEDS:
        x, y, queries, truth = split(*load(data, name), seed, 0.25)
        model = svmfleet.tune(x, y, model="eps-svr").model
        peer = np.column_stack([remembered(expert_predictions)(x, target, queries) for target in y.T])
        ratios.append((rmse(model.predict(queries), truth) / rmse(peer, truth)).mean())
        low, high = model.intervals(queries, 0.9)
        covered.append(((low <= truth) & (truth <= high)).ravel())
    note = "by split: " + ", ".join(f"{ratio:.2f}" for ratio in ratios)
    return Row(name, np.mean(ratios), 1, "GridSearchCV", "× RMSE", note)


def noise() -> Row:
    """An estimate under 1 would claim that noise can be predicted."""
    estimates, searched = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        result = svmfleet.tune(
            rng.normal(size=(60, 200)), rng.normal(size=60), select_features=True, seed=seed
        )
        (estimate,) = result.estimate.values()
        estimates.append(1 - estimate["r2"])
        searched.append(result.best_score)
    name = "estimate on pure noise, 60 × 200, features selected, 20 seeds"
    return Row(name, np.mean(estimates), np.mean(searched), "the search's own score", "nmse")


def grid_py_predictions(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """GridSearchCV on the default grid of LIBSVM's grid.py, with features scaled as by svm-scale."""
    grid = {"svc__C": 2.0 ** np.arange(-5, 16, 2), "svc__gamma": 2.0 ** np.arange(3, -16, -2)}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return (
        GridSearchCV(make_pipeline(MinMaxScaler((-1, 1)), SVC()), grid, cv=folds).fit(x, y).predict(queries)
    )


def classes(data: Path, name: str) -> Row:
    ours, peer = [], []
    for seed in SEEDS:
        x, y, queries, truth = split(*load(data, name), seed, 0.25)
        y, truth = y[:, 0].astype(int), truth[:, 0]
        ours.append((svmfleet.tune(x, y, model="svc", estimate=False).model.predict(queries) == truth).mean())
        peer.append((remembered(grid_py_predictions)(x, y, queries) == truth).mean())
    return Row(name, 100 * np.mean(ours), 100 * np.mean(peer), "GridSearchCV", "% right")
