"""Differential evolution inside the trusted region."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import differential_evolution

from svmfleet.core.data import Floats
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.optimise.outlook import Surface, chance
from svmfleet.optimise.region import Region
from svmfleet.optimise.specification import Specification

_POPULATION = 60
_GENERATIONS = 120
_SETTLED = 1e-4  # the deviation of a population's losses at which it stops
_TYPICAL = 0.003  # the loss at the region's edge, which settles ties. Losses are in deviations of an aim
_IDLE = 3e-4  # a feature with less of the relevance is taken to have no effect, so it should not be pushed
_PUSHED = 0.1  # the loss of moving such a feature from its mean by its whole range
_UNMET, _UNTRUSTED = 1e3, 1e6  # losses that rank such settings behind all others


@dataclass(frozen=True)
class Candidates:
    """Settings, with a row each."""

    x: Floats
    predicted: Floats
    chances: dict[int, Floats]  # by response; empty if the model has no intervals
    unusual: Floats  # above 1 where the model is not trusted

    @property
    def columns(self) -> Floats:
        return np.hstack([self.x, self.predicted])


Measure = Callable[[Candidates], Floats]


def nothing(candidates: Candidates) -> Floats:
    return np.zeros(len(candidates.x))


class Search:
    """Each run starts from the training rows and from where the earlier runs ended."""

    def __init__(self, surface: Surface, wanted: Specification) -> None:
        self._surface, self._wanted, self._region = surface, wanted, Region(wanted)
        self._rng = np.random.default_rng(0)
        design = surface.design
        idle = (design.relevance < _IDLE) & (design.high > design.low)
        idle[[*wanted.schema.categories, *(aim.column for aim in wanted.aims if aim.column < len(idle))]] = (
            False
        )
        self._centre = mean_and_deviation(design.rows)[0]
        self._stiffness = np.divide(_PUSHED, (design.high - design.low) ** 2, out=0.0 * idle, where=idle)
        points = self._region.training_points
        self._starts = [(points, self._assess(points))]

    def best(self, loss: Measure, shortfall: Measure = nothing) -> Candidates:
        """The one setting of least loss among those with no shortfall, or else of least shortfall."""

        def ranking(found: Candidates) -> Floats:
            short = shortfall(found)
            oddness = _TYPICAL * found.unusual + (found.x - self._centre) ** 2 @ self._stiffness
            trusted = np.where(short > 0, _UNMET + short, loss(found) + oddness)
            return np.where(found.unusual > 1, _UNTRUSTED + found.unusual, trusted)

        points = np.vstack([points for points, _ in self._starts])
        if not points.shape[1]:  # everything is fixed
            return self._assess(points[:1])
        order = np.concatenate([ranking(found) for _, found in self._starts]).argsort(kind="stable")
        # The training rows keep the population varied.
        others = self._rng.choice(len(self._region.training_points), _POPULATION)
        chosen = np.concatenate([order[: _POPULATION // 10], others])[:_POPULATION]
        evolved = differential_evolution(
            lambda columns: ranking(self._assess(columns.T)),
            list(zip(self._region.lower, self._region.upper, strict=True)),
            init=points[chosen],
            maxiter=_GENERATIONS,
            recombination=0.9,
            tol=0,
            atol=_SETTLED,
            rng=self._rng,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        found = self._assess(evolved.x[None])
        self._starts.append((evolved.x[None], found))
        return found

    def _assess(self, points: Floats) -> Candidates:
        surface, requirements = self._surface, self._wanted.requirements
        x, unusual = self._region.place(points)
        predicted, intervals = surface.predict(x, surface.levels if requirements else ())
        chances = {
            r: chance(surface, own, predicted, intervals) for r, own in requirements.items() if intervals
        }
        return Candidates(x, predicted, chances, unusual + surface.outside(x))
