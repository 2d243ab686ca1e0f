"""From decision values to classes.

Paired values are one for each pair (a, b) with a < b in lexical order, positive for a. Otherwise there is
one for each class, and the largest wins.
"""

from functools import cache

import numpy as np

from svmfleet.core.data import Floats, Ints


@cache
def class_pairs(classes: int) -> tuple[Ints, Ints]:
    """The first and the second class of each value."""
    return np.triu_indices(classes, 1)


def value_count(classes: int, paired: bool) -> int:
    return classes * (classes - 1) // 2 if paired else classes


def decide(values: Floats, classes: int, paired: bool = True) -> Floats:
    """Predictions from values (..., values). Pairs vote, and a tie goes to the first class."""
    if not classes:
        return values
    votes = _votes(values, classes) if paired else values
    winners: Floats = votes.argmax(axis=-1)[..., None].astype(np.float64)
    return winners


def class_scores(values: Floats, classes: int, paired: bool = True) -> Floats:
    """(..., classes), largest for the class that `decide` gives. Values of targets stay as they are.

    From pairs, a class's score is its least margin against another.
    """
    if not classes or not paired:
        return values
    first, second = class_pairs(classes)
    scores = np.empty((*values.shape[:-1], classes))
    for code in range(classes):
        margins = np.concatenate([values[..., first == code], -values[..., second == code]], axis=-1)
        scores[..., code] = margins.min(axis=-1)
    # Where no class beats all others, every margin is negative, and the votes decide.
    winners = decide(values, classes).astype(np.int64)
    ahead = np.maximum(np.take_along_axis(scores, winners, -1), 1e-100)
    np.put_along_axis(scores, winners, ahead, -1)
    return scores


def _votes(values: Floats, classes: int) -> Ints:
    first, second = class_pairs(classes)
    count = values.size // len(first)
    voted = np.where(values > 0, first, second).reshape(count, len(first))
    voted += classes * np.arange(count)[:, None]
    return np.bincount(voted.ravel(), minlength=count * classes).reshape(*values.shape[:-1], classes)
