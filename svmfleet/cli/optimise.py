"""`svmfleet optimise`."""

from typing import Any

import click

from svmfleet.cli.table_output import check_not_an_input, deliver_table


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--maximise", "--maximize", multiple=True, metavar="COLS", help="Targets or features to raise.")
@click.option("--minimise", "--minimize", multiple=True, metavar="COLS", help="Targets or features to lower.")
@click.option(
    "--require", multiple=True, metavar="LIMIT", help='Such as "COL<=4", "COL>=2.5" or the band COL=2.5:4.'
)
@click.option("--fix", multiple=True, metavar="COL=VALUE", help="Hold a feature at a value or a category.")
@click.option("--range", multiple=True, metavar="COL=LOW:HIGH", help="Keep a feature between two values.")
@click.option(
    "--chance",
    type=float,
    default=0.9,
    help="The least chance that a run meets each requirement. It sets the margin from a limit. Default: 0.9.",
)
@click.option("--count", type=int, help="The most settings to list. Default: 5, or 9 for several aims.")
@click.option("--interval", type=float, metavar="LEVEL", help="The level of the intervals. Default: 0.9.")
@click.option("--out", metavar="FILE", help="A .csv or .xlsx file. Default: CSV on standard output.")
def optimise(model_path: str, out: str | None, **wanted: Any) -> None:
    """Find the settings that meet a specification.

    MODEL is a model file or its result folder. The settings are like the training rows, best first.
    With several aims they are the trade-off between them, and the first is the even compromise.
    """
    from svmfleet.model.model import load

    check_not_an_input(out, model_path)
    settings = load(model_path).optimise(**wanted)
    deliver_table(out, settings.columns, settings.notes)
