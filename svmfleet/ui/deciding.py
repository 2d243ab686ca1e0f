"""A finished model on the page: its answer as the features move, and the settings for a specification."""

from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.model.model import FILE_NAME, Model
from svmfleet.optimise.design import MAX_FEATURES, Design
from svmfleet.optimise.settings import Settings
from svmfleet.tables.parse.dates import EPOCH
from svmfleet.tables.schema import Input
from svmfleet.ui import tables
from svmfleet.ui.commands import command
from svmfleet.ui.using import model_of

LEVEL = 0.9  # of the intervals


class Wanted(Struct, frozen=True):
    """Each field is the option of `svmfleet optimise` with that name."""

    maximise: tuple[str, ...] = ()
    minimise: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()
    range: tuple[str, ...] = ()
    chance: float = 0.9


def knobs(model: Model) -> dict[str, Any]:
    """Each input's range and a value to start from, and the span of each target's predictions."""
    design = _design(model)
    rows = design.rows[:, : len(model.schema.inputs)]
    rows = np.where(np.isnan(rows), design.low[: rows.shape[1]], rows)
    inputs = [
        {
            "name": own.name,
            "categories": own.categories and [str(label) for label in own.categories],
            "dated": own.date,
            "start": start,
            **{fact: getattr(design, fact)[n] for fact in ("low", "high", "step", "relevance")},
        }
        for n, (own, start) in enumerate(zip(model.schema.inputs, _central(rows), strict=True))
    ]
    spans = []
    if not model.schema.classes:
        reached = np.stack(_answers(model, _frame(model, rows)))
        spans = np.column_stack([reached.min(axis=(0, 1)), reached.max(axis=(0, 1))]).tolist()
    return {"inputs": inputs, "spans": spans, "level": LEVEL}


def respond(model: Model, values: list[float]) -> dict[str, Any]:
    """To one value of each input: a category's position, a date's seconds, or a number."""
    if len(values) != len(model.schema.inputs):
        raise InputError(f"The model takes {len(model.schema.inputs)} values.")
    frame = _frame(model, np.array([values]))
    answers = np.stack(_answers(model, frame))[:, 0].T.tolist()
    probabilities = []
    with suppress(InputError):  # only a model of classes has them
        probabilities = model.predict_proba(frame)[0].tolist()
    return {"answers": answers, "probabilities": probabilities, "outside": model.outside_training(frame)[0]}


def settings(folder: Path, wanted: Wanted) -> dict[str, Any]:
    found = find_settings(model_of(folder), wanted)
    return {
        "columns": [{"name": name, "cells": tables.texts(cells, 4)} for name, cells in found.columns],
        "notes": found.notes,
        "command": command("optimise", [FILE_NAME], structs.asdict(wanted)),
    }


@lru_cache(maxsize=1)  # for the download that follows
def find_settings(model: Model, wanted: Wanted) -> Settings:
    return model.optimise(**structs.asdict(wanted))


def _design(model: Model) -> Design:
    if model.design is None:
        raise InputError(
            "This model does not know its features' ranges: it is from svmfleet 0.1, or has more than"
            f" {MAX_FEATURES:,} features."
        )
    return model.design


def _central(rows: Floats) -> Floats:
    """A row that occurred, since the features' medians together may be like none."""
    spread = rows.std(axis=0)
    distances = np.abs(rows - np.median(rows, axis=0)) / np.where(spread > 0, spread, 1)
    central: Floats = rows[distances.sum(axis=1).argmin()]
    return central


def _frame(model: Model, rows: Floats) -> dict[str, list[Any]]:
    inputs = zip(model.schema.inputs, rows.T.tolist(), strict=True)
    return {own.name: [_cell(own, value) for value in values] for own, values in inputs}


def _cell(own: Input, value: float) -> Any:
    try:
        if own.categories is not None:
            return own.categories[int(value)]
        return EPOCH + timedelta(seconds=value) if own.date else value
    except (IndexError, OverflowError):
        raise InputError(f"{own.name} cannot be {value:g}.") from None


def _answers(model: Model, frame: dict[str, list[Any]]) -> list[Any]:
    """The predictions and, where the model has them, the intervals' two ends: each (rows, targets)."""
    answers = [model.predict(frame)]
    with suppress(InputError):
        answers += model.intervals(frame, LEVEL)
    return [answer.reshape(-1, len(model.targets)) for answer in answers]
