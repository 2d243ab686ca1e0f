"""The values and ranges that users give for parameters, as axes of the search space."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from svmfleet.core.errors import InputError
from svmfleet.core.search.space import WIDTH, Axis

Given = str | float | tuple[float, ...]


class _Parameter(NamedTuple):
    legal: Callable[[float], bool]
    wanted: str
    log: bool  # whether its ranges are logarithmic by default


_POSITIVE = _Parameter(lambda value: value > 0, "above 0", log=True)
_PARAMETERS = {
    "C": _POSITIVE,
    "gamma": _POSITIVE,
    "epsilon": _Parameter(lambda value: value >= 0, "0 or more", log=True),
    "nu": _Parameter(lambda value: 0 < value <= 1, "above 0 and at most 1", log=False),
    "degree": _Parameter(lambda value: value in range(1, 21), "a whole number from 1 to 20", log=False),
    "coef0": _Parameter(lambda value: True, "a finite number", log=False),
    WIDTH: _POSITIVE,
    "oldest_weight": _Parameter(lambda value: 0 <= value <= 1, "from 0 to 1", log=False),
    "weight_power": _POSITIVE._replace(log=False),
    "tube_power": _Parameter(lambda value: value >= 0, "0 or more", log=False),
}
_NAMES = {name.lower(): name for name in _PARAMETERS}
_RANGE = re.compile(r"([^:]+):([^:]+)(?::(\d{1,7}))?(?::(log|linear))?")


def parse_params(params: Mapping[str, Given]) -> tuple[Axis, ...]:
    """In a fixed order, whatever the order given. Of two spellings of one name, the later holds."""
    axes = {axis.name: axis for axis in (_axis(_name(name), given) for name, given in params.items())}
    return tuple(axes[name] for name in _PARAMETERS if name in axes)


def _name(given: str) -> str:
    name = _NAMES.get(given.strip().lower().replace("-", "_"))
    if name is None:
        raise InputError(f"There is no parameter {given!r}. The parameters are {', '.join(_PARAMETERS)}.")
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
    return Axis(name, low, high, match[4] == "log" if match[4] else _PARAMETERS[name].log and low > 0, steps)


def _number(name: str, item: str | float) -> float:
    try:
        value = float(item)
    except ValueError:
        raise InputError(f"{name} must be a number, not {item!r}.") from None
    if not (math.isfinite(value) and _PARAMETERS[name].legal(value)):
        raise InputError(f"{name} must be {_PARAMETERS[name].wanted}, not {value:g}.")
    return value
