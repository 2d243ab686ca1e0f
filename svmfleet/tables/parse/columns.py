"""A column's cells as numbers or as categories, and which of the two they are."""

import re
import unicodedata
from collections import Counter
from itertools import compress
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.limits import LARGEST
from svmfleet.tables.parse.cells import Mark, category, is_date, number
from svmfleet.tables.schema import Label
from svmfleet.tables.table import Column, Table

# A measurement that no number can stand for as it is: "<0.01", "12.5 kg", "1.5*".
_QUALIFIED = re.compile(r"[<>≤≥~≈]=? ?[+-]?[\d.,]+|[+-]?(?:\d+[.,]\d+ ?|\d+ )[^\d\s.,-][^\s]{0,7}")


class Reading(Struct, frozen=True, eq=False):
    """An attempt to read a column as numbers."""

    table: Table
    column: int
    values: Floats  # NaN for blanks and for words
    words: Mask | None = None  # None if there are none

    def kind(self) -> Literal["number", "date", "text"]:
        """Numeric if half of its filled cells or distinct values are numbers, or several have decimals."""
        if self.words is None:
            return "number"
        cells = self.table.columns[self.column].values()
        words = Counter(cells[row] for row in np.flatnonzero(self.words).tolist())
        numbers = self.values[~np.isnan(self.values)]
        if 2 * sum(count for word, count in words.items() if is_date(word)) > words.total() + len(numbers):
            return "date"
        plain = {word: count for word, count in words.items() if not _QUALIFIED.fullmatch(str(word).strip())}
        by_cells = len(numbers) + words.total() >= 2 * sum(plain.values())
        by_values = len(np.unique(numbers)) + len(words) >= 2 * len(plain) and len(words) + len(numbers) > 2
        levels = not numbers.size and len(words) <= 10  # such as doses: "5 mg", "10 mg"
        measured = len(np.unique(numbers[numbers != numbers.round()])) >= 5
        return "number" if (by_cells or by_values or measured) and not levels else "text"

    def numbers(self, advice: str = "", largest: float = LARGEST) -> Floats:
        """The values, NaN for blanks, if all the rest are finite numbers."""
        if self.words is not None:
            advice = advice or "Correct it or leave it blank; --categorical reads a column as categories."
            raise self.table.fault(self.words.argmax(), self.column, f"is not a number. {advice}")
        if (huge := np.abs(self.values) > largest).any():
            size = "infinite" if np.isinf(self.values[huge.argmax()]) else "too large to compute with"
            raise self.table.fault(huge.argmax(), self.column, f"is {size}. Correct it or leave it blank.")
        return self.values


def read_numbers(table: Table, column: int) -> Reading:
    """With the table's decimal mark, unless this column reads better with the other."""
    source = table.columns[column]
    mark = table.decimal or "."
    values, words = _parse(source, mark)
    if table.decimal is None or (words is not None and _has_marks(source, words)):
        others, other_words = _parse(source, "," if mark == "." else ".")
        if (
            words is None
            and other_words is None
            and (differs := (values != others) & ~np.isnan(values)).any()
        ):
            problem = "could have a decimal mark or a thousands separator. Give --decimal point or comma."
            raise table.fault(differs.argmax(), column, problem, "decimal", "point", "comma")
        if words is not None and (other_words is None or other_words.sum() < words.sum()):
            values, words = others, other_words
    return Reading(table, column, values, words)


def read_categories(table: Table, column: int, rows: Mask | None = None) -> tuple[tuple[Label, ...], Floats]:
    """The labels in these rows, ascending, and each row's code: NaN for blanks and for other labels."""
    cells = table.columns[column].values()
    keys = _keys(table, column, cells)
    labels: dict[Label, Label] = {}
    for cell in keys if rows is None else dict.fromkeys(cells[row] for row in np.flatnonzero(rows).tolist()):
        if (key := keys[cell]) is not None:
            # Python's labels keep their type, and true and false their spelling.
            own = isinstance(cell, Label) and (table.origin == "python" or isinstance(key, bool))
            labels.setdefault(key, cell if own else key)
    order = sorted(labels, key=lambda key: (isinstance(labels[key], str), labels[key]))
    codes: dict[Label | None, float] = {key: float(code) for code, key in enumerate(order)}
    return tuple(labels[key] for key in order), _spread(cells, {c: codes.get(k) for c, k in keys.items()})


def recode(table: Table, column: int, known: tuple[Label, ...]) -> tuple[Floats, list[Label]]:
    """Each row's position among the known labels, or one past the last; and the labels that are new."""
    labels, codes = read_categories(table, column)
    exact = {_key(label): code for code, label in enumerate(known)}
    spellings = Counter(map(loosely, known))
    loose = {loosely(label): code for code, label in enumerate(known) if spellings[loosely(label)] == 1}
    places = [exact.get(_key(label), loose.get(loosely(label), len(known))) for label in labels]
    new = [label for label, place in zip(labels, places, strict=True) if place == len(known)]
    return np.array([*places, np.nan])[np.nan_to_num(codes, nan=-1).astype(np.intp)], new


def loosely(label: Label) -> str:
    """Equal for labels that differ in case, a full stop, or the leading zeros that spreadsheets drop."""
    return unicodedata.normalize("NFKC", str(label)).casefold().lstrip("0").rstrip(".")


def _key(label: Label) -> Label:
    key = category(label)
    return label if key is None else key


def _keys(table: Table, column: int, cells: list[Any]) -> dict[Any, Label | None]:
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:
        raise InputError(f"Column {table.names[column]!r} holds lists or other containers.") from None
    if table.origin == "python":  # it has None and NaN for blanks, so "NA" is a label
        return {
            cell: _key(cell) if isinstance(cell, str) and cell.strip() else category(cell)
            for cell in distinct
        }
    keys = {cell: category(cell, table.decimal or ".") for cell in distinct}
    words = [cell for cell, key in keys.items() if isinstance(key, str)]
    numeric = sum(isinstance(key, int | float) for key in keys.values()) > 1
    if numeric and all((value := number(word, ".")) != value for word in words):
        keys.update(dict.fromkeys(words))  # among numbers, "-" and "none" are blanks
    return _unified(keys, cells)


def _unified(keys: dict[Any, Label | None], cells: list[Any]) -> dict[Any, Label | None]:
    """Steel and STEEL become the commoner of the two. In short codes case counts: Co and CO, Aa and AA."""
    words = {key: loosely(key) for key in keys.values() if isinstance(key, str)}
    if len(set(words.values())) == len(words):
        return keys
    counts = Counter(keys[cell] for cell in cells)
    usual = {words[word]: word for word in sorted(words, key=lambda word: (counts[word], word))}
    same: dict[Label | None, str] = {
        word: usual[loose]
        for word, loose in words.items()
        if loose == "no" or len(set(filter(str.isalpha, loose))) > 2
    }
    return {cell: same.get(key, key) for cell, key in keys.items()}


def _has_marks(column: Column, rows: Mask) -> bool:
    text = "".join(map(str, compress(column.values(), rows.tolist())))
    return any(mark in text for mark in ".,．，")


def _spread(cells: list[Any], values: dict[Any, float | None]) -> Floats:
    filled = {cell: np.nan if value is None else value for cell, value in values.items()}
    return np.fromiter((filled.get(cell, np.nan) for cell in cells), np.float64, len(cells))


def _parse(column: Column, mark: Mark) -> tuple[Floats, Mask | None]:
    if (plain := column.plain_numbers(mark)) is not None:
        return plain, None
    cells = [cell if cell.__hash__ else str(cell) for cell in column.values()]
    values = {cell: number(cell, mark) for cell in dict.fromkeys(cells)}
    # 12% is 0.12, so a bare 12 beside it is unclear: whichever spelling is rarer counts as a word.
    measured = [cell for cell, value in values.items() if value and value == value]
    percents = {cell for cell in measured if isinstance(cell, str) and "%" in cell}
    if 0 < len(percents) < len(measured):
        values.update(
            dict.fromkeys(percents if 2 * len(percents) < len(measured) else set(measured) - percents)
        )
    words = {cell for cell, value in values.items() if value is None}
    mask = np.fromiter((cell in words for cell in cells), np.bool_, len(cells)) if words else None
    return _spread(cells, values), mask
