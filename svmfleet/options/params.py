"""The values and ranges that users give for parameters, as axes of the search space."""

import math
import re
from collections.abc import Mapping

from svmfleet.core.errors import InputError
from svmfleet.core.kernels import parameter_table
from svmfleet.core.search.space import Axis

Given = str | float | tuple[float, ...]


_RANGE = re.compile(r"([^:]+):([^:]+)(?::(\d{1,7}))?(?::(log|linear))?")


def parse_params(params: Mapping[str, Given]) -> tuple[Axis, ...]:
    """In a fixed order, whatever the order given. Of two spellings of one name, the later holds."""
    axes = {axis.name: axis for axis in (_axis(_name(name), given) for name, given in params.items())}
    return tuple(axes[name] for name in parameter_table() if name in axes)


def _name(given: str) -> str:
    name = {name.lower(): name for name in parameter_table()}.get(given.strip().lower().replace("-", "_"))
    if name is None:
        raise InputError(
            f"There is no parameter {given!r}. The parameters are {', '.join(parameter_table())}."
        )
    return name


def _axis(name: str, given: Given) -> Axis:
    if isinstance(given, str) and ":" in given:
        return _range(name, given)
    items = given.split(",") if isinstance(given, str) else given if isinstance(given, tuple) else [given]
    if not given and not isinstance(given, float):
        raise InputError(f"The list of values for {name} is empty.")
    return Axis(name, values=tuple(dict.fromkeys(_number(name, item) for item in items)))


def _range(name: str, text: str) -> Axis:
    match = _RANGE.fullmatch(text.replace(" ", "").lower())
    if not match:
        raise InputError(
            f"{name}={text} is not a range. Write LOW:HIGH[:STEPS][:log|:linear], as in 0.1:10:5."
        )
    low, high = _number(name, match[1]), _number(name, match[2])
    steps = int(match[3] or 0)
    if low > high:
        raise InputError(f"The range {name}={text} is empty: its low end is above its high end.")
    if match[3] and steps < (1 if low == high else 2):
        raise InputError(f"The range {name}={text} has too few steps to reach from its low to its high end.")
    if match[4] == "log" and low <= 0:
        raise InputError(f"The range {name}={text} cannot be logarithmic, because it does not start above 0.")
    if low == high:
        return Axis(name, values=(low,))
    return Axis(
        name,
        low,
        high,
        match[4] == "log" if match[4] else parameter_table()[name].typed_log and low > 0,
        steps,
    )


def _number(name: str, item: str | float) -> float:
    try:
        value = float(item)
    except ValueError:
        raise InputError(f"{name} must be a number, not {item!r}.") from None
    if not (math.isfinite(value) and parameter_table()[name].legal(value)):
        raise InputError(f"{name} must be {parameter_table()[name].wanted}, not {value:g}.")
    return value
