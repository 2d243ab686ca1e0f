"""A table's rows in order of series and time, and the features that each origin has."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.tables import limits
from svmfleet.tables.forecast.description import Forecast, Source
from svmfleet.tables.forecast.origins import Origins, in_scales
from svmfleet.tables.forecast.series import SPAN, Track, place_of, rows_by, taken
from svmfleet.tables.forecast.times import Times
from svmfleet.tables.schema import Schema

_WAVES = {"sine": np.sin, "cosine": np.cos}


def filled(values: Floats) -> Mask:
    """The rows that are not all blank."""
    return np.asarray(~np.isnan(values).all(axis=1))


class Timeline(Struct, frozen=True, eq=False, dict=True):
    schema: Schema
    forecast: Forecast
    order: Ints  # the position that each row had before
    places: Ints
    clock: Floats  # each row's time as it was written, whatever its zone
    x: Floats
    y: Floats

    @cached_property
    def known(self) -> Mask:
        """The rows that have a target."""
        return filled(self.y)

    def reaches(self, places: Ints) -> Mask:
        """Whether each place's series has begun by then."""
        return rows_by(self.places[self.known], places) >= 0

    def ends(self) -> Ints:
        """The last row with a target in each series."""
        known = np.flatnonzero(self.known)
        return known[np.flatnonzero(np.diff(self.places[known] // SPAN, append=-1))]

    def origins(self, places: Ints) -> Origins:
        return Origins(self.forecast, tuple(map(self._track, self.schema.targets)), places)

    def features(self, origins: Ints) -> Floats:
        """Nothing later than an origin enters its row, unless it is known ahead."""
        sources = self.schema.sources
        limits.check_shape(len(origins), len(sources) + len(self.schema.outputs), "With its lags, the table")
        x = np.empty((len(sources), len(origins)))
        positions = sorted(range(len(sources)), key=lambda position: sources[position].column)
        for name, group in groupby(positions, lambda position: sources[position].column):
            own = list(group)
            for position, values in zip(
                own, self._made(name, [sources[n] for n in own], origins), strict=True
            ):
                x[position] = values
        return np.ascontiguousarray(x.T)

    def _made(self, name: str, sources: list[Source], origins: Ints) -> Iterator[Floats]:
        """The features of one column."""
        track = self._track(name)
        level, scale = track.level(origins), track.scale(origins, self.forecast.window or 1)
        for source in sources:
            places = origins + self.forecast.steps[0] - source.steps_back
            if source.kind in _WAVES:
                yield _WAVES[source.kind](2 * np.pi * (self._clock_at(places) / source.span % 1))
            elif source.kind == "above_mean":
                yield in_scales(
                    track.latest(places) - track.mean(places, int(source.span)), scale, source.span
                )
            elif source.kind == "change":
                yield in_scales(track.latest(places) - level, scale, source.steps_back + track.steady)
            else:
                yield track.at(places) if source.planned else track.latest(places)

    def _track(self, name: str) -> Track:
        forecast = self.forecast
        return Track.of(
            self.places,
            self._columns.get(name, self.clock),
            proportional=forecast.means[0] if name in forecast.proportional else 0,
            steady=forecast.means[0] if name in forecast.steady else 0,
            season=min(forecast.seasons, default=1),
        )

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        names = [*(column.name for column in self.schema.inputs), *self.schema.targets]
        return dict(zip(names, [*self.x.T, *self.y.T], strict=True))

    def _clock_at(self, places: Ints) -> Floats:
        """A step with no row is timed from the row before it."""
        rows = rows_by(self.places, places)
        return taken(self.clock, rows) + (places - self.places[rows]) * self.forecast.step


def arrange(schema: Schema, series: Ints, times: Times, x: Floats, y: Floats) -> Timeline:
    assert schema.forecast is not None
    places = place_of(series, times.steps(schema.forecast.step))
    order = np.argsort(places, kind="stable")
    return Timeline(schema, schema.forecast, order, places[order], times.clock[order], x[order], y[order])
