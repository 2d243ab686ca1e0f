"""A table as it was read: named columns of cells, not yet typed."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.parse.cells import Mark, empty
from svmfleet.tables.wording import listed, shown

Role = Literal["target", "weight", "fold_column", "group", "time_column"]


class Column(Struct, frozen=True, eq=False):
    cells: Any  # a list, a numpy vector of numbers, or a polars Series of strings
    nominal: bool = False  # its source declares it categorical
    spelled: Callable[[], list[Any]] | None = None  # fetches the text that the numbers were parsed from

    def values(self) -> list[Any]:
        if self.spelled:
            return self.spelled()
        if isinstance(self.cells, list):
            return self.cells
        values: list[Any] = (
            self.cells.tolist() if isinstance(self.cells, np.ndarray) else self.cells.to_list()
        )
        return values

    def is_empty(self) -> bool:
        if isinstance(self.cells, np.ndarray):
            return bool(np.isnan(self.cells).all())
        return all(map(empty, self.cells))

    def plain_numbers(self, mark: Mark) -> Floats | None:
        """All the cells at once, if each is empty or a number with no grouping or symbols."""
        if isinstance(self.cells, np.ndarray):
            return self.cells.astype(np.float64, copy=False)
        return (_plain_list if isinstance(self.cells, list) else _plain_series)(self.cells, mark)


class Table(Struct, frozen=True, eq=False):
    names: tuple[str, ...]
    columns: tuple[Column, ...]
    rows: Ints  # each row's number in its source, from 1
    named: bool  # False where the names are made up, for want of a header
    origin: Literal["file", "libsvm", "python"] = "file"
    decimal: Mark | None = "."  # None where nothing shows which it is
    date_order: str | None = None
    given: dict[Role, tuple[int, ...]] = {}  # the columns that came as arguments of their own
    notes: tuple[str, ...] = ()  # what was skipped or assumed in reading
    sheets: tuple[str, ...] = ()  # of a workbook: the one that was read, then the other visible ones

    def __post_init__(self) -> None:
        if not len(self.rows) or not self.columns:
            raise InputError("The table has no rows of data.")
        limits.check_shape(len(self.rows), len(self.columns))
        if len(set(self.names)) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            places = [place for place, other in enumerate(self.names, 1) if other == name]
            raise InputError(f"Columns {listed(places)} have the duplicate name {shown(name)}. Rename one.")

    def __len__(self) -> int:
        return len(self.rows)

    def fault(
        self, row: int | np.integer[Any], column: int, problem: str, option: str = "", *choices: str
    ) -> InputError:
        """An error that points at one cell. It is a Question if an option settles it."""
        cell = self.columns[column].cells[int(row)]
        value = "the cell" if cell is None or cell != cell or cell == "" else shown(cell)
        message = f"Row {self.rows[row]}, column {shown(self.names[column])}: {value} {problem}"
        return Question(message, option, choices) if option else InputError(message)


def _plain_list(cells: list[Any], mark: Mark) -> Floats | None:
    kinds = set(map(type, cells))
    if kinds == {str}:
        text = "\0".join(cells)
        if "_" in text or (mark == "," and "." in text):  # Python reads 1_2 as 12
            return None
        cells = [cell or "nan" for cell in (text.replace(",", ".").split("\0") if mark == "," else cells)]
    elif not kinds <= {float, int}:
        return None
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return None


def _plain_series(cells: Any, mark: Mark) -> Floats | None:
    if mark == ",":
        if cells.str.contains(".", literal=True).any():
            return None
        cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(float, strict=False)
    if numbers.null_count() > cells.null_count():
        cells = cells.str.strip_chars().replace(["", "NA", "?"], None)
        numbers = cells.cast(float, strict=False)
    return numbers.to_numpy() if numbers.null_count() == cells.null_count() else None
