"""What a model must remember of its table in order to read new rows. Plain values, stored in model files."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from svmfleet.core.data import Floats

Label = bool | int | float | str


class Input(Struct, frozen=True, omit_defaults=True):
    """A column that features are made from. It holds numbers, unless it has categories or is a date."""

    name: str
    categories: tuple[Label, ...] | None = None  # a category's code is its position here
    date: bool = False  # counted in seconds
    known_ahead: bool = False  # in a forecast: taken at the row's own time, not `horizon` steps before


class Forecast(Struct, frozen=True):
    """Lag k is a target's value k + horizon - 1 steps before the row."""

    time: str
    series: tuple[str, ...]  # the columns that tell one series from another
    lags: tuple[int, ...]
    horizon: int
    step: float  # in the time column's units, or seconds; 0 where times are uneven and each is one step


class Schema(Struct, frozen=True, dict=True):
    columns: tuple[str, ...]  # all of the training table's, for matching by position
    named: bool  # whether those names came from the user
    inputs: tuple[Input, ...]
    targets: tuple[str, ...]
    classes: tuple[Label, ...] = ()  # a class's code is its position here; () for regression
    forecast: Forecast | None = None

    @cached_property
    def features(self) -> tuple[str, ...]:
        """A name for each column of the data set's x: the inputs, then each target's lags."""
        lags = self.forecast.lags if self.forecast else ()
        lagged = (f"{target}_lag{lag}" for target in self.targets for lag in lags)
        return (*(column.name for column in self.inputs), *lagged)

    @cached_property
    def categories(self) -> dict[int, tuple[Label, ...]]:
        """The labels of each categorical feature, by its position."""
        return {i: column.categories for i, column in enumerate(self.inputs) if column.categories is not None}

    @cached_property
    def plain(self) -> bool:
        """Whether a matrix of numbers, one column a feature, needs no encoding."""
        return not (self.forecast or self.categories or any(column.date for column in self.inputs))

    @cached_property
    def _labels(self) -> NDArray[Any]:
        mixed = len({isinstance(label, str) for label in self.classes}) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def decode(self, predicted: Floats) -> NDArray[Any]:
        """Class codes as the user's labels, in the same shape. Regression values pass through."""
        return self._labels[predicted.astype(np.intp)] if self.classes else predicted
