"""python -m benchmarks DATA_FOLDER [NAME...]: print the named benchmarks, or all, as Markdown tables."""

import importlib
import pkgutil
import warnings
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

SUPPORT = {"__main__", "datasets", "harness", "peers", "rivals"}
NAMES = [
    found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name not in SUPPORT
]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(data: Path, names: tuple[str, ...]) -> None:
    """Time svmfleet beside its peers on the tables in DATA."""
    for name in names or NAMES:
        module = importlib.import_module(f"benchmarks.{name}")
        click.echo(
            f"\n{module.__doc__}\n\n| Case | svmfleet | Peer | Peer ÷ svmfleet | Note |\n{'| --- ' * 5}|"
        )
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
            for row in module.run(data):
                click.echo(row)


if __name__ == "__main__":
    main()
