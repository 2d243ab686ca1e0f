"""`svmfleet predict`."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from svmfleet.cli.flags import flags
from svmfleet.cli.terminal import reader_may_leave, tell
from svmfleet.core.errors import InputError
from svmfleet.options.definitions import make_options
from svmfleet.tables.options import ReadOptions

if TYPE_CHECKING:
    from svmfleet.core.data import Floats
    from svmfleet.model.model import Model

_SHOWN_ROWS = 8


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--out", metavar="FILE", help="A .csv or .xlsx file. Default: CSV on standard output.")
@click.option("--keep", multiple=True, metavar="COLS", help="Columns of DATA to copy beside the predictions.")
@click.option(
    "--interval",
    type=float,
    metavar="LEVEL",
    help="Add the ends of intervals that hold this share of true values, such as 0.9, and outside_training.",
)
@click.option(
    "--outside-training",
    is_flag=True,
    help="Add the column outside_training: true for a row that lies far from the training rows.",
)
@flags(*ReadOptions.__struct_fields__)
def predict(
    model_path: str,
    data: str,
    out: str | None,
    keep: tuple[str, ...],
    interval: float | None,
    outside_training: bool,
    **reading: Any,
) -> None:
    """Predict new rows with a saved model.

    MODEL is a model file or its result folder. DATA's columns are matched by name, or by position if it has
    no header. For a forecast, DATA is the history, and the predictions go past its last row.
    """
    from svmfleet.model.model import FILE_NAME, load
    from svmfleet.storage import drafts
    from svmfleet.tables.dataset.encode import encode
    from svmfleet.tables.read.files import read_table
    from svmfleet.tables.write import write_csv, write_table

    inputs = data, model_path, os.path.join(model_path, FILE_NAME)
    if out is not None and any(_same_file(out, source) for source in inputs):
        raise InputError(f"--out {out} would replace an input. Choose another file.")
    model = load(model_path)
    margins = None if interval is None else model.margins(interval)
    encoded = encode(read_table(data, make_options(reading)), model.schema, keep)
    columns = [*encoded.carried, *_predictions(model, encoded.x, margins)]
    outside = model.extent.outside(encoded.x)
    if outside_training or interval is not None:
        columns.append(("outside_training", outside))
    if out is not None:
        with drafts([Path(out)]) as (draft,):
            write_table(draft, columns)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        with reader_may_leave(sys.stdout):
            write_csv(sys.stdout, columns)
    tell(*(f"Note: {note}" for note in encoded.notes))
    if (far := outside.nonzero()[0] + 1).size:
        listed = ", ".join(map(str, far[:_SHOWN_ROWS])) + (", ..." if far.size > _SHOWN_ROWS else "")
        tell(
            f"Note: {far.size:,} of {outside.size:,} predictions are for rows far outside the training data,"
            f" and should not be trusted: number {listed}."
        )


def _predictions(model: "Model", x: "Floats", margins: "Floats | None") -> list[tuple[str, Any]]:
    columns = []
    for t, values in enumerate(model.schema.decode(model.fitted.predict(x)).T):
        target = model.targets[t]
        columns.append((f"{target}_predicted", values))
        if margins is not None:
            columns += [(f"{target}_low", values - margins[t]), (f"{target}_high", values + margins[t])]
    return columns


def _same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
