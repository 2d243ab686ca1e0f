"""A guess, before any work, that a named search will take hours."""

import math

from svmfleet.core.data import Dataset
from svmfleet.core.folds import Split, inner_splits, split_rows
from svmfleet.core.jobs.estimate import outer_splits
from svmfleet.core.jobs.job import Job
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.search.choose import default_space
from svmfleet.core.search.cube import free_axes
from svmfleet.core.search.grid import point_counts
from svmfleet.core.search.registry import SEARCHES, parse_settings

_LONG_HOURS = 2  # of one thread
# Seconds of one fit on a desktop processor. The SMO's varies with C, from half of this to eight times.
_SMO_AN_ENTRY = 2e-9  # of the kernel matrix
_CHOLESKY_A_ROW_CUBED = 6e-12


def long_search_warning(job: Job, data: Dataset) -> str | None:
    """Of a job that has passed `check`. auto and a time limit bound their own work."""
    if job.search == "auto" or job.time_limit is not None:
        return None
    root, targets = Split(job.seed, job.gap), data.y.shape[1]
    rows, _ = split_rows(data, root)
    space = default_space(job, data, rows, tuple(range(targets)))
    budget = SEARCHES[job.search].budget(space, parse_settings(job.search, job.settings, space, job.budget))
    candidates = job.budget or budget
    if job.search == "grid":  # which may have fewer points than the budget
        candidates = math.prod(point_counts(free_axes(space), candidates))
    scopes = [root, *outer_splits(job, data)]
    sizes = [
        len(split_rows(data, fold)[0]) for scope in scopes for fold in inner_splits(data, scope, job.folds)
    ]
    hours = candidates * sum(_seconds(job, size, targets) for size in sizes) / 3600
    if hours < _LONG_HOURS:
        return None
    ways = {
        "fewer candidates": True,
        "--time-limit": True,
        "--cells 1000": not job.cells,
        "--no-estimate": len(scopes) > 1,
    }
    shorter = ", ".join(way for way, helps in ways.items() if helps)
    return (
        f"This search may take hours: up to {candidates * len(sizes):,} fits on {max(sizes):,} rows,"
        f" very roughly {hours:,.0f} hours of one thread."
        f" To shorten it, use {shorter} or the default search."
    )


def _seconds(job: Job, rows: int, targets: int) -> float:
    at_once = min(job.cells or rows, rows)
    if MODELS[job.model].least_squares:
        return _CHOLESKY_A_ROW_CUBED * rows * at_once**2
    return _SMO_AN_ENTRY * rows * at_once * targets
