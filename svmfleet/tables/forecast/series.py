"""One column's values over time in several series, and what their past alone says of level and scale."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints

SPAN = 2**40  # places set aside for each series
_START = SPAN // 2  # so that counting back from a series' first place stays out of the series before


def place_of(series: Ints, steps: Ints) -> Ints:
    """A place counts time steps, and is far from other series' places."""
    return series * SPAN + _START + steps


def rows_at(places: Ints, wanted: Ints) -> Ints:
    """The position of each wanted place among the ascending `places`, or -1."""
    rows = np.searchsorted(places, wanted)
    return np.where(np.append(places, -1)[rows] == wanted, rows, -1)


def rows_by(places: Ints, wanted: Ints) -> Ints:
    """The position of the last place at or before each wanted one in its own series, or -1."""
    rows = np.searchsorted(places, wanted, side="right") - 1
    return np.where(np.append(places, -1)[rows] // SPAN == wanted // SPAN, rows, -1)


def taken(values: Floats, rows: Ints) -> Floats:
    """NaN for -1."""
    found: Floats = np.append(values, np.nan)[rows]
    return found


class Track(Struct, frozen=True, eq=False, dict=True):
    """The known values of a column. Each method gives NaN where the series has nothing to go by."""

    places: Ints  # ascending
    values: Floats
    proportional: int = 0  # if not 0, changes grow with the mean size of the latest so many values
    steady: int = 0  # if not 0, the level is the mean of so many values rather than the latest one
    season: int = 1  # a scale is taken over whole seasons, so that it does not rise and fall with them

    @classmethod
    def of(cls, places: Ints, values: Floats, **habits: int) -> "Track":
        known = ~np.isnan(values)
        return cls(places[known], values[known], **habits)

    def at(self, places: Ints) -> Floats:
        return taken(self.values, rows_at(self.places, places))

    def latest(self, places: Ints) -> Floats:
        return taken(self.values, rows_by(self.places, places))

    def mean(self, places: Ints, count: int) -> Floats:
        """Of the latest `count` values, or of as many as there are."""
        return self._running(places, lambda values: _trailing_mean(values, count))

    def level(self, places: Ints) -> Floats:
        return self.mean(places, self.steady) if self.steady else self.latest(places)

    def scale(self, places: Ints, count: int) -> Floats:
        """The mean size of the latest `count` changes; 0 until the series has changed."""

        def scales(values: Floats) -> Floats:
            sizes = _trailing_mean(np.abs(values), self.proportional)[1:] if self.proportional else 1.0
            changes = np.abs(np.diff(values))
            np.divide(changes, sizes, out=changes, where=changes > 0)
            return np.append(0, sizes * _trailing_mean(changes, count, self.season))

        return self._running(places, scales)

    def surprises(self) -> "Track":
        """The size of each change, less the change a season earlier where there is a season."""
        changes = self.values - self.latest(self.places - 1)
        if self.season > 1:
            changes -= self.latest(self.places - self.season) - self.latest(self.places - self.season - 1)
        return Track.of(self.places, np.abs(changes))

    def lowest(self, places: Ints) -> Floats:
        return self._running(places, np.minimum.accumulate)

    @cached_property
    def _each_series(self) -> list[Floats]:
        return np.split(self.values, np.flatnonzero(np.diff(self.places // SPAN)) + 1)

    def _running(self, places: Ints, figure: Callable[[Floats], Floats]) -> Floats:
        figures = np.concatenate([figure(values) for values in self._each_series])
        return taken(figures, rows_by(self.places, places))


def _trailing_mean(values: Floats, count: int, season: int = 1) -> Floats:
    """Until there are `count` values, of as many whole seasons as there are, or else of all."""
    if not values.size:
        return values
    # A running sum would be faster, but would lose small values that follow large ones.
    means = np.convolve(values, np.ones(min(count, len(values))))[: len(values)] / count
    sums = np.append(0, values[: count - 1].cumsum())
    ends = np.arange(1, len(sums))
    starts = np.where(ends < season, 0, ends % season)
    means[: len(ends)] = (sums[ends] - sums[starts]) / (ends - starts)
    return means
