"""One fit, from parameters as scikit-learn spells them."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from sklearn.exceptions import ConvergenceWarning

from svmfleet.core.blend import Calibration
from svmfleet.core.candidate import Candidate, Preprocessing
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import InputError
from svmfleet.core.kernels import KERNELS
from svmfleet.core.model_kinds import ModelName
from svmfleet.core.search.space import Space
from svmfleet.estimators.grids import gamma_named
from svmfleet.options.params import parse_params
from svmfleet.single_fit import SingleFit, Solution

_AS_GIVEN = Candidate(preprocessing=Preprocessing(scale_x="none", scale_y="none"))


class _Parameters(Struct):
    """Their types. The limits of those that a search can vary are checked where a search's are."""

    kernel: str
    C: float
    gamma: float | Literal["scale", "auto"]
    degree: int
    coef0: float
    tol: Annotated[float, Meta(gt=0, le=1e300)]
    cache_size: Annotated[float, Meta(gt=0, le=1e12)]
    max_iter: Annotated[int, Meta(ge=-1, le=2**62)]
    epsilon: float = 0.0
    nu: float = 1.0
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"


def solve(model: ModelName, given: Mapping[str, Any], data: Dataset) -> Solution:
    parameters = _parameters(given)
    single = _single(model, parameters, data)
    solution = single.solve(parameters.tol, 0 if parameters.max_iter < 0 else max(parameters.max_iter, 1))
    if solution is None:
        raise InputError("The kernel overflows. Scale the features, or lower gamma or degree.")
    if solution.status != "ok":
        advice = "Scale the features, lower C, or raise tol or max_iter."
        warnings.warn(
            f"The solver stopped early ({solution.status}). {advice}", ConvergenceWarning, stacklevel=4
        )
    return solution


def calibrate(given: Mapping[str, Any], data: Dataset, weight: Floats) -> Calibration:
    parameters = _parameters(given)
    calibration = _single("svc", parameters, data).calibrate(weight, parameters.tol)
    if calibration is None:
        raise InputError(
            "There are no probabilities, as a fold did not converge. Scale the features, or lower C."
        )
    return calibration


def _single(model: ModelName, parameters: _Parameters, data: Dataset) -> SingleFit:
    return SingleFit(data, model, _candidate(parameters, data.x), int(parameters.cache_size * 2**20 + 1))


def _parameters(given: Mapping[str, Any]) -> _Parameters:
    kernel = given["kernel"]
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise InputError(f"kernel must be one of {', '.join(KERNELS)}, not {kernel!r}.")
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in given.items()}
    try:
        return msgspec.convert(plain, _Parameters)
    except msgspec.ValidationError as error:
        reason, _, name = str(error).replace("`", "").rpartition(" - at $.")
        raise InputError(f"The parameter {name} cannot be {given[name]!r}. {reason}.") from None


def _candidate(parameters: _Parameters, x: Floats) -> Candidate:
    names = ("C", "epsilon", "nu", *KERNELS[parameters.kernel].parameters)
    values = {name: getattr(parameters, name) for name in names}
    if isinstance(values.get("gamma"), str):
        values["gamma"] = gamma_named(values["gamma"], x)
    axes = parse_params({name: (value,) for name, value in values.items()})
    base = msgspec.structs.replace(_AS_GIVEN, kernel=parameters.kernel)
    return Space(base, axes).candidate([axis.values[0] for axis in axes])
