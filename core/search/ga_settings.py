"""The genetic algorithm's settings, and which of them make sense together."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from svmfleet.core.errors import InputError
from svmfleet.core.search.cube import free_axes, split_of_c
from svmfleet.core.search.parts import DEFAULT_BUDGET, WAVE
from svmfleet.core.search.space import Space
from svmfleet.core.tasks import Setting

Scheme = Literal["simple", "steady-state", "incremental", "crowding"]
Encoding = Literal["real", "binary", "gray"]
Crossover = Literal["uniform", "one-point", "two-point", "average", "blend"]
Mutation = Literal["bit-flip", "uniform", "gaussian", "boundary"]
Selection = Literal["random", "roulette", "tournament", "deterministic", "remainder", "universal"]
Scaling = Literal["none", "linear", "sigma", "power", "sharing"]

_ISLAND_BUDGET = 100  # about what one island needs to converge
_MAX_GENES = 10_000_000  # in all the populations together


class Settings(Struct, frozen=True):
    scheme: Annotated[Scheme, Meta(description="how children enter the population")] = "steady-state"
    encoding: Annotated[Encoding, Meta(description="how a point is written as genes")] = "real"
    crossover: Annotated[Crossover, Meta(description="how two parents' genes mix")] = "blend"
    mutation: Annotated[Mutation, Meta(description="how a gene changes")] = "gaussian"
    selection: Annotated[Selection, Meta(description="how parents are chosen")] = "tournament"
    scaling: Annotated[Scaling, Meta(description="how fitness is reshaped before selection")] = "none"
    population: Annotated[int, Meta(ge=2, le=WAVE, description="individuals on each island")] = 12
    generations: Annotated[int, Meta(ge=0, le=10**6, description="0 goes on until the budget is spent")] = 0
    replace: Annotated[int, Meta(ge=1, le=WAVE, description="children in a steady-state generation")] = 6
    bits: Annotated[int, Meta(ge=2, le=40, description="bits a parameter")] = 10
    crossover_rate: Annotated[float, Meta(ge=0, le=1, description="the chance that a pair mixes")] = 1.0
    mutation_rate: Annotated[float, Meta(ge=0, le=1, description="the chance that a gene changes")] = 0.25
    mutation_scale: Annotated[float, Meta(ge=0, le=1, description="Gaussian σ, a share of the range")] = 0.1
    tournament: Annotated[int, Meta(ge=2, le=100, description="individuals in a tournament")] = 2
    split_c: Annotated[float, Meta(ge=0, le=1e12, description="half the founders take C below it")] = 0.0
    islands: Annotated[int, Meta(ge=1, le=1000, description="populations that evolve side by side")] = 2
    interval: Annotated[int, Meta(ge=1, le=10**6, description="generations between migrations")] = 3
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
    return max(DEFAULT_BUDGET, settings.islands * max(_ISLAND_BUDGET, 8 * settings.population))


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    axes = free_axes(space)
    for name, value in _fitting_defaults(settings, given, len(axes), budget):
        if name not in given:
            settings = structs.replace(settings, **{name: value})
    if settings.split_c:
        split_of_c(axes, settings.split_c)
    for conflict in _conflicts(settings, given, settings.genes(len(axes)), budget):
        raise InputError(conflict)
    return settings


def _fitting_defaults(
    s: Settings, given: set[str], dimensions: int, budget: int
) -> Iterator[tuple[str, Setting]]:
    """Defaults that follow from the other settings, so that any one choice works when made alone."""
    if "encoding" not in given and (s.mutation == "bit-flip" or "bits" in given):
        s = structs.replace(s, encoding="gray")
    if s.encoding != "real":
        yield from {"encoding": s.encoding, "crossover": "uniform", "mutation": "bit-flip"}.items()
    yield "mutation_rate", min(s.mutation_rate, 1.5 / max(s.genes(dimensions), 1))
    if s.scaling != "none":
        yield "selection", "tournament" if "tournament" in given else "roulette"
    yield "replace", math.ceil(s.population / 2)
    yield "migrants", min(s.migrants, s.population // 2)
    if not given & {"topology", "interval", "migrants", "generations"}:
        yield "islands", min(max(budget // max(_ISLAND_BUDGET, 8 * s.population), 1), 8)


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
