"""What a model must remember of its table in order to read new rows. Plain values, stored in model files."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from svmfleet.core.data import Floats
from svmfleet.tables.forecast.description import CalendarPart, Forecast, Source

Label = bool | int | float | str
Mark = Literal[".", ","]


class Written(Struct, frozen=True, omit_defaults=True):
    """How a column of numbers or dates was written in the training table."""

    decimal: Mark = "."
    unit: str = ""  # on every cell, such as "%" or "°C"
    sizes: tuple[float, float] = (0.0, 0.0)  # the least and greatest size of its values other than zero
    date_order: str | None = None  # "dmy" or "mdy"


class Notation(Struct, frozen=True, omit_defaults=True):
    """How the training table was written. It settles what new rows leave open."""

    columns: dict[str, Written] = {}
    separator: str = ""
    blank: tuple[str, ...] = ()  # the words that the user declared blank
    margins: tuple[int, ...] = ()  # the positions of the empty columns that were passed over


class Input(Struct, frozen=True, omit_defaults=True):
    """A column that features are made from. It holds numbers, unless it has categories or is a date."""

    name: str
    categories: tuple[Label, ...] | None = None  # a category's code is its position here
    date: bool = False  # counted in seconds
    known_ahead: bool = False  # in a forecast: taken at each step ahead, not at its latest known value
    stamp: str = ""  # the column of time stamps that it is made from, unless new rows have it by its name
    part: CalendarPart | None = None  # of that stamp


class Schema(Struct, frozen=True, dict=True):
    columns: tuple[str, ...]  # all of the training table's, for matching by position
    named: bool  # whether those names came from the user
    inputs: tuple[Input, ...]
    targets: tuple[str, ...]
    classes: tuple[Label, ...] = ()  # a class's code is its position here; () for regression
    forecast: Forecast | None = None
    notation: Notation = Notation()

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """What each column of the data set's x is made from. The inputs come first, one feature each."""
        names = [column.name for column in self.inputs]
        if not self.forecast:
            return tuple(Source(c.name, c.stamp or c.name, 0, c.part or "value") for c in self.inputs)
        planned = [column.name for column in self.inputs if column.known_ahead]
        late = [column.name for column in self.inputs if not column.known_ahead]
        numeric = [column.name for column in self.inputs if column.categories is None]
        made = self.forecast.sources(late, planned, numeric, self.targets)
        firsts = [made[name].pop(0) for name in names]
        return (*firsts, *(source for sources in made.values() for source in sources))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(source.name for source in self.sources)

    @cached_property
    def categories(self) -> dict[int, tuple[Label, ...]]:
        """The labels of each categorical feature, by its position."""
        labels = {column.name: column.categories for column in self.inputs if column.categories is not None}
        own = ((n, source.column) for n, source in enumerate(self.sources) if source.kind == "value")
        return {position: labels[column] for position, column in own if column in labels}

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """A name for each column of the data set's y: the targets, or each target's steps ahead."""
        if not self.forecast or len(self.forecast.steps) == 1:
            return self.targets
        return tuple(f"{target}_step{step}" for target in self.targets for step in self.forecast.steps)

    def by_target(self, outputs: Sequence[int]) -> dict[str, list[int]]:
        """Positions in `outputs`, by target. Steps without the rest of a target keep their names."""
        steps = len(self.outputs) // len(self.targets)
        if len(outputs) % steps:
            return {self.outputs[output]: [position] for position, output in enumerate(outputs)}
        found: dict[str, list[int]] = {}
        for position, output in enumerate(outputs):
            found.setdefault(self.targets[output // steps], []).append(position)
        return found

    def target_scores(self, outputs: Sequence[int], scores: Sequence[float]) -> dict[str, float]:
        """A forecast's is the mean over its steps."""
        return {name: sum(scores[n] for n in own) / len(own) for name, own in self.by_target(outputs).items()}

    @cached_property
    def plain(self) -> bool:
        """Whether a matrix of numbers, one column a feature, needs no encoding."""
        dated = any(column.date or column.stamp for column in self.inputs)
        return not (self.forecast or self.categories or dated or self.notation.blank)

    @cached_property
    def _labels(self) -> NDArray[Any]:
        mixed = len({isinstance(label, str) for label in self.classes}) > 1
        return np.array(self.classes, dtype=object if mixed else None)

    def decode(self, predicted: Floats) -> NDArray[Any]:
        """Class codes as the user's labels, in the same shape. Regression values pass through."""
        return self._labels[predicted.astype(np.intp)] if self.classes else predicted
