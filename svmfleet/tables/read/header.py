"""Where a table starts among the rows of a sheet or a text: after its title, header and units."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Ints
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.names import folded, whole_range
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.read.grid import COMMENT, Grid
from svmfleet.tables.schema import Schema

_HEAD_ROWS, _HEAD_CELLS = 1_000, 20_000  # how far a header is looked for, not counting comments
_SAMPLE = 24  # rows that show what data looks like
_BRACKETED = re.compile(r"[(\[].*[)\]]|-")
_WORD, _BLANK, _VALUE = -1, 0, 1


class Purpose(Struct, frozen=True):
    """What a file is read for."""

    names: tuple[str, ...] = ()  # that its header is expected to hold
    schema: Schema | None = None  # of the model that the rows are for
    every_row: bool = False  # each row gets a prediction, so none is taken for a summary or a spacer


class Layout(Struct, frozen=True):
    header: int | None  # rows count from 0
    names: list[str]  # one for each column, empty where it has none
    start: int
    usual_length: int  # of a row of data
    numeric: tuple[int, ...]  # the columns that hold numbers or dates


class _Row(NamedTuple):
    position: int
    cells: list[str]
    kinds: list[int]
    values: list[float]
    comment: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def words(self) -> int:
        return len({cell for cell, kind in zip(self.cells, self.kinds, strict=True) if kind == _WORD})

    @property
    def bracketed(self) -> bool:
        return _VALUE not in self.kinds and all(map(_BRACKETED.fullmatch, filter(None, self.cells)))


def find_layout(grid: Grid, header_row: int | None, purpose: Purpose) -> Layout:
    """Learn what data looks like from the later rows, then find the first row that looks like it."""
    header = header_row - grid.first_number if header_row else None
    if header is not None and not (0 <= header < len(grid.counts) and grid.filled[header]):
        raise Question(f"--header-row: row {header_row} is empty.", "header_row")
    shape = _Shape(grid, header)
    if header_row is None:
        header = shape.header_naming(purpose)
        header = shape.header(guess=purpose.schema is None) if header is None else header
        shape = shape if header is None else _Shape(grid, header)
    if header is None:
        titles = [row for row in shape.head if row.position < shape.first.position and shape.is_title(row)]
        rest = (row.position for row in shape.head if row.position > titles[-1].position)
        return Layout(None, [""] * shape.width, next(rest) if titles else 0, shape.width, shape.numeric)
    start = header + 1
    for row in shape.head:
        if not (row.comment or shape.is_units(row, purpose.every_row)):
            break
        start = start if row.comment else row.position + 1
    names = grid.row(header)
    if grid.separator == " " and re.fullmatch(COMMENT, names[0]) and len(names) > shape.width:
        del names[0]
    names[0] = re.sub(r"^#\s+", "", names[0])  # as numpy writes a header
    if len(names) == shape.width - 1 and shape.names_rows():
        names.insert(0, "")
    return Layout(header, names, start, shape.width, shape.numeric)


class _Shape:
    """What the rows of data below a row look like, and how other rows differ."""

    def __init__(self, grid: Grid, above: int | None) -> None:
        self.grid, rows = grid, np.flatnonzero(grid.filled)
        if not (rows := rows if above is None else rows[rows > above]).size:
            raise InputError("The table has no rows of data.")
        comment = grid.commented[rows]
        if not grid.per_row(grid.parsed.kinds >= Kind.DATE.value)[rows[~comment]].any():
            comment = comment & (grid.counts[rows] != grid.counts[rows[-1]])
        later = rows[~comment][np.count_nonzero(~comment) // 2 :]
        later = later[:: -(-len(later) // _SAMPLE)]
        self.width = Counter(grid.counts[later].tolist()).most_common(1)[0][0]
        limits.check_shape(len(rows), self.width)
        later = later[grid.counts[later] == self.width]
        cells = grid.starts[later, None] + np.arange(self.width)
        self.units = set(grid.parsed.units[cells].ravel().tolist()) | {0}
        self.used = int(grid.filled[later].max())
        sample = [row for row in self._rows(later) if self.is_full(row)]
        kinds = zip(*(row.kinds for row in sample), strict=True)
        self.numeric = tuple(i for i, column in enumerate(kinds) if sum(column) >= 0 and any(column))
        # Of a block of comments, only the last two lines can be a header and its units.
        head = rows[~(comment & np.roll(comment, -1) & np.roll(comment, -2))]
        self.head = self._rows(head[: min(_HEAD_ROWS, max(_SAMPLE, _HEAD_CELLS // self.width))])
        data = (row for row in self.head if self.is_full(row) and self.is_data(row))
        self.first = next(data, self.head[-1])

    def _rows(self, positions: Ints) -> list[_Row]:
        grid, rows = self.grid, []
        for row in positions.tolist():
            parsed = grid.parsed[grid.starts[row] : grid.starts[row] + grid.counts[row]]
            # 450nm is a name above bare numbers, and a value among other wavelengths.
            kinds = [
                _BLANK if kind < Kind.WORD else _VALUE if kind > Kind.WORD and unit in self.units else _WORD
                for kind, unit in zip(parsed.kinds.tolist(), parsed.units.tolist(), strict=True)
            ]
            rows.append(_Row(row, grid.row(row), kinds, parsed.values.tolist(), bool(grid.commented[row])))
        return rows

    def is_full(self, row: _Row) -> bool:
        return 2 * row.filled > self.used or self.used <= 2

    def is_data(self, row: _Row) -> bool:
        if row.comment and (len(row.cells) != self.width or 0 in self.numeric):
            return False
        return sum(self._kinds(row)) > 0 if self.numeric else self.is_full(row)

    def is_title(self, row: _Row) -> bool:
        odd = len(row.cells) != self.width or _WORD in self._kinds(row)
        return not self.is_data(row) and (odd or (row.filled == 1 and " " in row.cells[0]))

    def is_units(self, row: _Row, every_row: bool) -> bool:
        kinds = self._kinds(row)
        if row.bracketed:
            return row.words > 0 or not every_row  # dashes alone may be blanks
        return len(kinds) > 1 and _WORD in kinds and _VALUE not in kinds

    def names_rows(self) -> bool:
        """Whether the first column holds R's row names, for which its header has no cell."""
        labels = [row.cells[0] for row in self.head]
        numbers = [int(label) for label in labels if label.isdecimal()]
        # Under "a,y", the row "1,5,2" more likely has a decimal comma.
        ordered = self.grid.separator != "," or numbers == sorted(numbers)
        measured = 0 in self.numeric and len(numbers) < len(labels)
        return len(set(labels)) == len(labels) and ordered and not measured

    def header_naming(self, purpose: Purpose) -> int | None:
        """The row that holds a target's name, or half of a model's names."""
        names = {folded(name) for name in purpose.names}
        if purpose.schema is None:  # leave out the targets that are given by position
            names = {name for name in names if not whole_range(name) or whole_range(name)[-1] > self.width}
        least = len(names) / 2 if purpose.schema else 1
        scores: dict[tuple[str, ...], tuple[int, int, int]] = {}  # a row that recurs counts where it is first
        for row in self.head if names else ():
            unlike_data = len(row.cells) != self.width or not self.is_data(row)
            if (row is self.first or unlike_data) and self._may_name(row):
                found = len(names & {folded(re.sub(rf"^{COMMENT}\s", "", cell)) for cell in row.cells})
                if found >= least and row.filled >= min(2, self.width - 1):
                    scores.setdefault(tuple(row.cells), (found, row.filled, row.position))
        return max(scores.values())[-1] if scores else None

    def header(self, guess: bool) -> int | None:
        """Words above the data. With `guess`, also a row that differs from the data in other ways."""
        first = self.head.index(self.first)
        if not (above := [row for row in self.head[:first] if row.words and self._may_name(row)]):
            others = [row for row in self.head[first + 1 :] if len(row.cells) == len(self.first.cells)]
            if self.is_data(self.first) and self.numeric:
                names = guess and self._numbers_as_names(others[:12])
            else:  # words over words, none of which recurs
                recurs = any(
                    cell == row.cells[i] for row in others for i, cell in enumerate(self.first.cells)
                )
                names = (guess or not self.is_data(self.first)) and self.first.words > 0 and not recurs
            return self.first.position if names else None
        scores = [(not any(row.cells[self.width + row.comment :]), row.words) for row in above]
        best = [row for row, score in zip(above, scores, strict=True) if score == max(scores)]
        # Of equal rows that touch, the first names and the others explain. Remarks come in pairs of cells.
        while len(best) > 1 and self.used > 2 and best[-2].position + 1 == best[-1].position:
            best.pop()
        return best[-1].position

    def _kinds(self, row: _Row) -> list[int]:
        return [row.kinds[i] for i in self.numeric if i < len(row.cells)]

    def _may_name(self, row: _Row) -> bool:
        sign = self.grid.separator == " " and bool(re.fullmatch(COMMENT, row.cells[0]))
        if row.comment and len(row.cells) - sign not in (self.width, self.width - sign):
            return False
        return self.is_full(row) and not row.bracketed

    def _numbers_as_names(self, others: list[_Row]) -> bool:
        """Whether the first row, which passes for data, is a run of wavelengths or years."""
        numbers, runs = _longest_run(self.first), [_longest_run(row) for row in others]
        if not others or not _monotonic(numbers):
            return False
        if len(numbers) > 2 and numbers == list(range(len(numbers))):  # as pandas names columns
            return any(value % 1 for run in runs for value in run)
        even = len(numbers) > 3 and len({b - a for a, b in pairwise(numbers)}) == 1 and numbers[0] > 100
        enough = 3 if _WORD in self._kinds(self.first) else 8
        return even or (len(numbers) >= enough and not any(map(_monotonic, runs)))


def _longest_run(row: _Row) -> list[float]:
    """The most numbers that stand side by side."""
    runs = groupby(zip(row.values, row.kinds, strict=True), key=lambda cell: cell[1] == _WORD)
    return max(([value for value, _ in run] for word, run in runs if not word), key=len, default=[])


def _monotonic(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values)) or all(a > b for a, b in pairwise(values))
