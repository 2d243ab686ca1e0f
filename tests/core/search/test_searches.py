"""What every search promises."""

import math
import random

import numpy as np
import pytest
from landscape import CUBE, Landscape, bowl, point, table

from svmfleet.core.candidate import best_trial
from svmfleet.core.search.budget import WAVE
from svmfleet.core.search.registry import SEARCHES
from svmfleet.core.search.scoring import RUN_CELLS
from svmfleet.core.search.space import WIDTH, Axis
from svmfleet.core.strategy import Driver
from svmfleet.core.tasks.types import Run, Score

VARIANTS = [
    *((name, {}) for name in SEARCHES),
    ("bfs", {"regions": 3}),
    ("bfs", {"rule": "paper"}),
    ("ga", {"islands": 3, "topology": "full", "interval": 1}),
    ("pso", {"variant": "inertia"}),
    ("uniform", {"refine": 2}),
]
every_search = pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=str)


def valley(candidate):
    """Narrow, and slanting across two axes."""
    c, gamma, epsilon = point(candidate) - [0.31, 0.72, 0.58]
    return float(10 * (c + gamma) ** 2 + (c - gamma) ** 2 + epsilon**2)


def ripples(candidate):
    """Rastrigin's function, with local minima a quarter of each range apart."""
    z = 4 * (point(candidate) - [0.31, 0.72, 0.58])
    return float((z**2 + 1 - np.cos(2 * np.pi * z)).sum())


@pytest.mark.parametrize("function", [bowl, valley, ripples])
@pytest.mark.parametrize(
    ("name", "settings", "budget", "within"),
    [
        ("grid", {}, 4096, 0.05),
        ("random", {}, 4000, 0.07),
        ("uniform", {}, 2000, 0.07),
        ("uniform", {"refine": 5}, 1500, 0.01),
        ("bfs", {"regions": 4}, 2000, 0.01),
        ("bfs", {"rule": "paper"}, 3000, 0.03),
        ("ga", {"population": 24}, 1000, 0.02),
        ("pso", {"particles": 20}, 1000, 0.01),
        ("pso", {"particles": 20, "variant": "inertia"}, 1500, 0.02),
    ],
    ids=str,
)
def test_finds_the_optimum_of_known_functions(name, settings, budget, within, function):
    best = best_trial(Landscape(function).search(name, budget=budget, **settings))
    assert point(best.candidate) == pytest.approx([0.31, 0.72, 0.58], abs=within)


@every_search
@pytest.mark.parametrize("budget", [8, 37, 200])
def test_stays_within_the_budget_and_repeats_nothing(name, settings, budget):
    landscape = Landscape()
    trials = landscape.search(name, budget=budget, **settings)
    scores = [task for task in landscape.tasks if isinstance(task, Score)]
    assert all(len(set(task.candidates)) == len(task.candidates) for task in scores)
    assert sum(len(task.candidates) for task in scores) <= 2 * budget  # two folds
    assert budget / 2 <= len({trial.candidate for trial in trials}) == len(trials)


@every_search
def test_the_order_of_results_does_not_matter(name, settings):
    landscape, shuffle, waiting = Landscape(), random.Random(1), []
    driver = Driver(landscape.strategy(name, budget=100, **settings))
    while not driver.done:
        waiting += driver.take()
        task_id, task = waiting.pop(shuffle.randrange(len(waiting)))
        driver.finish(task_id, landscape(task))
    assert driver.value == Landscape().search(name, budget=100, **settings)


@pytest.mark.parametrize(("name", "settings"), [("bfs", {"regions": 3}), ("ga", {"islands": 3})])
def test_parts_give_the_same_answer_on_a_worker_and_in_the_driver(name, settings):
    small, large = Landscape(), Landscape(data=table(RUN_CELLS + 1))
    found = [[(t.candidate, t.origin) for t in each.search(name, **settings)] for each in (small, large)]
    assert found[0] == found[1]
    assert len({origin for _, origin in found[0]}) == 3
    assert any(isinstance(task, Run) for task in small.tasks)
    assert not any(isinstance(task, Run) for task in large.tasks)


@pytest.mark.parametrize("name", ["ga", "pso", "random"])
def test_the_seed_changes_the_path(name):
    assert Landscape().search(name, budget=20, seed=1) != Landscape().search(name, budget=20, seed=2)


@every_search
@pytest.mark.parametrize("rounds", [0, 1])
def test_the_time_limit_ends_a_huge_search_and_keeps_what_was_scored(name, settings, rounds):
    landscape = Landscape(data=table(RUN_CELLS + 1, 1) if rounds == 0 else None)
    driver = Driver(landscape.strategy(name, budget=50_000 if rounds == 0 else 500, **settings))
    first = driver.take()
    assert len(first) <= 3 * 2 * WAVE
    driver.expire()
    for task_id, task in first:
        driver.finish(task_id, landscape(task) if rounds else None)
    assert driver.done
    assert bool(driver.value) == bool(rounds)


@every_search
def test_respects_lists_fixed_values_integers_and_log_ranges(name, settings):
    axes = (
        Axis("C", 0.25, 1024),
        Axis("gamma", values=(0.5, 0.1, 2.0)),
        Axis("epsilon", values=(0.2,)),
        Axis("coef0", 1.5, 1.5),
        Axis("degree", 2, 5, log=False),
    )
    trials = Landscape(lambda c: abs(math.log(c.C / 7)) / 50 + c.gamma + abs(c.degree - 4)).search(
        name, axes, **settings
    )
    candidates = [trial.candidate for trial in trials]
    assert all(0.25 <= c.C <= 1024 and c.epsilon == 0.2 and c.coef0 == 1.5 for c in candidates)
    assert {c.gamma for c in candidates} == {0.1, 0.5, 2.0}
    assert {c.degree for c in candidates} == {2, 3, 4, 5}
    assert all(type(c.degree) is int for c in candidates)
    best = best_trial(trials).candidate
    assert (best.gamma, best.degree) == (0.1, 4)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_space_of_one_point_gives_one_trial(name):
    (trial,) = Landscape().search(name, [Axis("C", values=(2.0,))])
    assert trial.candidate.C == 2


@every_search
def test_goes_on_past_failed_candidates(name, settings):
    partly = Landscape(lambda c: None if c.C > 0.5 else bowl(c)).search(name, **settings)
    assert best_trial(partly).loss < 0.05
    assert best_trial(Landscape(lambda c: None).search(name, budget=40, **settings)) is None


@pytest.mark.parametrize("name", ["ga", "pso", "uniform", "random"])
def test_copes_with_a_width_for_each_of_300_features(name):
    axes = [Axis("C", 1, 100), *[Axis(WIDTH, 0.1, 10)] * 300]
    trials = Landscape(lambda c: float(np.var(np.log(c.widths)))).search(name, axes, budget=100)
    widths = np.log([trial.candidate.widths for trial in trials])
    assert widths.shape[0] > 80
    assert np.abs(np.corrcoef(widths.T) - np.eye(300)).max() < 0.99  # no two features move as one


@every_search
def test_advances_the_progress_bar(name, settings):
    strategy = Landscape().strategy(name, CUBE, 100, **settings)

    def then_wait():
        yield from strategy
        yield [Score(None, None, (), "stop")]

    driver, landscape = Driver(then_wait()), Landscape()
    while (tasks := driver.take())[0][1] != Score(None, None, (), "stop"):
        for task_id, task in tasks:
            driver.finish(task_id, landscape(task))
    assert 0.5 <= driver.progress.fraction <= 1
