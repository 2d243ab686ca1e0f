"""New rows as the features that a model was trained on."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.description import blank_counts, rows_left_out
from svmfleet.tables.dataset.features import side_by_side
from svmfleet.tables.dataset.forecast import Timeline, arrange, check_one_row_a_time, later_time
from svmfleet.tables.dataset.matching import match_columns
from svmfleet.tables.dataset.role_columns import read_groups, read_times
from svmfleet.tables.names import Names
from svmfleet.tables.parse.columns import read_numbers, recode
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.schema import Forecast, Schema
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import counted, listed, shown

_TRAINED_ON_NUMBERS = "The model was trained on numbers there."

Carried = tuple[tuple[str, Sequence[Any]], ...]


class Encoded(Struct, frozen=True, eq=False):
    x: Floats
    notes: tuple[str, ...] = ()
    carried: Carried = ()  # named columns to write beside the predictions


class Scorable(Struct, frozen=True, eq=False):
    x: Floats
    y: Floats  # NaN for a blank; a class that training never saw has the code len(schema.classes)
    rows: Ints  # their numbers in the user's file
    last: Floats | None  # for a forecast: the latest value known, as a baseline
    notes: tuple[str, ...]


def encode(source: Any, schema: Schema, keep: tuple[str, ...] = ()) -> Encoded:
    """A row of features for each row of a Table, array or frame, and the columns named by `keep`.

    For a forecast the source is a history, and the rows are the `horizon` steps past the end of each series.
    """
    if type(source) is np.ndarray and schema.plain and source.dtype.kind in "fiu" and not keep:
        x = np.atleast_2d(source).astype(np.float64, copy=False)
        if x.shape[1:] == (len(schema.inputs),) and np.isfinite(x).all():
            return Encoded(x)
    table = source if isinstance(source, Table) else from_arrays(_as_rows(source, schema))
    kept = Names(table.names).select(keep, "--keep")
    new = _read(table, schema, scored=False)
    if schema.forecast:
        return _future(new, schema, schema.forecast, kept)
    return Encoded(new.x, new.notes, tuple((table.names[i], table.columns[i].values()) for i in kept))


def encode_test(table: Table, schema: Schema, history: Table | None = None) -> Scorable:
    """The rows that have a target. A forecast's first lags come from `history`, if the rows follow it."""
    new = _read(table, schema, scored=True)
    index = np.flatnonzero(~np.isnan(new.y).all(axis=1))
    notes = [*new.notes, *rows_left_out(np.delete(table.rows, index), "with no target")]
    x, last = new.x[index], None
    if schema.forecast:
        line = _timeline([*_earlier(history, new, schema), new], schema, schema.forecast)
        positions = line.order - (len(line.order) - len(table))  # negative for the history's rows
        scored, ready = np.isin(positions, index), line.has_past(line.places)
        notes += rows_left_out(table.rows[positions[scored & ~ready]], "too early to have every lag")
        index, places = positions[scored & ready], line.places[scored & ready]
        x, last = line.features(places), line.last(places)
    if not index.size:
        raise InputError(" ".join(["No test row can be scored.", *notes]))
    return Scorable(x, new.y[index], table.rows[index], last, tuple(notes))


class _Rows(Struct, frozen=True, eq=False):
    table: Table
    found: dict[str, int]
    x: Floats
    y: Floats  # with no columns unless the targets were needed
    times: Floats  # empty except for a forecast
    dated: bool
    notes: tuple[str, ...]


def _as_rows(source: Any, schema: Schema) -> Any:
    """A flat list, or a row taken from a frame, is one row of a model with several features."""
    if len(schema.inputs) < 2 or schema.forecast:
        return source
    if hasattr(source, "to_frame") and hasattr(source, "index"):
        return source.to_frame().T
    flat = isinstance(source, list | tuple | np.ndarray) and len(source) and np.ndim(source[0]) == 0
    return [source] if flat and not isinstance(source[0], np.void) else source


def _read(table: Table, schema: Schema, scored: bool) -> _Rows:
    found, notes = match_columns(table, schema, scored)

    def values(name: str, labels: tuple[Any, ...] | None, dated: bool = False) -> Floats:
        if name not in found:
            return np.zeros(len(table))
        if dated:
            return read_dates(table, found[name])
        if not labels:
            return read_numbers(table, found[name]).numbers(_TRAINED_ON_NUMBERS, sys.float_info.max)
        codes, new = recode(table, found[name], labels)
        if new:
            effect = "counted as wrong" if name in schema.targets else "treated as none of the known ones"
            notes.append(f"New categories in {name}, {effect}: {listed([shown(label) for label in new])}.")
        return codes

    x = side_by_side([values(c.name, c.categories, c.date) for c in schema.inputs], len(table))
    targets = schema.targets if scored or schema.forecast else ()
    y = side_by_side([values(name, schema.classes) for name in targets], len(table))
    times, dated = np.empty(0), False
    if schema.forecast:
        every = np.ones(len(table), np.bool_)
        times, dated = read_times(table, found[schema.forecast.time], every)
        series = read_groups(table, tuple(found[name] for name in schema.forecast.series), every, "a group")
        check_one_row_a_time(table, found[schema.forecast.time], np.arange(len(table)), series, times)
    elif blanks := blank_counts(x, schema.features):
        notes.append(f"Blank cells, filled in as in training: {blanks}.")
    return _Rows(table, found, x, y, times, dated, (*table.notes, *notes))


def _earlier(history: Table | None, new: _Rows, schema: Schema) -> list[_Rows]:
    if history is None:
        return []
    past = _read(structs.replace(history, named=True, given={}), schema, scored=True)
    return [past] if past.dated == new.dated and past.times.max() < new.times.min() else []


def _timeline(parts: list[_Rows], schema: Schema, forecast: Forecast) -> Timeline:
    times, x, y = (np.concatenate([getattr(part, field) for part in parts]) for field in ("times", "x", "y"))
    series = np.zeros(len(times), np.int64)
    if forecast.series:
        columns = tuple(
            Column([cell for part in parts for cell in part.table.columns[part.found[name]].values()])
            for name in forecast.series
        )
        joined = Table(forecast.series, columns, np.arange(len(times)), named=True, origin="python")
        series = read_groups(joined, tuple(range(len(columns))), np.ones(len(times), np.bool_), "a group")
    return arrange(forecast, schema.inputs, series, times, x, y)


def _future(new: _Rows, schema: Schema, forecast: Forecast, kept: tuple[int, ...]) -> Encoded:
    table, line = new.table, _timeline([new], schema, forecast)
    ends = np.repeat(line.ends(), forecast.horizon)
    ahead = np.resize(np.arange(1, forecast.horizon + 1), len(ends))
    places = line.places[ends] + ahead
    if not ends.size or not line.has_past(places).all():
        raise InputError(f"The history is too short: each series needs its last {line.depth:,} time steps.")
    rows = line.row_at(places)
    if (rows < 0).any() and (unknown := [column.name for column in schema.inputs if column.known_ahead]):
        raise InputError(
            f"The forecast needs {listed(unknown)} for {counted(forecast.horizon, 'step')} ahead. Add those "
            "rows below the history, with their times and with the targets blank."
        )

    def cells(column: int, rows: Ints) -> list[Any]:
        values = table.columns[column].values()
        return [None if row < 0 else values[line.order[row]] for row in rows]

    carried = {table.names[new.found[name]]: cells(new.found[name], ends) for name in forecast.series}
    time = new.found[forecast.time]
    if (rows >= 0).all():
        carried[table.names[time]] = cells(time, rows)
    elif forecast.step:
        starts = zip(new.times[line.order[ends]].tolist(), ahead.tolist(), strict=True)
        carried[table.names[time]] = [later_time(*start, forecast.step, new.dated) for start in starts]
    carried["steps_ahead"] = ahead.tolist()
    carried |= {table.names[i]: cells(i, rows) for i in kept if table.names[i] not in carried}
    return Encoded(line.features(places), new.notes, tuple(carried.items()))
