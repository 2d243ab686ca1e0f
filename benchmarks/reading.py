"""Reading a numeric CSV into a data set, against pandas.read_csv, and how the cost grows with the rows.

Each reader has a process of its own, so that its peak memory is its own, and is timed after its imports, as
the best of three. Our time includes typing and checking the columns and looking for hints.
"""

import multiprocessing
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.harness import Row, timed

ROWS, COLUMNS = 200_000, 50


def run(data: Path) -> Iterator[Row]:
    import polars as pl

    values = np.random.default_rng(0).normal(size=(ROWS, COLUMNS))
    frame = pl.DataFrame(values, schema=[f"c{column}" for column in range(COLUMNS)])
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for digits, note in ((4, "4 decimals"), (None, "17 digits")):
            frame.write_csv(path, float_precision=digits)
            large, peer = _measure(_ours, path), _measure(_pandas, path)
            name = f"read a CSV of {ROWS:,} × {COLUMNS}"
            yield Row(name, large[0], peer[0], "pandas.read_csv", note=note)
        frame.head(ROWS // 10).write_csv(path)
        small = _measure(_ours, path)
        table = 3000 * values[:, :10]
        pl.DataFrame(table, schema=frame.columns[:10]).write_csv(path, float_precision=2)
        clean = _measure(_ours, path)
        path.write_text(_messy(table), "utf-8", newline="\r\n")
        yield Row(f"read a messy CSV of {ROWS:,} × 10", _measure(_ours, path)[0], clean[0], "a clean one")
        pl.DataFrame(np.tile(table, (5, 1)), schema=frame.columns[:10]).write_csv(path, float_precision=4)
        for ours, peer, unit in zip(_measure(_ours, path), _measure(_pandas, path), ("s", "MB"), strict=True):
            yield Row(f"read a CSV of {5 * ROWS:,} × 10", ours, peer, "pandas.read_csv", unit)
    for ours, tenth, unit in zip(large, small, ("s", "MB"), strict=True):
        yield Row("read ten times the rows", ours, 10 * tenth, f"10 × {ROWS // 10:,} rows", unit)


def _messy(values: np.ndarray) -> str:
    """With a title, units, comments, blanks, a footnote, and quoted numbers such as 1.234,56."""
    lines = ["Trials of June", "", ";".join(f"c{column}" for column in range(10)), ";".join(["(kg)"] * 10)]
    german = str.maketrans(",.", ".,")
    for number, row in enumerate(values.tolist()):
        cells = [f'"{value:,.2f}"'.translate(german) for value in row]
        cells[3], cells[4] = cells[3] if number % 7 else "n/a", cells[4].strip('"') + " °C"
        lines += [";".join(cells)] if number % 1000 else ["# a new batch", "", ";".join(cells)]
    return "\n".join([*lines, "", "Source: the plant's log"])


def _ours(path: Path) -> Callable[[], object]:
    import svmfleet.tables.read.text  # noqa: F401
    from svmfleet.tables.dataset.prepare import prepare
    from svmfleet.tables.options import TableOptions
    from svmfleet.tables.read.files import read_table

    options = TableOptions(target=("c0",))
    return lambda: prepare(read_table(path, options), options, None).data.x.shape


def _pandas(path: Path) -> Callable[[], object]:
    import pandas as pd

    return lambda: pd.read_csv(path).shape


def _measure(reader: Callable[[Path], Callable[[], object]], path: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_cost, reader, path).result()


def _cost(reader: Callable[[Path], Callable[[], object]], path: Path) -> tuple[float, float]:
    """Seconds, and the most megabytes added to the process."""
    read, process, done = reader(path), psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    seconds, _ = timed(read, 3)
    done.set()
    return seconds, (max(sizes) - sizes[0]) / 1e6
