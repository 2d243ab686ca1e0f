"""Runs the source papers' experiments from the job files here, and prints their tables as Markdown."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import click
import numpy as np

import svmfleet
from svmfleet.compare import run as compare
from svmfleet.compare.output import spread
from svmfleet.compare.run import Standing
from svmfleet.options.definitions import Options
from svmfleet.options.jobfile import with_job_file
from svmfleet.running import Local

Table = Iterator[list[str]]  # the heading, then the rows

HERE = Path(__file__).parent
CRITERIA = ("homogenised-mse", "nmse", "r", "mahalanobis")
SEARCHES = ("bfs", "ga", "pso")
PUBLISHED = {  # homogenised CV scores, for each of SEARCHES
    ("eps", "rbf"): ("5053.86", "5384.09", "5124.87"),
    ("eps", "sigmoid"): ("5308.93", "5502.86", "infinite"),
    ("nu", "rbf"): ("5232.81", "5350.07", "9887.98"),
    ("nu", "sigmoid"): ("5310.3", "8641.72", "4.70e6"),
}


def options_of(job: str, data: Path, **changes: Any) -> Options:
    """A job file's options, with its table taken from the data folder."""
    file = HERE / f"{job}.toml"
    table = data / Path(with_job_file(file, {}).data or "").name
    return with_job_file(file, {"data": table, **changes})


def standings(options: Options, seeds: int = 1, hold_out: bool = False) -> list[Standing]:
    return [compare.run(entry, Local(threads=1)) for entry in compare.prepare(options, {}, seeds, hold_out)]


def multi_output(data: Path) -> Table:
    yield ["Model", "Kernel", "Search", "Published", *CRITERIA, "Evaluations", "Seconds"]
    for model, kernel, search in product(("eps", "nu"), ("rbf", "poly", "sigmoid"), SEARCHES):
        job = f"multi-output/{model}-{kernel}-{search}"
        runs = [standings(options_of(job, data, metric=metric))[0] for metric in CRITERIA]
        published = PUBLISHED.get((model, kernel), "---")[SEARCHES.index(search)]
        scores = [spread([run.cv_score]) for run in runs]
        cost = [spread([runs[0].evaluations]), spread([runs[0].seconds], 2)]
        yield [f"{model}-svr", kernel, search, published, *scores, *cost]


def bias_and_selection(data: Path) -> Table:
    yield ["Model", "Published test MSE", "CV MSE", "Nested MSE", "Features dropped"]
    for name, published, changes in (
        ("one bias", "0.918", {}),
        ("a bias per target", "6.49 (a sum; mean 0.72)", {"outputs": "shared-params"}),
        ("one bias, selected features", "0.790", {"select_features": True}),
    ):
        job = HERE / "multi-output/eps-rbf-bfs.toml"
        results = [
            svmfleet.tune(
                data / "papir_2.arff", job=job, metric="mse", estimate=True, seed=seed, **changes
            ).summary
            for seed in range(3)
        ]
        searched = spread(result["best"]["search_score"] for result in results)
        nested = spread(mse(result["estimate"].values()) for result in results)
        yield [name, published, searched, nested, spread(len(r["best"]["dropped_features"]) for r in results)]
    for name in ("constant", "linear"):
        errors = [[target["baselines"][name] for target in r["estimate"].values()] for r in results]
        yield [f"baseline: {name}", "-", "-", spread(map(mse, errors)), "-"]


def parallel(data: Path) -> Table:
    yield ["Search", "Published", "homogenised-mse", "Evaluations", "Seconds"]
    for name, job, published in (("8 regions", "bfs", "5324.77"), ("8 islands", "ga", "4990.78")):
        runs = standings(options_of(f"multi-output/parallel-{job}", data), 3)
        yield [name, published, spread(run.cv_score for run in runs), *costs(runs)]


def uniform_design(data: Path) -> Table:
    yield ["Table", "Search", "CV accuracy, %", "Test accuracy, %", "Evaluations", "Seconds"]
    searches = {"uniform": 20, "grid": 400, "ga": 200, "pso": 200}
    for table, (search, budget) in product(("zoo", "iris", "wine", "heart"), searches.items()):
        runs = standings(options_of(f"uniform-design/{table}", data, search=search, budget=budget), 10, True)
        accuracies = [
            spread((100 * getattr(r, name) for r in runs), 3) for name in ("cv_score", "test_score")
        ]
        yield [table, search, *accuracies, *costs(runs)]


def pca_swarm(data: Path) -> Table:
    yield ["Set-up", "C", "epsilon", "gamma", "CV MSE", "Test MSE"]
    yield ["published", "375.754", "0.175", "not given", "7.4801", "-"]
    rows = np.loadtxt(data / "housing.data")
    train, test = ((part[:, :-1], part[:, -1]) for part in (rows[:352], rows[-100:]))
    free = {"gamma": "0.001:1:log"}
    for name, changes in (
        ("the published C and epsilon", {"params": {"C": 375.754, "epsilon": 0.175}}),
        ("the same, gamma searched", {"params": {"C": 375.754, "epsilon": 0.175, **free}}),
        ("the swarm", {}),
        ("the swarm, gamma searched too", {"params": free}),
        ("the same with all 13 components", {"params": free, "pca": 13}),
    ):
        result = svmfleet.tune(*train, test=test, job=HERE / "pca-swarm/housing.toml", **changes)
        found = [result.best_params[parameter] for parameter in ("C", "epsilon", "gamma")]
        yield [
            name,
            *(f"{value:.4g}" for value in (*found, result.best_score, result.summary["test"]["score"])),
        ]
    yield ["baseline: the training mean", *"----", f"{np.mean((test[1] - train[1].mean()) ** 2):.4g}"]


def recency(data: Path) -> Table:
    names = ("oldest_weight", "weight_power", "tube_power")
    yield ["Series", "Weights", "CV RMSE", "Test RMSE", *names]
    for series in ("sunspots", "electricity", "dax"):
        source = Path(options_of(f"recency/{series}", data).data or "")
        heading, *lines = source.read_text().splitlines()
        for name, values in {"plain": (1, 1, 0), "linear": (0, 1, 1), "searched": ()}.items():
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, source.name).write_text("\n".join([heading, *lines[-2000:]]))
                fixed = dict(zip(names, values, strict=False))
                options = options_of(f"recency/{series}", Path(folder), params=fixed, budget=1000)
                (entry,) = compare.prepare(options, {}, seeds=1)
            run = compare.run(entry, Local(threads=1))
            scores = (run.cv_score, run.test_score, *(run.params[name] for name in names))
            yield [series, name, *(f"{value:.4g}" for value in scores)]
        test = entry.request.attachment.test
        yield [
            series,
            "baseline: last value",
            "-",
            f"{np.mean(test.y**2) ** 0.5:.4g}",
            *"---",
        ]


def mse(errors: Iterable[dict[str, float]]) -> float:
    return fmean(target["rmse"] ** 2 for target in errors)


def costs(runs: list[Standing]) -> list[str]:
    return [f"{fmean(run.evaluations for run in runs):.0f}", spread([fmean(run.seconds for run in runs)], 2)]


EXPERIMENTS: dict[str, Callable[[Path], Table]] = {
    "multi-output": multi_output,
    "bias-and-selection": bias_and_selection,
    "parallel": parallel,
    "uniform-design": uniform_design,
    "pca-swarm": pca_swarm,
    "recency": recency,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--update",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Markdown page in which each table replaces the one after <!-- NAME -->.",
)
def main(data: Path, names: tuple[str, ...], update: Path | None) -> None:
    """Run the named experiments, or all of them, on the tables in the folder DATA."""
    for name in names or EXPERIMENTS:
        click.echo(f"\n<!-- {name} -->")
        try:
            table = "".join(markdown(EXPERIMENTS[name](data)))
        except (svmfleet.InputError, OSError) as error:
            raise click.UsageError(str(error)) from None
        if update:
            page = update.read_text("utf-8")
            update.write_text(re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{table}", page), "utf-8")


def markdown(table: Table) -> Iterator[str]:
    """Each line is printed as soon as its row is ready."""
    for number, row in enumerate(table):
        text = f"| {' | '.join(row)} |\n" + ("" if number else f"{'| --- ' * len(row)}|\n")
        click.echo(text, nl=False)
        yield text


if __name__ == "__main__":
    main()
