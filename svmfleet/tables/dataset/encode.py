"""New rows as the features that a model was trained on."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.calendar import calendar_values, read_clock
from svmfleet.tables.dataset.description import blank_counts, rows_left_out
from svmfleet.tables.dataset.features import side_by_side
from svmfleet.tables.dataset.matching import match_columns
from svmfleet.tables.dataset.notation import as_trained
from svmfleet.tables.forecast.new_rows import Future, Part, scored_origins, steps_ahead
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.parse.columns import read_numbers, recode
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.schema import Input, Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed, shown

_TRAINED_ON_NUMBERS = "The model was trained on numbers there."

Carried = tuple[tuple[str, Sequence[Any]], ...]


class Encoded(Struct, frozen=True, eq=False):
    x: Floats
    notes: tuple[str, ...] = ()
    carried: Carried = ()  # named columns to write beside the predictions
    future: Future | None = None  # for a forecast, whose rows of x are origins and not lines of the answer

    @property
    def origins(self) -> Origins | None:
        return self.future.origins if self.future else None

    def answer(self, outputs: Floats) -> Floats:
        """From a figure for each row of x and output to one for each line and target, in the users' units."""
        return self.future.lines(outputs) if self.future else outputs

    def flags(self, flags: Mask) -> Mask:
        """From one for each row of x to one for each line."""
        return flags[self.future.rows] if self.future else flags


class Scorable(Struct, frozen=True, eq=False):
    x: Floats
    y: Floats  # NaN for a blank; a class that training never saw has the code len(schema.classes)
    rows: Ints  # their numbers in the user's file
    origins: Origins | None  # of a forecast
    notes: tuple[str, ...]


def encode(source: Any, schema: Schema, keep: tuple[str, ...] = ()) -> Encoded:
    """A row of features for each row of a Table, array or frame, and the columns named by `keep`.

    For a forecast the source is a history, and the answer is the steps past the end of each series.
    """
    if type(source) is np.ndarray and schema.plain and source.dtype.kind in "fiu" and not keep:
        x = np.atleast_2d(source).astype(np.float64, copy=False)
        if x.shape[1:] == (len(schema.inputs),) and np.isfinite(x).all():
            return Encoded(x)
    table = source if isinstance(source, Table) else from_arrays(_as_rows(source, schema))
    kept = table.lookup().select(keep, "--keep")
    new = _read(table, schema, scored=False)
    if schema.forecast:
        ahead = steps_ahead(new, schema, kept)
        return Encoded(ahead.x, (*new.notes, *ahead.notes), tuple(ahead.carried.items()), ahead.future)
    return Encoded(new.x, new.notes, tuple((table.names[i], table.columns[i].values()) for i in kept))


def encode_test(table: Table, schema: Schema, history: Table | None = None) -> Scorable:
    """The rows that have a target. A forecast's first lags come from `history`, if the rows follow it."""
    new = _read(table, schema, scored=True)
    index = np.flatnonzero(~np.isnan(new.y).all(axis=1))
    notes = [*new.notes, *rows_left_out(np.delete(table.rows, index), "with no target")]
    x, y, origins = new.x[index], new.y[index], None
    if schema.forecast:
        past = _read(structs.replace(history, named=True, given={}), schema, scored=True) if history else None
        scored = scored_origins(new, schema, past)
        index, x, origins = scored.index, scored.x, scored.origins
        y, notes = origins.scaled(origins.actual()), [*notes, *scored.notes]
    if not index.size:
        raise InputError(" ".join(["No test row can be scored.", *notes]))
    return Scorable(x, y, table.rows[index], origins, tuple(notes))


def _as_rows(source: Any, schema: Schema) -> Any:
    """A flat list, or a row taken from a frame, is one row of a model with several features."""
    if len(schema.inputs) < 2 or schema.forecast:
        return source
    if hasattr(source, "to_frame") and hasattr(source, "index"):
        return source.to_frame().T
    flat = isinstance(source, list | tuple | np.ndarray) and len(source) and np.ndim(source[0]) == 0
    return [source] if flat and not isinstance(source[0], np.void) else source


def _read(table: Table, schema: Schema, scored: bool) -> Part:
    found, notes = match_columns(table, schema, scored)
    table = as_trained(table, found, schema.notation)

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

    clock = cache(lambda stamp: read_clock(table, found[stamp]))

    def feature(own: Input) -> Floats:
        if own.part and own.name not in found and own.stamp in found:
            return calendar_values(clock(own.stamp), own.part)
        return values(own.name, own.categories, own.date)

    x = side_by_side([feature(own) for own in schema.inputs], len(table))
    targets = schema.targets if scored or schema.forecast else ()
    y = side_by_side([values(name, schema.classes) for name in targets], len(table))
    if not schema.forecast and (blanks := blank_counts(x, schema.features)):
        notes.append(f"Blank cells, filled in as in training: {blanks}.")
    return Part(table, found, x, y, (*table.notes, *notes))
