"""`svmfleet compare`: searches, kernels, models or criteria side by side."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from svmfleet.cli.flags import F, option_flags, read_options
from svmfleet.cli.fleet import token_option
from svmfleet.cli.progress import ProgressBar
from svmfleet.cli.terminal import aligned, say, say_json, tell
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.options.definitions import Options

if TYPE_CHECKING:
    from svmfleet.compare.run import Comparison, Standing
    from svmfleet.running import Dask, Fleet, Local

_VARIED = {
    "model": "eps-svr,nu-svr",
    "kernel": "rbf,matern",
    "outputs": "shared-params,shared-bias",
    "search": "bfs,ga,pso",
    "metric": "nmse,mae",
}
_DEFAULT_SEARCHES = ["grid", "bfs", "ga", "pso", "uniform", "random"]


def _varied_flags(command: F) -> F:
    for name, example in reversed(_VARIED.items()):
        about = f"One, or several to compare, such as {example}."
        command = click.option(f"--{name}", multiple=True, metavar="NAMES", help=about)(command)
    return command


@click.command()
@_varied_flags
@click.option(
    "--seeds", type=click.IntRange(1), default=5, metavar="N", help="Runs of each variant. Default: 5."
)
@click.option(
    "--hold-out/--no-hold-out",
    default=True,
    help="Without --test, keep a fifth of the rows from the searches and test on them. Default: on.",
)
@click.option("--master", metavar="HOST:PORT", help="Run the searches on this fleet.")
@token_option
@click.option("--json", is_flag=True, help="Print the runs as JSON in place of the table.")
@option_flags(without=(*_VARIED, "estimate", "report", "json"))
def compare(seeds: int, hold_out: bool, master: str | None, token_file: Path | None, **values: Any) -> None:
    """Compare searches, kernels or criteria.

    Every combination of the names given runs with the same rows, folds and budget (default: 200), once for
    each seed. If nothing is given to compare, the named searches are. A --param or a --set goes to the
    variants that have it; --set ga.split_c=1 goes to one search. Writes compare.csv and compare.html.
    """
    given = {
        name: [part.strip() for item in values.pop(name) for part in item.split(",")] for name in _VARIED
    }
    choices = {name: names for name, names in given.items() if names}
    options = read_options(values)
    if options.search == "auto" and "search" not in choices:
        choices["search"] = (
            ["bfs"] if any(len(names) > 1 for names in choices.values()) else _DEFAULT_SEARCHES
        )
    from svmfleet.api import place
    from svmfleet.compare.run import prepare
    from svmfleet.folder.writing import claimed_folder
    from svmfleet.protocol.keys import find_token

    where = place(options, master, find_token(token_file) if master else None)
    comparison = prepare(options, choices, seeds, hold_out)
    first = next(iter(comparison.variants.values()))
    tell(*first.attachment.understood, *(f"Note: {hint}" for hint in first.attachment.hints))
    standings: list[Standing] = []
    with claimed_folder(first, _folder(options), overwrite=True) as folder:
        try:
            _run_all(comparison, where, standings)
        finally:  # after Ctrl-C or a lost master too, the finished runs are kept
            if any(not standing.failure for standing in standings):
                _deliver(comparison, standings, folder, options.json)
    if all(standing.failure for standing in standings):
        raise SvmfleetError(f"Every run failed. {standings[0].failure}")


def _folder(options: Options) -> Path:
    from svmfleet.compare.output import CSV, PAGE

    if options.out is None:
        folders = (Path("svmfleet-compare" + (f"-{number}" if number > 1 else "")) for number in count(1))
        return next(folder for folder in folders if not folder.exists())
    for name in (CSV, PAGE):
        if Path(options.out, name).exists() and not options.overwrite:
            raise InputError(f"{options.out} already holds {name}. Choose another --out, or add --overwrite.")
    return Path(options.out)


def _run_all(comparison: "Comparison", where: "Local | Fleet | Dask", standings: "list[Standing]") -> None:
    from svmfleet.compare.run import run
    from svmfleet.core.strategy import Progress

    def show(progress: Progress) -> None:
        whole = (len(standings) + progress.fraction) / len(comparison)
        before = sum(standing.evaluations for standing in standings)
        stage = "search" if progress.stage == "finish" else progress.stage
        bar(Progress(stage, whole, before + progress.evaluations))

    with ProgressBar() as bar:
        for entry in comparison:
            standings.append(run(entry, where, show))


def _deliver(comparison: "Comparison", standings: "list[Standing]", folder: Path, as_json: bool) -> None:
    from svmfleet.compare.output import table, write_csv
    from svmfleet.compare.page import write_comparison

    write_csv(standings, folder)
    if as_json:
        say_json(standings)
    else:
        say(
            "",
            *aligned(table(standings)),
            "",
            "Figures are the mean ± the standard deviation over the seeds.",
        )
        if comparison.hold_out:
            say("Each seed holds out a fifth of the rows for the test score, the same for every variant.")
    tell(*dict.fromkeys(f"{s.variant} failed: {s.failure}" for s in standings if s.failure))
    try:
        write_comparison(next(iter(comparison.variants.values())), standings, folder)
    except Exception as error:  # the figures are safe already
        tell(f"The page could not be drawn: {error}")
    tell(f"The runs and their chart are in {click.format_filename(folder)}")
