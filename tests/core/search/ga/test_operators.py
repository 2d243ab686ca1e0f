"""The defining property of each operator."""

import numpy as np
import pytest

from svmfleet.core.search.ga.operators import (
    CROSSOVERS,
    ENCODINGS,
    MUTATIONS,
    SCALINGS,
    SELECTIONS,
    raw_fitness,
)
from svmfleet.core.search.ga.settings import Settings

FITNESS = np.array([0.46, 0.0, 0.27, 0.19, 0.08])
NOWHERE = np.arange(5.0)[:, None]
MOTHERS, FATHERS = np.full((4000, 6), 0.4), np.full((4000, 6), 0.6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("name", "error"), [("real", 0), ("binary", 0.5 / 255), ("gray", 0.5 / 255)])
def test_decoding_undoes_encoding(name, error, rng):
    points = np.vstack([rng.random((50, 3)), np.zeros(3), np.ones(3)])
    assert np.abs(ENCODINGS[name].decode(ENCODINGS[name].encode(points, 8), 8) - points).max() <= error


def test_binary_genes_are_the_digits_of_the_level():
    assert ENCODINGS["binary"].encode(np.array([[11 / 15, 2 / 15]]), 4).tolist() == [[1, 0, 1, 1, 0, 0, 1, 0]]


def test_neighbouring_gray_codes_differ_in_one_bit():
    codes = ENCODINGS["gray"].encode(np.linspace(0, 1, 64)[:, None], 6)
    assert (np.abs(np.diff(codes, axis=0)).sum(axis=1) == 1).all()


@pytest.mark.parametrize(("name", "cuts"), [("one-point", 1), ("two-point", 2)])
def test_point_crossovers_change_parent_that_often_and_anywhere(name, cuts, rng):
    first, second = CROSSOVERS[name](MOTHERS, FATHERS, rng)
    changes = np.diff(first, axis=1) != 0
    assert (changes.sum(axis=1) == cuts).all()
    assert changes.mean(axis=0) == pytest.approx(cuts / 5, abs=0.03)
    assert (first + second == 1).all()


def test_uniform_crossover_tosses_a_coin_for_each_gene(rng):
    first, second = CROSSOVERS["uniform"](MOTHERS, FATHERS, rng)
    assert set(first.flat) == {0.4, 0.6} and (first + second == 1).all()
    assert np.cov((first == 0.4).T) == pytest.approx(np.eye(6) / 4, abs=0.02)


def test_average_crossover_stays_between_the_parents_and_keeps_their_mean(rng):
    first, second = CROSSOVERS["average"](MOTHERS, FATHERS, rng)
    assert ((first > 0.4) & (first < 0.6)).all() and (np.ptp(first, axis=1) == 0).all()
    np.testing.assert_allclose(first + second, 1)


def test_blend_crossover_reaches_half_the_distance_past_each_parent(rng):
    children = np.array(CROSSOVERS["blend"](MOTHERS, FATHERS, rng))
    assert np.quantile(children, [0, 0.25, 0.75, 1]) == pytest.approx([0.3, 0.4, 0.6, 0.7], abs=0.005)


def test_bit_flip_inverts(rng):
    assert MUTATIONS["bit-flip"](np.array([0.0, 1.0]), rng, Settings()).tolist() == [1, 0]


def test_uniform_mutation_forgets_the_gene(rng):
    shares = np.linspace(0, 1, 5)
    assert np.quantile(MUTATIONS["uniform"](MOTHERS, rng, Settings()), shares) == pytest.approx(
        shares, abs=0.01
    )


def test_gaussian_mutation_scatters_around_the_gene(rng):
    genes = MUTATIONS["gaussian"](MOTHERS, rng, Settings(mutation_scale=0.05))
    assert np.quantile(genes, [0.025, 0.5, 0.841]) == pytest.approx([0.302, 0.4, 0.45], abs=0.003)


def test_boundary_mutation_goes_to_either_end(rng):
    genes = MUTATIONS["boundary"](MOTHERS, rng, Settings())
    assert set(genes.flat) == {0, 1} and genes.mean() == pytest.approx(0.5, abs=0.02)


def test_raw_fitness_ignores_the_units_and_the_sign_of_the_loss():
    losses = np.array([3.0, 1.0, np.inf, 2.0])
    assert raw_fitness(losses) == pytest.approx([1 / 3, 1, 0, 1 / 2])
    assert raw_fitness(1e-6 * losses - 5) == pytest.approx(raw_fitness(losses))


@pytest.mark.parametrize("name", SCALINGS)
@pytest.mark.parametrize("losses", [[1, 1, 1], [np.inf] * 3, [1, np.inf, np.inf], [0, 1e-300, 1e300]])
def test_scaled_fitness_can_always_drive_a_wheel(name, losses):
    fitness = SCALINGS[name](raw_fitness(np.array(losses, float)), np.zeros((3, 2)))
    assert (fitness >= 0).all() and 0 < fitness.sum() < np.inf


def test_no_scaling_changes_nothing():
    assert (SCALINGS["none"](FITNESS, NOWHERE) == FITNESS).all()


@pytest.mark.parametrize(
    ("fitness", "scaled"),
    [([5, 5, 5, 9], [4, 4, 4, 12]), ([3, 7, 7, 7], [0, 8, 8, 8])],
    ids=["best", "worst"],
)
def test_linear_scaling_keeps_the_mean_and_doubles_the_best_unless_the_worst_reaches_zero(fitness, scaled):
    assert SCALINGS["linear"](np.array(fitness, float), NOWHERE) == pytest.approx(scaled)


def test_sigma_truncation_measures_from_two_deviations_below_the_mean():
    fitness = np.array([0.0] + [10.0] * 9)  # mean 9, deviation 3
    assert SCALINGS["sigma"](fitness, NOWHERE) == pytest.approx([0] + [7] * 9)


def test_power_law_squares():
    assert SCALINGS["power"](np.array([1.0, 3.0]), NOWHERE).tolist() == [1, 9]


def test_sharing_divides_fitness_among_neighbours():
    points = np.array([[0.0], [0.0], [0.5], [0.6], [1.0]])
    assert SCALINGS["sharing"](np.ones(5), points) == pytest.approx([1 / 2, 1 / 2, 2 / 3, 2 / 3, 1])


def copies(name, rng, **settings):
    """(draws, individuals): how often each is among 10 parents. The expected counts are 10 × FITNESS."""
    draws = [SELECTIONS[name](FITNESS, 10, rng, Settings(**settings)) for _ in range(2000)]
    assert {len(draw) for draw in draws} == {10}
    return np.array([np.bincount(draw, minlength=5) for draw in draws])


def test_random_selection_ignores_fitness(rng):
    assert copies("random", rng).mean(axis=0) == pytest.approx(2, abs=0.1)


def test_roulette_draws_independently_in_proportion_to_fitness(rng):
    counts = copies("roulette", rng)
    assert counts.mean(axis=0) == pytest.approx(10 * FITNESS, abs=0.1)
    assert counts.var(axis=0) == pytest.approx(10 * FITNESS * (1 - FITNESS), rel=0.1)


@pytest.mark.parametrize("size", [2, 4])
def test_a_tournament_goes_by_rank(size, rng):
    rank = np.array([5, 1, 4, 3, 2])
    chance = (rank**size - (rank - 1) ** size) / 5**size
    assert copies("tournament", rng, tournament=size).mean(axis=0) == pytest.approx(10 * chance, abs=0.1)


def test_deterministic_sampling_rounds_up_the_largest_fractions(rng):
    assert (copies("deterministic", rng) == [4, 0, 3, 2, 1]).all()


def test_stochastic_remainder_is_fair_and_grants_the_whole_part(rng):
    counts = copies("remainder", rng)
    assert counts.min(axis=0).tolist() == [4, 0, 2, 1, 0]
    assert counts.mean(axis=0) == pytest.approx(10 * FITNESS, abs=0.06)


def test_universal_sampling_is_fair_and_never_off_by_a_whole_copy(rng):
    counts = copies("universal", rng)
    assert (np.abs(counts - 10 * FITNESS) < 1).all()
    assert counts.mean(axis=0) == pytest.approx(10 * FITNESS, abs=0.04)
