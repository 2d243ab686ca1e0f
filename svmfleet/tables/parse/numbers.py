"""Many cells at once as numbers, before it is settled which mark is the decimal one."""

import zlib
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from svmfleet.core.data import Floats, Mask
from svmfleet.tables.parse.cells import TO_ASCII, Kind, spelling
from svmfleet.tables.schema import Mark

SHOWS: dict[Mark, Kind] = {".": Kind.POINT, ",": Kind.COMMA}
MAY_BE: dict[Mark, Kind] = {".": Kind.POINT_OR_THOUSANDS, ",": Kind.COMMA_OR_THOUSANDS}
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
_ALL_ONES = bytes.maketrans(b"0123456789", b"1" * 10)


class Parsed(Struct, frozen=True, eq=False, dict=True):
    values: Floats  # NaN where there is no number; 1.500 and 1,500 are both 1.5
    kinds: NDArray[np.uint8]
    units: NDArray[np.uint16]  # the `unit_code` of each cell

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.values[index], self.kinds[index], self.units[index])

    @cached_property
    def counts(self) -> list[int]:
        """How many cells there are of each Kind."""
        return [int(np.count_nonzero(self.kinds == kind.value)) for kind in Kind]

    @property
    def numeric(self) -> bool:
        return sum(self.counts[Kind.PLAIN :]) > sum(self.counts[Kind.WORD : Kind.PLAIN])

    @property
    def mark(self) -> Mark | None:
        """The decimal mark that most of the cells show."""
        return commoner(self.counts[Kind.POINT], self.counts[Kind.COMMA])

    def of(self, *kinds: Kind) -> Mask:
        return np.logical_or.reduce([self.kinds == kind.value for kind in kinds])  # type: ignore[no-any-return]

    def read_with(self, mark: Mark) -> Floats:
        if not self.counts[grouped := MAY_BE[OTHER[mark]]]:
            return self.values
        return np.where(self.of(grouped), (self.values * 1000).round(6), self.values)


def commoner(points: int, commas: int) -> Mark | None:
    return None if points == commas else "." if points > commas else ","


def unit_code(unit: str) -> int:
    return zlib.crc32(unit.encode()) % 65_535 + 1 if unit else 0


def joined(parts: Sequence[Parsed]) -> Parsed:
    return Parsed(
        *(np.concatenate([getattr(part, name) for part in parts]) for name in Parsed.__struct_fields__)
    )


def parse_cells(cells: Any) -> Parsed:
    """Of a numpy vector of numbers, or a list of any objects."""
    rest = []
    if not isinstance(cells, np.ndarray):
        real = {kind for kind in set(map(type, cells)) if issubclass(kind, Real | Decimal | np.bool_)}
        rest = [(i, cell) for i, cell in enumerate(cells) if type(cell) not in real and cell is not None]
        cells = np.array([cell if type(cell) in real else np.nan for cell in cells], np.float64)
    values = cells.astype(np.float64, copy=False)
    parsed = Parsed(values, ~np.isnan(values) * np.uint8(Kind.PLAIN), np.zeros(len(values), np.uint16))
    if rest:
        import polars as pl

        texts = ["0:00" if isinstance(cell, timedelta) else str(cell).strip() for _, cell in rest]
        found, at = parse_texts(pl.Series(texts)), np.array([i for i, _ in rest])
        values[at], parsed.kinds[at], parsed.units[at] = found.values, found.kinds, found.units
    return parsed


def parse_texts(texts: Any) -> Parsed:
    """Of a polars Series of strings without outer spaces."""
    values = texts.cast(float, strict=False).to_numpy(writable=True)
    kinds = np.uint8(Kind.PLAIN) + texts.str.contains(".", literal=True).to_numpy()
    kinds[texts.str.contains(r"^[+-]?[0-9]{1,3}\.[0-9]{3}$").to_numpy()] = Kind.POINT_OR_THOUSANDS
    units = np.zeros(len(texts), np.uint16)
    if (rest := np.flatnonzero(np.isnan(values))).size:
        values[rest], kinds[rest], units[rest] = _by_shape(texts.gather(rest))
    # No thousands separator follows a zero. The kind of a percentage's digits is that of a hundred times it.
    either = np.flatnonzero(kinds >= np.uint8(Kind.POINT_OR_THOUSANDS))
    small = np.abs(values[either]) < np.where(units[either] == unit_code("%"), 0.01, 1)
    kinds[either[small]] -= Kind.POINT_OR_THOUSANDS - Kind.POINT
    return Parsed(values, kinds, units)


def _by_shape(texts: Any) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
    """With every digit made a 1, a million cells have only a few shapes, and each is studied once."""
    import polars as pl

    texts = texts.str.replace_many(TO_ASCII)
    shapes = pl.Series([texts.str.join("\0").item().encode().translate(_ALL_ONES).decode()])
    shapes = shapes.str.split("\0")[0]
    distinct = shapes.unique()
    shape = shapes.cast(pl.Enum(distinct)).to_physical().to_numpy()
    found = [spelling(text) for text in distinct]
    kinds = np.array([each.kind for each in found], np.uint8)[shape]
    units = np.array([unit_code(each.unit) for each in found], np.uint16)[shape]
    values = np.array([each.factor for each in found], np.float64)[shape]
    spans = np.array([each.digits for each in found])
    numbers = np.flatnonzero((spans[:, 1] > 0)[shape])
    start, stop = spans[shape[numbers]].T
    digits, comma = pl.col("digits"), np.isin(kinds[numbers], [Kind.COMMA, Kind.COMMA_OR_THOUSANDS])
    frame = pl.DataFrame(
        {"digits": texts.gather(numbers).str.slice(pl.Series(start), pl.Series(stop - start))}
    )
    for mark, rows in ((".", ~comma), (",", comma)):
        plain = digits.str.replace_many({OTHER[mark]: "", " ": "", "'": "", mark: "."})  # type: ignore[index]
        values[numbers[rows]] *= frame.filter(rows).select(plain.cast(float)).to_series().to_numpy()
    values[units == unit_code("%")] /= 100
    return values, kinds, units
