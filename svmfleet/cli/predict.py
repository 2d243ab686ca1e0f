"""`svmfleet predict`."""

from typing import Any

import click

from svmfleet.cli.flags import flags
from svmfleet.cli.table_output import check_not_an_input, deliver_table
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
@click.option("--probabilities", is_flag=True, help="For classes, add TARGET_probability_LABEL for each.")
@click.option(
    "--threshold",
    multiple=True,
    metavar="LABEL=P",
    help="Choose this class from this probability up, as in fault=0.1, and never below it.",
)
@flags(*ReadOptions.__struct_fields__)
def predict(
    model_path: str,
    data: str,
    out: str | None,
    keep: tuple[str, ...],
    interval: float | None,
    outside_training: bool,
    probabilities: bool,
    threshold: tuple[str, ...],
    **reading: Any,
) -> None:
    """Predict new rows with a saved model.

    MODEL is a model file or its result folder. DATA's columns are matched by name, or by position if it has
    no header. For a forecast, DATA is the history, and the predictions go past its last row.
    """
    from svmfleet.model.model import load
    from svmfleet.model.predictions import Extras, predict_file

    check_not_an_input(out, model_path, data)
    extras = Extras(
        keep=keep,
        interval=interval,
        outside_training=outside_training,
        probabilities=probabilities,
        threshold=threshold,
    )
    predictions = predict_file(load(model_path), data, make_options(reading), extras)
    deliver_table(out, predictions.columns, predictions.notes)
