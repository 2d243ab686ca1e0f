"""The thorough effort: the island GA searches among recipes, and all that it tries may join the blend."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from svmfleet.core.candidate import Candidate, Recipe
from svmfleet.core.data import Floats
from svmfleet.core.search.auto.recipes import Kind, Pantry
from svmfleet.core.search.cube import latin_hypercube
from svmfleet.core.search.ga.islands import migrate
from svmfleet.core.search.ga.population import SCHEMES, Population, breed
from svmfleet.core.search.ga.settings import Settings
from svmfleet.core.search.judge import Contender, Judge
from svmfleet.core.search.scoring import generator
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Study

T = TypeVar("T")
TryOut = Callable[[Candidate, str], Strategy[list[Contender]]]

# Wide and shallow: a generation's members all run at once, and generations wait for each other.
_SETTINGS = Settings(
    scheme="crowding",
    crossover="uniform",
    population=4,
    islands=4,
    generations=1,
    mutation_scale=0.3,
    migrants=1,
)
EVOLVED = _SETTINGS.islands * _SETTINGS.population * (1 + _SETTINGS.generations)
_GENES = 8


def evolve(
    study: Study, pantry: Pantry, judge: Judge, try_out: TryOut, budget: int
) -> Strategy[list[Contender]]:
    """At most `budget` of them. Crowding keeps an island's members unlike, which is what a blend gains by."""
    rng, scheme, islands = generator(study), SCHEMES[_SETTINGS.scheme], range(_SETTINGS.islands)
    contenders: list[Contender] = []
    draws = iter(range(1, budget + 1))

    def scored(broods: Sequence[Floats]) -> Strategy[list[Population]]:
        asked = [(island, genes) for island in islands for genes in broods[island]]
        results = yield from gather(
            try_out(_candidate(genes, draw, pantry, study.problem.targets), f"island {island + 1}")
            for (island, genes), draw in zip(asked, draws, strict=False)
        )
        contenders.extend(contender for some in results for contender in some)
        losses = np.full(len(asked), np.inf)
        losses[: len(results)] = [min(map(judge.charged_error, some), default=np.inf) for some in results]
        return np.split(np.column_stack([losses, np.vstack(broods)]), len(broods))

    populations = yield from scored([latin_hypercube(rng, _SETTINGS.population, _GENES) for _ in islands])
    for _ in range(_SETTINGS.generations):
        populations = migrate(populations, _SETTINGS)
        mates = [scheme.mates(population, rng, _SETTINGS) for population in populations]
        children = yield from scored(
            [breed(p[m, 1:], rng, _SETTINGS) for p, m in zip(populations, mates, strict=True)]
        )
        populations = [
            scheme.survivors(*each, _SETTINGS) for each in zip(populations, mates, children, strict=True)
        ]
    return contenders


def _candidate(genes: Floats, draw: int, pantry: Pantry, targets: tuple[int, ...]) -> Candidate:
    """Each member also draws its own rows to learn on, so that even twins differ."""

    def pick(gene: int, choices: Sequence[T]) -> T:
        return choices[min(max(int(genes[gene] * len(choices)), 0), len(choices) - 1)]

    whitened = pick(0, (0, 0, 0, 0, 10, 20, 40))
    block = pick(1, (256, 384, 512))
    recipe = Recipe(
        rough=not whitened and pick(2, (False, True, True)),
        widths=bool(whitened) or pick(7, (False, True, True, True)),
        whitened=whitened,
        mixed=pick(3, (0, 0, 6, 12, 24)),
        caution=pick(4, (1.0, 1.0, 2.0, 5.0)),
        block=block,
        blocks=2048 // block,
        draw=draw,
    )
    return pantry.candidate(
        recipe, Kind(recipe, pick(5, (False, True)), pick(6, (1.0, 1.0, 0.5, 0.0))), targets
    )
