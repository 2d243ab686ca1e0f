"""How a model's table was written, and new rows read in that light.

What a new table shows of its own notation is followed. Where it could be read in two ways the model's
notation decides, and where the two contradict each other the user is told.
"""

import re

import numpy as np
from msgspec import structs

from svmfleet.core.data import Floats, Mask
from svmfleet.tables.parse.cells import CURRENCIES, Kind
from svmfleet.tables.parse.columns import ASK_DECIMAL, read_numbers
from svmfleet.tables.parse.dates import date_order
from svmfleet.tables.parse.numbers import MAY_BE, OTHER
from svmfleet.tables.schema import Notation, Written
from svmfleet.tables.table import Table
from svmfleet.tables.wording import shown

_LEEWAY = 3  # new values up to so many times beyond the training values are of their size


def notation_of(table: Table, columns: list[int], rows: Mask) -> Notation:
    """Of these columns, which hold numbers or dates."""
    written = {}
    for column in columns:
        if (reading := read_numbers(table, column)).words is not None:
            written[table.names[column]] = Written(date_order=date_order(table, column))
            continue
        sizes = np.abs(reading.values[rows])
        span = float(sizes.min(where=sizes > 0, initial=1e300)), float(sizes.max(where=sizes > 0, initial=0))
        own = table.columns[column].parsed
        mark = reading.mark if any(own.counts[Kind.POINT :]) else table.mark or "."
        written[table.names[column]] = Written(mark, reading.unit, span)
    return Notation(written, table.separator, table.blank, table.margins)


def as_trained(table: Table, found: dict[str, int], notation: Notation) -> Table:
    """The table, with what it leaves open settled. `found` has its column for each of the model's names."""
    table = table.with_blanks(table.blank or notation.blank)
    trained = {found[name]: written for name, written in notation.columns.items() if name in found}
    # If the model's own columns differed in their marks, one column says nothing of another.
    mixed = len({written.decimal for written in trained.values() if written.sizes[1]}) > 1
    settled = table.decimal or (None if mixed else table.mark)
    columns = list(table.columns)
    for column, written in trained.items():
        mark = settled or written.decimal
        columns[column] = structs.replace(columns[column], mark=mark, date_order=written.date_order)
    table = structs.replace(table, columns=tuple(columns))
    resaved = table.separator not in ("", notation.separator)
    for column, written in trained.items():
        if written.sizes[1] and not (settled or columns[column].parsed.mark):
            _check_mark(table, column, written, resaved)
        _check_unit(table, column, written)
    return table


def _check_mark(table: Table, column: int, written: Written, resaved: bool) -> None:
    """1.500 is read as in training, unless the other reading fits the training values as well or better."""
    parsed = table.columns[column].parsed
    if (either := parsed.of(*MAY_BE.values())).any():
        ours, other = (parsed.read_with(mark)[either] for mark in (written.decimal, OTHER[written.decimal]))
        if _fits(other, written) and (resaved or not _fits(ours, written)):
            raise table.fault(either.argmax(), column, ASK_DECIMAL, "decimal", "point", "comma")


def _check_unit(table: Table, column: int, written: Written) -> None:
    """A unit may be left off, but not changed. 25% is 0.25, so that sign is part of the value."""
    source = table.columns[column]
    if not (written.unit == "%" or source.parsed.units.any()):
        return
    reading = read_numbers(table, column)
    unit, values = reading.unit, reading.values
    if unit == written.unit or reading.words is not None or not (filled := np.abs(values) > 0).any():
        return
    if {unit, written.unit} == {"", "%"}:
        typed = not isinstance(source.cells[int(filled.argmax())], str)  # as a sheet stores a percentage
        other = values * 100 if unit else values / 100
        agrees = _fits(values, written) and (typed or not _fits(other, written))
        agrees |= typed and table.origin == "python"
    else:
        named = re.search(rf"[(\[]{re.escape(unit)}[)\]]", table.names[column])
        agrees = not unit or (not written.unit and (unit in CURRENCIES or bool(named)))
    if not agrees:
        had = f"the unit {shown(written.unit)}" if written.unit else "no unit"
        problem = f"is not written as in the training table, where this column had {had}. Write it as there."
        raise table.fault(filled.argmax(), column, problem)


def _fits(values: Floats, written: Written) -> bool:
    least, greatest = written.sizes
    return bool(least / _LEEWAY <= np.median(np.abs(values[np.abs(values) > 0])) <= greatest * _LEEWAY)
