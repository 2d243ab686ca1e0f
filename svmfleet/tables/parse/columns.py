"""A column's cells as numbers or as categories, and which of the two they are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.limits import LARGEST
from svmfleet.tables.parse.cells import BLANKS, CURRENCIES, TO_ASCII, Kind, category, is_blank, spelling
from svmfleet.tables.parse.numbers import MAY_BE, OTHER, SHOWS, commoner
from svmfleet.tables.schema import Label, Mark
from svmfleet.tables.table import Table

ASK_DECIMAL = "could have a decimal mark or a thousands separator. Give --decimal point or comma."
# A measurement that no number can stand for as it is: "<0.01", "12.5 kg" among grams, "1.5*".
_QUALIFIED = re.compile(r"[<>≤≥~≈]=? ?[+-]?[\d.,]+|[+-]?(?:\d+[.,]\d+ ?|\d+ )[^\d\s.,-][^\s]{0,7}")
_CODE = re.compile(r"[A-Z][A-Z0-9]{1,4}")
_FREQUENT = 0.05  # the share of rows from which NA among codes such as EU and AS is a code too
_MOST_LEVELS = 10
_SAMPLE = 10_000  # rows that settle what a column without any number holds


class Reading(Struct, frozen=True, eq=False):
    """An attempt to read a column as numbers."""

    table: Table
    column: int
    values: Floats  # NaN for blanks and for words
    words: Mask | None = None  # None if there are none
    mark: Mark = "."
    unit: str = ""

    def kind(self) -> Literal["number", "date", "text"]:
        """Numeric if half of its filled cells or distinct values are numbers, or several have decimals."""
        if self.words is None:
            return "number"
        source, numbers = self.table.columns[self.column], self.values[~np.isnan(self.values)]
        if 2 * source.parsed.counts[Kind.DATE] > np.count_nonzero(self.words) + len(numbers):
            return "date"
        rows, distinct = np.flatnonzero(self.words), np.unique(numbers)
        cells = source.values()
        words = Counter(str(cells[row]) for row in (rows if numbers.size else rows[:_SAMPLE]).tolist())
        plain = {word: count for word, count in words.items() if not _QUALIFIED.fullmatch(word.strip())}
        by_cells = len(numbers) + words.total() >= 2 * sum(plain.values())
        by_values = len(distinct) + len(words) >= 2 * len(plain) and len(words) + len(numbers) > 2
        worded = self.unit.isalpha() or not numbers.size  # such as doses: "placebo", "500 mg", "1 g"
        levels = worded and len(words) + len(distinct) <= _MOST_LEVELS
        measured = np.count_nonzero(distinct != distinct.round()) >= 5
        return "number" if (by_cells or by_values or measured) and not levels else "text"

    def numbers(self, advice: str = "", largest: float = LARGEST) -> Floats:
        """The values, NaN for blanks, if all the rest are finite numbers."""
        if self.words is not None:
            row = self.words.argmax()
            advice = advice or "Correct it or leave it blank; --categorical reads a column as categories."
            unlike = self.table.columns[self.column].parsed.kinds[row] >= Kind.PLAIN
            like = " like the others, whose unit or decimal mark differs" if unlike else ""
            raise self.table.fault(row, self.column, f"is not a number{like}. {advice}")
        if (huge := np.abs(self.values) > largest).any():
            size = "infinite" if np.isinf(self.values[huge.argmax()]) else "too large to compute with"
            raise self.table.fault(huge.argmax(), self.column, f"is {size}. Correct it or leave it blank.")
        return self.values


def read_numbers(table: Table, column: int) -> Reading:
    """With the decimal mark that the column shows, or else the one that its model or its table has."""
    source = table.columns[column]
    parsed, counts = source.parsed, source.parsed.counts
    known = parsed.mark or source.mark or (table.mark if any(counts[Kind.POINT :]) else ".")
    mark = known or commoner(counts[MAY_BE["."]], counts[MAY_BE[","]]) or "."
    unit, strays = _unit(table, column)
    if (words := strays | parsed.of(Kind.WORD, Kind.DATE, SHOWS[OTHER[mark]])).any():
        return Reading(table, column, np.where(words, np.nan, parsed.read_with(mark)), words, mark, unit)
    if not known and table.origin == "python":
        mark = known = "."
    if counts[MAY_BE[OTHER[mark]]] and not table.decimal:
        # 3,112 among 5.406 and 7.25 is more likely a slip than a thousand times the others.
        grouped, decimals = parsed.of(MAY_BE[OTHER[mark]]), parsed.of(SHOWS[mark], MAY_BE[mark])
        if decimals.any() and np.abs(parsed.values[decimals]).max() < 1000:
            problem = "has another mark than the rest. Correct it, or give --decimal if one is for thousands."
            rarer = min(grouped, decimals, key=np.count_nonzero)
            raise table.fault(rarer.argmax(), column, problem, "decimal", "point", "comma")
    if not known and counts[MAY_BE[mark]] and (mark == "," or table.separator == ";"):
        raise table.fault(parsed.of(MAY_BE[mark]).argmax(), column, ASK_DECIMAL, "decimal", "point", "comma")
    return Reading(table, column, parsed.read_with(mark), None, mark, unit)


def _unit(table: Table, column: int) -> tuple[str, Mask]:
    """The unit that most of the numbers have, and the numbers that lack it or have another."""
    source = table.columns[column]
    units, values = source.parsed.units, source.parsed.values
    marked = units > 0
    if not marked.any():
        return "", marked
    usual = units == np.bincount(units[marked]).argmax()
    unit = spelling(str(source.cells[int(usual.argmax())]).translate(str.maketrans(TO_ASCII)).strip()).unit
    numbers = ~np.isnan(values)
    # Zero needs no unit, and spreadsheets often give only the first amount its currency sign.
    strays = numbers & ~usual & (marked | ((values != 0) & (unit not in CURRENCIES)))
    return (unit, strays) if strays.sum() < usual.sum() else ("", marked & numbers)


def read_categories(
    table: Table, column: int, rows: Mask | None = None, known: Collection[Label] | None = None
) -> tuple[tuple[Label, ...], Floats]:
    """The labels in these rows, ascending, and each row's code: NaN for blanks and for other labels.

    A word such as NA is no blank if it is among the labels that a model has `known`.
    """
    cells = table.columns[column].values()
    keys = _keys(table, column, cells, known)
    labels: dict[Label, Label] = {}
    for cell in keys if rows is None else dict.fromkeys(cells[row] for row in np.flatnonzero(rows).tolist()):
        if (key := keys[cell]) is not None:
            # Python's labels keep their type, and true and false their spelling.
            own = isinstance(cell, Label) and (table.origin == "python" or isinstance(key, bool))
            labels.setdefault(key, cell if own else key)
    order = sorted(labels, key=lambda key: (isinstance(labels[key], str), labels[key]))
    codes: dict[Label | None, float] = {key: float(code) for code, key in enumerate(order)}
    of_cell = {cell: codes.get(key, np.nan) for cell, key in keys.items()}
    spread = np.fromiter((of_cell.get(cell, np.nan) for cell in cells), np.float64, len(cells))
    return tuple(labels[key] for key in order), spread


def recode(table: Table, column: int, known: tuple[Label, ...]) -> tuple[Floats, list[Label]]:
    """Each row's position among the known labels, or one past the last; and the labels that are new."""
    labels, codes = read_categories(table, column, known=known)
    places = dict.fromkeys(labels, len(known))
    for form in (loosely, _key, lambda label: label):  # each more exact than the one before
        forms = Counter(map(form, known))
        single = {form(label): code for code, label in enumerate(known) if forms[form(label)] == 1}
        places = {label: single.get(form(label), place) for label, place in places.items()}
    new = [label for label, place in places.items() if place == len(known)]
    return np.array([*places.values(), np.nan])[np.nan_to_num(codes, nan=-1).astype(np.intp)], new


def loosely(label: Label) -> str:
    """Equal for labels that differ in case, a full stop, or the zeros that spreadsheets drop."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    return re.sub(r"^(-?\d+)[.,](\d*?)0*$", r"\1.\2", text).lstrip("0").rstrip(".")


def _key(label: Label) -> Label | None:
    return category(label, blanks=())


def _keys(
    table: Table, column: int, cells: list[Any], known: Collection[Label] | None
) -> dict[Any, Label | None]:
    try:
        counts = Counter(cells)
    except TypeError:
        raise InputError(f"Column {table.names[column]!r} holds lists or other containers.") from None
    if table.origin == "python":  # it has None and NaN for blanks, and its strings are exact
        return {cell: cell if isinstance(cell, str) and cell.strip() else category(cell) for cell in counts}
    source = table.columns[column]
    blanks = set() if table.blank or source.nominal else BLANKS - set(known or ())
    if known is None and counts["NA"] >= _FREQUENT * len(cells):
        others = [str(cell) for cell in counts if cell and cell not in BLANKS]
        blanks -= {"NA"} if others and all(map(_CODE.fullmatch, others)) else set()
    mark = source.parsed.mark or source.mark or table.mark or "."
    keys = {cell: category(cell, mark, blanks) for cell in counts}
    words = [cell for cell, key in keys.items() if isinstance(key, str) and key not in (known or ())]
    if (
        blanks
        and sum(isinstance(key, int | float) for key in keys.values()) > 1
        and all(map(is_blank, words))
    ):
        keys.update(dict.fromkeys(words))  # among numbers, "-" and "none" are blanks
    return _unified(keys, counts)


def _unified(keys: dict[Any, Label | None], cells: Counter[Any]) -> dict[Any, Label | None]:
    """Steel and STEEL become the commoner of the two. In short codes case counts: Co and CO, Aa and AA."""
    words = {key: loosely(key) for key in keys.values() if isinstance(key, str)}
    if len(set(words.values())) == len(words):
        return keys
    counts = Counter(keys[cell] for cell in cells.elements())
    usual = {words[word]: word for word in sorted(words, key=lambda word: (counts[word], word))}
    same: dict[Label | None, str] = {
        word: usual[loose]
        for word, loose in words.items()
        if loose == "no" or len(set(filter(str.isalpha, loose))) > 2
    }
    return {cell: same.get(key, key) for cell, key in keys.items()}
