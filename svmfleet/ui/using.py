"""A finished model on the page: what it can do, and its predictions for a file."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from svmfleet.model.model import FILE_NAME, Model, load
from svmfleet.model.predictions import Extras, Predictions, predict_file
from svmfleet.options.jobfile import with_job_file
from svmfleet.tables.read.files import read_new_rows
from svmfleet.tables.table import Table
from svmfleet.ui import tables
from svmfleet.ui.commands import command, search_command
from svmfleet.ui.controls import page_options
from svmfleet.ui.folder import inside
from svmfleet.ui.records import read_record
from svmfleet.ui.runs import DATA, kept_table

_SHOWN_ROWS, _SHOWN_COLUMNS = 12, 60
_SHOWN_COPIES = 2  # of the file's own columns, so that the predictions are in view


class Asked(Struct, frozen=True):
    upload: str | None = None  # None for the table that the model was tuned on
    options: dict[str, Any] = {}  # how to read it
    copy: bool = False  # its columns go beside the predictions
    extras: Extras = Extras()


def model_of(folder: Path) -> Model:
    file = inside(folder, FILE_NAME)
    return _model(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=2)
def _model(file: Path, modified: int) -> Model:
    return load(file)


def about(folder: Path) -> dict[str, Any]:
    model, record = model_of(folder), read_record(folder)
    options = with_job_file(inside(folder, "job.toml"), {})
    return {
        "folder": str(folder),
        "files": sorted(path.name for path in folder.iterdir() if path.is_file()),
        "command": search_command(options, record.master if record else None),
        "has_table": (folder / DATA).is_dir() and record is not None,
        "reading": tables.reading(options),
        "targets": model.targets,
        "classes": [str(label) for label in model.schema.classes],
        "forecast": model.schema.forecast is not None,
    }


def preview(folder: Path, upload: Path | None, asked: Asked) -> dict[str, Any]:
    model, path = model_of(folder), upload or kept_table(folder)
    table, extras, predictions = _predict(model, path, asked)
    columns = list(predictions.columns)
    if asked.copy and len(table.names) > _SHOWN_COPIES + 1 and not model.schema.forecast:
        columns[_SHOWN_COPIES : len(table.names)] = [("…", ["…"] * min(len(table), _SHOWN_ROWS))]
    flags = {name: value or None for name, value in structs.asdict(extras).items()}
    return {
        "rows": len(columns[0][1]),
        "sheets": table.sheets,
        "columns": [
            {"name": name, "cells": tables.texts(cells[:_SHOWN_ROWS])}
            for name, cells in columns[:_SHOWN_COLUMNS]
        ],
        "notes": predictions.notes,
        "command": command(
            "predict", [FILE_NAME, path.name], asked.options | flags | {"out": "predictions.csv"}
        ),
    }


def predictions_file(folder: Path, upload: Path | None, asked: Asked, suffix: str) -> bytes:
    *_, predictions = _predict(model_of(folder), upload or kept_table(folder), asked)
    return tables.table_file(predictions.columns, suffix)


def _predict(model: Model, path: Path, asked: Asked) -> tuple[Table, Extras, Predictions]:
    how = page_options(asked.options)
    table = read_new_rows(path, how, model.schema)  # for its sheets and its width
    extras = structs.replace(asked.extras, keep=(f"1-{len(table.names)}",) if asked.copy else ())
    return table, extras, predict_file(model, path, how, extras)
