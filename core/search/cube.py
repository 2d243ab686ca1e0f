"""The unit cube of a space's free axes, in which the searches move."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.core.search.space import Axis, Space


def free_axes(space: Space) -> list[Axis]:
    """One for each dimension of the cube."""
    return [axis for axis in space.axes if not axis.fixed]


def candidate_at(space: Space, point: Iterable[float]) -> Candidate:
    """The candidate at a point with one position for each free axis."""
    free = iter(point)
    return space.at([0.0 if axis.fixed else next(free) for axis in space.axes])


def candidates_at(space: Space, points: Floats) -> list[Candidate]:
    return [candidate_at(space, point) for point in points.tolist()]


def position(axis: Axis, value: float) -> float:
    """Where a value lies on a range: the inverse of `Axis.at`."""
    if axis.log:
        return math.log(value / axis.low) / math.log(axis.high / axis.low)
    return (value - axis.low) / (axis.high - axis.low)


def split_of_c(axes: Sequence[Axis], split_c: float) -> tuple[int, float]:
    """The dimension of C, and the position on it where C's two ranges meet."""
    for dimension, axis in enumerate(axes):
        if axis.name == "C" and not axis.values and axis.low < split_c < axis.high:
            return dimension, position(axis, split_c)
    raise InputError(f"split_c={split_c:g} needs a range of C that reaches both below and above it.")


def latin_hypercube(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    """Random points, one in each of `count` equal slices of every axis."""
    slices = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    points: Floats = (slices + rng.random((count, dimensions))) / count
    return points
