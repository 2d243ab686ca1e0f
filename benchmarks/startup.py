"""Whole commands, from the start of the process to its end, beside importing scikit-learn's SVM module."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, timed


def run(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*arguments: object, repeats: int = 5, **variables: str) -> float:
            command = [sys.executable, *map(str, arguments)]
            call = partial(
                subprocess.run, command, cwd=folder, env=os.environ | variables, capture_output=True
            )
            return timed(partial(call, check=True), repeats)[0]

        quick = "-m", "svmfleet", "tune", data.resolve() / "iris.csv", "--effort", "quick"
        peer = seconds("-c", "import sklearn.svm"), "import sklearn.svm"
        yield Row("--help", seconds("-m", "svmfleet", "--help"), *peer)
        yield Row("tune iris.csv --effort quick, with its report", seconds(*quick), *peer)
        yield Row("the same with nothing compiled", seconds(*quick, repeats=1, NUMBA_CACHE_DIR=folder), *peer)
