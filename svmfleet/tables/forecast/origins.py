"""The moments that rows forecast from, and the way between the users' units and the search's."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints
from svmfleet.tables.forecast.description import Forecast
from svmfleet.tables.forecast.series import Track

_LEAST_UNREST = 0.3  # of the usual size, as a calm spell may end
LARGEST_CHANGE = 30  # scales a step. After a calm past, one jump would otherwise outweigh all other rows


def in_scales(change: Floats, scale: Floats, steps: float | Ints) -> Floats:
    """A change over so many steps as a multiple of the scale."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = np.where(change == 0, 0.0, change / scale)
    return np.clip(ratio, -LARGEST_CHANGE * steps, LARGEST_CHANGE * steps)


class Origins(Struct, frozen=True, eq=False, dict=True):
    """Matrices in the users' units are (origins, targets, steps). The search's join the last two axes."""

    forecast: Forecast
    targets: tuple[Track, ...]
    places: Ints

    def of(self, rows: Ints) -> "Origins":
        return self.at(self.places[rows])

    def at(self, places: Ints) -> "Origins":
        return structs.replace(self, places=places)

    def actual(self) -> Floats:
        return self._each(lambda track: track.at(self.places[:, None] + self._steps))

    def last_value(self) -> Floats:
        return self.last_season(1)

    def long_mean(self) -> Floats:
        means = self._each(lambda track: track.mean(self.places[:, None], self.forecast.window))
        return np.repeat(means, len(self._steps), axis=2)

    def last_season(self, season: int) -> Floats:
        """For each step, the latest value a whole number of seasons before it."""
        return self._each(lambda track: track.latest(self.places[:, None] - -self._steps % season))

    def scaled(self, values: Floats) -> Floats:
        """As the search sees them: the change from the level, in the series' scale."""
        if self.forecast.window:
            steps = self._steps + np.array([[track.steady] for track in self.targets])
            values = in_scales(values - self._level, self.scale, steps)
        return values.reshape(len(values), len(self.targets) * len(self._steps))

    def restored(self, outputs: Floats) -> Floats:
        """In the users' units. A series that has never been negative is not forecast to be."""
        values = outputs.reshape(len(outputs), len(self.targets), len(self._steps))
        if not self.forecast.window:
            return values
        lowest = self._each(lambda track: track.lowest(self.places[:, None]))
        return np.maximum(self._level + self.scale * values, np.where(lowest >= 0, 0.0, -np.inf))

    def unrest(self) -> Floats:
        """(origins, outputs): the size of the recent surprises, in scales. Errors grow with it."""
        forecast = self.forecast
        ratio = np.ones((len(self.places), len(self.targets), len(self._steps)))
        # A restless spell passes, so the further the step, the more of the past counts.
        spans = np.minimum(forecast.recent * np.sqrt(self._steps).astype(np.int64), forecast.window)
        counts, count_of_step = np.unique(spans, return_inverse=True)

        def size(track: Track) -> Floats:
            surprises = track.surprises()
            recent = np.column_stack([surprises.mean(self.places, count) for count in counts.tolist()])
            usual = surprises.mean(self.places[:, None], forecast.window)
            return np.maximum(recent, _LEAST_UNREST * usual)[:, count_of_step]

        if forecast.recent:
            sizes = self._each(size)
            np.divide(sizes, self.scale, out=ratio, where=(sizes > 0) & (self.scale > 0))
        return ratio.reshape(len(ratio), len(self.targets) * len(self._steps))

    @cached_property
    def scale(self) -> Floats:
        return self._each(lambda track: track.scale(self.places[:, None], self.forecast.window))

    @cached_property
    def _level(self) -> Floats:
        return self._each(lambda track: track.level(self.places[:, None]))

    @property
    def _steps(self) -> Ints:
        return np.array(self.forecast.steps)

    def _each(self, values: Callable[[Track], Floats]) -> Floats:
        return np.stack([values(track) for track in self.targets], axis=1)
