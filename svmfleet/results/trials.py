"""Candidates and trials in the user's terms, and the columns of trials.csv."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from svmfleet.core import candidate as core
from svmfleet.core.jobs.job import Job
from svmfleet.core.search import ranges
from svmfleet.tables.schema import Schema


@dataclass(frozen=True)
class Trial:
    """A scored candidate. Unless its status is "ok", its scores are NaN."""

    params: dict[str, Any]
    kernel: str
    score: float
    status: core.Status
    target_scores: dict[str, float]  # of the targets that it was tried for
    dropped_features: tuple[str, ...]
    preprocessing: dict[str, Any]  # where it differs from the default
    full: bool  # False for a screening, on fewer rows or folds or to a looser tolerance, which cannot win
    rows: int
    folds: int | None
    tolerance: float
    origin: str
    model: str | None  # where the search chose it
    cells: int | None  # the rows of one, where it was fitted in cells


def parameters(candidate: core.Candidate, job: Job) -> dict[str, Any]:
    """Those that the candidate's model and kernel have."""
    names = ranges.parameters(job, candidate.kernel, candidate.model(job.model))
    widths = {"widths": list(candidate.widths)} if candidate.widths else {}
    return {name: candidate.value(name) for name in names} | widths


def dropped_features(candidate: core.Candidate, schema: Schema) -> tuple[str, ...]:
    return tuple(schema.features[feature] for feature in candidate.dropped)


def describe_trial(trial: core.Trial, job: Job, schema: Schema) -> Trial:
    candidate = trial.candidate
    return Trial(
        params=parameters(candidate, job),
        kernel=candidate.kernel,
        score=trial.score,
        status=trial.status,
        target_scores=schema.target_scores(trial.targets, trial.target_scores),
        dropped_features=dropped_features(candidate, schema),
        preprocessing=msgspec.to_builtins(candidate.preprocessing),
        full=trial.full,
        rows=trial.rows,
        folds=trial.folds or len(trial.fold_losses) or None,
        tolerance=trial.tolerance,
        origin=trial.origin,
        model=candidate.recipe.model if candidate.recipe else None,
        cells=candidate.cells or None,
    )


def trial_columns(trials: Sequence[Trial], targets: Sequence[str]) -> list[tuple[str, list[Any]]]:
    """A column that would be blank throughout is left out."""
    names = dict.fromkeys(name for trial in trials for name in trial.params)
    columns = {name: [_cell(trial.params.get(name)) for trial in trials] for name in names}
    for name in ("kernel", "score", "status"):
        columns[name] = [getattr(trial, name) for trial in trials]
    scored = dict.fromkeys(name for trial in trials for name in trial.target_scores)
    if not scored.keys() <= set(targets):  # a forecast's steps were tuned separately
        targets = list(scored)
    if len(targets) > 1:
        for target in targets:
            columns[f"score_{target}"] = [trial.target_scores.get(target, math.nan) for trial in trials]
        columns["targets"] = [
            "; ".join(trial.target_scores) if len(trial.target_scores) < len(targets) else None
            for trial in trials
        ]
    for name in (
        "dropped_features",
        "preprocessing",
        "full",
        "rows",
        "folds",
        "tolerance",
        "origin",
        "model",
        "cells",
    ):
        columns[name] = [_cell(getattr(trial, name)) for trial in trials]
    return [(name, cells) for name, cells in columns.items() if any(cell is not None for cell in cells)]


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = [f"{name}={item}" for name, item in value.items()]
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    return None if value == "" else value
