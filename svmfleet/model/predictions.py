"""A model's predictions as a table of named columns, with the notes that go with them."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from svmfleet.core.data import Floats, Mask
from svmfleet.model.model import Model
from svmfleet.model.thresholds import parse_thresholds
from svmfleet.tables.dataset.encode import Encoded, encode
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.files import read_new_rows
from svmfleet.tables.schema import Schema
from svmfleet.tables.write import Columns

_SHOWN_ROWS = 8


class Extras(Struct, frozen=True, kw_only=True):
    """What stands beside the predictions. Each field is the flag of `svmfleet predict` with that name."""

    keep: tuple[str, ...] = ()
    interval: float | None = None
    outside_training: bool = False
    probabilities: bool = False
    threshold: tuple[str, ...] = ()  # each LABEL=P


class Predictions(Struct, frozen=True, eq=False):
    columns: Columns
    notes: tuple[str, ...]


def predict_file(model: Model, path: str | os.PathLike[str], how: ReadOptions, extras: Extras) -> Predictions:
    return predict_encoded(
        model, encode(read_new_rows(path, how, model.schema), model.schema, extras.keep), extras
    )


def predict_encoded(model: Model, encoded: Encoded, extras: Extras) -> Predictions:
    columns = [*encoded.carried, *_target_columns(model, encoded, extras)]
    outside = encoded.flags(model.extent.outside(encoded.x))
    if extras.outside_training or extras.interval is not None:
        columns.append(("outside_training", outside))
    return Predictions(columns, (*encoded.notes, *_far_rows(outside)))


def _target_columns(model: Model, encoded: Encoded, extras: Extras) -> list[tuple[str, Any]]:
    scores = model.fitted.scores(encoded.x)
    predicted = model.decided(scores, parse_thresholds(extras.threshold))
    figures = {"predicted": model.schema.decode(encoded.answer(predicted))}
    if extras.interval is not None:
        low, high = model.ends(encoded.x, extras.interval, predicted, encoded.origins)
        figures |= {"low": encoded.answer(low), "high": encoded.answer(high)}
    columns = [
        (f"{target}_{name}", values[:, t])
        for t, target in enumerate(model.targets)
        for name, values in figures.items()
    ]
    return columns + (
        probability_columns(model.schema, model.probabilities(scores)) if extras.probabilities else []
    )


def probability_columns(schema: Schema, probabilities: Floats) -> list[tuple[str, Any]]:
    names = (f"{schema.targets[0]}_probability_{label}" for label in schema.classes)
    return list(zip(names, probabilities.T, strict=True))


def _far_rows(outside: Mask) -> Iterator[str]:
    if (far := outside.nonzero()[0] + 1).size:
        listed = ", ".join(map(str, far[:_SHOWN_ROWS])) + (", ..." if far.size > _SHOWN_ROWS else "")
        yield (
            f"{far.size:,} of {outside.size:,} predictions are for rows far outside the training data,"
            f" and should not be trusted: number {listed}."
        )
