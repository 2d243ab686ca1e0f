"""`svmfleet predict`."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from svmfleet.cli.flags import flags
from svmfleet.cli.terminal import reader_may_leave, tell
from svmfleet.core.errors import InputError
from svmfleet.options.definitions import make_options
from svmfleet.tables.options import ReadOptions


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
    from svmfleet.model.predictions import Extras, predict_file
    from svmfleet.storage import drafts
    from svmfleet.tables.write import write_csv, write_table

    inputs = data, model_path, os.path.join(model_path, FILE_NAME)
    if out is not None and any(_same_file(out, source) for source in inputs):
        raise InputError(f"--out {out} would replace an input. Choose another file.")
    extras = Extras(keep=keep, interval=interval, outside_training=outside_training)
    predictions = predict_file(load(model_path), data, make_options(reading), extras)
    if out is not None:
        with drafts([Path(out)]) as (draft,):
            write_table(draft, predictions.columns)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        with reader_may_leave(sys.stdout):
            write_csv(sys.stdout, predictions.columns)
    tell(*(f"Note: {note}" for note in predictions.notes))


def _same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
