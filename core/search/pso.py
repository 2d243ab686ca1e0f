"""Particle swarm, with Clerc's constriction or with an inertia that falls as the search goes on."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import InputError
from svmfleet.core.search.budget import DEFAULT_BUDGET, WAVE
from svmfleet.core.search.cube import candidates_at, free_axes, latin_hypercube
from svmfleet.core.search.scoring import Scorer, generator
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Study


class Settings(Struct, frozen=True):
    variant: Annotated[Literal["constriction", "inertia"], Meta(description="the damping")] = "constriction"
    particles: Annotated[int, Meta(ge=2, le=WAVE, description="the size of the swarm")] = 10
    c1: Annotated[float, Meta(ge=0, le=10, description="the pull to a particle's own best")] = 2.05
    c2: Annotated[float, Meta(ge=0, le=10, description="the pull to the swarm's best")] = 2.05
    inertia_start: Annotated[float, Meta(ge=0, le=2, description="the inertia of the first move")] = 1.0
    inertia_end: Annotated[float, Meta(ge=0, le=2, description="the inertia of the last move")] = 0.4
    velocity_limit: Annotated[float, Meta(ge=0.001, le=1, description="a share of each range")] = 0.3


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    scorer, rng = Scorer(data, study), generator(study)
    count = min(settings.particles, study.budget)
    moves = math.ceil(study.budget / count) - 1
    points = latin_hypercube(rng, count, len(free_axes(study.space)))
    velocity = settings.velocity_limit * rng.uniform(-1, 1, points.shape)
    own_best = points.copy()
    own_loss = yield from scorer.losses(candidates_at(study.space, points))
    for move in range(moves):
        if scorer.spent:
            break
        pull = settings.c1 * rng.random(points.shape) * (own_best - points)
        pull += settings.c2 * rng.random(points.shape) * (own_best[own_loss.argmin()] - points)
        velocity = accelerate(velocity, pull, move / max(moves - 1, 1), settings)
        reached = points + velocity
        points = reached.clip(0, 1)
        velocity[points != reached] *= -0.5  # bounce, or the swarm sticks to the first wall that it meets
        losses = yield from scorer.losses(candidates_at(study.space, points))
        better = losses <= own_loss
        own_best[better], own_loss[better] = points[better], losses[better]
    return scorer.trials


def accelerate(velocity: Floats, pull: Floats, progress: float, settings: Settings) -> Floats:
    """The next velocity; `progress` runs from 0 at the first move to 1 at the last."""
    if settings.variant == "constriction":
        phi = settings.c1 + settings.c2
        velocity = 2 / abs(2 - phi - math.sqrt(phi**2 - 4 * phi)) * (velocity + pull)
    else:
        inertia = settings.inertia_start + progress * (settings.inertia_end - settings.inertia_start)
        velocity = inertia * velocity + pull
    return velocity.clip(-settings.velocity_limit, settings.velocity_limit)


def budget(space: Space, settings: Settings) -> int:
    return max(DEFAULT_BUDGET, 20 * settings.particles)


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    inertial = given & {"inertia_start", "inertia_end"}
    if settings.variant == "inertia" or (inertial and "variant" not in given):
        return structs.replace(settings, variant="inertia", **dict.fromkeys({"c1", "c2"} - given, 2.0))
    if inertial:
        raise InputError(f"{min(inertial)} has no effect on a constriction swarm. Set variant=inertia.")
    if settings.c1 + settings.c2 <= 4:
        raise InputError(
            f"Constriction is defined only for c1 + c2 above 4, and these add up to"
            f" {settings.c1 + settings.c2:g}. Raise them, or set variant=inertia."
        )
    return settings
