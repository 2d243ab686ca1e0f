"""One population of the genetic algorithm: its founders, its children, and who survives a generation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from svmfleet.core.data import Floats, Ints
from svmfleet.core.search.cube import latin_hypercube, split_of_c
from svmfleet.core.search.ga.operators import (
    CROSSOVERS,
    ENCODINGS,
    MUTATIONS,
    SCALINGS,
    SELECTIONS,
    raw_fitness,
)
from svmfleet.core.search.ga.settings import Settings
from svmfleet.core.search.space import Axis

Population = Floats  # (individuals, 1 + genes): each row is a loss, then genes


def founders(axes: Sequence[Axis], rng: Generator, settings: Settings) -> Floats:
    """The genes of the first population."""
    points = latin_hypercube(rng, settings.population, len(axes))
    if settings.split_c:
        c, split = split_of_c(axes, settings.split_c)
        half = len(points) // 2
        points[:half, c] *= split
        points[half:, c] = split + points[half:, c] * (1 - split)
    return ENCODINGS[settings.encoding].encode(points, settings.bits)


def points_of(genes: Floats, settings: Settings) -> Floats:
    return ENCODINGS[settings.encoding].decode(genes, settings.bits)


def fittest(population: Population, count: int) -> Population:
    """The best `count` individuals, best first."""
    return population[np.argsort(population[:, 0], kind="stable")[:count]]


def breed(parents: Floats, rng: Generator, settings: Settings) -> Floats:
    """A child for each parent's genes. Parents 0 and 1 are a pair, then 2 and 3, and so on."""
    crossed = np.empty_like(parents)
    crossed[0::2], crossed[1::2] = CROSSOVERS[settings.crossover](parents[0::2], parents[1::2], rng)
    mixes = (rng.random(len(parents) // 2) < settings.crossover_rate).repeat(2)
    children = np.where(mixes[:, None], crossed, parents)
    mutates = rng.random(children.shape) < settings.mutation_rate
    return np.where(mutates, MUTATIONS[settings.mutation](children, rng, settings), children)


@dataclass(frozen=True)
class Scheme:
    mates: Callable[[Population, Generator, Settings], Ints]  # an even number of parents, in pairs
    survivors: Callable[[Population, Ints, Population, Settings], Population]  # given mates and children


def _selected(population: Population, rng: Generator, settings: Settings) -> Ints:
    points = points_of(population[:, 1:], settings)
    fitness = SCALINGS[settings.scaling](raw_fitness(population[:, 0]), points)
    count = settings.brood + settings.brood % 2
    return rng.permutation(SELECTIONS[settings.selection](fitness, count, rng, settings))


def _everyone(population: Population, rng: Generator, settings: Settings) -> Ints:
    """In an odd population, the one left over mates with one that has a partner already."""
    return np.resize(rng.permutation(len(population)), len(population) + len(population) % 2)


def _simple(population: Population, mates: Ints, children: Population, settings: Settings) -> Population:
    """The children take over, but the best parent keeps its place if it beats the worst of them."""
    return fittest(np.vstack([fittest(population, 1), children]), len(population))


def _steady(population: Population, mates: Ints, children: Population, settings: Settings) -> Population:
    """The children join, then the worst of all leave."""
    return fittest(np.vstack([population, children]), len(population))


def _incremental(population: Population, mates: Ints, children: Population, settings: Settings) -> Population:
    """Two children take the places of the two worst, even if they are worse still. The best always stays."""
    stay = max(len(population) - len(children), 1)
    return np.vstack([fittest(population, stay), fittest(children, len(population) - stay)])


def _crowding(population: Population, mates: Ints, children: Population, settings: Settings) -> Population:
    """Deterministic crowding: a child meets the parent that it resembles, and replaces it unless worse."""
    parents, young = points_of(population[mates, 1:], settings), points_of(children[:, 1:], settings)
    survivors = population.copy()
    for first in range(0, len(children), 2):
        pair = np.array([first, first + 1])
        twins = young[first : first + 2]
        rivals = min(
            pair, pair[::-1], key=lambda p: np.linalg.norm(parents[p[: len(twins)]] - twins, axis=1).sum()
        )
        for child, rival in zip(children[first : first + 2], mates[rivals], strict=False):
            if child[0] <= survivors[rival, 0]:
                survivors[rival] = child
    return survivors


SCHEMES = {
    "simple": Scheme(_selected, _simple),
    "steady-state": Scheme(_selected, _steady),
    "incremental": Scheme(_selected, _incremental),
    "crowding": Scheme(_everyone, _crowding),
}
