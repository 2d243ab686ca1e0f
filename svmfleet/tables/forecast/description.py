"""What a model must remember of a forecast. Plain values, stored in model files."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from svmfleet.tables.limits import LIMITS

CalendarPart = Literal["hour", "weekday", "season"]
Kind = Literal["value", "change", "above_mean", "sine", "cosine"] | CalendarPart
MAX_HORIZON = 10_000
DIGIT_PATTERNS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class Source(Struct, frozen=True):
    """How a feature is made from a column. docs/export.md has the formula of each kind."""

    name: str
    column: str
    steps_back: int  # from the first step that has an output; negative for the later steps
    kind: Kind = "value"
    span: float = 0  # the values in a mean, or the period of a sine or cosine in the time column's units
    planned: bool = False  # taken at that very step; otherwise the latest value known by then


class Cycle(Struct, frozen=True):
    name: str
    period: float  # in the time column's units, or seconds


class Forecast(Struct, frozen=True):
    """The origin is the step of the latest known value. That value is lag 1, and step 1 comes next."""

    time: str | None  # None where the rows are in order of time
    series: tuple[str, ...]  # the columns that tell one series from another
    lags: tuple[int, ...]
    horizon: int
    step: float  # in the time column's units, or seconds; 0 where times are uneven and each is one step
    each_step: bool = False  # else only the last step has an output, which earlier origins give for the rest
    window: int = 0  # the changes that a series' scale is the mean size of; 0 leaves values as they are
    recent: int = 0  # the changes that say how wide the intervals are
    means: tuple[int, ...] = ()  # the latest value is compared with the means of so many values
    proportional: tuple[str, ...] = ()  # the targets whose changes grow with their level
    steady: tuple[str, ...] = ()  # those whose level is the first of the means, not the latest value
    seasons: tuple[int, ...] = ()  # in steps, ascending
    cycles: tuple[Cycle, ...] = ()
    dated: bool | None = None  # whether the times are dates; None takes either
    digits: str = ""  # the strptime pattern of dates that are written as whole numbers
    weekdays: bool = False  # the times are days from Monday to Friday

    def __post_init__(self) -> None:
        counts = self.horizon, *self.lags, *self.means, *self.seasons, self.window or 1, self.recent or 1
        if self.horizon > MAX_HORIZON or not (
            self.lags and all(1 <= count <= LIMITS["rows"] for count in counts)
        ):
            raise ValueError("the forecast's steps are out of range")
        if not (0 <= self.step < math.inf and all(0 < cycle.period < math.inf for cycle in self.cycles)):
            raise ValueError("the forecast's periods are out of range")
        if self.digits not in ("", *DIGIT_PATTERNS.values()):
            raise ValueError("the forecast's dates have an unknown form")
        if (self.recent or self.window or self.proportional or self.steady) and not (
            self.means and self.window
        ):
            raise ValueError("a scaled forecast needs a mean")

    @property
    def timed(self) -> tuple[str, ...]:
        """The time column, if there is one."""
        return () if self.time is None else (self.time,)

    @property
    def steps(self) -> range:
        """Those that have an output."""
        return range(1 if self.each_step else self.horizon, self.horizon + 1)

    @property
    def all_lags(self) -> tuple[int, ...]:
        """With those that lie a season before the origin and before each step."""
        seasonal = (lag for season in self.seasons for lag in range(season + 1 - self.horizon, season + 2))
        latest = [1] if self.window else []
        return tuple(sorted({*latest, *self.lags, *(lag for lag in seasonal if lag > 0)}))

    @property
    def depth(self) -> int:
        """How many steps before the first output the oldest lag lies."""
        return self.all_lags[-1] + self.steps[0] - 1

    def sources(
        self, late: Sequence[str], planned: Sequence[str], numeric: Sequence[str], targets: Sequence[str]
    ) -> dict[str, list[Source]]:
        """The features of each column. Inputs are `late` or `planned`, and may be `numeric`."""
        found = {name: list(self._late(name, name in numeric)) for name in late}
        found |= {name: list(self._planned(name)) for name in planned}
        found |= {name: list(self._past(name)) for name in targets}
        if self.time is not None:
            found[self.time] = [*found.get(self.time, ()), *self._calendar(self.time)]
        return found

    def _late(self, name: str, numeric: bool) -> Iterator[Source]:
        if not self.window:
            yield Source(name, name, self.steps[0])
        elif numeric:
            yield from (self._lag(name, lag) for lag in (1, 2))
        else:
            yield Source(f"{name}_lag1", name, self.steps[0])

    def _planned(self, name: str) -> Iterator[Source]:
        if not self.window or name in (self.time, *self.series):
            yield Source(name, name, 0, planned=True)
            return
        for step in self.steps:
            yield Source(f"{name}_step{step}", name, self.steps[0] - step, planned=True)
        yield Source(f"{name}_lag1", name, self.steps[0])  # a change in the target follows from a change here

    def _past(self, name: str) -> Iterator[Source]:
        yield from (self._lag(name, lag) for lag in self.all_lags)
        for span in self.means[1:]:
            yield Source(f"{name}_mean{span}", name, self.steps[0], "above_mean", span)

    def _lag(self, name: str, lag: int) -> Source:
        described = f"{name}_lag{lag}", name, lag + self.steps[0] - 1
        if not self.window:
            return Source(*described)
        return Source(*described, "change") if lag > 1 else Source(*described, "above_mean", self.means[0])

    def _calendar(self, name: str) -> Iterator[Source]:
        for cycle in self.cycles:
            yield Source(f"{name}_{cycle.name}_sin", name, self.steps[0], "sine", cycle.period)
            yield Source(f"{name}_{cycle.name}_cos", name, self.steps[0], "cosine", cycle.period)
