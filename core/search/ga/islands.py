"""The island model: each population evolves alone for an epoch, and then the best individuals migrate."""

from collections.abc import Callable, Sequence
from itertools import count

import msgspec
import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.search.budget import origin, run_parts, shares
from svmfleet.core.search.cube import candidates_at, free_axes
from svmfleet.core.search.ga.population import SCHEMES, Population, breed, fittest, founders, points_of
from svmfleet.core.search.ga.settings import Settings
from svmfleet.core.search.scoring import Scorer, distinct, generator, part
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Ran, Run, Study

# The islands that an island hears from, given its number and their count.
TOPOLOGIES: dict[str, Callable[[int, int], list[int]]] = {
    "ring": lambda island, islands: [(island - 1) % islands],
    "full": lambda island, islands: [other for other in range(islands) if other != island],
}


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    """The trials come epoch by epoch, and island by island within an epoch."""
    if settings.generations:
        each = settings.population + settings.generations * settings.brood
        study = structs.replace(study, budget=min(study.budget, settings.islands * each))
    left = shares(study.budget, min(settings.islands, study.budget))
    islands = [part(study, n, budget, origin(study, "island", n)) for n, budget in enumerate(left)]
    populations: Sequence[Population | None] = [None] * len(islands)
    trials: list[Trial] = []
    for epoch in count():
        # A lone island has nobody to wait for.
        length = settings.interval * settings.brood if len(islands) > 1 else study.budget
        length += 0 if epoch else settings.population
        runs = [
            Run("epoch", part(island, epoch, min(budget, length)), structs.asdict(settings), population)
            for island, budget, population in zip(islands, left, populations, strict=True)
        ]
        results = yield from run_parts(data, runs, evolve_epoch)
        trials += [trial for ran in results for trial in ran.trials]
        left = [budget - ran.asked for budget, ran in zip(left, results, strict=True)]
        if not any(left) or any(ran.cut_short for ran in results):
            break
        populations = migrate([ran.state for ran in results if ran.state is not None], settings)
    return distinct(trials)


def evolve_epoch(data: Dataset, run: Run) -> Strategy[Ran]:
    """Breed until the epoch's budget is spent. The state is the population; without one, found it."""
    settings, space = msgspec.convert(run.settings, Settings), run.study.space
    scorer, rng, scheme = Scorer(data, run.study), generator(run.study), SCHEMES[settings.scheme]

    def scored(genes: Floats) -> Strategy[Population]:
        losses = yield from scorer.losses(candidates_at(space, points_of(genes, settings)))
        return np.column_stack([losses, genes])

    population = run.state
    if population is None:
        population = yield from scored(founders(free_axes(space), rng, settings))
    while not scorer.spent:
        mates = scheme.mates(population, rng, settings)
        children = yield from scored(breed(population[mates, 1:], rng, settings)[: settings.brood])
        population = scheme.survivors(population, mates, children, settings)
    return scorer.ran(population)


def migrate(populations: Sequence[Population], settings: Settings) -> list[Population]:
    """Each island takes the best of what its neighbours send, and lacks, in place of its own worst."""
    sent = np.stack([fittest(population, settings.migrants) for population in populations])
    after = []
    for island, population in enumerate(populations):
        offered = sent[TOPOLOGIES[settings.topology](island, len(populations))].reshape(
            -1, population.shape[1]
        )
        residents = {individual.tobytes() for individual in population}
        arrivals = [new for new in fittest(offered, settings.migrants) if new.tobytes() not in residents]
        after.append(np.vstack([fittest(population, len(population) - len(arrivals)), *arrivals]))
    return after
