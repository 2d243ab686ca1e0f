"""Weka's ARFF files."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.names import tidy
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import counted, shown

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_VALUE = re.compile(rf"\s*+({_QUOTED}|[^,\t]*+)\s*+,?")
_SPACED_VALUE = re.compile(rf"{_QUOTED}|\S+")
_PAIR = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,\s]++)\s*+(?:,|$)|(\S)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)(.*)", re.IGNORECASE)
_WEIGHT = re.compile(r"[,\s]\{([^{}\s]+)\}$")
_TYPES = "numeric", "real", "integer", "string", "date", "relational"
# The letters of Java's date patterns, as strptime has them.
_DATE_FIELDS = {"yy": "%y", "y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m", "d": "%d", "D": "%j", "E": "%a"}
_DATE_FIELDS |= {"EEEE": "%A", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "z": "%Z"}
_DATE_FIELDS |= {"Z": "%z", "X": "%z"}


class _Attribute(NamedTuple):
    name: str
    labels: list[str | None]  # of a nominal one
    pattern: str  # of a date, for strptime


def read_arff(text: str) -> Table:
    """Unequal weights of rows become the last column."""
    limits.check("The table", text.count("\n"), "rows")
    bare = (_UNCOMMENTED.match(line)[0] if "%" in line else line for line in text.split("\n"))  # type: ignore[index]
    lines = iter([(number, line.strip()) for number, line in enumerate(bare, 1) if line.strip()])
    attributes, inner = [], 0  # the attributes inside a relational one are not columns: its value is text
    for number, line in lines:
        if (word := line.split()[0].lower()) == "@data":
            break
        if word == "@end":
            inner -= 1
        elif word != "@relation":
            match = _ATTRIBUTE.fullmatch(line)
            if not match or not (match[2][0] == "{" or match[2].lower() in _TYPES):
                raise _fault(number, f"is neither an attribute nor @data: {shown(line)}")
            attributes += [] if inner else [_attribute(*match.groups())]
            inner += match[2].lower() == "relational"
    body = list(lines)
    limits.check_shape(len(body), len(attributes))
    weights, rows = [], []
    for number, line in body:
        weight = _WEIGHT.search(line) if line.endswith("}") else None
        weights.append(weight[1] if weight else "1")
        rows.append(_row(number, line[: weight.start()].rstrip(", \t") if weight else line, attributes))
    numbers, by_column = [number for number, _ in body], zip(*rows, strict=True)
    columns = tuple(
        _column(one, [*cells], numbers) for one, cells in zip(attributes, by_column, strict=False)
    )
    table = Table(tuple(one.name for one in attributes), columns, np.array(numbers), named=True, decimal=".")
    if len(set(weights)) == 1:
        return table
    table = structs.replace(table, names=(*table.names, "{weight}"), columns=(*columns, Column(weights)))
    return structs.replace(table, given={"weight": (len(columns),)}, notes=("Used the rows' weights.",))


def _attribute(name: str, kind: str, rest: str) -> _Attribute:
    pattern = _text(rest.strip()) if kind.lower() == "date" else None

    def field(match: re.Match[str]) -> str:
        return match[1] or _DATE_FIELDS.get(match[0]) or _DATE_FIELDS.get(match[0][0], match[0])

    pattern = re.sub(r"'([^']+)'|([A-Za-z])\2*", field, pattern or "")
    return _Attribute(tidy(_text(name)), _values(kind[1:-1]) if kind[0] == "{" else [], pattern)


def _row(number: int, line: str, attributes: list[_Attribute]) -> list[str | None]:
    if line.startswith("{") and line.endswith("}"):
        cells = [attribute.labels[0] if attribute.labels else "0" for attribute in attributes]
        for index, value, stray in _PAIR.findall(line[1:-1]):
            if stray or int(index) >= len(cells):
                raise _fault(number, f"is not pairs of an attribute's index and a value: {shown(line)}")
            cells[int(index)] = _text(value)
        return cells
    cells = _values(line)
    if len(cells) == 1 < len(attributes):
        cells = [_text(value) for value in _SPACED_VALUE.findall(line)]
    if len(cells) != len(attributes):
        raise _fault(number, f"has {counted(len(cells), 'value')} for {len(attributes)} attributes")
    return cells


def _values(line: str) -> list[str | None]:
    return [_text(value.rstrip()) for value in _VALUE.findall(line)[:-1]]


def _text(value: str) -> str | None:
    if len(value) > 1 and value[0] == value[-1] in "'\"":
        return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], value[1:-1])
    return None if value == "?" else value


def _column(attribute: _Attribute, cells: list[Any], numbers: list[int]) -> Column:
    allowed = {None, "", *attribute.labels}
    for row, cell in enumerate(cells if attribute.labels or attribute.pattern else ()):
        if attribute.labels and cell not in allowed:
            raise _fault(numbers[row], f"has {shown(cell)}, no nominal value of {shown(attribute.name)}")
        try:
            cells[row] = datetime.strptime(cell, attribute.pattern) if attribute.pattern and cell else cell
        except (ValueError, re.error):
            raise _fault(numbers[row], f"has {shown(cell)}, which is no date of the declared form") from None
    return Column(cells, nominal=bool(attribute.labels))


def _fault(number: int, problem: str) -> InputError:
    return InputError(f"Row {number} of the ARFF file {problem}.")
