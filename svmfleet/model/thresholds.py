"""Choosing a class from a probability of the user's own up, in place of the model's own choice."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.tables.schema import Label
from svmfleet.tables.wording import listed, shown


def parse_thresholds(texts: Sequence[str]) -> dict[str, str]:
    """From LABEL=P, where the label may hold an = itself."""
    for text in texts:
        if "=" not in text:
            raise InputError(f"--threshold {shown(text)} is not LABEL=P, such as fault=0.1.")
    pairs = [text.rpartition("=")[::2] for text in texts]
    if len(dict(pairs)) < len(pairs):
        raise InputError("--threshold names a class twice.")
    return dict(pairs)


def choose_by(
    thresholds: Mapping[Any, Any], classes: Sequence[Label], predicted: Floats, shares: Floats
) -> Floats:
    """Codes (rows, 1), given the model's own and the probabilities.

    A class with a threshold is chosen from it up and never below it. Of several, the furthest past it wins.
    """
    limits = np.full(len(classes), np.nan)
    for label, value in thresholds.items():
        limits[_code(label, classes)] = _probability(label, value)
    free, own = np.isnan(limits), predicted[:, 0].astype(np.intp)
    ratios = np.where(free, -1.0, shares / limits)
    otherwise = np.where(free[own], own, np.where(free, shares, -1.0).argmax(axis=1))
    passes = (shares >= limits).any(axis=1) | (not free.any())
    return np.where(passes, ratios.argmax(axis=1), otherwise)[:, None].astype(np.float64)


def _code(label: Any, classes: Sequence[Label]) -> int:
    for same in (
        lambda other: other == label,
        lambda other: str(other) == str(label).strip(),
        lambda other: str(other).casefold() == str(label).strip().casefold(),
    ):
        if len(found := [code for code, other in enumerate(classes) if same(other)]) == 1:
            return found[0]
    raise InputError(
        f"There is no class {shown(label)}. The classes are {listed([shown(c) for c in classes])}."
    )


def _probability(label: Any, value: Any) -> float:
    try:
        if 0 < float(value) <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"The threshold of {shown(label)} must be above 0 and at most 1, not {shown(value)}.")
