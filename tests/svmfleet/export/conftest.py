"""Models of every kind, without the time of a search."""

import numpy as np
import pytest
from msgspec import structs

import svmfleet
from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.folds import Split
from svmfleet.core.model import Predictor
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit
from svmfleet.core.workspace import Control, Workspace


@pytest.fixture(scope="session")
def fitted():
    """With several candidates, the model has a part for each target. The options are those of `tune`."""

    def fit(X, y, *candidates, model="eps-svr", **options):
        result = svmfleet.tune(
            X, y, model=model, search="random", budget=1, folds=2, estimate=False, threads=1, **options
        )
        data = result.request.data
        groups = np.array_split(range(data.y.shape[1]), len(candidates) or 1)
        shared = options.get("outputs") == "shared-bias"
        tasks = [
            Fit(Problem(model, tuple(group.tolist()), shared), Split(), candidate)
            for group, candidate in zip(groups, candidates or [Candidate()], strict=True)
        ]
        parts = tuple(execute(task, data, Workspace(2**28, 1), Control()).expansion for task in tasks)
        return structs.replace(result.model, fitted=Predictor.of(parts, data.classes))

    return fit


@pytest.fixture(scope="session")
def plant(waves):
    """Makes X in mixed units, with zeros and a constant column, and targets for each model."""

    def make(rows, seed=0):
        X, Y = waves(rows, seed)
        X[::4, 1] = 0
        X = np.column_stack(
            [X[:, 0] * 40 + 300, np.full(rows, 7.0 + seed), X[:, 1] * 1e-4, np.exp(2 * X[:, 2])]
        )
        amounts = Y * [1e3, 1e-3] + [5e4, 0]
        classes = np.array([7, -1, 30, 2])[np.digitize(Y[:, 0], [-1, 0, 1])]
        return X, {"eps-svr": amounts, "nu-svr": amounts, "svc": classes}

    return make
