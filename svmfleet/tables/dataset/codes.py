"""Whether a target of many whole numbers names classes or measures an amount."""

import numpy as np

from svmfleet.core.data import Dataset
from svmfleet.tables.dataset.repeats import row_keys
from svmfleet.tables.dataset.usefulness import sampled
from svmfleet.tables.limits import LIMITS

_LEAST_ROWS = 3  # of a value that has a say
_LEAST_VALUES = 15
_TELLING = 5  # the F ratio from which a feature tells the values apart
_ALIKE = 2.6  # standard errors


def looks_like_codes(data: Dataset) -> bool:
    """Some features tell its values apart, and in none are neighbouring values more alike than others."""
    rows = sampled(len(data.y))
    rows = rows[np.unique(row_keys(data.x[rows]), return_index=True)[1]]
    values, codes, sizes = np.unique(data.y[rows, 0], return_inverse=True, return_counts=True)
    common = np.flatnonzero(sizes >= _LEAST_ROWS)
    if (values % 1).any() or len(values) > LIMITS["classes"] or len(common) < _LEAST_VALUES:
        return False
    x = np.delete(data.x[rows], data.categorical, axis=1)
    x = x[:, ~np.isnan(x).all(axis=0)]
    x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    members = [x[codes == code] for code in common]
    means = np.array([some.mean(axis=0) for some in members])
    noise = np.mean([some.var(axis=0, ddof=1) / len(some) for some in members], axis=0)
    spread = means.var(axis=0, ddof=1)
    telling = spread > _TELLING * noise + 1e-18 * np.square(means).mean(axis=0)
    # One less von Neumann's ratio: near 1 along a curve, and 0 ± 1/√values in a random order.
    alike = 1 - np.square(np.diff(means[:, telling], axis=0)).mean(axis=0) / (2 * spread[telling])
    return bool(telling.any() and alike.max() < _ALIKE / np.sqrt(len(common)))
