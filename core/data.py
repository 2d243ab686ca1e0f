"""A table as the numerics see it: numbers only, with nothing learned from them yet."""

import hashlib
from functools import cached_property

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

TRAIN, VALIDATE = 1, 2


class Dataset(Struct, frozen=True, eq=False, dict=True):
    """NaN marks a blank. A row with no target, or with weight zero, takes no part in anything."""

    x: Floats  # (rows, features)
    y: Floats  # (rows, targets); for classes, one column of codes 0 .. classes - 1
    categorical: tuple[int, ...] = ()  # the columns of x that hold category codes 0, 1, ...
    classes: int = 0  # 0 for regression
    weight: Floats | None = None  # (rows,) multiplies C
    group: Ints | None = None  # (rows,) rows with one code stay on one side of every split
    fold: Ints | None = None  # (rows,) the user's own folds
    time: Ints | None = None  # (rows,) the time step 0, 1, ...; folds then run forward in time
    roles: Ints | None = None  # (splits, rows) TRAIN, VALIDATE or 0: splits that need not be a partition

    def __post_init__(self) -> None:
        if self.x.ndim != 2 or self.y.ndim != 2 or len(self.x) != len(self.y):
            raise ValueError("x and y must be matrices with the same rows")
        rows = (len(self.x),)
        if any(v is not None and v.shape != rows for v in (self.weight, self.group, self.fold, self.time)):
            raise ValueError("weights, groups, folds and times must have one value a row")
        if self.roles is not None and self.roles.shape[1:] != rows:
            raise ValueError("each split must have one role a row")
        if not all(0 <= column < self.x.shape[1] for column in self.categorical):
            raise ValueError("a categorical column is not a column of x")

    def y_of(self, rows: Ints, targets: tuple[int, ...]) -> Floats:
        return self.y[rows].take(targets, axis=1)

    @cached_property
    def digest(self) -> str:
        """Names the content, so that tasks and caches can refer to it."""
        digest = hashlib.sha256()
        for value in structs.astuple(self):
            if isinstance(value, np.ndarray):
                digest.update(repr(value.shape).encode())
                digest.update(np.ascontiguousarray(value).data)
            else:
                digest.update(repr(value).encode())
        return digest.hexdigest()
