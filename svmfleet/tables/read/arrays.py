"""Arrays, lists and pandas or polars frames to a Table, without importing either library."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.names import tidy
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.table import MARKS, Column, Role, Table

_DEFAULTS = ReadOptions()


def from_arrays(
    x: Any,
    y: Any = None,
    *,
    weight: Any = None,
    group: Any = None,
    fold: Any = None,
    time: Any = None,
    options: ReadOptions = _DEFAULTS,
) -> Table:
    """The columns of x, then those of the other arguments, each of which has one entry a row."""
    own, columns = _columns(x, "X")
    names = own or [f"x{position}" for position in range(1, len(columns) + 1)]
    rows = len(columns[0].cells)
    extras: dict[Role, tuple[str, Any]] = {
        "target": ("y", y),
        "weight": ("weight", weight),
        "group": ("group", group),
        "fold_column": ("fold", fold),
        "time_column": ("time", time),
    }
    given: dict[Role, tuple[int, ...]] = {}
    for role, (word, value) in extras.items():
        if value is None:
            continue
        titles, more = _columns(value, word)
        if len(more[0].cells) != rows:
            raise InputError(f"X has {rows:,} rows, but {word} has {len(more[0].cells):,}.")
        if len(more) > 1 and role not in ("target", "group"):
            raise InputError(f"{word} must have one value a row.")
        if role == "target" and (shared := set(titles or ()) & set(names)):
            raise InputError(f"The target {min(shared)!r} is also a column of X. Drop it from X.")
        given[role] = tuple(range(len(columns), len(columns) + len(more)))
        for name in titles or ([word] if len(more) == 1 else [f"{word}{i + 1}" for i in range(len(more))]):
            while name in names:
                name += "_"
            names = [*names, name]
        columns += more
    return Table(
        names=tuple(names),
        columns=tuple(columns),
        rows=np.arange(1, rows + 1),
        named=own is not None,
        origin="python",
        decimal=MARKS.get(options.decimal),
        date_order=options.date_order,
        given=given,
    ).with_blanks(options.blank)


def _columns(value: Any, word: str) -> tuple[list[str] | None, list[Column]]:
    """The names, if it has any of its own, and the columns."""
    names: list[Any] | None = None
    if hasattr(value, "columns"):
        names = list(value.columns)
        parts = value.get_columns() if hasattr(value, "to_series") else [part for _, part in value.items()]
    elif isinstance(value, Mapping):
        names, parts = list(value), list(value.values())
    elif hasattr(value, "to_numpy"):
        names, parts = [value.name] if value.name else None, [value]
    else:
        matrix = _array(value, word)
        if matrix.dtype.names:
            names, parts = list(matrix.dtype.names), [matrix[name] for name in matrix.dtype.names]
        elif matrix.ndim in (1, 2):
            parts = [matrix] if matrix.ndim == 1 else list(matrix.T)
        else:
            raise InputError(f"{word} must be a table or a column, but it has {matrix.ndim} dimensions.")
    columns = [_column(part, word) for part in parts]
    if len({len(column.cells) for column in columns}) != 1:
        raise InputError(f"{word} must have at least one column, and all of one length.")
    if names is None or names == list(range(len(names))):  # pandas numbers columns that have no names
        return None, columns
    return [tidy(name) for name in names], columns


def _array(value: Any, word: str) -> np.ndarray[Any, Any]:
    if hasattr(value, "toarray"):
        limits.check_shape(value.shape[0], value.shape[-1], word)
        value = value.toarray()
    if type(value).__name__ == "MaskedArray":
        value = np.where(np.ma.getmaskarray(value), np.array(None), value.data)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"The rows of {word} are not all of one length.") from None
    if array.dtype.kind == "c":
        raise InputError(f"{word} holds complex numbers.")
    # numpy would turn the numbers of a mixed list into strings.
    return np.asarray(value, object) if array.dtype.kind == "U" else array


def _column(part: Any, word: str) -> Column:
    if not hasattr(part, "to_numpy"):
        array, nominal = _array(part, word), False
        if array.ndim != 1:
            raise InputError(f"Each column of {word} must have one value a row.")
    else:
        array, nominal = part.to_numpy(), str(part.dtype).lower().startswith(("categor", "enum"))
        if array.dtype.kind == "O" and hasattr(part, "isna"):
            array = np.where(part.isna(), np.array(None), array)
    if array.dtype.kind in "fiub":
        return Column(array, nominal)
    if array.dtype.kind in "mM":
        array = array.astype(f"{array.dtype.kind}8[us]")  # the finest unit that becomes a Python object
    return Column([cell.item() if isinstance(cell, np.generic) else cell for cell in array.tolist()], nominal)
