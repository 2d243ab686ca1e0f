"""The rows of data in a sheet or a text, without the comments, summaries and footnotes among them."""

import numpy as np

from svmfleet.core.data import Ints, Mask
from svmfleet.core.errors import Question
from svmfleet.tables import limits
from svmfleet.tables.names import tidy, unnamed
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.read.grid import COMMENT, Grid
from svmfleet.tables.read.header import Layout, Purpose, find_layout
from svmfleet.tables.read.summaries import Summaries
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed

_RARE = 0.01  # the share of rows up to which short ones are slips
_SPARSE = 0.25  # and up to which cells under no name are remarks


def table_from_grid(grid: Grid, options: ReadOptions, purpose: Purpose) -> Table:
    if blank := options.blank or (purpose.schema.notation.blank if purpose.schema else ()):
        grid.parsed.kinds[grid.texts.is_in(blank).to_numpy() & grid.parsed.of(Kind.WORD)] = Kind.BLANK
    layout = find_layout(grid, options.header_row, purpose)
    names, named = [tidy(name) for name in layout.names], layout.header is not None
    rows, notes = _data_rows(grid, layout, purpose.every_row)
    limits.check_shape(len(rows), len(names))
    columns = [grid.column(rows, i) for i in range(len(names))]
    if not purpose.every_row and (summary := Summaries(columns, rows, blank).find()).any():
        notes += grid.skipped(rows[summary], "as a summary of the rows above")
        rows, columns = rows[~summary], [column.without(summary) for column in columns]
    filled = np.array([column.parsed.kinds >= Kind.BLANK.value for column in columns])
    notes += _check_lengths(grid, layout, rows, filled.sum(axis=0))
    most = _SPARSE * len(rows) if named else 0
    margins = {i for i, name in enumerate(names) if not name and filled[i].sum() <= most}
    if purpose.schema and not named:  # an empty column may be a blank feature
        trained = set(purpose.schema.notation.margins)
        margins = trained if trained <= margins else set()
    if remarks := [i + 1 for i in sorted(margins) if filled[i].any()]:
        notes.append(f"Skipped column {listed(remarks)}, which has no name and few cells.")
    kept = [i for i in range(len(names)) if i not in margins]
    return Table(
        names=tuple(names[i] or unnamed(position) for position, i in enumerate(kept)),
        columns=tuple(columns[i] for i in kept),
        rows=rows + grid.first_number,
        named=named,
        separator=grid.separator if len(names) > 1 else "",
        margins=tuple(sorted(margins)),
        notes=tuple(notes),
    )


def _data_rows(grid: Grid, layout: Layout, every_row: bool) -> tuple[Ints, list[str]]:
    """Those rows, and notes on the others."""
    rows, width = np.arange(len(grid.counts)), len(layout.names)
    below, empty, lone = rows >= layout.start, grid.filled == 0, (grid.filled == 1) & (width > 1)
    valued, misplaced = np.zeros((2, len(rows)), np.bool_)  # a value, or only words, where numbers belong
    for column in layout.numeric:
        kinds = grid.parsed.kinds[grid.places(rest := np.flatnonzero(~valued), column)]
        misplaced[rest] |= kinds == Kind.WORD.value
        valued[rest] = kinds >= Kind.DATE.value
    worded, apart = ~valued & ~empty, np.roll(empty, 1)
    short = grid.counts < min(width, layout.usual_length)
    sparse = 2 * grid.filled <= width
    remark = worded & (short | (misplaced & (sparse | apart)) | (apart & lone))
    # "#3" may be a sample's label, but not if it stands alone or where a number should.
    no_label = grid.firsts.str.contains(f"^{COMMENT}$").to_numpy() | (0 in layout.numeric)
    comment = grid.commented & (no_label | (worded & (short | bool(layout.numeric))))
    block_title = remark & apart & lone & (misplaced | short)
    aside = below & (comment | block_title | _repeats(grid, layout))
    if every_row:  # one word may be a label whose cells are all blank
        remark &= apart | grid.firsts.str.contains("[ :]").to_numpy()
    else:
        remark |= short & sparse & (apart | misplaced)  # such as "Rows, 30"
    end = rows[below & ~(remark | aside | empty)].max(initial=layout.start - 1) + 1
    ruled = grid.per_row(grid.parsed.of(Kind.RULE)) > 0
    blank_row = every_row & ~ruled & ((grid.counts > 1) | (width == 1))
    notes = grid.skipped(rows[~below & (rows != layout.header)], "above the data")
    notes += grid.skipped(rows[aside & (rows < end)], "among the data")
    notes += grid.skipped(rows[end:], "below the data")
    return rows[below & (rows < end) & ~aside & (~empty | blank_row)], notes


def _repeats(grid: Grid, layout: Layout) -> Mask:
    """The rows that are the header or its units again."""
    found = np.zeros(len(grid.counts), np.bool_)
    for row in range(layout.header, layout.start) if layout.header is not None else ():
        cells, alike = grid.row(row), (grid.filled == grid.filled[row]) & (grid.filled > 0)
        for column, cell in [(column, cell) for column, cell in enumerate(cells) if cell][:3]:
            alike[alike] = (grid.texts.gather(grid.places(np.flatnonzero(alike), column)) == cell).to_numpy()
        found[[other for other in np.flatnonzero(alike).tolist() if grid.row(other) == cells]] = True
    return found


def _check_lengths(grid: Grid, layout: Layout, rows: Ints, filled: Ints) -> list[str]:
    """Programs that leave off a row's last empty cells do so throughout. One short row has lost a cell."""
    width = max((i + 1 for i, name in enumerate(layout.names) if name), default=len(layout.names))
    counts, numbers = grid.counts[rows], rows + grid.first_number
    short = (counts < width) & (filled > 0)
    lost = short & (counts <= max(layout.numeric, default=-1))
    habit = np.count_nonzero(lost) > max(1, _RARE * len(rows))
    if (wrong := (filled < grid.filled[rows]) | (short if grid.separator == " " else lost & ~habit)).any():
        other = "the other rows have"
        if layout.header is not None:
            other = f"the header in row {layout.header + grid.first_number} has"
        problem = f"Row {numbers[wrong][0]} has {counted(counts[wrong][0], 'cell')}, but {other} {width}."
        advice = "Mend the row, or give --separator or --header-row if the file was misunderstood."
        raise Question(f"{problem} {advice}", "header_row")
    stopped = listed(numbers[lost].tolist(), 5)
    return [f"Rows that stop short were read with their last cells blank: {stopped}."] if stopped else []
