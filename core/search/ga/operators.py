"""The genetic algorithm's encodings, crossovers, mutations, fitness scalings and selections.

Genes are arrays (individuals, genes) of numbers from 0 to 1; a bit is a gene that is 0 or 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.search.ga.settings import Settings

_BLEND = 0.5  # α of BLX-α: how far past its parents a child may lie, as a share of their distance
_LINEAR_BEST = 2.0  # linear scaling makes the best this many times as fit as the mean
_SIGMAS = 2.0  # sigma truncation cuts this many deviations below the mean
_POWER = 2.0
_NICHE = 0.2  # individuals share fitness within this root-mean-square distance in the unit cube


@dataclass(frozen=True)
class Encoding:
    """Both take the bits a parameter."""

    encode: Callable[[Floats, int], Floats]  # points of the unit cube to genes
    decode: Callable[[Floats, int], Floats]


def _to_bits(points: Floats, bits: int, gray: bool) -> Floats:
    levels = np.rint(points * (2**bits - 1)).astype(np.int64)
    codes = levels ^ (levels >> 1) if gray else levels
    digits: Floats = (codes[..., None] >> np.arange(bits)[::-1] & 1).astype(np.float64)
    return digits.reshape(len(points), points.shape[1] * bits)


def _from_bits(genes: Floats, bits: int, gray: bool) -> Floats:
    digits = genes.reshape(len(genes), genes.shape[1] // bits, bits)
    points: Floats = (digits.cumsum(axis=-1) % 2 if gray else digits) @ 2.0 ** np.arange(bits)[::-1]
    return points / (2.0**bits - 1)


ENCODINGS = {
    "real": Encoding(lambda points, _: points, lambda genes, _: genes),
    "binary": Encoding(partial(_to_bits, gray=False), partial(_from_bits, gray=False)),
    "gray": Encoding(partial(_to_bits, gray=True), partial(_from_bits, gray=True)),
}


def _swap(mothers: Floats, fathers: Floats, where: Mask) -> tuple[Floats, Floats]:
    return np.where(where, fathers, mothers), np.where(where, mothers, fathers)


def _uniform_crossover(mothers: Floats, fathers: Floats, rng: Generator) -> tuple[Floats, Floats]:
    return _swap(mothers, fathers, rng.random(mothers.shape) < 0.5)


def _cut(mothers: Floats, fathers: Floats, rng: Generator, cuts: int) -> tuple[Floats, Floats]:
    """The children change parents at each of `cuts` distinct gaps between genes."""
    pairs, genes = mothers.shape
    gaps = 1 + rng.random((pairs, genes - 1)).argsort(axis=1)[:, :cuts]
    return _swap(mothers, fathers, (np.arange(genes) >= gaps[..., None]).sum(axis=1) % 2 == 1)


def _average(mothers: Floats, fathers: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Weighted means of the parents, with one random weight a pair, so that the two children differ."""
    offset = rng.random((len(mothers), 1)) * (fathers - mothers)
    return mothers + offset, fathers - offset


def _blend(mothers: Floats, fathers: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """BLX-α: each gene is drawn evenly from the parents' interval, widened at both ends."""
    first, second = mothers + rng.uniform(-_BLEND, 1 + _BLEND, (2, *mothers.shape)) * (fathers - mothers)
    return first.clip(0, 1), second.clip(0, 1)


CROSSOVERS: dict[str, Callable[[Floats, Floats, Generator], tuple[Floats, Floats]]] = {
    "uniform": _uniform_crossover,
    "one-point": partial(_cut, cuts=1),
    "two-point": partial(_cut, cuts=2),
    "average": _average,
    "blend": _blend,
}

# Each gives what every gene would become; the mutation rate decides which of them do.
MUTATIONS: dict[str, Callable[[Floats, Generator, Settings], Floats]] = {
    "bit-flip": lambda genes, rng, settings: 1 - genes,
    "uniform": lambda genes, rng, settings: rng.random(genes.shape),
    "gaussian": lambda genes, rng, settings: rng.normal(genes, settings.mutation_scale).clip(0, 1),
    "boundary": lambda genes, rng, settings: rng.random(genes.shape).round(),
}


def raw_fitness(losses: Floats) -> Floats:
    """1 for the best, ½ for the median and 0 for a failure, whatever the criterion's units and outliers."""
    finite = losses[np.isfinite(losses)]
    if not finite.size:
        return np.ones_like(losses)
    best = finite.min()
    spread = (np.median(finite) - best) or (finite.max() - best) or 1.0
    fitness: Floats = spread / (spread + (losses - best))
    return fitness


def _linear(fitness: Floats, points: Floats) -> Floats:
    """Stretch about the mean until the best is `_LINEAR_BEST` times it, or the worst reaches 0 (Goldberg)."""
    mean = fitness.mean()
    stretch = max((fitness.max() - mean) / (_LINEAR_BEST - 1), mean - fitness.min())
    return (mean + (fitness - mean) * mean / stretch).clip(0) if stretch > 1e-12 else fitness


def _sigma(fitness: Floats, points: Floats) -> Floats:
    deviation = fitness.std()
    return (fitness - fitness.mean() + _SIGMAS * deviation).clip(0) if deviation > 1e-12 else fitness


def _sharing(fitness: Floats, points: Floats) -> Floats:
    """Divide by the niche count: the sum over neighbours of 1 − distance ÷ radius."""
    distances = (np.sqrt(((points - point) ** 2).sum(axis=1) / max(len(point), 1)) for point in points)
    shared: Floats = fitness / [(1 - distance / _NICHE).clip(0).sum() for distance in distances]
    return shared


# From the raw fitness and the individuals' points. The result is never negative, and never all zero.
SCALINGS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "none": lambda fitness, points: fitness,
    "linear": _linear,
    "sigma": _sigma,
    "power": lambda fitness, points: fitness**_POWER,
    "sharing": _sharing,
}


def _roulette(fitness: Floats, count: int, rng: Generator, settings: Settings) -> Ints:
    return rng.choice(len(fitness), count, p=fitness / fitness.sum())


def _tournament(fitness: Floats, count: int, rng: Generator, settings: Settings) -> Ints:
    entrants = rng.integers(len(fitness), size=(count, settings.tournament))
    winners: Ints = entrants[np.arange(count), fitness[entrants].argmax(axis=1)]
    return winners


def _whole_copies(fitness: Floats, count: int) -> tuple[Ints, Floats]:
    """Each individual as often as the whole part of its expected count, and the fractions that are left."""
    fractions, whole = np.modf(count * fitness / fitness.sum())
    return np.arange(len(fitness)).repeat(whole.astype(np.int64)), fractions


def _deterministic(fitness: Floats, count: int, rng: Generator, settings: Settings) -> Ints:
    """Deterministic sampling: the places left over go to the largest fractions."""
    sure, fractions = _whole_copies(fitness, count)
    return np.append(sure, np.argsort(-fractions, kind="stable")[: count - len(sure)])


def _remainder(fitness: Floats, count: int, rng: Generator, settings: Settings) -> Ints:
    """Stochastic remainder: the places left over go by roulette on the fractions."""
    sure, fractions = _whole_copies(fitness, count)
    left = count - len(sure)
    return np.append(sure, _roulette(fractions, left, rng, settings)) if left else sure


def _universal(fitness: Floats, count: int, rng: Generator, settings: Settings) -> Ints:
    """Stochastic universal sampling: one spin of a wheel with `count` evenly spaced pointers."""
    pointers = (rng.random() + np.arange(count)) / count * fitness.sum()
    chosen: Ints = np.searchsorted(fitness.cumsum()[:-1], pointers, side="right")
    return chosen


# Each gives the indices of `count` parents.
SELECTIONS: dict[str, Callable[[Floats, int, Generator, Settings], Ints]] = {
    "random": lambda fitness, count, rng, settings: rng.integers(len(fitness), size=count),
    "roulette": _roulette,
    "tournament": _tournament,
    "deterministic": _deterministic,
    "remainder": _remainder,
    "universal": _universal,
}
