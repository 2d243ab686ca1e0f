"""Rows with the same features. Held out apart from each other, each would give its twin away."""

import numpy as np
from numpy.typing import NDArray

from svmfleet.core.data import Dataset, Floats, Ints, Mask
from svmfleet.tables.dataset.role_columns import ranks

Keys = NDArray[np.uint64]

_LEVELS = 20  # values that are so few will all come again
_LEAST_CHANCE = 0.1
_MOST_IN_FAMILIES = 0.8  # of the rows repeat; where nearly all do, it was not by chance
_LEAST_DISTINCT = 6  # rows, so that folds within folds have something to learn from
_BLOCK = 2**16  # cells that are hashed at once


def repeated_rows(data: Dataset) -> Ints | None:
    """A code for each set of rows with the same features. None if no row repeats, or if new ones will too."""
    keys = row_keys(data.x)
    _, codes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    repeated = float((sizes[codes] > 1).mean())
    if not repeated or len(sizes) < _LEAST_DISTINCT:
        return None
    if repeated <= _MOST_IN_FAMILIES and _come_in_families(data.x, keys):
        return None
    width = data.x.shape[1]
    chance = max(_chance(data, keys, cut) for cut in {width // 3, width // 2, 2 * width // 3})
    # New rows are either like rows with a twin in training, or like rows without. This takes the closer.
    return None if chance >= max(repeated / 2, _LEAST_CHANCE) else codes.astype(np.int64)


def cell_keys(x: Floats) -> Keys:
    """Whole numbers whose sum over any columns is equal for rows that are equal in them, and else is not."""
    bits = np.where(np.isnan(x), np.nan, x + 0.0).view(np.uint64)
    bits = bits + np.random.default_rng(0).integers(2**64, size=x.shape[1], dtype=np.uint64)
    for shift, factor in (32, 0xD6E8FEB86659FD93), (32, 0xD6E8FEB86659FD93), (32, 1):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def row_keys(x: Floats) -> Keys:
    step = _BLOCK // (x.shape[1] + 1) + 1
    return np.concatenate(
        [cell_keys(x[start : start + step]).sum(axis=1) for start in range(0, len(x), step)]
    )


def _come_in_families(x: Floats, keys: Keys) -> bool:
    """Whether all columns have few values, and most rows differ from some other in one alone."""
    if any(len(np.unique(column)) > _LEVELS for column in x.T):
        return False
    _, first, sizes = np.unique(keys, return_index=True, return_counts=True)
    related = np.zeros(len(first), np.bool_)
    for cells in cell_keys(x[first]).T:
        rest = ranks(keys[first] - cells)
        related |= np.bincount(rest)[rest] > 1
    return bool(sizes[related].sum() > len(keys) / 2)


def _chance(data: Dataset, keys: Keys, cut: int) -> float:
    """That a new row repeats one here, if its columns before the cut are one row's and the rest another's."""
    left = row_keys(data.x[:, :cut])
    right, columns = keys - left, range(data.x.shape[1])
    other = np.random.default_rng(0).permutation(len(keys))
    possible = _recurs(data, keys, left, columns[:cut]) & _recurs(data, keys, right, columns[cut:])[other]
    return float((possible & np.isin(left + right[other], keys)).mean())


def _recurs(data: Dataset, keys: Keys, part: Keys, columns: range) -> Mask:
    """Whether a row's values in these columns come in other rows too, and not only in its copies."""
    codes = ranks(part)
    if codes.max() < _LEVELS or set(columns) <= set(data.categorical):
        return np.ones(len(codes), np.bool_)
    first = np.unique(keys, return_index=True)[1]
    return np.asarray(np.bincount(codes[first])[codes] > 1)
