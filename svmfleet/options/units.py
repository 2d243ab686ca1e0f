"""Sizes and durations as users type them."""

import re

from svmfleet.core.errors import InputError

_QUANTITY = re.compile(r"\s*(\d{1,15}\.?\d*|\.\d+)\s*([a-z]*)\s*")
_BYTES = {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmgt", start=1) for suffix in ("", "b", "ib")
} | {"": 1, "b": 1}
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def parse_size(size: str | int) -> int:
    """Bytes, from a count of them or from text such as 512M or 1.5G."""
    return round(_parse(size, _BYTES, "a size, such as 512M or 4G"))


def parse_duration(duration: str | float) -> float:
    """Seconds, from a count of them or from text such as 90s, 10m or 2h."""
    return _parse(duration, _SECONDS, "a duration, such as 90s, 10m or 2h")


def _parse(given: str | float, units: dict[str, int], wanted: str) -> float:
    match = _QUANTITY.fullmatch(given.lower() if isinstance(given, str) else f"{given:.12f}")
    if not match or match[2] not in units or float(match[1]) == 0:
        raise InputError(f"{given!r} is not {wanted}")
    return float(match[1]) * units[match[2]]
