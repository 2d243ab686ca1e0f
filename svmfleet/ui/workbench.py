"""Fits and tunes the workbench's points, through the same core as every job."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from svmfleet.core.candidate import Candidate, Preprocessing
from svmfleet.core.classes import decide
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import InputError
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import check
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.core.model import Expansion
from svmfleet.core.model_kinds import MODELS, ModelName
from svmfleet.results.trials import parameters
from svmfleet.running import Local, run_job
from svmfleet.single_fit import SingleFit

MOST_POINTS = 2000
MOST_CLASSES = 6
_FIT_SECONDS = 2.0
_TUNE_SECONDS = 10.0
_CHECKED = range(10, 501)  # with this many points, a fit is cross-validated as well
_CURVE = 400  # points along the curve
_REGIONS = 120  # cells along each side of a map of classes
_MEMORY = 2**28

Coordinate = Annotated[float, Meta(ge=-1e100, le=1e100)]
Class = Annotated[int, Meta(ge=0, lt=MOST_CLASSES)]
Points = Annotated[list[tuple[Coordinate, Coordinate, Class | None]], Meta(max_length=MOST_POINTS)]


class Parameter(NamedTuple):
    label: str
    start: float
    limits: tuple[float, float]
    slider: tuple[float, float]  # on the log scale, powers of ten
    scale: Literal["log", "linear", "whole"]


PARAMETERS = {
    "C": Parameter("C", 10, limits=(1e-12, 1e12), slider=(-2, 4), scale="log"),
    "gamma": Parameter("γ (gamma)", 1, limits=(1e-12, 1e12), slider=(-3, 3), scale="log"),
    "epsilon": Parameter("ε (epsilon)", 0.2, limits=(0, 1e12), slider=(0, 1), scale="linear"),
    "nu": Parameter("ν (nu)", 0.5, limits=(1e-6, 1), slider=(0.01, 1), scale="linear"),
    "degree": Parameter("Degree", 3, limits=(1, 20), slider=(1, 8), scale="whole"),
    "coef0": Parameter("coef0", 1, limits=(-1e12, 1e12), slider=(-4, 4), scale="linear"),
}


class Bench(Struct, frozen=True):
    """What the page shows. Regression predicts y from x, and svc predicts the class from both."""

    points: Points
    model: ModelName
    kernel: str
    params: dict[str, float | None] = {}  # None for an empty box
    view: tuple[Coordinate, Coordinate, Coordinate, Coordinate] = (0, 1, 0, 1)  # left, right, bottom, top


def fit(bench: Bench) -> dict[str, Any]:
    job, data = _job(bench)
    single = SingleFit(data, bench.model, _candidate(bench.kernel, bench.params), _MEMORY)
    with _ended_in_time(single, _FIT_SECONDS):
        start = time.perf_counter()
        fitted = single.solve()
        seconds = time.perf_counter() - start
        if fitted is None or fitted.status != "ok":
            raise InputError("This fit did not converge in time. Try a smaller C, γ or degree.")
        trial = single.cross_validate(job.metric) if len(data.y) in _CHECKED else None
    held_out = trial.score if trial else math.nan
    predicted, reference = (
        decide(fitted.expansion.values(data.x), data.classes),
        Reference(data.y, data.classes),
    )
    names = ("accuracy",) if data.classes else ("r2", "rmse")
    return {
        **_drawing(bench, data, fitted.expansion),
        "support": fitted.expansion.support.tolist(),
        "quality": {name: float(METRICS[name].of(data.y, predicted, reference)[0]) for name in names},
        "held_out": held_out,
        "seconds": seconds,
    }


def tune(bench: Bench) -> dict[str, Any]:
    """The current setting is a candidate too, so the cross-validated score never falls."""
    job, data = _job(bench)
    current = _score(job, data, _candidate(bench.kernel, bench.params))
    finished = run_job(job, data, Local(memory=_MEMORY))
    best = parameters(finished.outcome.best[0].candidate, job)
    params = {name: float(f"{value:.4g}") for name, value in best.items()}  # as the boxes show them
    found = _score(job, data, _candidate(bench.kernel, params))
    return {
        "params": params,
        "better": found > current,
        "score": max(found, current),
        "trials": len(finished.outcome.trials),
        "seconds": finished.seconds.total,
    }


def _score(job: Job, data: Dataset, candidate: Candidate) -> float:
    """Cross-validated, and the higher the better."""
    single = SingleFit(data, job.model, candidate, _MEMORY)
    with _ended_in_time(single, _TUNE_SECONDS):
        trial = single.cross_validate(job.metric)
    return -trial.loss if trial else -math.inf


def _candidate(kernel: str, params: Mapping[str, float | None]) -> Candidate:
    values: dict[str, Any] = {}
    for name, own in PARAMETERS.items():
        if name in params:
            value, (low, high), whole = params[name], own.limits, own.scale == "whole"
            if value is None or not low <= value <= high or (whole and value % 1):
                raise InputError(f"{own.label} needs a {'whole ' * whole}number from {low:g} to {high:g}.")
            values[name] = int(value) if whole else value
    return Candidate(kernel, **values)


def _job(bench: Bench) -> tuple[Job, Dataset]:
    """The search is one that varies only what the page has controls for."""
    by_class = not MODELS[bench.model].for_values
    if len(bench.points) < 2:
        raise InputError(f"A fit needs two points or more{' that have a class' * by_class}.")
    points = np.array(bench.points, np.float64)
    if by_class:
        if np.isnan(points).any():
            raise InputError("Each point needs a class.")
        present, codes = np.unique(points[:, 2], return_inverse=True)
        if len(present) < 2:
            raise InputError("Add points of another class.")
        data = Dataset(points[:, :2].copy(), codes[:, None].astype(np.float64), classes=len(present))
    else:
        data = Dataset(points[:, :1].copy(), points[:, 1:2].copy())
    job = Job(
        bench.model,
        bench.kernel,
        search="bfs",
        metric="accuracy" if data.classes else "r2",
        preprocessing=Preprocessing(),
        time_limit=_TUNE_SECONDS,
        estimate=False,
    )
    check(job, data)
    return job, data


@contextmanager
def _ended_in_time(single: SingleFit, seconds: float) -> Iterator[None]:
    """So that no setting can freeze the page."""
    timer = threading.Timer(seconds, setattr, (single.control, "expired", True))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _drawing(bench: Bench, data: Dataset, expansion: Expansion) -> dict[str, Any]:
    left, right, bottom, top = bench.view
    if not data.classes:
        x = np.linspace(left, right, _CURVE)
        return {
            "x": x.tolist(),
            "y": expansion.values(x[:, None])[:, 0].tolist(),
            "tube": float(expansion.tube[0]),
        }
    x, y = np.linspace(left, right, _REGIONS), np.linspace(bottom, top, _REGIONS)
    values: Floats = expansion.values(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
    present = np.unique(np.array(bench.points)[:, 2].astype(np.int64))
    regions = present[decide(values, data.classes).astype(np.int64)]
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "regions": regions.reshape(_REGIONS, -1).tolist(),
        "margin": values.reshape(_REGIONS, -1).round(3).tolist() if data.classes == 2 else None,
    }
