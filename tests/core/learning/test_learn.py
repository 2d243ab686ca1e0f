"""The likelihood against scikit-learn and finite differences, and what learning makes of known structure."""

import numpy as np
import pytest
from inline import run, table
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, RationalQuadratic

from svmfleet.core.candidate import Candidate, Preprocessing, Problem, Recipe
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Split
from svmfleet.core.learning import likelihood
from svmfleet.core.learning.blocks import Evidence, neighbourhoods
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.parameters import NOISE, SMOOTH, Parameters
from svmfleet.core.preprocessing import fit_transform
from svmfleet.core.targets import prepare_targets
from svmfleet.core.tasks.types import Fit, Learn
from svmfleet.protocol.codec import decode, encode


@pytest.fixture
def double(monkeypatch):
    monkeypatch.setattr(likelihood, "single_suffices", lambda *_: False)


def set_up(data, recipe):
    transform = fit_transform(data.x, data.categorical, (), Preprocessing())
    columns = Columns(recipe, transform, transform(data.x))
    problem = Problem("ls-svm", tuple(range(data.y.shape[1])))
    training = prepare_targets(data, problem, Preprocessing(), np.arange(len(data.x))).training
    evidence = Evidence(columns, training, data.group, np.random.default_rng(0))
    return Parameters(recipe, columns, np.arange(recipe.mixed)), columns, evidence


def learned(data, **recipe):
    return run(Learn(Problem("ls-svm"), Split(), Candidate(recipe=Recipe(**recipe))), data).candidate


@pytest.mark.parametrize(
    "recipe", [Recipe(rough=True, mixed=3), Recipe(whitened=3, mixed=2), Recipe(curved=False)], ids=str
)
def test_the_gradient(recipe, double):
    x, y = table(0, 60, targets=2)
    x[:, 3], rng = np.arange(60) % 3, np.random.default_rng(1)
    data = Dataset(x, y, (3,), weight=rng.uniform(0.5, 2, 60), group=np.arange(60) // 4)
    parameters, columns, evidence = set_up(data, recipe)
    blocks = evidence.nearby(columns.points, 30, 2)
    at = parameters.start + 0.3 * rng.normal(size=len(parameters.start))

    def value(point):
        return likelihood.surprise(blocks, parameters.weights(point))[0] + parameters.penalty(point)[0]

    slopes = likelihood.surprise(blocks, parameters.weights(at))[1]
    gradient = parameters.gradient(slopes) + parameters.penalty(at)[1]
    assert gradient == pytest.approx(approx_fprime(at, value, 1e-6), abs=2e-3)


def test_the_likelihood_is_that_of_a_gaussian_process(double):
    x, y = table(0, 60)
    parameters, _, evidence = set_up(Dataset(x, y), Recipe(trend=False))
    differences = []
    for noise, smooth in (-3, -1), (-1, 0.5), (-5, 0):
        point = parameters.start.copy()
        point[[NOISE, SMOOTH]] = noise, smooth
        ours, _, scale = likelihood.surprise(evidence.at_random(60), parameters.weights(point))
        kernel = scale * RationalQuadratic(parameters.gamma(point) ** -0.5, 0.5) + ConstantKernel(1e5)
        process = GaussianProcessRegressor(kernel, alpha=scale * np.exp(noise), optimizer=None).fit(x, y)
        differences.append(ours + process.log_marginal_likelihood_value_)
    assert np.ptp(differences) < 0.01


def test_it_finds_the_noise_and_the_features_that_matter():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (600, 6))
    data = Dataset(x, np.sin(5 * x[:, :1]) * np.cos(3 * x[:, 1:2]) + 0.05 * rng.normal(size=(600, 1)))
    candidate = learned(data)
    assert 10 * max(candidate.widths[:2]) < min(candidate.widths[2:])
    held_out = run(Fit(Problem("ls-svm"), Split(), candidate, "left out"), data).values
    assert np.std(held_out - data.y) < 0.06


def test_a_map_finds_a_direction_that_no_width_can():
    x = np.random.default_rng(0).normal(size=(400, 6))
    data = Dataset(x[:300], np.sin(0.8 * x[:300].sum(axis=1, keepdims=True)))
    errors = [
        np.std(
            run(Fit(Problem("ls-svm"), Split(), kernel), data).expansion.values(x[300:])[:, 0]
            - np.sin(0.8 * x[300:].sum(axis=1))
        )
        for kernel in (learned(data), learned(data, mixed=6))
    ]
    assert errors[1] < errors[0] / 5


def test_rows_given_twice_do_not_hide_the_noise():
    x, y = table(0, 100, 2, noise=0.3)
    once, twice = learned(Dataset(x, y)), learned(Dataset(np.tile(x, (2, 1)), np.tile(y, (2, 1))))
    assert pytest.approx(once.C, rel=0.5) == twice.C


def test_one_repeated_row_kept_as_a_group_adds_no_noise():
    x, y = table(0, 150, 2, noise=0.001)
    rows = np.r_[np.arange(150), 0]
    plain, grouped = learned(Dataset(x, y)), learned(Dataset(x[rows], y[rows], group=rows))
    assert 1 / grouped.C + grouped.group_noise == pytest.approx(1 / plain.C, rel=0.5)


def test_a_learned_candidate_is_the_same_after_the_wire():
    candidate = learned(Dataset(*table(0)), rough=True, mixed=2)
    assert {decode(encode(candidate), Candidate)} == {candidate}
    assert candidate != learned(Dataset(*table(1)), rough=True, mixed=2)


@pytest.mark.parametrize("count", [1, 3, 4, 50])
def test_neighbourhoods_are_disjoint_and_compact(count):
    rng = np.random.default_rng(0)
    points = rng.random((1000, 2))
    found = neighbourhoods(points, np.arange(1000), 64, count, rng)
    assert len(found) == min(count, 16)
    assert len(np.unique(np.concatenate(found))) == sum(map(len, found))
    assert all(
        len(rows) <= 64 and points[rows].var(axis=0).sum() < points.var(axis=0).sum() / 8 for rows in found
    )
