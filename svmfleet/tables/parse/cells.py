"""What one cell holds: nothing, a number, a date or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, Literal

from svmfleet.tables.schema import Label

Mark = Literal[".", ","]

# Among words, only these are blanks: "none", "Na" or "-" may well be a category.
_BLANK_WORDS = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
_BLANK_NUMBERS = {word.lower() for word in _BLANK_WORDS} | {
    *("-", "--", "---", "–", "—", ".", "..", "n.a.", "n.a", "#na", "#nv", "k.a."),
    *("none", "nil", "missing", "unknown", "blank", "(blank)", "(null)", "empty"),
}
_TRUTHS = {"true": True, "false": False}
_INFINITE = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_ASCII = str.maketrans("−–－＋．，％\u00a0\u202f\u2009’", "---+.,%   '")
_NUMBER = {
    mark: re.compile(
        r"(?P<open>\()?(?P<sign>[+-]?[$€£¥]? ?[+-]?)"
        rf"(?P<digits>(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|\d*)(?:[{mark}]\d*)?)"
        r"(?P<exponent>[eE][+-]?\d{1,4})? ?(?P<unit>[%$€£¥]?)(?(open)\)|(?P<minus>-?))"
    )
    for mark, grouping in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|\d{4}年\d\d?月(?:\d\d?日)?"
    r"|(?P<first>\d\d?)(?P<between>[-/.])(?P<second>\d\d?)(?P=between)(?:\d{4}|\d\d)"
    rf"|{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?(?:\d{{4}}|\d\d)|{_MONTH}[- ](?:{_DAY},? )?\d{{4}}"
    rf"|\d{{4}}[- ]{_MONTH}(?:[- ]\d\d?)?|\d{{4}}[- ]?q[1-4]|q[1-4][- ]\d{{4}})"
    rf"(?:(?:T|,? +)(?P<clock>{CLOCK}(?: ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?))?",
    re.IGNORECASE,
)


def empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def number(cell: Any, mark: Mark) -> float | None:
    """The cell's value with this decimal mark: NaN for a blank, None if it is no number."""
    if not isinstance(cell, str):
        if cell is None:
            return math.nan
        return float(cell) if isinstance(cell, Number) and not isinstance(cell, complex) else None  # type: ignore[arg-type]
    text = cell.strip()
    if match := _NUMBER[mark].fullmatch(text if text.isascii() else text.translate(_ASCII)):
        digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
        power = int((match["exponent"] or "e0")[1:]) - 2 * (match["unit"] == "%")
        negative = match["open"] or match["minus"] or "-" in match["sign"]
        return float(f"{'-' if negative else ''}{digits}e{power}")
    text = text.lower()
    if text in _BLANK_NUMBERS:
        return math.nan
    if text in _TRUTHS:
        return float(_TRUTHS[text])
    return math.inf if _INFINITE.fullmatch(text) else None


def any_number(cell: Any) -> float | None:
    """The cell's value with whichever decimal mark fits."""
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


def is_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(DATE.fullmatch(cell.strip()) or re.fullmatch(CLOCK, cell.strip(), re.IGNORECASE))
    return isinstance(cell, date | time | timedelta)


def decimal_mark(cells: Iterable[Any], doubtful: bool) -> Mark | None:
    """The mark that these cells show, or None if some could be read both ways.

    Without evidence, 1.234 has a decimal point unless the source makes that `doubtful`.
    """
    votes = {".": 0, ",": 0}
    undecided = False
    texts = {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}
    if not doubtful and not any("," in text for text in texts):
        return "."
    for text in texts:
        point, comma = number(text, "."), number(text, ",")
        if (point is None) != (comma is None):
            votes["." if comma is None else ","] += 1
        undecided |= point is not None and comma is not None and "," in text
    if votes["."] != votes[","]:
        return "." if votes["."] > votes[","] else ","
    return None if doubtful or undecided else "."


def category(cell: Any, mark: Mark = ".") -> Label | None:
    """The cell as a category, equal for every spelling of one value, or None for a blank."""
    if isinstance(cell, bool | int) or cell is None:
        return cell
    if isinstance(cell, float):
        return None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    if text in _BLANK_WORDS:
        return None
    if re.fullmatch(r"[+-]?(?:0|[1-9]\d{0,17})", text):
        return int(text)  # exact, where a float would merge long identifiers
    if re.fullmatch(r"[+-]?(?:0|[1-9]\d{0,14})[.,]\d+", text) and (value := number(text, mark)) is not None:
        return category(value)
    return _TRUTHS.get(text.lower(), text)
