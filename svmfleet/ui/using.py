"""A finished model on the page: what it can do, and its predictions for a file."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from svmfleet.model.model import FILE_NAME, Model, load
from svmfleet.model.predictions import Extras, Predictions, predict_encoded
from svmfleet.options.jobfile import with_job_file
from svmfleet.tables.dataset.encode import encode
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
    path = upload or kept_table(folder)
    predictions, extras = _predict(folder, path, asked)
    table, columns = tables.read(path, page_options(asked.options)), list(predictions.columns)
    if asked.copy and len(table.names) > _SHOWN_COPIES + 1 and not model_of(folder).schema.forecast:
        columns[_SHOWN_COPIES : len(table.names)] = [("…", ["…"] * min(len(table), _SHOWN_ROWS))]
    del columns[_SHOWN_COLUMNS:]
    flags = {name: value or None for name, value in structs.asdict(extras).items()}
    return {
        "table": path.name,
        "rows": len(columns[0][1]),
        "sheets": table.sheets,
        "columns": [{"name": name, "cells": tables.texts(cells[:_SHOWN_ROWS])} for name, cells in columns],
        "notes": predictions.notes,
        "command": command(
            "predict", [FILE_NAME, path.name], asked.options | flags | {"out": "predictions.csv"}
        ),
    }


def predictions_file(folder: Path, upload: Path | None, asked: Asked, suffix: str) -> bytes:
    predictions, _ = _predict(folder, upload or kept_table(folder), asked)
    return tables.table_file(predictions.columns, suffix)


def _predict(folder: Path, path: Path, asked: Asked) -> tuple[Predictions, Extras]:
    model, table = model_of(folder), tables.read(path, page_options(asked.options))
    extras = structs.replace(asked.extras, keep=(f"1-{len(table.names)}",) if asked.copy else ())
    return predict_encoded(model, encode(table, model.schema, extras.keep), extras), extras
