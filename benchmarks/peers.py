"""The other tools, set up to do the same work as svmfleet on one thread."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

REFERENCE_GRID = {
    "C": [2.0**power for power in range(-2, 9, 2)],
    "gamma": [2.0**power for power in range(-8, 1, 2)],
    "epsilon": [0.02, 0.1, 0.25],
}


def fold_labels(rows: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows) % 5


def scaled(estimator, x: np.ndarray, y: np.ndarray, each: bool = True):
    """The estimator behind per-fold scaling, and its parameters' prefix. `each`: one copy a target."""
    several = each and y.ndim == 2 and y.shape[1] > 1
    imputer = [SimpleImputer(strategy="median")] if np.isnan(x).any() else []
    steps = make_pipeline(
        *imputer, StandardScaler(), MultiOutputRegressor(estimator) if several else estimator
    )
    prefix = f"regressor__{steps.steps[-1][0]}__" + "estimator__" * several
    return TransformedTargetRegressor(steps, transformer=StandardScaler(), check_inverse=False), prefix


def grid_scores(estimator, grid: dict, x: np.ndarray, y: np.ndarray, each: bool = True) -> dict[tuple, float]:
    """GridSearchCV's pooled MSE on `fold_labels`, by the values in the grid's order."""
    labels, (model, prefix) = fold_labels(len(x)), scaled(estimator, x, y, each)
    named = {prefix + name: values for name, values in grid.items()}
    search = GridSearchCV(model, named, scoring="neg_mean_squared_error", cv=PredefinedSplit(labels))
    results = search.fit(x, y).cv_results_
    pooled = -np.average([results[f"split{k}_test_score"] for k in range(5)], 0, np.bincount(labels))
    return {
        tuple(params[name] for name in named): mse
        for params, mse in zip(results["params"], pooled, strict=True)
    }


def expert_predictions(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Of one target, by GridSearchCV on the reference grid."""
    model, prefix = scaled(SVR(), x, y)
    grid = {prefix + name: values for name, values in REFERENCE_GRID.items()}
    folds = KFold(5, shuffle=True, random_state=0)
    return GridSearchCV(model, grid, scoring="neg_mean_squared_error", cv=folds).fit(x, y).predict(queries)


# liquidSVM lives in an environment of its own. Its loader asks for a build variable that Python has renamed.
_LIQUID = """
import sys, sysconfig, time, numpy as np
sysconfig.get_config_vars()["SO"] = sysconfig.get_config_var("EXT_SUFFIX")
import liquidSVM
given, seconds = dict(np.load(sys.argv[1])), []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    model = liquidSVM.lsSVM(given["x"], given["y"], threads=1, display=0)
    seconds.append(time.perf_counter() - start)
np.savez(sys.argv[1], seconds=min(seconds), predicted=np.ravel(model.predict(given["queries"])))
"""


def liquid_python() -> str | None:
    return os.environ.get("LIQUIDSVM_PYTHON")


def liquid(x: np.ndarray, y: np.ndarray, queries: np.ndarray, repeats: int) -> tuple[float, np.ndarray]:
    """The seconds of its default search, in process, on standardised data, and its predictions."""
    scaler = StandardScaler().fit(x)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "arrays.npz"
        arrays = {
            "x": scaler.transform(x),
            "y": (y - y.mean()) / y.std(),
            "queries": scaler.transform(queries),
        }
        np.savez(file, **{name: np.ascontiguousarray(array) for name, array in arrays.items()})
        subprocess.run([liquid_python(), "-c", _LIQUID, file, str(repeats)], check=True, capture_output=True)
        with np.load(file) as answer:
            return float(answer["seconds"]), answer["predicted"] * y.std() + y.mean()
