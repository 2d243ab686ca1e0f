"""The kernel, the criterion and the search that docs/architecture.md adds work from options to report."""

import re
from pathlib import Path

import numpy as np
import pytest
from msgspec import Struct

import svmfleet
from svmfleet.core import kernels, metrics, parameters
from svmfleet.core.search import registry, scoring
from svmfleet.options.definitions import describe

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")


@pytest.fixture
def extended():
    names = {"Struct": Struct}
    for module in kernels, metrics, parameters, scoring, registry:
        names |= vars(module)
    for block in re.findall(r"```python\n(.*?)```", PAGE.partition("## Adding things")[2], re.DOTALL):
        exec(block, names)
    yield
    del kernels.KERNELS["rational"], metrics.METRICS["quartic"], registry.SEARCHES["diagonal"]


@pytest.mark.parametrize("search", ["diagonal", "auto"])
def test_the_examples(extended, waves, tmp_path, search):
    X, Y = waves(80)
    options = {"kernel": "rational", "metric": "quartic", "search": search, "params": {"alpha": "0.5:2"}}
    result = svmfleet.tune(X, Y[:, 0], estimate=False, out=tmp_path / "result", **options)
    assert 0.5 <= result.best_params["alpha"] <= 2
    assert np.corrcoef(svmfleet.load(tmp_path / "result").predict(X), Y[:, 0])[0, 1] > 0.9
    report = (tmp_path / "result/report.html").read_text("utf-8")
    assert all(words in report for words in ("rational quadratic", "mean fourth power", "α"))
    assert ("a walk along the diagonal" in report) == (search == "diagonal")
    helps = {"kernel": "rational", "metric": "quartic", "search": "diagonal", "params": "alpha"}
    assert all(name in describe()[option].help for option, name in helps.items())
