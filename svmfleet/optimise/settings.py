"""The answer to a specification: a table of settings with their predictions, intervals and chances."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.optimise.choose import Chooser
from svmfleet.optimise.outlook import Surface
from svmfleet.optimise.search import Candidates
from svmfleet.optimise.specification import Specification

MAX_COUNT = 50
_ALTERNATIVES, _FRONT = 5, 9  # settings for one aim, and for several
_INTERVAL = 0.9


@dataclass(frozen=True)
class Settings:
    """Best first. `settings[0]` is a dict by column, and `pandas.DataFrame(settings.rows)` is the table."""

    columns: list[tuple[str, list[Any]]]
    notes: tuple[str, ...]

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [{name: values[row] for name, values in self.columns} for row in range(len(self))]

    def __len__(self) -> int:
        return len(self.columns[0][1])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __getitem__(self, row: int) -> dict[str, Any]:
        return self.rows[row]


def find_settings(
    surface: Surface, wanted: Specification, chance: float, count: int | None, interval: float | None
) -> Settings:
    if not wanted.aims and not wanted.requirements:
        raise InputError("Say what is wanted: give --maximise, --minimise, or --require on a target.")
    if not 0 < chance < 1:
        raise InputError(f"--chance must lie between 0 and 1, such as 0.9, not {chance:g}.")
    if count is None:
        count = _FRONT if len(wanted.aims) > 1 else _ALTERNATIVES
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"--count must be from 1 to {MAX_COUNT}, not {count}.")
    if interval is None and _INTERVAL in surface.levels:
        interval = _INTERVAL
    levels = () if interval is None else (interval,)
    surface.predict(surface.design.rows[:1], levels)  # a bad level is refused before the search
    chooser = Chooser(surface, wanted, chance)
    columns = list(_columns(surface, wanted, chooser.choose(count), levels))
    return Settings(columns, (*wanted.notes, *chooser.notes))


def _columns(
    surface: Surface, wanted: Specification, chosen: list[Candidates], levels: tuple[float, ...]
) -> Iterator[tuple[str, list[Any]]]:
    x = np.vstack([found.x for found in chosen])
    for column, name in enumerate(surface.schema.features):
        yield name, [wanted.decoded(column, value) for value in x[:, column].tolist()]
    predicted, intervals = surface.predict(x, levels)
    for response, name in enumerate(surface.responses):
        yield f"{name}_predicted", predicted[:, response].tolist()
        for low, high in intervals:
            yield f"{name}_low", low[:, response].tolist()
            yield f"{name}_high", high[:, response].tolist()
        if response in chosen[0].chances:
            yield f"{name}_chance", [round(float(found.chances[response][0]), 3) for found in chosen]
