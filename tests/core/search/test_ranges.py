"""The default ranges suit the table."""

import numpy as np
import pytest

import svmfleet


@pytest.mark.parametrize("search", ["grid", "bfs", "random", "uniform"])
@pytest.mark.parametrize(("kernel", "turns"), [("rbf", 20), ("matern", 20), ("poly", 2)])
def test_a_search_follows_a_curve_of_many_bends_in_one_feature(search, kernel, turns):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (200, 1))
    y = np.sin(2 * np.pi * turns * x[:, 0]) + rng.normal(0, 0.1, 200)
    result = svmfleet.tune(x, y, search=search, kernel=kernel, metric="r2", estimate=False, threads=1)
    assert result.best_score > 0.85


def test_a_search_finds_small_patches_in_two_features():
    rng = np.random.default_rng(0)
    towns = rng.uniform(0, 1, (10, 2))
    x = np.repeat(towns, 30, axis=0) + rng.normal(0, 0.01, (300, 2))
    result = svmfleet.tune(x, np.sin(150 * x[:, 0]), search="bfs", metric="r2", estimate=False, threads=1)
    assert result.best_score > 0.9
