"""Which parameters a job has, and their default ranges, which follow the scale of the data."""

import math

from msgspec import structs

from svmfleet.core.candidate import Candidate, Preprocessing
from svmfleet.core.data import Dataset, Ints
from svmfleet.core.jobs.job import Job
from svmfleet.core.kernels import KERNELS, parameter_table
from svmfleet.core.model_kinds import MODELS, ModelName
from svmfleet.core.preprocessing import fit_transform, mean_and_deviation
from svmfleet.core.search.space import WIDTH, Axis, Space

RECENCY = ("oldest_weight", "weight_power", "tube_power")
_FEW_FEATURES, _HIGH_DEGREE, _HIGH_GAMMA = 2, 8, 4096
_SAMPLE = 2000  # rows enough to tell the scale


def parameters(job: Job, kernel: str, model: ModelName | None = None) -> tuple[str, ...]:
    """The names of those that have an effect, with the job's model or another."""
    names = MODELS[model or job.model].parameters
    recency = RECENCY[: 3 if "epsilon" in names else 2] if job.recency else ()
    return names[0], *KERNELS[kernel].parameters, *names[1:], *recency


def job_space(job: Job, data: Dataset, rows: Ints, targets: tuple[int, ...], base: Candidate) -> Space:
    """The user's axes, and default ones for the other parameters. Only `rows` are looked at."""
    rows = some_rows(rows)
    per_variance = _power_of_two(1 / _total_variance(data, rows, base.preprocessing))
    y_unit = 1.0
    if base.preprocessing.scale_y == "none" and not data.classes:
        y_unit = _power_of_two(mean_and_deviation(data.y_of(rows, targets))[1].mean())
    # Least squares has no unit of the target in C, and wants a larger one where the noise is low.
    c_unit = 4.0 if MODELS[job.model].least_squares else y_unit
    c_unit /= 1 if data.weight is None else _power_of_two(data.weight[rows].mean())
    has_gamma = "gamma" in KERNELS[base.kernel].parameters
    units = {"C": c_unit if has_gamma else c_unit * per_variance, "gamma": per_variance, "epsilon": y_unit}
    defaults = {
        name: Axis(name, p.low, p.high, p.log, values=p.values)
        for name, p in parameter_table(base.kernel).items()
    }
    defaults |= _finer(defaults, base.kernel, len(rows), data.x.shape[1])
    given = {axis.name: axis for axis in job.params}
    axes = [
        given.get(name) or _scaled(defaults[name], units.get(name, 1))
        for name in parameters(job, base.kernel)
    ]
    if WIDTH in given:
        axes += [given[WIDTH]] * data.x.shape[1]
    return Space(base, tuple(axes))


def _finer(defaults: dict[str, Axis], kernel: str, rows: int, features: int) -> dict[str, Axis]:
    """Rows lie close on a line or in a plane, so they can show a curve with many more bends."""
    if features > _FEW_FEATURES:
        return {}
    if kernel == "poly":
        return {"degree": structs.replace(defaults["degree"], high=_HIGH_DEGREE)}
    if not KERNELS[kernel].radial:
        return {}
    # Evenly spread rows of unit total variance lie √(12 ÷ features) ÷ rows^(1/features) apart.
    one_spacing = _power_of_two(features * rows ** (2 / features) / 12)  # the gamma whose width is that
    gamma = defaults["gamma"]
    return {"gamma": structs.replace(gamma, high=min(max(8 * one_spacing, gamma.high), _HIGH_GAMMA))}


def some_rows(rows: Ints) -> Ints:
    return rows[:: math.ceil(len(rows) / _SAMPLE)]


def _total_variance(data: Dataset, rows: Ints, how: Preprocessing) -> float:
    x = data.x[rows]
    return float(fit_transform(x, data.categorical, (), how)(x).var(axis=0).sum()) or 1.0


def _power_of_two(value: float) -> float:
    """Rounded, a unit is the same for nearly the same rows, and gives readable values."""
    return 2.0 ** round(math.log2(value)) if 0 < value < math.inf else 1.0


def _scaled(axis: Axis, unit: float) -> Axis:
    return structs.replace(axis, low=axis.low * unit, high=axis.high * unit)
