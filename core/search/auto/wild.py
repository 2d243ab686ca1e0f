"""Finds a few targets that are no measurements, such as −999 for a blank, or a slipped decimal point.

They lie past a gap that the tail of the other values does not lead one to expect, and no feature sets their
rows apart. A heavy tail has no such gap, and a true regime of its own shows in the features.
"""

import numpy as np

from svmfleet.core.data import Dataset, Floats, Ints, Mask

_LEAST_ROWS = 20
_MOST_WILD = 0.05  # of the rows
_TAIL = 0.2  # the share of the rows that tells how heavy the tail is
_LEAST_GAP = 4.0  # times as far from the median as any other value
_SURPRISE = 9.0  # minus the log of the chance of such a gap in such a tail
_CHANCE = 0.01  # under this, it is no accident that the rows are at one end of a feature


def wild_limits(data: Dataset, rows: Ints) -> tuple[tuple[float, float], ...]:
    """For each target, the values past which it is wild; nothing if none is."""
    limits = tuple(_limits(data, rows, y) for y in data.y[rows].T)
    return limits if np.isfinite(limits).any() else ()


def _limits(data: Dataset, rows: Ints, y: Floats) -> tuple[float, float]:
    known = ~np.isnan(y)
    if known.sum() >= _LEAST_ROWS:
        middle = float(np.median(y[known]))
        distances = np.abs(y[known] - middle)
        reach = _reach(distances)
        if reach < np.inf and not _set_apart(data.x[rows[known]], distances > reach):
            return middle - reach, middle + reach
    return -np.inf, np.inf


def _reach(distances: Floats) -> float:
    """In a power-law tail, the log of the ratio of the j-th largest to the next is exponential, with mean
    the tail's index ÷ j (Rényi, 1953). The index is Hill's estimate from the values after the gap.
    """
    tail, most = int(_TAIL * len(distances)) + 2, max(int(_MOST_WILD * len(distances)), 1)
    largest = np.sort(np.partition(distances, -most - tail)[-most - tail :])[::-1]
    for count in np.flatnonzero(largest[:most] > _LEAST_GAP * largest[1 : most + 1])[::-1] + 1:
        rest = largest[count : count + tail]
        if rest[-1] > 0:
            index = max(float(np.log(rest[:-1] / rest[-1]).mean()), 0.1)
            if count * np.log(largest[count - 1] / rest[0]) > _SURPRISE * index:
                return float(np.sqrt(largest[count - 1] * rest[0]))
    return np.inf


def _set_apart(x: Floats, wild: Mask) -> bool:
    """Whether the rows crowd into a narrow span of some feature, or each is as far out in a feature."""
    odd, usual = x[wild], x[~wild]
    low, high = np.fmin.reduce(usual), np.fmax.reduce(usual)
    if ((odd > 2 * high - low) | (odd < 2 * low - high)).any(axis=1).all():
        return True
    span = ((x >= odd.min(axis=0)) & (x <= odd.max(axis=0))).mean(axis=0)[~np.isnan(odd).any(axis=0)]
    return bool((x.shape[1] * len(odd) * span ** (len(odd) - 1) < _CHANCE).any())
