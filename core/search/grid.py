"""Grid search: every combination of evenly spaced values."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, product

from msgspec import Struct

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.search.budget import DEFAULT_BUDGET, score_in_waves
from svmfleet.core.search.cube import candidate_at, free_axes, position
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import WIDTH, Axis, Space
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Study

# Slowest first. The kernel's parameters lead, so that neighbours in the list share a kernel matrix;
# they and C move the score most, so they are also the first to get spare points.
_PRECEDENCE = ("gamma", "degree", "coef0", WIDTH, "C")
_PASS = 2048  # points; a larger grid is scored as several coarse ones


class Settings(Struct, frozen=True):
    """A grid is described by its axes alone."""


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    axes = free_axes(study.space)
    counts = point_counts(axes, study.budget)
    passes = _passes(list(map(even_positions, axes, counts)), _order(axes))
    points = chain.from_iterable(lattice(axes, positions) for positions in passes)
    scorer = Scorer(data, study)
    yield from score_in_waves(scorer, (candidate_at(study.space, point) for point in points))
    return scorer.trials


def budget(space: Space, settings: Settings) -> int:
    axes = free_axes(space)
    return size(axes, 1) if all(map(_given, axes)) else max(DEFAULT_BUDGET, modest_size(axes))


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    point_counts(free_axes(space), budget)
    return settings


def size(axes: Sequence[Axis], otherwise: int) -> int:
    """The points of a grid that takes `otherwise` on each range whose steps are not given."""
    return math.prod(_given(axis) or min(otherwise, _most(axis)) for axis in axes)


def modest_size(axes: Sequence[Axis]) -> int:
    """The points of a grid that takes three on each of up to five ranges whose steps are not given."""
    return min(size(axes, 3), size(axes, 1) * 3**5)


def point_counts(axes: Sequence[Axis], budget: int) -> list[int]:
    """The points on each axis: those given, and for the other ranges as many as the budget allows."""
    if (least := size(axes, 2)) > budget:
        needed = f"{least:,}" if least < 10**12 else f"about 10^{math.log10(least):.0f}"
        raise InputError(
            f"A grid over these {len(axes)} parameters needs {needed} candidates, and the budget is"
            f" {budget:,}. Raise --budget, give fewer values, or use --search ga, pso, uniform or random."
        )
    counts = [_given(axis) or 2 for axis in axes]
    growing = [n for n in _order(axes) if not _given(axes[n])]
    while growing:
        n = growing.pop(0)
        if counts[n] < _most(axes[n]) and math.prod(counts) // counts[n] * (counts[n] + 1) <= budget:
            counts[n] += 1
            growing.append(n)
    return counts


def even_positions(axis: Axis, count: int) -> list[float]:
    """Where `count` points lie on an axis: from end to end of a range, or on each value of a list."""
    if axis.values or count == 1:
        return [(n + 0.5) / count for n in range(count)]
    if count == _most(axis):
        return [position(axis, axis.low + n) for n in range(count)]
    return [n / (count - 1) for n in range(count)]


def lattice(axes: Sequence[Axis], positions: Sequence[Sequence[float]]) -> Iterator[list[float]]:
    """Each choice of one position an axis, with the choices that share a kernel next to each other."""
    order = _order(axes)
    places = [order.index(n) for n in range(len(axes))]
    return ([row[place] for place in places] for row in product(*(positions[n] for n in order)))


def _passes(positions: Sequence[list[float]], order: Sequence[int]) -> Iterator[list[list[float]]]:
    """Interleaved grids that each span the whole space, so that a time limit leaves no side unexplored."""
    strides = [1] * len(positions)
    while (
        math.prod(sizes := [math.ceil(len(p) / s) for p, s in zip(positions, strides, strict=True)]) > _PASS
    ):
        strides[sizes.index(max(sizes))] *= 2
    for offsets in product(*(range(strides[n]) for n in reversed(order))):
        starts = dict(zip(reversed(order), offsets, strict=True))
        yield [on_axis[starts[n] :: strides[n]] for n, on_axis in enumerate(positions)]


def _order(axes: Sequence[Axis]) -> list[int]:
    rank = {name: place for place, name in enumerate(_PRECEDENCE)}
    return sorted(range(len(axes)), key=lambda n: rank.get(axes[n].name, len(rank)))


def _given(axis: Axis) -> int:
    return len(axis.values) or min(axis.steps, _most(axis))


def _most(axis: Axis) -> int:
    return int(axis.high - axis.low) + 1 if axis.integer else 2**63
