"""LIBSVM's sparse text: a label, then index:value pairs."""

import re

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.table import Column, Table
from svmfleet.tables.wording import shown

LABEL = "label"
_LINE = re.compile(r"\s*+([^\s:]++(?!:))?+(?:\s*+qid:\S++)?+((?:\s*+\d{1,9}:[^\s:_]++)*+)\s*")


def feature_name(index: int) -> str:
    return f"feature_{index}"


def read_libsvm(text: str) -> Table:
    """The label comes last, so that a feature's position is its index. A query's id is no feature."""
    limits.check("The table", text.count("\n"), "rows")
    numbers, labels, pairs = [], [], []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0]
        if not line.strip():
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise _fault(number, line, "is not a label followed by index:value pairs")
        try:
            pairs.append(np.array(match[2].replace(":", " ").split(), np.float64).reshape(-1, 2))
        except ValueError as error:
            raise _fault(number, str(error).rpartition(": ")[2].strip("'"), "is not a number") from None
        numbers.append(number)
        labels.append(match[1] or "")
    row = np.repeat(np.arange(len(pairs)), [len(line) for line in pairs])
    entries = np.concatenate([np.empty((0, 2)), *pairs])
    index = entries[:, 0].astype(np.int64)
    first, last = int(index.min(initial=1)), int(index.max(initial=0))
    limits.check_shape(len(numbers), last + 1 - first)
    places = np.sort(row * (last + 1) + index)
    if (twice := places[1:][places[1:] == places[:-1]]).size:
        raise _fault(numbers[twice[0] // (last + 1)], twice[0] % (last + 1), "is used as an index twice")
    matrix = np.zeros((last + 1 - first, len(numbers)))
    matrix[index - first, row] = entries[:, 1]
    names = (*map(feature_name, range(first, last + 1)), LABEL)
    columns = (*map(Column, matrix), Column(labels))
    return Table(names, columns, np.array(numbers, np.int64), named=False, origin="libsvm", decimal=".")


def _fault(row: int, text: object, problem: str) -> InputError:
    return InputError(f"Row {row} of the LIBSVM file: {shown(text)} {problem}.")
