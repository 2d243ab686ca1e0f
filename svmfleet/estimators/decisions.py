"""The values of pairs of classes, and probabilities, as scikit-learn expects them."""

from functools import lru_cache

import numpy as np

from svmfleet.core.classes import class_pairs
from svmfleet.core.data import Floats, Ints


def decision(values: Floats, classes: int) -> Floats:
    """From (rows, pairs). For two classes, a vector that is positive for the second.

    For more, (rows, classes): each class's votes, plus its summed values squeezed into ±1/3 to order ties.
    """
    if classes == 2:
        return -values[:, 0]
    sides = _sides(classes)
    votes, summed = (np.where(values > 0, 1.0, -1.0) @ sides + (classes - 1)) / 2, values @ sides
    scores: Floats = votes + summed / (3 * (np.abs(summed) + 1))
    return scores


@lru_cache(maxsize=4)
def _sides(classes: int) -> Floats:
    """(pairs, classes): 1 for a pair's first class and −1 for its second."""
    first, second = class_pairs(classes)
    sides: Floats = np.eye(classes)[first] - np.eye(classes)[second]
    return sides


def led_by(chosen: Ints, probabilities: Floats) -> Floats:
    """scikit-learn expects the predicted class to be the likeliest. Where it is not, it is raised to a tie.

    It wins that tie by a hair, in proportion to its own probability, which keeps the order of the rows.
    """
    own, top = probabilities[np.arange(len(chosen)), chosen], probabilities.max(axis=1)
    more = np.where(own < top, top - own + 1e-6 * own, 0.0)[:, None]
    raised: Floats = (probabilities + more * (chosen[:, None] == np.arange(probabilities.shape[1]))) / (
        1 + more
    )
    return raised
