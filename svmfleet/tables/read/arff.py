"""Weka's ARFF files."""

import re

import arff
import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.names import tidy
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import shown

_TYPED = re.compile(
    r"""^[ \t]*@attribute\s+('[^'\n]*'|"[^"\n]*"|\S+)[ \t]+(?:numeric|real|integer|date)\b.*""",
    re.IGNORECASE | re.MULTILINE,
)


def read_arff(text: str, options: ReadOptions) -> Table:
    start = re.search(r"^[ \t]*@data\b.*\n", text, re.IGNORECASE | re.MULTILINE)
    if start is None:
        raise InputError("The ARFF file has no @data line.")
    header, body = text[: start.end()], text[start.end() :]
    limits.check_shape(body.count("\n"), header.lower().count("@attribute"))
    # Numbers and dates are read as strings and typed like any other table's: the library has no dates,
    # and cuts the fraction off a value in an integer column.
    header = _TYPED.sub(r"@attribute \1 string", header.replace("\t", " "))
    lines = (header + body).split("\n")
    try:
        content = arff.load(lines)
    except arff.ArffException as error:
        problem = type(error).__name__.removeprefix("Bad")
        line = lines[error.line - 1]
        words = re.sub(r"(?<!^)(?=[A-Z])", " ", problem).lower()
        raise InputError(f"Row {error.line} of the ARFF file has a bad {words}: {shown(line)}.") from None
    first = header.count("\n")
    rows = [number for number, line in enumerate(lines[first:], first + 1) if line.strip()[:1] not in "%"]
    columns = (
        Column(["" if cell is None else cell for cell in cells], nominal=isinstance(kind, list))
        for (_, kind), cells in zip(content["attributes"], zip(*content["data"], strict=True), strict=False)
    )
    names = tuple(tidy(name) for name, _ in content["attributes"])
    return Table(names, tuple(columns), np.array(rows, np.int64), named=True, date_order=options.date_order)
