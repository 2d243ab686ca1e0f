"""A table as it was read: named columns of cells, not yet typed."""

from collections import Counter
from functools import cached_property
from itertools import compress
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Ints, Mask
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.names import Names
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.parse.numbers import Parsed, commoner, parse_cells
from svmfleet.tables.schema import Mark
from svmfleet.tables.wording import listed, shown

Role = Literal["target", "weight", "fold_column", "group", "time_column"]
MARKS: dict[str | None, Mark] = {"point": ".", "comma": ","}


class Column(Struct, frozen=True, eq=False, dict=True):
    cells: Any  # a list, a numpy vector of numbers, or a polars Series of strings
    nominal: bool = False  # its source declares it categorical
    known: Parsed | None = None  # if the reader has parsed the cells already
    mark: Mark | None = None  # the decimal mark and the order of dates that a model knows the column by
    date_order: str | None = None

    @cached_property
    def parsed(self) -> Parsed:
        return parse_cells(self.cells) if self.known is None else self.known

    def values(self) -> list[Any]:
        cells = self.cells.tolist() if isinstance(self.cells, np.ndarray) else self.cells
        return cells if isinstance(cells, list) else cells.to_list()

    def is_empty(self) -> bool:
        return not self.parsed.kinds.any()

    def without(self, rows: Mask) -> Self:
        cells = [*compress(self.cells, ~rows)] if isinstance(self.cells, list) else self.cells.filter(~rows)
        return structs.replace(self, cells=cells, known=self.parsed[~rows])

    def with_blanks(self, words: tuple[str, ...]) -> Self:
        """A number among the words stands for that value, however it is written."""
        if not words:
            return self
        blank = np.isin(self.parsed.values, parse_cells(list(words)).values)
        if any(self.parsed.counts[Kind.BLANK : Kind.PLAIN]):
            blank |= np.array([isinstance(cell, str) and cell.strip() in words for cell in self.values()])
        if not blank.any():
            return self
        cells = [None if gone else cell for cell, gone in zip(self.values(), blank.tolist(), strict=True)]
        known = Parsed(
            np.where(blank, np.nan, self.parsed.values), self.parsed.kinds * ~blank, self.parsed.units
        )
        return structs.replace(self, cells=cells, known=known)


class Table(Struct, frozen=True, eq=False, dict=True):
    names: tuple[str, ...]
    columns: tuple[Column, ...]
    rows: Ints  # each row's number in its source, from 1
    named: bool  # False where the names are made up, for want of a header
    origin: Literal["file", "libsvm", "python"] = "file"
    decimal: Mark | None = None  # as the user gave it
    date_order: str | None = None
    blank: tuple[str, ...] = ()  # as the user gave them; those cells are already None
    separator: str = ""  # of a text with several columns
    margins: tuple[int, ...] = ()  # the positions in the file of the empty columns that were passed over
    guessed_encoding: str = ""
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

    @cached_property
    def mark(self) -> Mark | None:
        """The decimal mark that the user gave, or that most columns of numbers show."""
        marks = [column.parsed.mark for column in self.columns if column.parsed.numeric]
        return self.decimal or commoner(marks.count("."), marks.count(","))

    def lookup(self) -> Names:
        caveat = f"The text's encoding, {self.guessed_encoding}, was a guess; --encoding sets it. "
        return Names(self.names, caveat=caveat if self.guessed_encoding else "")

    def with_blanks(self, words: tuple[str, ...]) -> Self:
        columns = tuple(column.with_blanks(words) for column in self.columns)
        return structs.replace(self, columns=columns, blank=words)

    def fault(
        self, row: int | np.integer[Any], column: int, problem: str, option: str = "", *choices: str
    ) -> InputError:
        """An error that points at one cell. It is a Question if an option settles it."""
        cell = self.columns[column].cells[int(row)]
        value = "the cell" if cell is None or cell != cell or cell == "" else shown(cell)
        message = f"Row {self.rows[row]}, column {shown(self.names[column])}: {value} {problem}"
        return Question(message, option, choices) if option else InputError(message)
