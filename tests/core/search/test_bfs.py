import numpy as np
import pytest
from landscape import CUBE, Landscape, point

from svmfleet.core.candidate import best_trial
from svmfleet.core.search.space import Axis
from svmfleet.core.tasks.types import Run


def levels(function, axis, **settings):
    """The new values of each level, in a search along one axis."""
    landscape = Landscape(function)
    landscape.search("bfs", [axis], rule="paper", **settings)
    return [[getattr(c, axis.name) for c in task.candidates] for task in landscape.tasks[::2]]


def test_follows_the_papers_worked_example():
    first, second, third, *_ = levels(lambda c: abs(c.C - 112), Axis("C", 1, 1001, log=False, steps=11))
    assert first == list(range(1, 1002, 100))
    # The best was 101, so level two is 1..201 by 400/14; both of its ends are known already.
    step = 400 / 14
    assert second == pytest.approx(1 + step * np.arange(1, 7))
    # That level had 7 steps, and its best was 1 + 4 steps.
    assert third == pytest.approx(1 + 3 * step + 4 * step / 11 * np.arange(1, 6))


def test_the_papers_rule_stops_at_the_first_level_without_a_new_best():
    assert len(levels(lambda c: abs(c.C - 101), Axis("C", 1, 1001, log=False, steps=11))) == 2


def test_the_low_range_of_c_is_searched_only_if_the_best_is_at_the_split():
    axis = Axis("C", 0.001, 1001, log=False, steps=11)
    first, second, *_ = levels(lambda c: abs(c.C - 0.4), axis, split_c=1)
    assert first == pytest.approx(list(range(1, 1002, 100)))
    assert second == pytest.approx(np.linspace(0.001, 1, 11)[:-1])
    assert min(map(min, levels(lambda c: abs(c.C - 112), axis, split_c=1))) == 1


def test_refining_an_integer_finds_the_value_between_two_steps():
    found = levels(lambda c: abs(c.degree - 4), Axis("degree", 1, 9, log=False, steps=3))
    assert found[0] == [1, 5, 9]
    assert 4 in [degree for level in found for degree in level]


def test_regions_share_out_one_grid_and_the_whole_budget():
    landscape = Landscape()
    landscape.search("bfs", budget=1000, regions=8)
    runs = [task for task in landscape.tasks if isinstance(task, Run)]
    points = np.vstack([run.state for run in runs])
    assert len(runs) == 8
    assert len(points) == len(np.unique(points, axis=0)) == 8 * 8 * 7
    assert sum(run.study.budget for run in runs) == 1000


def test_regions_find_a_narrow_well_that_one_search_passes_over():
    def two_wells(candidate):
        return min(0.1 + abs(candidate.C - 0.2), 4 * abs(candidate.C - 0.85))

    axes = [Axis("C", 0, 1, log=False, steps=6)]
    one, two = (best_trial(Landscape(two_wells).search("bfs", axes, regions=n)) for n in (1, 2))
    assert pytest.approx([0.2, 0.85], abs=0.002) == [one.candidate.C, two.candidate.C]


def test_reaches_a_corner():
    best = best_trial(Landscape(lambda c: c.C - c.gamma + c.epsilon + 1).search("bfs", CUBE))
    assert list(point(best.candidate)) == [0, 1, 0]
