"""Where the table lies among the rows of a sheet or a text: title, header, units, data and footer."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Ints
from svmfleet.core.errors import InputError, Question
from svmfleet.tables.names import tidy, unnamed
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.cells import Mark, any_number, decimal_mark, empty, is_date
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import counted, listed, shown

HEAD = 200  # the rows in which a header is looked for

_RULE = re.compile(r"\s*(?:[-=_*]{3,}\s*)?")
_BRACKETED = re.compile(r"[(\[].*[)\]]|-")
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|min|max|sd|std|stdev"
    r"|合计|总计|平均值?)\.?:?",
    re.IGNORECASE,
)
_MARKS: dict[str | None, Mark] = {"point": ".", "comma": ","}


class Row(NamedTuple):
    number: int
    cells: Sequence[Any]


class Layout(Struct, frozen=True):
    header: Row | None
    start: int  # the number of the first row of data
    width: int
    numeric: tuple[int, ...]  # the columns that hold numbers or dates
    notes: tuple[str, ...]


def filled_rows(rows: Iterable[Sequence[Any]], first: int = 1) -> Iterable[Row]:
    """Number the rows, and drop those that are empty or only draw a line."""
    for number, cells in enumerate(rows, first):
        if any(not isinstance(cell, str) or not _RULE.fullmatch(cell) for cell in cells):
            yield Row(number, cells)


def find_layout(head: Sequence[Row], header_row: int | None) -> Layout:
    """Learn what data looks like from the later rows, then find the first row that looks like it."""
    below = [row for row in head if row.number > (header_row or 0)]
    if not below:
        raise InputError("The table has no rows of data.")
    later = below[len(below) // 2 :]
    width = Counter(len(row.cells) for row in later if not _comment(row) or len(later) < 2).most_common(1)
    shape = _Shape(later, width[0][0] if width else len(later[0].cells))
    first = next((row for row in below if shape.is_full(row) and shape.is_data(row)), below[-1])
    if header_row:
        header = next((row for row in head if row.number == header_row), None)
        if header is None:
            raise Question(f"--header-row: row {header_row} is empty.", "header_row")
    else:
        header = None if header_row == 0 else shape.header(below, first)
    after = [row for row in below if row.number > (header.number if header else 0)]
    skip = shape.is_units if header else lambda row: row.number < first.number and shape.is_title(row)
    start = next((row.number for row in after if not skip(row)), head[-1].number + 1)
    notes = _skipped([row for row in head if row.number < start and row is not header], "above the data")
    if header is None:
        return Layout(None, start, shape.width, shape.numeric, notes)
    names = list(header.cells)
    if _comment(header):  # as numpy writes it: "# a b" or "# a,b"
        names[0] = re.sub(r"^#\s+", "", names[0])
        del names[: names[0] == "#" and len(names) > shape.width]
    return Layout(Row(header.number, names), start, _extent(names), shape.numeric, notes)


def split_footer(rows: Sequence[Row], layout: Layout) -> tuple[Sequence[Row], Sequence[Row]]:
    """The rows of data, and the remarks and totals under them."""
    end = len(rows)
    while end > 1 and _is_footer(rows, end - 1, layout):
        end -= 1
    return rows[:end], rows[end:]


def table_from_rows(
    rows: Sequence[Row], layout: Layout, options: ReadOptions, doubtful: bool = False
) -> Table:
    body, footer = split_footer([row for row in rows if row.number >= layout.start], layout)
    names = layout.header.cells if layout.header else None
    asides = [row for row in body if row.cells == names or (_comment(row) and _is_remark(row, layout))]
    if asides:
        numbers = {row.number for row in asides}
        body = [row for row in body if row.number not in numbers]
    # Cells to the right of the header are columns without a name only if every row reaches that far.
    shortest = min((len(row.cells) for row in body), default=0)
    width = max(layout.width, min(shortest, len(names or ())))
    for row in body:
        if len(row.cells) != width and (len(row.cells) < width or _extent(row.cells) > width):
            raise _ragged(row, layout, width)
    columns = [Column(list(cells)) for cells in zip(*(row.cells[:width] for row in body), strict=True)]
    notes = _skipped(asides, "among the data") + _skipped(footer, "below the data")
    numbered = np.array([row.number for row in body], np.int64)
    return table_from_columns(columns, numbered, layout, options, doubtful, notes)


def table_from_columns(
    columns: Sequence[Column],
    rows: Ints,
    layout: Layout,
    options: ReadOptions,
    doubtful: bool,
    notes: tuple[str, ...] = (),
) -> Table:
    """`doubtful` says that the source is of a kind that often has decimal commas."""
    names = [tidy(name) for name in layout.header.cells] if layout.header else [""] * len(columns)
    # Among a few rows with no header, an empty column is more likely a blank feature than a margin.
    keep_all = not layout.header and len(rows) < 5
    kept = [i for i, column in enumerate(columns) if keep_all or names[i] or not column.is_empty()]
    stride = max(1, len(rows) // max(20, 2000 // max(1, len(kept))))
    sample = (cell for i in kept for cell in columns[i].cells[::stride])
    return Table(
        names=tuple(names[i] or unnamed(position) for position, i in enumerate(kept)),
        columns=tuple(columns[i] for i in kept),
        rows=rows,
        named=layout.header is not None,
        decimal=_MARKS.get(options.decimal) or decimal_mark(sample, doubtful),
        date_order=options.date_order,
        notes=layout.notes + notes,
    )


class _Shape:
    """What rows of data look like, and how other rows differ."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.width = width
        self.sample = [row for row in rows if len(row.cells) == width][:12]
        self.used = max(_filled(row) for row in self.sample)
        kinds = zip(*(map(_kind, row.cells) for row in self.sample if self.is_full(row)), strict=True)
        self.numeric = tuple(i for i, column in enumerate(kinds) if sum(column) >= 0 and any(column))

    def is_full(self, row: Row) -> bool:
        return 2 * _filled(row) > self.used or self.used <= 2

    def is_data(self, row: Row) -> bool:
        if _comment(row) and len(row.cells) != self.width:
            return False
        return sum(self._kinds(row)) > 0 if self.numeric else self.is_full(row)

    def is_title(self, row: Row) -> bool:
        return not self.is_data(row) and (_words(row) > 0 or len(row.cells) != self.width)

    def is_units(self, row: Row) -> bool:
        kinds = self._kinds(row)
        return _bracketed(row) or (len(kinds) > 1 and _WORD in kinds and _VALUE not in kinds)

    def header(self, rows: Sequence[Row], first: Row) -> Row | None:
        above = [row for row in rows if row.number < first.number and self._may_name(row)]
        if not above:
            return first if self._names_like_data(first, rows) else None
        scores = [(_extent(row.cells) <= self.width + _comment(row), _words(row)) for row in above]
        best = [row for row, score in zip(above, scores, strict=True) if score == max(scores)]
        # Of equal rows that touch, the first names and the others explain. Remarks come in pairs of cells.
        while len(best) > 1 and self.used > 2 and best[-2].number + 1 == best[-1].number:
            best.pop()
        return best[-1]

    def _kinds(self, row: Row) -> list[int]:
        return [_kind(row.cells[i]) for i in self.numeric if i < len(row.cells)]

    def _may_name(self, row: Row) -> bool:
        if _comment(row) and len(row.cells) - (row.cells[0] == "#") not in (self.width, self.width - 1):
            return False
        return self.is_full(row) and _words(row) > 0 and not _bracketed(row)

    def _names_like_data(self, first: Row, rows: Sequence[Row]) -> bool:
        """Whether a row that passes for data is a header: of words over words, or of wavelengths or years."""
        others = [row for row in rows if row.number > first.number and len(row.cells) == len(first.cells)]
        if not self.is_data(first) or not self.numeric:
            recurs = any(cell == row.cells[i] for row in others for i, cell in enumerate(first.cells))
            return not recurs
        numbers = self._numbers(first)
        if not others or not _monotonic(numbers):
            return False
        if len(numbers) > 2 and numbers == list(range(len(numbers))):  # as pandas names columns
            return any(value % 1 for row in others[:12] for value in self._numbers(row))
        even = len(numbers) > 3 and len({b - a for a, b in pairwise(numbers)}) == 1 and numbers[0] > 100
        odd_one = not any(_monotonic(self._numbers(row)) for row in others[:12])
        return even or (odd_one and len(numbers) >= (3 if _WORD in self._kinds(first) else 8))

    def _numbers(self, row: Row) -> list[float]:
        """Of the longest run of columns that hold numbers in this row."""
        runs: list[list[float]] = [[]]
        for value in map(any_number, row.cells):
            if value is None:
                runs.append([])
            else:
                runs[-1].append(value)
        return max(runs, key=len)


_WORD, _BLANK, _VALUE = -1, 0, 1


def _kind(cell: Any) -> int:
    value = any_number(cell)
    if value is None:
        return _VALUE if is_date(cell) else _WORD
    return _BLANK if value != value else _VALUE


def _filled(row: Row) -> int:
    return sum(not empty(cell) for cell in row.cells)


def _extent(cells: Sequence[Any]) -> int:
    """How many cells there are up to the last that is filled."""
    return next((i for i in range(len(cells), 0, -1) if not empty(cells[i - 1])), 0)


def _words(row: Row) -> int:
    return len({cell for cell in row.cells if _kind(cell) == _WORD})


def _comment(row: Row) -> bool:
    return isinstance(row.cells[0], str) and row.cells[0].startswith("#")


def _bracketed(row: Row) -> bool:
    texts = [str(cell).strip() for cell in row.cells if not empty(cell)]
    return _VALUE not in map(_kind, row.cells) and all(map(_BRACKETED.fullmatch, texts))


def _monotonic(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))


def _is_remark(row: Row, layout: Layout) -> bool:
    """Words alone, where a row of data would have other cells or numbers."""
    kinds = [_kind(cell) for cell in row.cells]
    if len(row.cells) != layout.width and _comment(row):
        return True
    misplaced = len(row.cells) < layout.width or any(
        kinds[i] == _WORD for i in layout.numeric if i < len(kinds)
    )
    return misplaced and _VALUE not in kinds and (_comment(row) or 2 * _filled(row) <= layout.width)


def _label(row: Row) -> str:
    return next(str(cell).strip() for cell in row.cells if not empty(cell))


def _is_footer(rows: Sequence[Row], index: int, layout: Layout) -> bool:
    row, label = rows[index], _label(rows[index])
    if _TOTAL.fullmatch(label) and _filled(row) > 1:
        # "average" may be one of the column's categories, and Max on its own a name.
        recurs = any(_label(other) == label for other in rows[max(0, index - 1000) : index])
        totals = sum(bool(_TOTAL.fullmatch(_label(other))) for other in rows[index - 1 : index + 2])
        return index >= 3 and not recurs and (totals > 1 or label.lower() not in ("min", "max", "sd", "std"))
    apart = rows[index - 1].number + 1 < row.number and _filled(row) == 1 and _kind(label) == _WORD
    return (apart and layout.width > 1) or _is_remark(row, layout)


def _skipped(rows: Sequence[Row], where: str) -> tuple[str, ...]:
    if not rows:
        return ()
    text = " ".join(str(cell).strip() for cell in rows[0].cells if not empty(cell))
    numbers = listed([row.number for row in rows])
    return (f"Skipped row{'s' if len(rows) > 1 else ''} {numbers} {where}: {shown(text)}.",)


def _ragged(row: Row, layout: Layout, width: int) -> InputError:
    other = f"the header in row {layout.header.number} has" if layout.header else "the other rows have"
    advice = "Mend the row, or give --separator or --header-row if the file was misunderstood."
    return Question(
        f"Row {row.number} has {counted(len(row.cells), 'cell')}, but {other} {width}. {advice}", "header_row"
    )
