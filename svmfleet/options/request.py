"""From options and a table to a job for the core, with what its result needs to speak the user's terms."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import TRAIN, VALIDATE, Dataset, Floats, Ints
from svmfleet.core.errors import InputError, SvmfleetError, TargetError
from svmfleet.core.folds import fold_kind
from svmfleet.core.jobs.checks import check
from svmfleet.core.jobs.job import Job
from svmfleet.core.metrics import default_metric
from svmfleet.core.model_kinds import MODELS, default_model
from svmfleet.options.definitions import JobOptions
from svmfleet.options.params import parse_params
from svmfleet.options.units import parse_duration
from svmfleet.protocol import codec
from svmfleet.tables.dataset.encode import encode_test
from svmfleet.tables.dataset.prepare import prepare
from svmfleet.tables.dataset.repeats import repeated_rows
from svmfleet.tables.forecast.history import History
from svmfleet.tables.forecast.origins import Origins
from svmfleet.tables.options import TaskName
from svmfleet.tables.read.files import read_new_rows, read_table
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted

Splits = Sequence[tuple[Any, Any]]  # the positions of each split's training rows and validation rows


class TestRows(Struct, frozen=True, eq=False):
    x: Floats
    y: Floats  # a class that training never saw has the code after the last
    rows: Ints  # their numbers in the user's file
    last: Floats | None = None  # for a forecast with no origins, each target's latest known value
    origins: Origins | None = None  # of a forecast


class Attachment(Struct, frozen=True, eq=False):
    """A master stores this with the job, so that any PC can collect the result. Fields are only added."""

    options: JobOptions
    schema: Schema
    rows: Ints  # the number in the user's file of each row of the data set
    last: Floats | None  # for a forecast with no history, each target's latest known value at each row
    test: TestRows | None
    understood: tuple[str, ...]
    hints: tuple[str, ...]
    flat: bool  # whether predictions are a vector rather than a matrix
    format: int = 1
    history: History | None = None  # of a forecast
    left_out: tuple[str, ...] = ()  # the lines of `understood` that belong among the notes
    repeats: bool = False  # the data set's groups are not the user's, but rows with the same features


@dataclass(frozen=True)
class Request:
    job: Job
    data: Dataset
    attachment: Attachment

    def packed(self) -> bytes:
        return codec.encode(self.attachment)

    @classmethod
    def unpack(cls, job: Job, data: Dataset, packed: bytes) -> Self:
        try:
            return cls(job, data, codec.decode(packed, Attachment))
        except codec.DecodeError as error:
            raise SvmfleetError(f"This svmfleet cannot read the job's description ({error}).") from None


def request_from_files(options: JobOptions) -> Request:
    if options.data is None:
        raise InputError("No data: give a table as DATA, or as `data` in the job file.")
    return request_from_table(read_table(options.data, options), options)


def request_from_table(
    table: Table,
    options: JobOptions,
    test_table: Table | None = None,
    *,
    splits: Splits | None = None,
    column: bool = False,
) -> Request:
    """Raises InputError for whatever can be refused before the search. `column` keeps one target a matrix."""
    prepared = prepare(table, options, _task(options))
    schema, data, hints = prepared.schema, prepared.data, tuple(prepared.hints)
    if splits is not None:
        data = structs.replace(
            data, roles=np.ascontiguousarray(_roles(splits, len(table))[:, prepared.index])
        )
    understood = prepared.summary
    repeats = repeated_rows(data) if fold_kind(data).shuffled and data.group is None else None
    if repeats is not None:
        data = structs.replace(data, group=repeats)
        count = counted(len(repeats) - int(repeats.max()) - 1, "row")
        understood += (f"Kept in one fold with another that has the same features: {count}.",)
    job = make_job(options, bool(data.classes), prepared.gap)
    _check_by_name(job, data, schema)
    test = None
    if options.test_sheet is not None and options.test is None:
        raise InputError("--test-sheet needs --test, which may name the same workbook as the data.")
    if test_table is None and options.test is not None:
        test_table = _read_test(options.test, options, schema)
    if test_table is not None:
        encoded = encode_test(test_table, schema, table)
        test = TestRows(encoded.x, encoded.y, encoded.rows, origins=encoded.origins)
        hints += tuple(f"In the test file: {note}" for note in encoded.notes)
        if np.array_equal(test.x, data.x, equal_nan=True):
            hints += ("The test rows are the training rows, so their score says nothing about new rows.",)
    flat = len(schema.targets) == 1 and not column
    return Request(
        job,
        data,
        Attachment(
            _kept(options),
            schema,
            prepared.rows,
            None,
            test,
            understood,
            hints,
            flat,
            history=prepared.history,
            left_out=prepared.left_out,
            repeats=repeats is not None,
        ),
    )


def make_job(options: JobOptions, classes: bool, least_gap: int = 0) -> Job:
    open_ended = not (options.model or options.kernel or options.params or options.outputs == "shared-bias")
    return Job(
        model=options.model or default_model(classes),
        any_model=options.model is None,
        blend=options.search == "auto" and open_ended if options.blend is None else options.blend,
        cells=options.cells,
        kernel=options.kernel,
        outputs=options.outputs,
        search=options.search,
        params=parse_params(options.params),
        settings=dict(sorted(options.settings.items())),
        metric=options.metric or default_metric(classes, options.class_weight == "balanced"),
        folds=options.folds,
        gap=max(options.gap, least_gap),
        preprocessing=_preprocessing(options),
        balanced=options.class_weight == "balanced",
        recency=options.recency,
        select_features=options.select_features,
        effort=options.effort,
        budget=options.budget,
        time_limit=None if options.time_limit is None else parse_duration(options.time_limit),
        seed=options.seed,
        estimate=options.effort != "quick" if options.estimate is None else options.estimate,
    )


def _task(options: JobOptions) -> TaskName | None:
    """The one that the options name or imply, if they do."""
    kind = MODELS[options.model] if options.model else None
    if kind and kind.for_classes != kind.for_values:
        if options.task and (options.task == "classes") != kind.for_classes:
            raise InputError(f"--model {options.model} does not suit --task {options.task}.")
        return "classes" if kind.for_classes else "regression"
    return options.task


def _check_by_name(job: Job, data: Dataset, schema: Schema) -> None:
    """The core knows the targets by number only."""
    try:
        check(job, data)
    except TargetError as error:
        raise InputError(error.wording.format(repr(schema.outputs[error.target]))) from None


def _read_test(path: str, options: JobOptions, schema: Schema) -> Table:
    """As the data are read, except that a file of another type has its own format and sheet."""
    sheet, kind = options.sheet, options.format
    if Path(path).suffix.lower() != Path(options.data or path).suffix.lower():
        sheet = kind = None
    how = structs.replace(options, sheet=options.test_sheet or sheet, format=kind)
    return read_new_rows(path, how, schema, scored=True)


def _preprocessing(options: JobOptions) -> Preprocessing | None:
    if options.scale_x is None and options.scale_y is None and options.pca is None:
        return None
    pca = options.pca or 0.0
    if pca > 1 and pca != int(pca):
        raise InputError(f"pca must be a share under 1 or a whole number of components, not {pca:g}.")
    how = Preprocessing(scale_y=options.scale_y or "standard", pca=pca)
    match (options.scale_x or "standard").split(":"):
        case ["standard" | "minmax" | "none" as name]:
            return structs.replace(how, scale_x=name)
        case ["minmax", low, high] if 0 < _number(high) - _number(low) < math.inf:
            return structs.replace(how, scale_x="minmax", low=float(low), high=float(high))
    raise InputError(
        f"scale_x must be standard, none, minmax or minmax:LOW:HIGH with LOW under HIGH,"
        f" not {options.scale_x!r}."
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _roles(splits: Splits, rows: int) -> Ints:
    roles = np.zeros((len(splits), rows), np.int64)
    for number, (role, (train, validation)) in enumerate(zip(roles, splits, strict=True), start=1):
        sides = [np.flatnonzero(s) if s.dtype == bool else s for s in map(np.asarray, (train, validation))]
        if not all(s.dtype.kind in "iu" and ((s >= 0) & (s < rows)).all() for s in sides):
            raise InputError(f"Split {number} must be two lists of row positions from 0 to {rows - 1}.")
        role[sides[0]] = TRAIN
        if role[sides[1]].any():
            raise InputError(f"Split {number} has rows that both train and validate.")
        role[sides[1]] = VALIDATE
        if np.count_nonzero(role) < sides[0].size + sides[1].size:
            raise InputError(f"Split {number} lists a row twice. To count a row more, give it a weight.")
    return roles


def _kept(options: JobOptions) -> JobOptions:
    """The options that decide the result, with paths that hold from any working directory."""
    values = {name: getattr(options, name) for name in JobOptions.__struct_fields__}
    for name in ("data", "test"):
        if values[name] not in (None, "-"):
            values[name] = os.path.abspath(values[name])
    return JobOptions(**values)
