"""Learns a kernel by its recipe: first roughly, on random rows, then on neighbourhoods in that distance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Recipe
from svmfleet.core.data import Floats, Ints
from svmfleet.core.learning.likelihood import Block, Weights, surprise
from svmfleet.core.learning.neighbourhoods import neighbourhoods
from svmfleet.core.learning.parameters import Parameters
from svmfleet.core.preprocessing import fit_ranks, leading_axes
from svmfleet.core.targets import Training
from svmfleet.core.transform import IS_BLANK, NUMBER, Ranks, Transform

_INDICATOR = 0.5**0.5  # so that two categories are 1 apart
_FIRST_STEPS, _STEPS = 10, 40
_SETTLED = 0.01  # the least gain in two steps, in log likelihood ÷ the root of the values fitted
_FAILED = 1e10
_AXIS_ROWS = 3000
_NO_COLUMNS = np.empty(0, np.int64)


class Columns:
    """What a recipe makes of the preprocessed features, before anything is learned."""

    def __init__(self, recipe: Recipe, transform: Transform, points: Floats) -> None:
        self.ranks: Ranks | None = None
        if transform.components is None:
            unit = np.where(transform.category == NUMBER, 1, _INDICATOR)
            transform, points = transform.stretched(unit), points * unit
        if recipe.whitened and np.ptp(points, axis=0).any():
            some = points[:: -(-len(points) // _AXIS_ROWS)]
            axes, variances = leading_axes(some - some.mean(axis=0), recipe.whitened)
            axes = axes / np.sqrt(variances)
            both = axes if transform.components is None else transform.components @ axes
            transform, points = structs.replace(transform, components=both, variances=None), points @ axes
        self.transform, self.points = transform, points
        self.groups = np.arange(points.shape[1])
        if transform.components is None:
            # A category's indicators share a width. That of a blank has its own.
            self.groups = np.unique(
                2 * transform.source + (transform.category == IS_BLANK), return_inverse=True
            )[1]
            between = (points > points.min(axis=0)) & (points < points.max(axis=0))
            if recipe.rough and between.any():
                self.ranks = fit_ranks(points, np.flatnonzero(between.any(axis=0)))
        self.ranked = self.ranks.columns if self.ranks else _NO_COLUMNS
        self.variance = float(points.var(axis=0).sum()) or 1.0

    def learned(self, factors: Floats, rough: Floats, mixed: Ints, mix: Floats) -> Transform:
        """The transform with a factor for each column and for each rank, and then the mix."""
        if (components := self.transform.components) is not None:
            components = components * factors
            components[:, mixed] = components[:, mixed] @ mix
            return structs.replace(self.transform, components=components, variances=None)
        transform = self.transform.stretched(factors)
        if mixed.size:
            transform = structs.replace(transform, mixed=mixed, components=mix)
        if ranks := self.ranks:
            ranks = Ranks(
                ranks.columns, ranks.knots * factors[ranks.columns, None], ranks.levels * rough[:, None]
            )
        return structs.replace(transform, ranks=ranks)

    def widths(self, factors: Floats, features: int) -> tuple[float, ...]:
        """Of the features themselves; none if the columns are components."""
        if self.transform.components is not None:
            return ()
        widths, own = np.ones(features), self.transform.category != IS_BLANK
        widths[self.transform.source[own]] = 1 / factors[own]
        return tuple(widths.tolist())


class Evidence:
    """The training rows, from which blocks are drawn."""

    def __init__(
        self, columns: Columns, training: Training, group: Ints | None, rng: np.random.Generator
    ) -> None:
        self._columns, self._classes, self._group, self._rng = columns, training.classes, group, rng
        self._goals = goals = training.goals()
        weight = training.weight.max(axis=0)
        self.mean_weight = float(weight.mean()) or 1.0
        self._noisiness = self.mean_weight / np.maximum(weight, 1e-6 * self.mean_weight)
        known = np.broadcast_to(training.weight > 0, goals.shape)
        # A row that repeats another, targets and all, would prove that there is no noise.
        table = np.hstack([columns.points, goals.T])
        first = np.zeros(len(table), bool)
        first[np.unique((table * rng.random(table.shape[1])).sum(axis=1), return_index=True)[1]] = True
        varying = [t for t in range(len(goals)) if known[t].any() and np.ptp(goals[t, known[t]])]
        # Targets that share their rows share the work.
        complete = known[varying].all(axis=0)
        if 2 * complete.sum() >= known[varying].sum(axis=1).max(initial=0):
            views = [(np.array(varying), complete)] * bool(varying)
        else:
            views = [(np.array([t]), known[t]) for t in varying]
        self._views = [(targets, rng.permutation(np.flatnonzero(rows & first))) for targets, rows in views]
        self.rows = max((len(rows) for _, rows in self._views), default=0)

    def at_random(self, size: int) -> list[Block]:
        return self._blocks(lambda rows: [rows[:size]])

    def nearby(self, points: Floats, size: int, count: int) -> list[Block]:
        each = -(-count // len(self._views))
        return self._blocks(lambda rows: neighbourhoods(points, rows, size, each, self._rng))

    def _blocks(self, draw: Callable[[Ints], list[Ints]]) -> list[Block]:
        return [
            self._block(targets, some)
            for targets, rows in self._views
            for some in draw(rows)
            if len(some) > 1
        ]

    def _block(self, targets: Ints, rows: Ints) -> Block:
        points, ranks, goals = self._columns.points[rows], self._columns.ranks, self._goals[targets][:, rows]
        group = None if self._group is None else self._group[rows]
        return Block(
            columns=points - points.mean(axis=0),
            ranks=ranks(points).T if ranks else np.empty((0, len(rows))),
            goals=goals - goals.mean(axis=1, keepdims=True),
            scales=0 * targets if self._classes else targets,
            noisiness=self._noisiness[rows],
            same_group=None if group is None else np.tril(group[:, None] == group, -1),
        )


def learn(
    candidate: Candidate, columns: Columns, evidence: Evidence, features: int, poll: Callable[[], None]
) -> tuple[Candidate, float]:
    """The candidate with its kernel and C filled in, and about how many parameters that took."""
    recipe = candidate.recipe
    assert recipe is not None
    parameters = Parameters(recipe, columns.groups, columns.ranked, columns.variance)
    point, mixed, variance = parameters.start, _NO_COLUMNS, 1.0
    if evidence.rows > 1:
        whole = evidence.rows <= recipe.block and not recipe.mixed
        blocks = evidence.at_random(min(recipe.block, evidence.rows if whole else 256))
        point, variance = _descend(
            parameters, blocks, point, mixed, recipe, _STEPS if whole else _FIRST_STEPS, poll
        )
        if not whole:
            points = columns.points * parameters.weights(point).smooth
            mixed = np.argsort(-points.var(axis=0), kind="stable")[: recipe.mixed]
            parameters = Parameters(recipe, columns.groups, columns.ranked, columns.variance, len(mixed))
            if recipe.curved:
                blocks = evidence.nearby(points, recipe.block, recipe.blocks)
            else:
                blocks = evidence.at_random(recipe.block)
            start = np.r_[point, np.zeros(len(mixed) ** 2)]
            point, variance = _descend(parameters, blocks, start, mixed, recipe, _STEPS, poll)
    weights, gamma = parameters.weights(point), parameters.gamma(point)
    factors = weights.smooth / gamma**0.5
    kernel = structs.replace(
        candidate,
        learned=columns.learned(factors, weights.rough, mixed, weights.mix),
        widths=columns.widths(factors, features) if recipe.widths else (),
    )
    return _with_parameters(
        kernel, recipe, weights, gamma, variance, evidence.mean_weight
    ), parameters.freedom(point)


def _descend(
    parameters: Parameters,
    blocks: Sequence[Block],
    start: Floats,
    mixed: Ints,
    recipe: Recipe,
    steps: int,
    poll: Callable[[], None],
) -> tuple[Floats, float]:
    """The likeliest parameters, by L-BFGS, and the variance by which the kernel is then multiplied."""
    from scipy.optimize import minimize  # slow to import, and a named search never needs it

    scale = sum(block.goals.size for block in blocks) ** 0.5
    history, variances = [np.inf, np.inf], {}

    def cost(point: Floats) -> tuple[float, Floats]:
        poll()
        try:
            with np.errstate(all="ignore"):
                value, slopes, variance = surprise(
                    blocks, parameters.weights(point), mixed, 1.0 * recipe.curved
                )
        except np.linalg.LinAlgError:
            return _FAILED, 0 * point
        penalty, push = parameters.penalty(point)
        gradient = (parameters.gradient(slopes) + push) / scale
        variances[point.tobytes()] = variance
        return (
            ((value + penalty) / scale, gradient)
            if np.isfinite(value + gradient.sum())
            else (_FAILED, 0 * point)
        )

    def stop_when_settled(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun)
        if history[-3] - history[-1] < _SETTLED:
            raise StopIteration

    options = {"maxiter": steps, "maxls": 5}
    best = minimize(
        cost,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=parameters.bounds,
        callback=stop_when_settled,
        options=options,
    ).x
    return best, variances.get(best.tobytes(), 1.0)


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
    return structs.replace(candidate, C=cost * deviation * 2**0.5, epsilon=deviation / 4)
