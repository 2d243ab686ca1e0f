"""The parameters that a search may vary, and the map from the unit cube to candidates."""

import math
from collections.abc import Sequence

from msgspec import Struct, structs

from svmfleet.core.candidate import Candidate

WIDTH = "width"  # as a job's parameter, it stands for one axis a feature, in the features' order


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
        return self.name == "degree"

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
        changes: dict[str, object] = {
            axis.name: int(value) if axis.integer else float(value)
            for axis, value in pairs
            if axis.name != WIDTH
        }
        if len(changes) < len(pairs):
            changes["widths"] = tuple(float(value) for axis, value in pairs if axis.name == WIDTH)
        return structs.replace(self.base, **changes)

    def at(self, point: Sequence[float]) -> Candidate:
        """The candidate at a point of the unit cube."""
        return self.candidate([axis.at(position) for axis, position in zip(self.axes, point, strict=True)])
