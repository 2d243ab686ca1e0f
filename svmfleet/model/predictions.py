"""A model's predictions as a table of named columns, with the notes that go with them."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from svmfleet.core.data import Floats, Mask
from svmfleet.model.model import Model
from svmfleet.tables.dataset.encode import Encoded, encode
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.files import read_table
from svmfleet.tables.write import Columns

_SHOWN_ROWS = 8


class Extras(Struct, frozen=True, kw_only=True):
    """What stands beside the predictions. Each field is the flag of `svmfleet predict` with that name."""

    keep: tuple[str, ...] = ()
    interval: float | None = None
    outside_training: bool = False


class Predictions(Struct, frozen=True, eq=False):
    columns: Columns
    notes: tuple[str, ...]


def predict_file(model: Model, path: str | os.PathLike[str], how: ReadOptions, extras: Extras) -> Predictions:
    return predict_encoded(model, encode(read_table(path, how), model.schema, extras.keep), extras)


def predict_encoded(model: Model, encoded: Encoded, extras: Extras) -> Predictions:
    columns = [*encoded.carried, *_target_columns(model, encoded.x, extras.interval)]
    outside = model.extent.outside(encoded.x)
    if extras.outside_training or extras.interval is not None:
        columns.append(("outside_training", outside))
    return Predictions(columns, (*encoded.notes, *_far_rows(outside)))


def _target_columns(model: Model, x: Floats, interval: float | None) -> list[tuple[str, Any]]:
    margins = None if interval is None else model.margins(interval)
    columns = []
    for t, values in enumerate(model.schema.decode(model.fitted.predict(x)).T):
        target = model.targets[t]
        columns.append((f"{target}_predicted", values))
        if margins is not None:
            columns += [(f"{target}_low", values - margins[t]), (f"{target}_high", values + margins[t])]
    return columns


def _far_rows(outside: Mask) -> Iterator[str]:
    if (far := outside.nonzero()[0] + 1).size:
        listed = ", ".join(map(str, far[:_SHOWN_ROWS])) + (", ..." if far.size > _SHOWN_ROWS else "")
        yield (
            f"{far.size:,} of {outside.size:,} predictions are for rows far outside the training data,"
            f" and should not be trusted: number {listed}."
        )
