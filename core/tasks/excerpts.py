"""Some of a large table's rows as a data set of their own, small enough to travel in a task."""

import numpy as np
from msgspec import structs

from svmfleet.core.data import TRAIN, VALIDATE, Dataset, Ints
from svmfleet.core.folds import Cut, Split

EXCERPT = Split().cut(Cut(1, 0))  # divides an excerpt into the training and the validation rows given
_NUMBERS = 750_000  # in one task: 6 MB


def rows_in_a_task(data: Dataset) -> int:
    others = 4  # a row's weight, group, time, and its role or number
    return max(_NUMBERS // (data.x.shape[1] + data.y.shape[1] + others), 6)


def rows_of(data: Dataset, rows: Ints) -> Dataset:
    """Without the user's folds."""
    return Dataset(
        x=data.x.take(rows, axis=0),
        y=data.y.take(rows, axis=0),
        categorical=data.categorical,
        classes=data.classes,
        weight=None if data.weight is None else data.weight[rows],
        group=None if data.group is None else data.group[rows],
        time=None if data.time is None else data.time[rows],
    )


def excerpt(data: Dataset, train: Ints, validation: Ints) -> Dataset:
    roles = np.repeat([TRAIN, VALIDATE], [len(train), len(validation)])[None]
    return structs.replace(rows_of(data, np.concatenate([train, validation])), roles=roles)


def evenly(rows: Ints, most: int) -> Ints:
    """At most that many of the rows, one from each of as many spans, so that no period in them is met."""
    if len(rows) <= most:
        return rows
    edges = np.arange(most + 1) * len(rows) // most
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def pieces(count: int, most: int) -> list[slice]:
    return [slice(start, start + most) for start in range(0, count, most)]
