from itertools import product

import numpy as np
import pytest
from landscape import CUBE, Landscape, point

from svmfleet.core.errors import InputError
from svmfleet.core.search.space import WIDTH, Axis
from svmfleet.core.tasks.types import Score


def test_given_values_and_steps_are_all_taken_whatever_the_default_budget():
    axes = [
        Axis("C", 0.01, 1000, steps=6),
        Axis("gamma", 0, 1, log=False, steps=21),
        Axis("epsilon", values=(3, 1)),
    ]
    found = sorted(
        (t.candidate.C, t.candidate.gamma, t.candidate.epsilon) for t in Landscape().search("grid", axes)
    )
    np.testing.assert_allclose(
        found, list(product(np.geomspace(0.01, 1000, 6), np.linspace(0, 1, 21), [1, 3]))
    )


@pytest.mark.parametrize(("budget", "counts"), [(8, [2, 2, 2]), (200, [6, 6, 5]), (1000, [10, 10, 10])])
def test_the_budget_sizes_the_ranges(budget, counts):
    trials = Landscape().search("grid", CUBE, budget)
    assert [len({getattr(t.candidate, axis.name) for t in trials}) for axis in CUBE] == counts


@pytest.mark.parametrize("log", [False, True])
def test_an_integer_range_takes_each_value_once_and_leaves_the_rest_to_others(log):
    trials = Landscape().search("grid", [Axis("degree", 1, 7, log=log), Axis("C", 1, 10)], 210)
    assert len(trials) == 210
    assert {trial.candidate.degree for trial in trials} == set(range(1, 8))


def test_a_large_grid_is_complete_and_its_first_points_already_span_the_space():
    points = np.array([point(trial.candidate) for trial in Landscape().search("grid", CUBE, 21**3)])
    np.testing.assert_allclose(np.unique(points, axis=0), list(product(np.linspace(0, 1, 21), repeat=3)))
    assert (np.ptp(points[:2048], axis=0) == 1).all()


def test_each_kernel_is_built_once_a_fold():
    landscape = Landscape()
    landscape.search("grid", CUBE, 1000)
    tasks = [task for task in landscape.tasks if isinstance(task, Score)]
    assert sum(len({candidate.gamma for candidate in task.candidates}) for task in tasks) == 10 * 2


@pytest.mark.parametrize("name", ["grid", "bfs"])
@pytest.mark.parametrize(
    ("axes", "budget", "message"),
    [
        (CUBE, 7, "needs 8 candidates, and the budget is 7"),
        ([Axis("C", 1, 10, steps=30)], 20, "needs 30 candidates"),
        ([Axis(WIDTH, 1, 10)] * 2000, None, r"needs about 10\^602 candidates"),
        ([Axis(name, 1, 10, steps=10**6) for name in ("C", "gamma")], None, "limit of 1,000,000"),
    ],
)
def test_refuses_what_it_cannot_cover(name, axes, budget, message):
    with pytest.raises(InputError, match=message):
        Landscape().strategy(name, axes, budget)
