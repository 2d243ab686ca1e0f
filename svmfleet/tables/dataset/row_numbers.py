"""Tells a column that only numbers the rows from a quantity, such as a count of days, that looks like one."""

import re
from collections.abc import Callable

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.tables.dataset.usefulness import follows_from, gain, sampled

FEW_ROWS = 5  # too few to tell an identifier from a feature
NEARLY_ALL = 0.9

_IDENTIFIER = re.compile(
    r"(?i:#|no\.?|nr\.?|index|idx|row ?(?:names?|numbers?)?|unnamed: 0|(?:.*[ _.])?id)|.*[a-z]I[dD]"
)
_QUANTITY = re.compile(
    r"\b(t|(time|year|month|week|day|hour|minute|second|age|cycle|epoch|temp|temperature|dose|depth|distance"
    r"|length|height|size|speed|pressure|angle|wavelength|frequency)s?)\b|\w ?[(\[].+[)\]]"
)
_NUMBERING = re.compile(
    r"\b(run|sample|specimen|case|obs|observation|record|trial|test|serial|order|item|row|line|entry"
    r"|subject|patient|exp|experiment|no|nr|num|number|index)\b"
)
_LEAST_SHUFFLED = 20  # rows; fewer may be settings that were run in a random order
_CHANCE = 1e-3
_CLEAR_GAIN = 2.0  # standard errors
_SORTED = 0.98  # of the steps from one row to the next go one way
_FEW_RUNS = 0.2  # of those that shuffled classes would have
_ROUGH = 0.7  # how far a step differs from the last, in steps: about 1 for sorted values, and 0 along a curve


def numbers_rows(
    name: str, values: Floats, named: bool, judged: Callable[[], Dataset] | None, feature: int
) -> bool:
    """`named` is false if the table had no header.

    `judged` gives the rows that are used, in which these values are `feature`. It is None for a forecast,
    whose lags and times do the work of any count.
    """
    unnamed = name == "column_1" and named  # the index that pandas and R write has a blank for a name
    if (len(values) < FEW_ROWS and not unnamed) or (values[:FEW_ROWS] % 1).any() or (values % 1).any():
        return False
    distinct = len(np.unique(values))
    if _IDENTIFIER.fullmatch(name):
        return distinct >= NEARLY_ALL * len(values)
    if distinct < len(values):
        return False
    if unnamed or judged is None:
        return unnamed or bool(values[0] in (0, 1) and (np.diff(values) == 1).all())
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    in_order = abs(np.sign(np.diff(values)).sum()) == len(values) - 1
    counts = _counts(values) and (in_order or len(values) >= _LEAST_SHUFFLED)
    if _QUANTITY.search(words) or not (counts or in_order):
        return False
    if counts and _NUMBERING.search(words):
        return True
    data = judged()
    if len(data.y) < FEW_ROWS or _sorted_by_target(data.y[np.argsort(data.x[:, feature])], data.classes):
        return True
    return counts and not _shows_trend(data, feature)


def _counts(values: Floats) -> bool:
    """Whether distinct whole numbers lie too close together to have missed each other by chance."""
    count, span = len(values), np.ptp(values) + 1
    steps = np.unique(np.diff(np.sort(values)))
    return bool(span == count or (steps[0] == 1 and count * (count - 1) / (2 * span) > -np.log(_CHANCE)))


def _sorted_by_target(y: Floats, classes: int) -> bool:
    """Numbers that were given after sorting tell the target, and tell nothing about a new row."""
    if classes:
        shares = np.unique(y, return_counts=True)[1] / len(y)
        changes, shuffled = np.count_nonzero(np.diff(y[:, 0])), float(1 - shares @ shares) * len(y)
        return bool(changes <= max(len(shares) - 1, _FEW_RUNS * shuffled))
    for column in y.T:
        steps = np.diff(column[~np.isnan(column)])
        if steps.size < 3 or not steps.any() or max((steps >= 0).mean(), (steps <= 0).mean()) < _SORTED:
            continue
        if np.median(np.abs(np.diff(steps))) >= _ROUGH * np.median(np.abs(steps)):
            return True
    return False


def _shows_trend(data: Dataset, feature: int) -> bool:
    """Beyond what the other features explain."""
    rows = sampled(len(data.x))
    x, values = data.x[rows], data.x[rows, feature]
    x[:, feature] = 0
    others, place = (
        Dataset(x, data.y[rows], data.categorical, data.classes),
        (values - values.min()) / np.ptp(values),
    )
    if follows_from(others, place):  # as the standard order of a factorial design does
        return False
    each = np.argsort(np.argsort(values))
    curves = (np.polynomial.legendre.legvander(2 * place - 1, degree)[:, 1:] for degree in (1, 3, 8))
    return any(gain(others, terms, each, each) > _CLEAR_GAIN for terms in curves)
