"""`svmfleet.tune`, and the run of a request that it shares with the command line."""

import os
from collections.abc import Iterator, Sized
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.errors import InputError
from svmfleet.folder.resuming import kept_journal
from svmfleet.folder.writing import check_free, claimed_folder
from svmfleet.options.definitions import Options
from svmfleet.options.jobfile import with_job_file
from svmfleet.options.request import Request, Splits, request_from_table
from svmfleet.options.units import parse_size
from svmfleet.result import Result
from svmfleet.running import Dask, Fleet, Local, OnProgress, run_job
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.read.files import read_table

# The options that may be a value a row instead, and what `from_arrays` calls them.
_PER_ROW = {"weight": "weight", "group": "group", "folds": "fold", "time_column": "time"}


def tune(
    X: Any = None,
    y: Any = None,
    *,
    job: str | os.PathLike[str] | None = None,
    master: str | None = None,
    token: str | None = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> Result:
    """Search for the best model of `y` from `X`, and fit it on all rows.

    `X` is an array, a list of rows, or a pandas or polars frame. Without `y`, it is a frame or the path of a
    table, and `target` names its columns. `options` are those of `svmfleet tune`, with underscores, and
    `params` and `settings` are dicts. Besides:

    - `folds` is a count, a fold label a row, or a list of (training rows, validation rows) positions.
    - `weight`, `group` and `time_column` are column names, or a value a row.
    - `test` is a path, a frame, or a pair (X, y).
    - `master` is the HOST:PORT of a fleet, whose `token` is by default SVMFLEET_TOKEN.
    - `progress` is called some ten times a second with the stage, fraction, evaluations and best score.

    Nothing is written unless `out` names a folder. Bad input raises `svmfleet.InputError`.
    """
    from_file = X is None or isinstance(X, str | os.PathLike)
    splits = _take_splits(options)
    per_row = {} if from_file else _take_per_row(options, X)
    test = None if isinstance(options.get("test"), str | os.PathLike) else options.pop("test", None)
    chosen = with_job_file(job, options | {"data": X} if from_file and X is not None else options)
    where = place(chosen, master, token)
    check_free(chosen.out, chosen.overwrite)
    if not from_file:
        chosen = structs.replace(chosen, data=None)
        table = from_arrays(X, y, options=chosen, **per_row)
    elif chosen.data is None or y is not None:
        raise InputError("Give X and y, or a frame or a table's path with target= naming its columns.")
    else:
        table = read_table(chosen.data, chosen)
    if test is not None:
        test = from_arrays(*(test if isinstance(test, tuple) else (test,)), options=chosen)
    request = request_from_table(table, chosen, test, splits=splits, column=y is not None and np.ndim(y) == 2)
    if chosen.out is None:
        return _run(request, where, progress)
    return run_into_folder(request, where, chosen, progress)[0]


def place(options: Options, master: str | None = None, token: str | None = None) -> Local | Fleet | Dask:
    """Where the options say that a job runs."""
    memory = None if options.memory is None else parse_size(options.memory)
    if master is None:
        return Local(options.threads, memory) if options.dask is None else Dask(options.dask)
    if options.dask is not None:
        raise InputError("A job runs on a master or on Dask, not on both.")
    from svmfleet.protocol.keys import find_token

    return Fleet(master, token or find_token(), Path(options.data or "").name)


def run_into_folder(
    request: Request, where: Local | Fleet | Dask, options: Options, progress: OnProgress | None
) -> tuple[Result, Path]:
    with claimed_folder(request, options.out, options.overwrite) as folder, ExitStack() as stack:
        if not isinstance(where, Fleet):  # a master keeps a journal of its own
            where = replace(
                where, journal=stack.enter_context(kept_journal(request, folder, options.overwrite))
            )
        result = _run(request, where, progress)
        result.save(folder, overwrite=options.overwrite)
    return result, folder


def _run(request: Request, where: Local | Fleet | Dask, progress: OnProgress | None) -> Result:
    attachment = request.packed() if isinstance(where, Fleet) else b""
    return Result(request, run_job(request.job, request.data, where, attachment, progress))


def _take_splits(options: dict[str, Any]) -> Splits | None:
    if isinstance(options.get("folds"), Iterator):
        options["folds"] = list(options["folds"])
    match options.get("folds"):
        case [[Sized() as train, Sized()], *_] if not isinstance(train, str):
            splits: Splits = options.pop("folds")
            return splits
    return None


def _take_per_row(options: dict[str, Any], X: Any) -> dict[str, Any]:
    taken = {}
    for name, keyword in _PER_ROW.items():
        value = options.get(name)
        if isinstance(value, Sized) and not isinstance(value, str):
            # Only `group` may also be a list of columns, and such a list is not as long as the table.
            columns = (
                name == "group" and isinstance(value, list | tuple) and len(value) != len(from_arrays(X))
            )
            if not columns:
                taken[keyword] = options.pop(name)
    return taken
