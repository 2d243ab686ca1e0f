"""The parameters that a search may vary, and the map from the unit cube to candidates."""

import math
from collections.abc import Sequence
from functools import cache

from msgspec import Struct, structs

from svmfleet.core import parameters
from svmfleet.core.candidate import Candidate
from svmfleet.core.kernels import parameter_table

WIDTH = parameters.WIDTH.name


@cache
def _is_integer(name: str) -> bool:
    return parameter_table()[name].integer


class Axis(Struct, frozen=True, omit_defaults=True):
    """A list of values or, when that is empty, a range."""

    name: str
    low: float = 0.0
    high: float = 0.0
    log: bool = True
    steps: int = 0  # the points that a grid takes; 0 leaves it to the budget
    values: tuple[float, ...] = ()

    @property
    def integer(self) -> bool:
        return _is_integer(self.name)

    @property
    def fixed(self) -> bool:
        return len(self.values) == 1 if self.values else self.low == self.high

    def at(self, position: float) -> float:
        """The value at a position from 0 to 1."""
        if self.values:
            return self.values[min(int(position * len(self.values)), len(self.values) - 1)]
        if self.log:
            value = math.exp(math.log(self.low) + position * math.log(self.high / self.low))
        else:
            value = self.low + position * (self.high - self.low)
        # Twelve digits make a point reached by two routes one candidate.
        return round(value) if self.integer else float(f"{value:.12g}")


class Space(Struct, frozen=True):
    """Candidates that differ from `base` along the axes."""

    base: Candidate
    axes: tuple[Axis, ...]

    def candidate(self, values: Sequence[float]) -> Candidate:
        """The candidate with one value an axis."""
        pairs = list(zip(self.axes, values, strict=True))
        changes = {
            axis.name: int(value) if axis.integer else float(value)
            for axis, value in pairs
            if axis.name != WIDTH
        }
        widths = tuple(float(value) for axis, value in pairs if axis.name == WIDTH)
        return structs.replace(self.base.with_values(changes), widths=widths or self.base.widths)

    def at(self, point: Sequence[float]) -> Candidate:
        """The candidate at a point of the unit cube."""
        return self.candidate([axis.at(position) for axis, position in zip(self.axes, point, strict=True)])
