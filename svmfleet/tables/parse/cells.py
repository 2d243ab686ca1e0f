"""What one cell holds: nothing, a number, a date or a word."""

import math
import re
import unicodedata
from collections.abc import Collection
from datetime import date, time, timedelta
from enum import IntEnum
from typing import Any, NamedTuple

from svmfleet.tables.schema import Label, Mark

# Among words, only these are blanks: "none", "Na" or "-" may well be a category.
BLANKS = {"?", "NA", "N/A", "n/a", "#N/A", "#NULL!", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
_BLANK_NUMBERS = {word.lower() for word in BLANKS} | {
    *("-", "--", "—", ".", "..", "*", "•", "·", "n.a.", "n.a", "#na", "#nv", "k.a.", "#div/1!", "#value!"),
    *("none", "nil", "missing", "unknown", "blank", "(blank)", "(null)", "empty", "$sysmis"),
}
CURRENCIES = "$€£¥"
TO_ASCII = dict(
    zip("−–－＋．，％\u00a0\u202f\u2009’０１２３４５６７８９\0", "---+.,%   '0123456789?", strict=True)
)
TRUTHS = {"true": True, "false": False}
_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[+-]?(?P<currency>[{CURRENCIES}]?) ?[+-]?)(?P<digits>(?=[{mark}]?\d)"
        rf"(?:\d{{1,3}}(?P<gap>[{grouping} '])(?:\d\d,)*\d{{3}}(?:(?P=gap)\d{{3}})*|\d*)(?:[{mark}]\d*)?"
        r"(?:[eE][+-]?\d{1,4})?) ?(?P<unit>[^\d\s.,;|:()/_+-][^\d\s(),;|+]{0,9}(?:(?<=[ms])\d)?)?"
        r"(?(open)\)|(?P<minus>-?))",
        re.ASCII,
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


class Kind(IntEnum):
    """In order: cells are filled from BLANK on, hold a value from DATE on, and a number from PLAIN on."""

    EMPTY = 0
    RULE = 1  # -----
    BLANK = 2  # NA
    WORD = 3
    DATE = 4
    PLAIN = 5  # a number that is the same with either decimal mark
    POINT = 6  # 1.5
    COMMA = 7  # 1,5
    POINT_OR_THOUSANDS = 8  # 1.500
    COMMA_OR_THOUSANDS = 9  # 1,500


class Spelling(NamedTuple):
    kind: Kind
    factor: float = math.nan  # a number's sign, or the value of one without digits, such as true
    digits: tuple[int, int] = (0, 0)  # where they lie in the text, with their marks and exponent
    unit: str = ""


def spelling(text: str) -> Spelling:
    """How a cell without outer spaces is written. It is the same whichever digits the cell has."""
    if is_date(text):
        return Spelling(Kind.DATE)
    point, comma = (_NUMBER[mark].fullmatch(text) for mark in ".,")
    if (match := point or comma) and not (match["open"] and len(match["unit"] or "") > 1):  # not "(30 rows)"
        kind = Kind.POINT if point else Kind.COMMA
        if point and comma:
            either = Kind.POINT_OR_THOUSANDS if "." in match["digits"] else Kind.COMMA_OR_THOUSANDS
            kind = either if re.search("[.,]", match["digits"]) else Kind.PLAIN
        sign = -1 if match["open"] or match["minus"] or "-" in match["sign"] else 1
        return Spelling(kind, sign, match.span("digits"), match["currency"] + (match["unit"] or ""))
    if (text := text.lower()) in TRUTHS or text.lstrip("+-") in ("inf", "infinity", "∞"):
        return Spelling(Kind.PLAIN, TRUTHS.get(text, math.inf))
    if re.fullmatch(r"[-=_*\s]{3,}", text):
        return Spelling(Kind.RULE)
    return Spelling(Kind.BLANK if text in _BLANK_NUMBERS else Kind.WORD if text else Kind.EMPTY)


def is_blank(cell: Any) -> bool:
    """Whether the cell would be a blank among numbers or dates."""
    return spelling(cell.strip()).kind < Kind.WORD if isinstance(cell, str) else cell is None or cell != cell


def is_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(DATE.fullmatch(cell.strip()) or re.fullmatch(CLOCK, cell.strip(), re.IGNORECASE))
    return isinstance(cell, date | time | timedelta)


def category(cell: Any, mark: Mark = ".", blanks: Collection[str] = BLANKS) -> Label | None:
    """The cell as a category, or None for a blank. 1 and 1.0 are one, but 1.1 and 1.10 are two."""
    if isinstance(cell, bool | int) or cell is None:
        return cell
    if isinstance(cell, float):
        return None if math.isnan(cell) else int(cell) if cell.is_integer() else cell
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    if not text or text in blanks:
        return None
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[^\d{mark}](?<=[.,])\d{{3}}", text):
        return int(re.sub("[.,]", "", text))
    if whole := re.fullmatch(r"([+-]?(?:0|[1-9]\d{0,17}))(?:[.,]0+)?", text):
        return int(whole[1])  # exact, where a float would merge long identifiers
    if re.fullmatch(r"[+-]?(?:0|[1-9]\d{0,14})[.,]\d*[1-9]", text):
        return float(text.replace(",", "."))
    return TRUTHS.get(text.lower(), text)
