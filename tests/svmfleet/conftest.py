"""Fixtures for the tests of what users touch."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from svmfleet.cli import run


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty working directory. Text is split at its spaces."""
    monkeypatch.chdir(tmp_path)

    def command(*parts):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        capsys.readouterr()
        return Ran(run(words), *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def reactor():
    return Path(__file__).parents[2] / "examples" / "simulated_reactor.csv"


@pytest.fixture(scope="session")
def waves():
    """Makes X (rows, 3) and Y (rows, 2). The noise has deviation 0.1, and the third feature has no effect."""

    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (rows, 3))
        Y = np.column_stack([np.sin(2 * X[:, 0]) + X[:, 1], X[:, 0] * X[:, 1]])
        return X, Y + rng.normal(0, 0.1, Y.shape)

    return make


@pytest.fixture(scope="session")
def small():
    """The options of a search of four candidates."""
    return {"search": "grid", "params": {"C": [1, 16], "gamma": [0.2, 0.5], "epsilon": 0.05}, "threads": 1}
