"""The few lines that tell a user how the table was understood."""

from collections.abc import Iterator

import numpy as np

from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import counted, listed


def describe(data: Dataset, schema: Schema) -> Iterator[str]:
    task = "regression"
    if schema.classes:
        task = f"classification into {listed([repr(label) for label in schema.classes], 5)}"
    elif schema.forecast:
        task = f"forecast {counted(schema.forecast.horizon, 'step')} ahead"
    shape = f"{counted(len(data.x), 'row')}, {counted(len(schema.features), 'feature')}"
    targets = f"{counted(len(schema.targets), 'target')} ({listed(schema.targets, 5)})"
    yield f"{shape}, {targets}: {task}."
    yield f"Features: {listed(schema.features)}."
    if coded := [f"{schema.features[i]} ({len(labels)})" for i, labels in schema.categories.items()]:
        yield f"Read as categories: {listed(coded)}."
    if blanks := blank_counts(data.x, schema.features):
        yield f"Blank cells, filled in from each fold's training rows: {blanks}."
    if not schema.forecast and (blanks := blank_counts(data.y, schema.targets)):
        yield f"Blank targets, whose rows still serve the others: {blanks}."


def blank_counts(matrix: Floats, names: tuple[str, ...]) -> str:
    blank = np.isnan(matrix)
    if not blank.any():
        return ""
    counts = blank.sum(axis=0)
    return listed([f"{names[column]} ({counts[column]:,})" for column in np.flatnonzero(counts)])


def rows_left_out(numbers: Ints, reason: str) -> Iterator[str]:
    if numbers.size:
        yield f"Left out {counted(len(numbers), 'row')} {reason}: {listed(numbers.tolist(), 5)}."
