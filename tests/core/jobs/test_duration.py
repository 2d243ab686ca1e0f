import pytest
from inline import table

import svmfleet
from svmfleet.core.data import Dataset
from svmfleet.core.jobs.duration import long_search_warning
from svmfleet.core.jobs.job import Job
from svmfleet.core.search.space import Axis

LARGE = table(0, 60_000, 2)


@pytest.mark.parametrize("search", ["grid", "random", "bfs", "ga", "pso", "uniform"])
def test_only_a_large_table_gets_the_warning(search):
    assert "may take hours" in long_search_warning(Job(search=search, budget=400), Dataset(*LARGE))
    assert long_search_warning(Job(search=search), Dataset(*table(0, 1000, 2))) is None


def test_it_counts_the_fits():
    job = Job(search="random", budget=1000, estimate=False)
    assert "5,000 fits on 48,000 rows" in long_search_warning(job, Dataset(*LARGE))


ONE_POINT = tuple(Axis(name, values=(0.5,)) for name in ("C", "gamma", "epsilon"))


@pytest.mark.parametrize(
    "options",
    [{"search": "auto"}, {"time_limit": 60}, {"cells": 1000}, {"search": "grid", "params": ONE_POINT}],
    ids=lambda options: list(options)[-1],
)
def test_what_it_advises_ends_it(options):
    assert long_search_warning(Job(**{"search": "random", "budget": 1000} | options), Dataset(*LARGE)) is None


def test_it_comes_before_any_fit(caplog):
    def stop(progress):
        assert not progress.evaluations
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        svmfleet.tune(*LARGE, search="random", budget=1000, threads=1, progress=stop)
    assert "may take hours" in caplog.text
