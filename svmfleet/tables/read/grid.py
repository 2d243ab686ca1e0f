"""The rows of a sheet or a text, of any lengths, before it is known which of them are data."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Ints, Mask
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.parse.numbers import Parsed
from svmfleet.tables.table import Column
from svmfleet.tables.wording import listed, shown

COMMENT = r"(?:#|%|//)"


class Grid(Struct, frozen=True, eq=False, dict=True):
    """The cells lie in one run, row after row. The last row is one empty cell, which pads short rows."""

    texts: Any  # a polars Series of strings
    parsed: Parsed
    counts: Ints  # how many cells each row has, at least one
    separator: str = ""
    objects: Any = None  # of a sheet: a numpy vector of the cells in their own types
    first_number: int = 1  # of the first row, in its source

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def firsts(self) -> Any:
        return self.texts.gather(self.starts)

    @cached_property
    def filled(self) -> Ints:
        return self.per_row(self.parsed.kinds >= Kind.BLANK.value)

    @cached_property
    def commented(self) -> Mask:
        """The rows that start as a comment does. They may still be data, as with the labels #1 and #2."""
        marked: Mask = self.firsts.str.contains(f"^{COMMENT}").to_numpy()
        return marked & (self.parsed.kinds[self.starts] == Kind.WORD.value)  # type: ignore[no-any-return]

    def per_row(self, cells: Mask) -> Ints:
        return np.add.reduceat(cells, self.starts, dtype=np.int32)

    def row(self, row: int) -> list[str]:
        return self.texts.slice(int(self.starts[row]), int(self.counts[row])).to_list()  # type: ignore[no-any-return]

    def places(self, rows: Ints, column: int) -> Ints:
        return np.where(column < self.counts[rows], self.starts[rows] + column, len(self.texts) - 1)

    def column(self, rows: Ints, column: int) -> Column:
        places = self.places(rows, column)
        cells = self.texts.gather(places) if self.objects is None else self.objects[places].tolist()
        return Column(cells, known=self.parsed[places])

    def skipped(self, rows: Ints, where: str) -> list[str]:
        """A note on those of the rows that are not empty."""
        if not (rows := rows[self.filled[rows] > 0]).size:
            return []
        numbers, text = listed((rows + self.first_number).tolist()), " ".join(filter(None, self.row(rows[0])))
        return [f"Skipped row{'s' if len(rows) > 1 else ''} {numbers} {where}: {shown(text)}."]
