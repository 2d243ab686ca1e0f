"""Rows that hold the sum, mean, deviation or extremes of the rows above them.

A row is judged by how unlikely its numbers are to agree with those by chance. A label that sets it apart
lowers the bar, but is not enough, unless it stands where a number should.
"""

import re
from itertools import chain

import numpy as np

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.tables.parse.cells import Kind
from svmfleet.tables.table import Column

_REACH = 300  # how many rows below the top, or below a summary, another is looked for
_FOOT = 10  # the last rows, which are always tried
_COLUMNS = 6  # that are compared, at most
_PLAIN, _MARKED, _NAMED = 1e-6, 0.02, 1.01  # the chance of agreeing that is small enough
_NAMES = re.compile(
    r"(?i)(grand |sub)?(totals?|summe|sum|gesamt|mean|average|avg|mittelwert|median|min|max|合计|平均值?)\W?"
)


class Summaries:
    def __init__(self, columns: list[Column], rows: Ints, blank: tuple[str, ...]) -> None:
        """`rows` are the positions in the file, which show the gaps."""
        columns = [column.with_blanks(blank) for column in columns]
        self.found = np.zeros(len(rows), np.bool_)
        self.gaps = np.append(0, np.flatnonzero(np.diff(rows) > 1) + 1)  # the rows that follow one
        numeric = [column.parsed for column in columns if column.parsed.numeric]
        usual = next((parsed.mark for parsed in numeric if parsed.mark), None)
        spread = numeric[:: -1 - len(numeric) // _COLUMNS]
        self.numbers = [parsed.read_with(parsed.mark or usual or ".") for parsed in spread]
        self.labels = [columns[0], *[column for column in columns if not column.parsed.numeric][:1]]

    def find(self) -> Mask:
        count, start, length = len(self.found), 0, 0
        while self.numbers and start < count:
            # Blocks are often of one length, so that is tried first.
            near = chain([min(start + length, count - 1)], range(start + 2, min(start + _REACH, count)))
            tried = chain(near, range(max(start + _REACH, count - _FOOT), count))
            end = row = next((row for row in tried if self._sums_up(row, start, row)), count)
            while row < count and (row == end or self._sums_up(row, start, end)):
                self.found[row], row = True, row + 1
            start, length = row, end - start
        return self.found

    def _sums_up(self, row: int, start: int, end: int) -> bool:
        """Whether the row sums up those from `start` to `end`, those since a gap, or at the foot all."""
        foot, follows = row >= len(self.found) - _FOOT, row > end
        named = odd = False
        for column in self.labels if end > start else ():
            if not column.parsed.numeric or column.parsed.kinds[row] == Kind.WORD.value:
                label, above = (
                    str(column.cells[row]),
                    [*map(str, column.cells[max(start, end - _FOOT) : end])],
                )
                named |= bool(_NAMES.fullmatch(label)) and label not in above
                odd |= _pattern(label) not in map(_pattern, above)
                if named and column.parsed.numeric:
                    return True
        sparse = 2 * sum(column[row] != column[row] for column in self.numbers) >= len(self.numbers)
        marked = named or odd or (foot and (sparse or end in self.gaps[-_FOOT:]))
        bar = _NAMED if named and (foot or follows) else _MARKED if marked else _PLAIN
        gap = max(start, self.gaps[np.searchsorted(self.gaps, end) - 1])
        blocks: list[slice | Mask] = [slice(top, end) for top in {start, gap} if end - top >= 3 - marked]
        if foot and start and marked:
            blocks.append(~self.found & (np.arange(len(self.found)) < end))
        spare = (len(self.numbers) - 1) // 2 if named else 0
        return any(self._chance(row, block, spare, marked or follows) < bar for block in blocks)

    @np.errstate(all="ignore")
    def _chance(self, row: int, block: slice | Mask, spare: int, any_statistic: bool) -> float:
        """That of a row of data agreeing so well with one statistic, in all columns but `spare` ones."""
        chances, misses, compared = np.ones(1), np.zeros(1), False
        for column in self.numbers:
            value, above = column[row], column[block]
            if value != value or (above := above[above == above]).size < 2 or (above == value).all():
                continue
            n, total, deviation = len(above), above.sum(), above.std(ddof=1)
            wanted = [total if any_statistic or n >= 6 else np.nan, total / n]  # 3 is the sum of 0, 1 and 2
            if any_statistic:
                spreads = deviation * np.array([1, deviation, (1 - 1 / n) ** 0.5, n**-0.5, 100 * n / total])
                quartiles = np.interp(np.arange(5) * (n - 1) / 4, np.arange(n), np.sort(above))
                wanted += [*spreads, *quartiles, quartiles[-1] - quartiles[0], n]
            # The row may have been computed before those above were rounded.
            own, theirs, errors = _rounding(value), _rounding(above[:_FOOT]), np.abs(np.array(wanted) - value)
            slack = theirs % 0.5 * np.array([n**0.5, *[n**-0.5] * (len(wanted) - 1)])
            agrees = errors <= own + slack + 1e-9 * abs(value)
            agrees[0] |= agrees[1]  # a row may give sums of some columns and means of others
            misses, compared = misses + ~agrees, True
            if misses.min() > spare:
                return np.inf
            near = np.fmax(np.fmin(errors, own), min(own, theirs)) / deviation
            chances = chances * np.where(agrees, near.clip(np.mean(above == value), 1), 1)
        return float(np.min(chances, where=misses <= spare, initial=1)) if compared else np.inf


def _pattern(label: str) -> str:
    """Equal for S1 and T20, and for Ann and Bob."""
    return re.sub(r"\d+", "1", re.sub(r"[^\W\d]+", "a", label))


def _rounding(values: Floats) -> float:
    """Half of the last decimal place that the values use."""
    return next((0.5 * 10.0**-places for places in range(12) if (values.round(places) == values).all()), 0.0)
