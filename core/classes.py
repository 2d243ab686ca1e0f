"""From decision values to classes.

Paired values are one for each pair (a, b) with a < b in lexical order, positive for a. Otherwise there is
one for each class, and the largest wins.
"""

from collections.abc import Iterator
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
    least = np.full((classes, *values.shape[:-1]), np.inf)
    for code, against in _against_later(values, classes):
        least[code] = np.minimum(least[code], against.min(axis=0))
        np.minimum(least[code + 1 :], -against, out=least[code + 1 :])
    scores = np.ascontiguousarray(np.moveaxis(least, 0, -1))
    # Where no class beats all others, every margin is negative, and the votes decide.
    winners = decide(values, classes).astype(np.int64)
    ahead = np.maximum(np.take_along_axis(scores, winners, -1), 1e-100)
    np.put_along_axis(scores, winners, ahead, -1)
    return scores


def _votes(values: Floats, classes: int) -> Ints:
    votes = np.zeros((classes, *values.shape[:-1]), np.int32)
    for code, against in _against_later(values, classes):
        wins = against > 0
        votes[code] += wins.sum(axis=0, dtype=np.int32)
        votes[code + 1 :] += ~wins
    return np.moveaxis(votes, 0, -1).astype(np.int64)


def _against_later(values: Floats, classes: int) -> Iterator[tuple[int, Floats]]:
    """Each class but the last, and its values against the classes after it: (those classes, ...)."""
    return enumerate(np.split(np.moveaxis(values, -1, 0), np.arange(classes - 1, 1, -1).cumsum()))
