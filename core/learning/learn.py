"""Learns a kernel by its recipe: first roughly, on random rows, then on neighbourhoods in that distance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Recipe
from svmfleet.core.data import Floats
from svmfleet.core.learning.blocks import Evidence
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.likelihood import Block, Weights, surprise
from svmfleet.core.learning.parameters import Parameters

_FIRST_ROWS = 256
_FIRST_STEPS, _STEPS = 11, 24  # evaluations of the likelihood
_SETTLED = 0.01  # the least gain in two steps, in log likelihood ÷ the root of the values fitted
_LITTLE = 0.1  # in log likelihood a value: a kernel that gains less over noise may have missed fine detail
_FAILED = 1e10
_LARGEST_C = 1000.0  # for the SMO, whose time grows with it


@dataclass(frozen=True)
class _Found:
    point: Floats
    cost: float
    variance: float  # by which the kernel is multiplied to match the targets


def learn(
    candidate: Candidate, columns: Columns, evidence: Evidence, features: int, poll: Callable[[], None]
) -> tuple[Candidate, float]:
    """The candidate with its kernel and C filled in, and about how many parameters that took."""
    recipe = candidate.recipe
    assert recipe is not None
    parameters = Parameters(recipe, columns)
    found = _Found(parameters.start, _FAILED, 1.0)
    if evidence.rows > 1:
        # One descent will do where one block holds every row, or where there is no distance to be near in.
        once = not recipe.curved or (evidence.rows <= recipe.block and not recipe.mixed)
        blocks = evidence.at_random(recipe.block if once else _FIRST_ROWS)
        steps = _STEPS if once else _FIRST_STEPS
        found = _descend(parameters, blocks, parameters.start, steps, poll)
        if recipe.curved and recipe.widths and _explains_little(parameters, blocks, found):
            again = _descend(parameters, blocks, parameters.narrow_start, steps, poll)
            found = min(found, again, key=lambda each: each.cost)
        if not once:
            points = columns.points * parameters.weights(found.point).smooth
            parameters = Parameters(
                recipe, columns, np.argsort(-points.var(axis=0), kind="stable")[: recipe.mixed]
            )
            start = np.r_[found.point, parameters.start[len(found.point) :]]
            found = _descend(
                parameters, evidence.nearby(points, recipe.block, recipe.blocks), start, _STEPS, poll
            )
    weights, gamma = parameters.weights(found.point), parameters.gamma(found.point)
    weights.group_noise *= evidence.grouped
    factors = weights.smooth / gamma**0.5
    candidate = structs.replace(
        candidate,
        learned=columns.learned(factors, weights.rough, weights.mixed, weights.mix),
        widths=columns.widths(factors, features) if recipe.widths else (),
    )
    candidate = _with_parameters(candidate, recipe, weights, gamma, found.variance, evidence.mean_weight)
    return candidate, parameters.freedom(found.point)


def _explains_little(parameters: Parameters, blocks: Sequence[Block], found: _Found) -> bool:
    values = sum(block.goals.size for block in blocks)
    as_noise = surprise(blocks, parameters.weights(parameters.all_noise))[0]
    return bool(as_noise - found.cost * values**0.5 < _LITTLE * values)


def _descend(
    parameters: Parameters, blocks: Sequence[Block], start: Floats, steps: int, poll: Callable[[], None]
) -> _Found:
    """The likeliest parameters that L-BFGS meets."""
    from scipy.optimize import minimize  # slow to import, and a named search never needs it

    scale = sum(block.goals.size for block in blocks) ** 0.5
    history, met = [np.inf, np.inf], [_Found(start, _FAILED, 1.0)]

    def cost(point: Floats) -> tuple[float, Floats]:
        poll()
        try:
            with np.errstate(all="ignore"):
                value, slopes, variance = surprise(blocks, parameters.weights(point))
        except np.linalg.LinAlgError:
            return _FAILED, 0 * point
        penalty, push = parameters.penalty(point)
        value, gradient = (value + penalty) / scale, (parameters.gradient(slopes) + push) / scale
        if not np.isfinite(value + gradient.sum()):
            return _FAILED, 0 * point
        met.append(_Found(point.copy(), value, variance))
        return value, gradient

    def stop_when_settled(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun)
        if history[-3] - history[-1] < _SETTLED:
            raise StopIteration

    settings = {"bounds": parameters.bounds, "options": {"maxfun": steps, "maxls": 5}}
    minimize(cost, start, jac=True, method="L-BFGS-B", callback=stop_when_settled, **settings)
    return min(met, key=lambda found: found.cost)


def _with_parameters(
    candidate: Candidate, recipe: Recipe, weights: Weights, gamma: float, variance: float, mean_weight: float
) -> Candidate:
    """The SVM that stands for the Gaussian process."""
    cost = 1 / (weights.noise * mean_weight)
    if not recipe.curved:
        slope = 2 * weights.trend * gamma
        return structs.replace(
            candidate, kernel="linear", C=cost * slope, group_noise=weights.group_noise / slope
        )
    candidate = structs.replace(candidate, kernel="imq", gamma=gamma, C=cost)
    if recipe.model == "ls-svm":
        terms = {"trend": weights.trend, "additive": weights.additive, "group_noise": weights.group_noise}
        return structs.replace(candidate, **terms)
    # The SMO models' loss is that of Laplace noise, here of the same deviation.
    deviation = (variance * weights.noise) ** 0.5
    return structs.replace(
        candidate, C=min(cost * deviation * 2**0.5, _LARGEST_C / mean_weight), epsilon=deviation / 4
    )
