"""A saved forecast's rows for a new table: the steps past its end, or the origins that it can score."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.description import rows_left_out
from svmfleet.tables.dataset.role_columns import read_groups
from svmfleet.tables.forecast.description import Forecast
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.forecast.series import rows_at
from svmfleet.tables.forecast.timeline import Timeline, arrange, filled
from svmfleet.tables.forecast.times import Times, in_row_order, joined, later, read_stamps
from svmfleet.tables.parse.date_forms import date_writer
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import counted, listed, shown

_FEWEST_VALUES = 3  # for a scale
_SAME_INTERVAL = 0.15


class Part(Struct, frozen=True, eq=False):
    """A table whose columns were matched with a model's, and read."""

    table: Table
    found: dict[str, int]
    x: Floats
    y: Floats  # with no columns unless the targets were needed
    notes: tuple[str, ...]


class Future(Struct, frozen=True, eq=False):
    """A line of the answer for each series and step, from the model's outputs at the origins."""

    origins: Origins
    rows: Ints  # the origin of each line
    outputs: Ints  # and which of a target's outputs it takes

    def lines(self, outputs: Floats) -> Floats:
        """(lines, targets) in the users' units."""
        return self.origins.restored(outputs)[self.rows, :, self.outputs]


class Ahead(Struct, frozen=True, eq=False):
    x: Floats
    future: Future
    carried: dict[str, list[Any]]  # columns that say what each line is for
    notes: tuple[str, ...]


class Scored(Struct, frozen=True, eq=False):
    x: Floats
    origins: Origins
    index: Ints  # the position in the table of each origin's first step
    notes: tuple[str, ...]


def steps_ahead(new: Part, schema: Schema, kept: tuple[int, ...]) -> Ahead:
    line, times = _timeline([new], schema)
    forecast, table = line.forecast, new.table
    ends = np.repeat(line.ends(), forecast.horizon)
    steps = np.resize(np.arange(1, forecast.horizon + 1), len(ends))
    notes = _check_length(new, line)
    rows = rows_at(line.places, line.places[ends] + steps)
    if (rows < 0).any() and (unknown := [column.name for column in schema.inputs if column.known_ahead]):
        raise InputError(
            f"The forecast needs {listed(unknown)} for {counted(forecast.horizon, 'step')} ahead. Add those "
            "rows below the history, with their times and with the targets blank."
        )

    def cells(column: int, rows: Ints) -> list[Any]:
        values = table.columns[column].values()
        return [None if row < 0 else values[line.order[row]] for row in rows]

    carried = {table.names[new.found[name]]: cells(new.found[name], ends) for name in forecast.series}
    if forecast.time is not None:
        time = new.found[forecast.time]
        if written := cells(time, rows) if (rows >= 0).all() else _later(new, time, line, times):
            carried[table.names[time]] = written
    carried["steps_ahead"] = steps.tolist()
    carried |= {table.names[i]: cells(i, rows) for i in kept if table.names[i] not in carried}
    own = np.maximum(steps, forecast.steps[0])  # the step whose output serves
    places, origin_of = np.unique(line.places[ends] + steps - own, return_inverse=True)
    future = Future(line.origins(places), origin_of, own - forecast.steps[0])
    return Ahead(line.features(places), future, carried, (*times.notes, *notes))


def scored_origins(new: Part, schema: Schema, history: Part | None) -> Scored:
    """The first lags come from `history`, if the new rows follow it."""
    parts = [history, new] if history and _follows(new, history, schema) else [new]
    line, _ = _timeline(parts, schema)
    positions = line.order - (len(line.order) - len(new.table))  # negative for the history's rows
    scored, ready = line.known & (positions >= 0), line.reaches(line.places - line.forecast.depth)
    early = rows_left_out(new.table.rows[positions[scored & ~ready]], "too early to have every lag")
    places = line.places[scored & ready] - line.forecast.steps[0]
    return Scored(line.features(places), line.origins(places), positions[scored & ready], tuple(early))


def _every(part: Part) -> Mask:
    return np.ones(len(part.table), np.bool_)


def _follows(new: Part, history: Part, schema: Schema) -> bool:
    assert schema.forecast is not None
    time, digits = schema.forecast.time, schema.forecast.digits
    if time is None:
        return not np.array_equal(new.y[: len(history.y)], history.y, equal_nan=True)
    past, present = (
        read_stamps(part.table, part.found[time], filled(part.y), digits) for part in (history, new)
    )
    return past.dated == present.dated and past.instants.max() < present.instants.min(initial=np.inf)


def _timeline(parts: Sequence[Part], schema: Schema) -> tuple[Timeline, Times]:
    forecast = schema.forecast
    assert forecast is not None
    series = _series(parts, forecast)
    if (time := forecast.time) is None:
        times = in_row_order(series)
    else:
        stamps = [read_stamps(part.table, part.found[time], _every(part), forecast.digits) for part in parts]
        times = joined(stamps, series)
        if forecast.dated not in (None, times.dated):
            kind = "dates" if forecast.dated else "numbers"
            raise InputError(f"The model was trained on {kind} in {shown(time)}. Write its times as {kind}.")
        interval = times.interval() if len(series) > _FEWEST_VALUES else 0
        if forecast.step and interval and abs(interval / forecast.step - 1) > _SAME_INTERVAL:
            raise InputError(
                f"The steps in {shown(time)} are {interval / forecast.step:.3g} times as long as those that"
                " the model was trained on. Give a history with the same interval."
            )
    x, y = np.concatenate([part.x for part in parts]), np.concatenate([part.y for part in parts])
    return arrange(schema, series, times, x, y), times


def _series(parts: Sequence[Part], forecast: Forecast) -> Ints:
    last = parts[-1]
    series = read_groups(last.table, tuple(last.found[n] for n in forecast.series), _every(last), "a group")
    rows = sum(len(part.table) for part in parts)
    if len(parts) == 1 or not forecast.series:
        return np.resize(series, rows)
    columns = tuple(
        Column([cell for part in parts for cell in part.table.columns[part.found[name]].values()])
        for name in forecast.series
    )
    both = Table(forecast.series, columns, np.arange(rows), named=True, origin="python")
    return read_groups(both, tuple(range(len(columns))), np.ones(rows, np.bool_), "a group")


def _check_length(new: Part, line: Timeline) -> list[str]:
    """A history must reach the lags. One that falls short of a season gets a note."""
    forecast, ends = line.forecast, line.ends()
    least = max(forecast.lags[-1], _FEWEST_VALUES) if forecast.window else forecast.depth

    def shorter_than(steps: int) -> str:
        rows = line.order[ends[~line.reaches(line.places[ends] + 1 - steps)]].tolist()
        labels = [new.table.columns[new.found[name]].values() for name in forecast.series] if rows else []
        return listed([", ".join(shown(cells[row]) for cells in labels) or "The history" for row in rows], 3)

    if short := shorter_than(least) if ends.size else "The history":
        raise InputError(f"{short} is too short: each series needs its last {least:,} time steps.")
    if short := shorter_than(forecast.depth):
        return [f"{short} does not reach a season back, so the forecast is rough. Give all the history."]
    return []


def _later(new: Part, column: int, line: Timeline, times: Times) -> list[Any]:
    """The time of each line, written as the table's are. Empty if they cannot be known."""
    cells, written = new.table.columns[column].values(), []
    latest = np.argsort(line.clock)[-400:]
    write = date_writer([cells[row] for row in line.order[latest]], line.clock[latest], line.forecast.digits)
    for end in line.ends().tolist():
        cell = cells[line.order[end]]
        zone = cell.tzinfo if isinstance(cell, datetime) else None
        after = later(float(line.clock[end]), times.dated, line.forecast, zone) or []
        written += [write(time, cell) for time in after] if times.dated else after
    return written
