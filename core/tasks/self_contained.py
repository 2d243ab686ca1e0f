"""Tasks that carry their own rows, so that whoever runs them needs no copy of the table."""

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Dataset

NO_TABLE = Dataset(np.empty((0, 0)), np.empty((0, 0)))


class SelfContained(Struct, frozen=True, eq=False):
    """The base of such a task's type. Wherever it runs, it is given NO_TABLE in place of the data set.

    On a fleet, a packed task may have 8 MB. The driver hands out only so many bytes at a time, so a strategy
    with thousands should make each in a child of `gather`, which is started only when there is room.
    """

    def identity(self) -> object:
        """What tells it from other tasks on the same table: row numbers are quicker to hash than rows."""
        return self


def identity(task: object) -> object:
    return task.identity() if isinstance(task, SelfContained) else task


def table_for(task: object, data: Dataset) -> Dataset:
    return NO_TABLE if isinstance(task, SelfContained) else data


def carried_bytes(task: object) -> int:
    """The size of the arrays in a self-contained task. Other tasks are small, and count as nothing."""
    return _array_bytes(task) if isinstance(task, SelfContained) else 0


def _array_bytes(value: object) -> int:
    if isinstance(value, Struct):
        value = structs.astuple(value)
    if isinstance(value, tuple | list):
        return sum(map(_array_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0
