"""Parameters as GridSearchCV spells them, in the terms of `tune`: one run for each grid and kernel."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from svmfleet.core.errors import InputError
from svmfleet.core.kernels import KERNELS

_KERNEL_PARAMETERS = {name for kernel in KERNELS.values() for name in kernel.parameters}


def runs(params: Any, kernel: Any, named_gamma: Callable[[str], float]) -> list[dict[str, Any]]:
    """The options `params` and `kernel` of each. `named_gamma` gives the number for "scale" or "auto"."""
    grids = [params or {}] if params is None or isinstance(params, Mapping) else params
    if not (isinstance(grids, list | tuple) and grids and all(isinstance(grid, Mapping) for grid in grids)):
        raise InputError('params must be a dict such as {"C": [1, 10]}, or a list of them.')
    found = []
    for grid in grids:
        values = {name: _values(name, given, named_gamma) for name, given in grid.items() if name != "kernel"}
        kernels = _kernels(grid.get("kernel", kernel))
        # As in scikit-learn, a kernel among others passes over what is meant for them.
        shared = len(kernels) > 1 or "kernel" in grid
        for name in kernels:
            unused = _KERNEL_PARAMETERS - set(KERNELS[name].parameters) if name and shared else set()
            found.append(
                {"kernel": name, "params": {key: values[key] for key in values if key not in unused}}
            )
    return found


def gamma_named(name: str, x: Any) -> float:
    """scikit-learn's "scale" or "auto", for these features."""
    return 1 / (x.shape[1] * (float(x.var()) if name == "scale" else 1.0) or 1.0)


def _kernels(given: Any) -> list[str | None]:
    names = _listed(given)
    for name in names or [given]:
        if name is not None and not (isinstance(name, str) and name in KERNELS):
            raise InputError(f"kernel must be one of {', '.join(KERNELS)}, or a list of them, not {name!r}.")
    return list(dict.fromkeys(names))


def _values(name: Any, given: Any, named_gamma: Callable[[str], float]) -> Any:
    if "__" in str(name):
        bare = str(name).rpartition("__")[2]
        raise InputError(
            f"The search scales the data itself, so it has no steps: write {bare!r} for {name!r}."
        )
    if hasattr(given, "rvs"):
        raise InputError(
            f'{name} cannot be a distribution. Give a range such as "0.01:100", and search="random".'
        )
    if name == "class_weight":
        raise InputError("class_weight cannot be searched. Give it to SVCSearchCV itself.")
    if isinstance(given, str) and given not in ("scale", "auto"):
        return given  # a range, or values with commas
    values = [
        named_gamma(item) if name == "gamma" and str(item) in ("scale", "auto") else item
        for item in _listed(given)
    ]
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError):
        raise InputError(f"The values of {name} in params must be numbers, not {given!r:.80}.") from None


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | range) or np.ndim(given) else [given]
