"""Refuses a job that makes no sense for its data, before any work is done."""

import numpy as np
from msgspec import structs

from svmfleet.core.data import Dataset, Ints
from svmfleet.core.errors import InputError, TargetError
from svmfleet.core.folds import Split, fold_kind, inner_splits, split_rows
from svmfleet.core.jobs.job import Job
from svmfleet.core.kernels import KERNELS
from svmfleet.core.metrics import METRICS, metric_names
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.core.search import ranges
from svmfleet.core.search.choose import default_space
from svmfleet.core.search.registry import SEARCHES, parse_settings
from svmfleet.core.search.space import WIDTH

_LEAST_CELL = 30


def check(job: Job, data: Dataset) -> None:
    """Raise InputError with the first thing that is wrong."""
    for kind, name, known in (
        ("kernel", job.kernel or "rbf", KERNELS),
        ("metric", job.metric, METRICS),
        ("search", job.search, ["auto", *SEARCHES]),
    ):
        if name not in known:
            offered = metric_names(bool(data.classes)) if kind == "metric" else known
            raise InputError(f"There is no {kind} {name!r}. Choose from {', '.join(offered)}.")
    root = Split(job.seed, job.gap)
    rows, _ = split_rows(data, root)
    _check_options(job, data)
    _check_parameters(job)
    _check_rows(job, data, rows)
    if not (splits := inner_splits(data, root, job.folds)):
        raise InputError(fold_kind(data).too_few.format(gap=job.gap))
    if METRICS[job.metric].reads != "predictions" and not any(
        np.ptp(data.y[split_rows(data, split)[1]]) for split in splits
    ):
        raise InputError(
            f"{job.metric} compares classes within a fold, and each has one only. Use fewer folds."
        )
    if job.search != "auto":
        space = default_space(job, data, rows, tuple(range(data.y.shape[1])))
        parse_settings(job.search, job.settings, space, job.budget)


def _check_options(job: Job, data: Dataset) -> None:
    classes, pca = bool(data.classes), job.preprocessing.pca if job.preprocessing else 0
    kind = MODELS[job.model]
    fitting = ", ".join(metric_names(classes))
    faults = {
        f"--model {job.model} does not suit this target.": not (
            kind.for_classes if classes else kind.for_values
        ),
        "Classes are predicted one target at a time.": classes and data.y.shape[1] > 1,
        f"--metric {job.metric} does not suit this target. Choose from {fitting}.": (
            METRICS[job.metric].for_classes != classes
        ),
        "--class-weight is for classes.": job.balanced and not classes,
        "--outputs shared-bias is for regression.": classes and job.outputs == "shared-bias",
        "--outputs shared-bias is for eps-svr and nu-svr.": kind.least_squares
        and job.outputs == "shared-bias",
        "--blend is for the auto search; a named search gives one model.": job.blend and job.search != "auto",
        f"--cells must be 0, or at least {_LEAST_CELL}.": 0 < (job.cells or 0) < _LEAST_CELL,
        "--metric mahalanobis scores the targets together, so it cannot tune them separately.": (
            job.metric == "mahalanobis" and job.outputs == "separate"
        ),
        "--recency needs --time-column, which tells the later rows.": job.recency and data.time is None,
        "--gap needs --time-column, and folds that follow it.": (job.gap > 0 and data.time is None),
        "--set is for a named search; auto has no settings. Use --effort, or give --search.": (
            job.search == "auto" and bool(job.settings)
        ),
        "A width per feature cannot be combined with --pca, which mixes the features.": (
            pca > 0 and any(axis.name == WIDTH for axis in job.params)
        ),
        f"--pca {pca:g} asks for more components than the {data.x.shape[1]} features.": (
            pca > data.x.shape[1] and not data.categorical
        ),
    }
    for message, found in faults.items():
        if found:
            raise InputError(message)


def _check_parameters(job: Job) -> None:
    kernel = job.kernel or "rbf"
    known = ranges.parameters(job, kernel)
    for axis in job.params:
        if axis.name == WIDTH and job.search == "auto":
            raise InputError(
                "auto finds its own width per feature. For a range of widths, use --search ga or pso."
            )
        if axis.name not in (*known, WIDTH):
            raise InputError(
                f"{job.model} with the {kernel} kernel has no parameter {axis.name!r}."
                f" Its parameters are {', '.join(known)}.{_what_gives(axis.name, job)}"
            )


def _what_gives(name: str, job: Job) -> str:
    changes = {f"--kernel {kernel}": (job, kernel) for kernel in KERNELS}
    changes |= {f"--model {model}": (structs.replace(job, model=model), "linear") for model in MODELS}
    changes["--recency"] = structs.replace(job, recency=True), "linear"
    options = [option for option, changed in changes.items() if name in ranges.parameters(*changed)]
    return f" It needs {' or '.join(options)}." if options else ""


def _check_rows(job: Job, data: Dataset, rows: Ints) -> None:
    if np.isinf(data.x).any() or np.isinf(data.y).any():
        raise InputError("The table holds an infinite value.")
    if data.weight is not None and not (np.isfinite(data.weight) & (data.weight >= 0)).all():
        raise InputError("Weights must be numbers, and not negative.")
    if not data.x.shape[1]:
        raise InputError("No feature is left to learn from.")
    y = data.y[rows]
    for target, count in enumerate((~np.isnan(y)).sum(axis=0)):
        if count < 2:
            raise TargetError(
                f"Target {{}} has a value in {count} of the usable rows; at least 2 are needed.", target
            )
    if data.classes and len(np.unique(y)) < 2:
        raise InputError("The target has one class only, so there is nothing to tell apart.")
    if job.metric == "homogenised-mse":
        mean, deviation = mean_and_deviation(y)
        for target in np.flatnonzero(np.abs(mean) <= 1e-14 * deviation).tolist():
            raise TargetError(
                "homogenised-mse divides by a target's mean, and that of target {} is zero.", target
            )
