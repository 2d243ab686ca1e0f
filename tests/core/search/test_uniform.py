import math

import numpy as np
import pytest
from landscape import Landscape, point
from scipy.stats import qmc

from svmfleet.core.candidate import best_trial
from svmfleet.core.search.uniform import design


def discrepancy(table, method="WD"):
    return qmc.discrepancy((table + 0.5) / len(table), method=method)


@pytest.mark.parametrize(
    ("rows", "columns"), [(1, 3), (2, 2), (6, 5), (20, 2), (31, 8), (200, 150), (20_000, 3)]
)
def test_every_level_appears_once_in_every_column(rows, columns):
    table = design(rows, columns, np.random.default_rng(0))
    assert (np.sort(table, axis=0) == np.arange(rows)[:, None]).all()


@pytest.mark.parametrize("rows", [20, 21, 37, 100])
def test_no_generator_gives_a_lower_discrepancy(rows):
    table = design(rows, 2, np.random.default_rng(0))
    lattices = [np.outer(np.arange(rows), [1, h]) % rows for h in range(1, rows) if math.gcd(h, rows) == 1]
    assert any((table == lattice).all() for lattice in lattices)
    assert discrepancy(table) == pytest.approx(min(map(discrepancy, lattices)))


@pytest.mark.parametrize("columns", [3, 5])
def test_is_more_uniform_than_latin_hypercubes(columns):
    others = [qmc.discrepancy(qmc.LatinHypercube(columns, rng=seed).random(101)) for seed in range(10)]
    assert discrepancy(design(101, columns, np.random.default_rng(0)), "CD") < min(others)


def test_a_refinement_is_half_as_wide_and_lies_around_the_best():
    trials = Landscape().search("uniform", budget=100, refine=1)
    best, second = (
        point(best_trial(trials[:50]).candidate),
        np.array([point(t.candidate) for t in trials[50:]]),
    )
    assert np.ptp(second, axis=0) == pytest.approx(0.5)
    assert (second.min(axis=0) <= best).all() and (best <= second.max(axis=0)).all()
