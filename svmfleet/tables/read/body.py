"""The rows of data in a sheet or a text, without the comments, summaries and footnotes among them."""

import numpy as np

from svmfleet.core.data import Ints, Mask
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.names import tidy, unnamed
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.read.grid import COMMENT, Grid
from svmfleet.tables.read.header import Layout, Purpose, find_layout
from svmfleet.tables.read.summaries import Summaries
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed

_RARE = 0.01  # the share of rows up to which short ones are slips, and cells under no name are remarks


def table_from_grid(grid: Grid, options: ReadOptions, purpose: Purpose) -> Table:
    blank = options.blank or (purpose.schema.notation.blank if purpose.schema else ())
    if blank:
        grid.parsed.kinds[grid.texts.is_in(blank).to_numpy() & grid.parsed.of(Kind.WORD)] = Kind.BLANK
    layout = find_layout(grid, options.header_row, purpose)
    above = np.arange(layout.start)
    notes = grid.skipped(above[above != layout.header], "above the data")
    rows = _data_rows(grid, layout, purpose.every_row, notes)
    limits.check_shape(len(rows), len(layout.names))
    columns = [grid.column(rows, i) for i in range(len(layout.names))]
    if not purpose.every_row:
        summary = Summaries([column.with_blanks(blank) for column in columns], rows).find()
        if summary.any():
            notes += grid.skipped(rows[summary], "as a summary of the rows above")
            rows, columns = rows[~summary], []
            columns += [grid.column(rows, i) for i in range(len(layout.names))]
    filled = [column.parsed.kinds >= Kind.BLANK.value for column in columns]
    notes += _check_lengths(grid, layout, rows, sum(filled, np.zeros(len(rows), np.int64)))
    names, counts = [tidy(name) for name in layout.names], [np.count_nonzero(cells) for cells in filled]
    most = 0 if layout.header is None or len(rows) < 5 else max(1, _RARE * len(rows))
    margins = [i for i, name in enumerate(names) if not name and counts[i] <= most]
    if purpose.schema and layout.header is None:  # an empty column may be a blank feature
        margins = (
            [*purpose.schema.notation.margins] if set(purpose.schema.notation.margins) <= {*margins} else []
        )
    if remarks := [i + 1 for i in margins if counts[i]]:
        notes.append(f"Skipped column {listed(remarks)}, which has no name and next to no cells.")
    kept = sorted(set(range(len(names))) - set(margins))
    return Table(
        names=tuple(names[i] or unnamed(position) for position, i in enumerate(kept)),
        columns=tuple(columns[i] for i in kept),
        rows=rows + grid.first_number,
        named=layout.header is not None,
        separator=grid.separator if len(names) > 1 else "",
        margins=tuple(margins),
        notes=tuple(notes),
    )


def _data_rows(grid: Grid, layout: Layout, every_row: bool, notes: list[str]) -> Ints:
    rows, width = np.arange(layout.start, len(grid.counts)), len(layout.names)
    counts, filled, firsts = grid.counts[rows], grid.filled[rows], grid.texts.gather(grid.starts[rows])
    valued, misplaced = np.zeros((2, len(rows)), np.bool_)  # a value, or a word, where numbers belong
    for column in layout.numeric:
        open_ = np.flatnonzero(~valued)
        kinds = grid.parsed.kinds[grid.places(rows[open_], column)]
        valued[open_], misplaced[open_] = (
            kinds >= Kind.DATE.value,
            misplaced[open_] | (kinds == Kind.WORD.value),
        )
    worded, apart = ~valued & (filled > 0), grid.filled[rows - 1] == 0
    signs = firsts.str.contains(f"^{COMMENT}$").to_numpy() | (0 in layout.numeric)
    aside: Mask = grid.commented[rows] & (signs | (worded & ((counts != width) | bool(layout.numeric))))
    for again in range(layout.header, layout.start) if layout.header is not None else ():  # names and units
        alike = np.flatnonzero(
            (firsts == grid.row(again)[0]).to_numpy() & (filled == grid.filled[again]) & (filled > 0)
        )
        aside[
            [
                i
                for i in alike
                if not valued[i] or again == layout.header
                if grid.row(rows[i]) == grid.row(again)
            ]
        ] = True
    short = counts < min(width, np.median(counts[filled > 0]) if filled.any() else 0)
    remark = worded & (
        short | (misplaced & (2 * filled <= width)) | (apart & (misplaced | (filled == 1)) & (width > 1))
    )
    aside |= remark & apart & (filled == 1) & (misplaced | short)  # the title of a block
    if every_row:  # a lone word may be a label whose cells are all blank
        remark &= apart | firsts.str.contains("[ :]").to_numpy()
    loose = remark | aside | (filled == 0)
    end = len(rows) - int(np.argmin(np.append(loose[::-1], False)))
    notes += grid.skipped(rows[:end][aside[:end]], "among the data") + grid.skipped(
        rows[end:], "below the data"
    )
    ruled = grid.per_row(grid.parsed.of(Kind.RULE))[rows] > 0
    blank_row = every_row & ~ruled & ((counts > 1) | (width == 1))
    if not (rows := rows[:end][(~aside & ((filled > 0) | blank_row))[:end]]).size:
        raise InputError("The table has no rows of data.")
    return rows


def _check_lengths(grid: Grid, layout: Layout, rows: Ints, filled: Ints) -> list[str]:
    """Programs that leave off a row's last empty cells do so throughout. One short row has lost a cell."""
    width = max((i + 1 for i, name in enumerate(layout.names) if name), default=len(layout.names))
    counts = grid.counts[rows]
    short = (counts < width) & (filled > 0)
    lost = short & (counts <= max(layout.numeric, default=-1))
    habit = np.count_nonzero(lost) > max(1, _RARE * len(rows))
    wrong = (filled < grid.filled[rows]) | (short if grid.separator == " " else lost & (not habit))
    if wrong.any():
        row, header = rows[wrong.argmax()], layout.header
        other = (
            "the other rows have" if header is None else f"the header in row {header + grid.first_number} has"
        )
        problem = (
            f"Row {row + grid.first_number} has {counted(grid.counts[row], 'cell')}, but {other} {width}."
        )
        advice = "Mend the row, or give --separator or --header-row if the file was misunderstood."
        raise Question(f"{problem} {advice}", "header_row")
    numbers = listed((rows[lost] + grid.first_number).tolist(), 5)
    return [f"Rows that stop short were read with their last cells blank: {numbers}."] if numbers else []
