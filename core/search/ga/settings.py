"""The genetic algorithm's settings, and which of them make sense together."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from svmfleet.core.errors import InputError
from svmfleet.core.search.budget import DEFAULT_BUDGET, WAVE
from svmfleet.core.search.cube import free_axes, split_of_c
from svmfleet.core.search.space import Space
from svmfleet.core.tasks.types import Setting

Scheme = Literal["simple", "steady-state", "incremental", "crowding"]
Encoding = Literal["real", "binary", "gray"]
Crossover = Literal["uniform", "one-point", "two-point", "average", "blend"]
Mutation = Literal["bit-flip", "uniform", "gaussian", "boundary"]
Selection = Literal["random", "roulette", "tournament", "deterministic", "remainder", "universal"]
Scaling = Literal["none", "linear", "sigma", "power", "sharing"]

_ISLAND_BUDGET = 6  # candidates for each individual: about the least with which an island converges
_MOST_ISLANDS = 8  # by default
_MAX_GENES = 10_000_000  # in all the populations together


class Settings(Struct, frozen=True):
    scheme: Annotated[Scheme, Meta(description="how children enter the population")] = "steady-state"
    encoding: Annotated[Encoding, Meta(description="how a point is written as genes")] = "real"
    crossover: Annotated[Crossover, Meta(description="how two parents' genes mix")] = "blend"
    mutation: Annotated[Mutation, Meta(description="how a gene changes")] = "gaussian"
    selection: Annotated[Selection, Meta(description="how parents are chosen")] = "tournament"
    scaling: Annotated[Scaling, Meta(description="how fitness is reshaped before selection")] = "none"
    population: Annotated[int, Meta(ge=2, le=WAVE, description="individuals on each island")] = 8
    generations: Annotated[int, Meta(ge=0, le=10**6, description="0 goes on until the budget is spent")] = 0
    replace: Annotated[int, Meta(ge=1, le=WAVE, description="children in a steady-state generation")] = 4
    bits: Annotated[int, Meta(ge=2, le=40, description="bits a parameter")] = 10
    crossover_rate: Annotated[float, Meta(ge=0, le=1, description="the chance that a pair mixes")] = 1.0
    mutation_rate: Annotated[float, Meta(ge=0, le=1, description="the chance that a gene changes")] = 0.25
    mutation_scale: Annotated[float, Meta(ge=0, le=1, description="Gaussian σ, a share of the range")] = 0.1
    tournament: Annotated[int, Meta(ge=2, le=100, description="individuals in a tournament")] = 2
    split_c: Annotated[float, Meta(ge=0, le=1e12, description="half the founders take C below it")] = 0.0
    islands: Annotated[int, Meta(ge=1, le=1000, description="populations that evolve side by side")] = 4
    interval: Annotated[int, Meta(ge=1, le=10**6, description="generations between migrations")] = 2
    migrants: Annotated[int, Meta(ge=0, le=WAVE, description="individuals that an island receives")] = 2
    topology: Annotated[Literal["ring", "full"], Meta(description="which islands it hears from")] = "ring"

    @property
    def brood(self) -> int:
        """The children of one generation."""
        return {"steady-state": self.replace, "incremental": 2}.get(self.scheme, self.population)

    def genes(self, dimensions: int) -> int:
        return dimensions if self.encoding == "real" else dimensions * self.bits


def budget(space: Space, settings: Settings) -> int:
    if settings.generations:
        return settings.islands * (settings.population + settings.generations * settings.brood)
    return max(DEFAULT_BUDGET, settings.islands * settings.population * _ISLAND_BUDGET)


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    axes = free_axes(space)
    settings = _with_fitting_defaults(settings, given, len(axes), budget)
    if settings.split_c:
        split_of_c(axes, settings.split_c)
    for conflict in _conflicts(settings, given, settings.genes(len(axes)), budget):
        raise InputError(conflict)
    return settings


def _with_fitting_defaults(s: Settings, given: set[str], dimensions: int, budget: int) -> Settings:
    """Defaults that follow from the budget and the other settings, so that any one choice works alone."""

    def default(**values: Setting) -> Settings:
        return structs.replace(s, **{name: value for name, value in values.items() if name not in given})

    if s.mutation == "bit-flip" or "bits" in given:
        s = default(encoding="gray")
    if s.encoding != "real":
        s = default(crossover="uniform", mutation="bit-flip")
    if s.scaling != "none" and "tournament" not in given:
        s = default(selection="roulette")
    if not s.generations:
        least = 2 if given & {"topology", "interval", "migrants"} else 1
        s = default(islands=min(max(budget // (s.population * _ISLAND_BUDGET), least), _MOST_ISLANDS))
        # A small population loses its variety long before it has spent a large budget.
        s = default(population=max(s.population, math.isqrt(budget // s.islands)))
    return default(
        mutation_rate=min(s.mutation_rate, 1.5 / max(s.genes(dimensions), 1)),
        replace=math.ceil(s.population / 2),
        migrants=min(s.migrants, s.population // 2),
    )


def _conflicts(s: Settings, given: set[str], genes: int, budget: int) -> Iterator[str]:
    if s.encoding == "real" and s.mutation == "bit-flip":
        yield "mutation=bit-flip needs bits to flip. Set encoding=binary or encoding=gray."
    if s.encoding != "real" and s.mutation != "bit-flip":
        yield f"mutation={s.mutation} moves a real number, but encoding={s.encoding} has only bits to flip."
    if s.encoding != "real" and s.crossover in ("average", "blend"):
        yield f"crossover={s.crossover} mixes real numbers, but encoding={s.encoding} has only bits."
    if genes < (needed := {"one-point": 2, "two-point": 3}.get(s.crossover, 0)):
        yield f"crossover={s.crossover} needs {needed} genes or more to cut between, and there are {genes}."
    if s.scheme == "crowding" and (given & {"selection", "tournament"} or s.scaling != "none"):
        yield "scheme=crowding pairs every individual at random, so it takes no selection and no scaling."
    if s.selection == "random" and s.scaling != "none":
        yield f"selection=random ignores fitness, so scaling={s.scaling} would have no effect."
    if s.selection == "tournament" and s.scaling in ("linear", "sigma", "power"):
        yield f"A tournament looks only at the order of fitness, which scaling={s.scaling} does not change."
    for name, needs, met in (
        ("replace", "scheme=steady-state", s.scheme == "steady-state"),
        ("bits", "encoding=binary or encoding=gray", s.encoding != "real"),
        ("mutation_scale", "mutation=gaussian", s.mutation == "gaussian"),
        ("tournament", "selection=tournament", s.selection == "tournament"),
    ):
        if name in given and not met:
            yield f"{name} has no effect without {needs}."
    if s.replace > s.population:
        yield f"replace={s.replace} is more than the population of {s.population}."
    if s.migrants >= s.population:
        yield f"migrants={s.migrants} would replace the whole population of {s.population}."
    if s.islands > budget:
        yield f"A budget of {budget:,} is too small for {s.islands:,} islands."
    if s.islands * s.population * genes > _MAX_GENES:
        yield f"Islands × population × genes is limited to {_MAX_GENES:,}. Ask for fewer."
