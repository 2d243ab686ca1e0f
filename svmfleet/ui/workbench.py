"""Fits and tunes the workbench's points, through the same core as every job."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, structs

from svmfleet.core.candidate import Candidate, ModelName, Preprocessing
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import InputError
from svmfleet.core.jobs.job import Job
from svmfleet.core.jobs.plan import check
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.core.model import Expansion, decide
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
Positive = Annotated[float, Meta(ge=1e-12, le=1e12)]
Point = tuple[Coordinate, Coordinate, Annotated[int, Meta(ge=0, lt=MOST_CLASSES)]]  # x, y and a class
Points = Annotated[list[Point], Meta(max_length=MOST_POINTS)]


class Params(Struct, frozen=True, forbid_unknown_fields=True):
    C: Positive = 1.0
    gamma: Positive = 1.0
    epsilon: Annotated[float, Meta(ge=0, le=1e12)] = 0.1
    nu: Annotated[float, Meta(gt=0, le=1)] = 0.5
    degree: Annotated[int, Meta(ge=1, le=20)] = 3
    coef0: Annotated[float, Meta(ge=-1e12, le=1e12)] = 0.0


class Bench(Struct, frozen=True):
    """What the page shows. Regression predicts y from x, and svc predicts the class from both."""

    points: Points
    model: ModelName
    kernel: str
    params: Params = Params()
    view: tuple[Coordinate, Coordinate, Coordinate, Coordinate] = (0, 1, 0, 1)  # left, right, bottom, top


def fit(bench: Bench) -> dict[str, Any]:
    job, data = _job(bench)
    single = SingleFit(data, bench.model, Candidate(bench.kernel, **structs.asdict(bench.params)), _MEMORY)
    with _ended_in_time(single):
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
    job, data = _job(bench)
    finished = run_job(job, data, Local(memory=_MEMORY))
    return {
        "params": parameters(finished.outcome.best[0].candidate, job),
        "trials": len(finished.outcome.trials),
        "seconds": finished.seconds.total,
    }


def _job(bench: Bench) -> tuple[Job, Dataset]:
    """The search is one that varies only what the page has controls for."""
    if len(bench.points) < 2:
        raise InputError("A fit needs two points or more.")
    points = np.array(bench.points)
    if bench.model == "svc":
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
def _ended_in_time(single: SingleFit) -> Iterator[None]:
    """So that no setting can freeze the page."""
    timer = threading.Timer(_FIT_SECONDS, setattr, (single.control, "expired", True))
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
    present = np.unique([point[2] for point in bench.points])
    regions = present[decide(values, data.classes).astype(np.int64)]
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "regions": regions.reshape(_REGIONS, -1).tolist(),
        "margin": values.reshape(_REGIONS, -1).round(3).tolist() if data.classes == 2 else None,
    }
