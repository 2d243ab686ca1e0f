"""Schemes, islands, and the settings as a whole."""

import random
from typing import get_args

import numpy as np
import pytest
from landscape import CUBE, Landscape

from svmfleet.core.candidate import best_trial
from svmfleet.core.errors import InputError
from svmfleet.core.search.ga import settings as ga_settings
from svmfleet.core.search.ga.islands import migrate
from svmfleet.core.search.ga.population import SCHEMES, breed, fittest
from svmfleet.core.search.ga.settings import Settings
from svmfleet.core.search.space import Axis
from svmfleet.core.tasks.types import Run

CHOICES = {
    name.lower(): get_args(getattr(ga_settings, name))
    for name in ("Scheme", "Encoding", "Crossover", "Mutation", "Selection", "Scaling")
}
PARENTS = np.array([[1, 0.1], [2, 0.9], [5, 0.4], [7, 0.6]])  # loss, gene


def survivors(scheme, children):
    after = SCHEMES[scheme].survivors(PARENTS, np.arange(len(children)), np.array(children), Settings())
    return sorted(after[:, 0])


def test_a_simple_generation_replaces_everyone_but_the_best():
    assert survivors("simple", [[6, 0], [8, 0], [9, 0], [10, 0]]) == [1, 6, 8, 9]


def test_steady_state_admits_only_children_that_beat_the_worst():
    assert survivors("steady-state", [[3, 0], [9, 0]]) == [1, 2, 3, 5]


def test_incremental_children_replace_the_two_worst_whatever_their_loss():
    assert survivors("incremental", [[3, 0], [9, 0]]) == [1, 2, 3, 9]


def test_in_crowding_a_child_competes_only_with_the_parent_it_resembles():
    # 1.5 lies by the parent with loss 2, and wins; 6 lies by 5, and loses although it would beat 7.
    assert survivors("crowding", [[1.5, 0.8], [3, 0.2], [6, 0.41], [8, 0.61]]) == [1, 1.5, 5, 7]


def test_the_rates_are_the_shares_of_pairs_that_mix_and_of_genes_that_change():
    rng = np.random.default_rng(0)
    parents = rng.random((4000, 3))
    mixed = breed(parents, rng, Settings(crossover_rate=0.3, mutation_rate=0)) != parents
    mutated = breed(parents, rng, Settings(crossover_rate=0, mutation_rate=0.2)) != parents
    assert (mixed.all(axis=1).mean(), mutated.mean()) == pytest.approx((0.3, 0.2), abs=0.03)


@pytest.mark.parametrize(("name", "value"), [(name, value) for name in CHOICES for value in CHOICES[name]])
def test_every_choice_works_when_made_alone(name, value):
    trials = Landscape().search("ga", budget=400, islands=1, **{name: value})
    assert best_trial(trials).loss < 0.01


def test_any_combination_runs_or_is_refused():
    pick, ran = random.Random(0), 0
    for _ in range(400):
        raw = {name: pick.choice(values) for name, values in CHOICES.items() if pick.random() < 0.7}
        try:
            trials = Landscape().search("ga", budget=30, population=pick.randint(2, 7), interval=1, **raw)
        except InputError:
            continue
        ran += 1
        assert 0 < len(trials) <= 30
    assert ran > 100


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        ({"encoding": "real", "mutation": "bit-flip"}, "needs bits"),
        ({"encoding": "gray", "mutation": "gaussian"}, "only bits"),
        ({"encoding": "binary", "crossover": "blend"}, "only bits"),
        ({"scheme": "crowding", "selection": "roulette"}, "at random"),
        ({"selection": "random", "scaling": "power"}, "ignores fitness"),
        ({"selection": "tournament", "scaling": "linear"}, "order of fitness"),
        ({"scheme": "simple", "replace": 4}, "without scheme=steady-state"),
        ({"population": 4, "replace": 5}, "more than the population"),
        ({"population": 4, "migrants": 4}, "whole population"),
        ({"crossover": "two-point"}, "needs 3 genes or more"),
        ({"islands": 500}, "too small for 500 islands"),
    ],
)
def test_a_senseless_combination_is_refused_with_the_reason(raw, reason):
    with pytest.raises(InputError, match=reason):
        Landscape().strategy("ga", CUBE[:2], 200, **raw)


def test_the_papers_run_asks_for_185_candidates_and_founds_half_below_the_split():
    landscape = Landscape()
    axes = [Axis("C", 0.001, 1000, log=False), *CUBE[1:]]
    paper = {
        "population": 25,
        "generations": 40,
        "replace": 4,
        "islands": 1,
        "split_c": 1,
        "mutation_rate": 1,
    }
    trials = landscape.search("ga", axes, budget=1000, **paper)
    assert len(trials) == 25 + 40 * 4
    assert sum(trial.candidate.C <= 1 for trial in trials[:25]) == 12


def first_migration(**settings):
    """For three islands: the best of each after its first epoch, and each population as the second starts."""
    landscape = Landscape()
    landscape.search("ga", budget=300, islands=3, **settings)
    runs = [task for task in landscape.tasks if isinstance(task, Run)]
    return [fittest(landscape(run).state, 1)[0].tolist() for run in runs[:3]], [
        run.state.tolist() for run in runs[3:6]
    ]


def test_in_a_ring_an_islands_best_appears_in_its_neighbour_and_no_further():
    bests, populations = first_migration(topology="ring")
    assert [[best in population for population in populations] for best in bests] == [
        [True, True, False],
        [False, True, True],
        [True, False, True],
    ]


def test_without_migration_an_islands_best_stays_at_home():
    bests, populations = first_migration(migrants=0)
    assert [[best in population for population in populations] for best in bests] == np.eye(3).tolist()


def test_fully_connected_islands_take_the_best_of_all_others_in_place_of_their_worst():
    populations = [
        np.array([[loss, loss] for loss in row], float) for row in ([1, 8, 9], [3, 4, 7], [2, 5, 6])
    ]
    after = migrate(populations, Settings(topology="full", migrants=2))
    assert [sorted(population[:, 0]) for population in after] == [[1, 2, 3], [1, 2, 3], [1, 2, 3]]


def test_a_migrant_is_not_taken_twice():
    twins = [np.array([[1.0, 0.5], [2.0, gene]]) for gene in (0.1, 0.2)]
    np.testing.assert_array_equal(migrate(twins, Settings(migrants=1)), twins)
