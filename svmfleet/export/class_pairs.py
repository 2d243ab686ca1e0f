"""One-against-one coefficients in the layout of LIBSVM, which scikit-learn keeps too."""

from typing import NamedTuple

import numpy as np

from svmfleet.core.classes import class_pairs
from svmfleet.core.data import Floats, Ints


class ByClass(NamedTuple):
    order: Ints  # the support vectors, class by class
    counts: Ints  # (classes,)
    coefficients: Floats  # (support vectors in that order, classes − 1): against each of the other classes


def by_class(coefficients: Floats, classes: int) -> ByClass:
    """From (support vectors, pairs). A vector is positive in the pairs where its class comes first."""
    first, second = class_pairs(classes)
    pair = np.abs(coefficients).argmax(axis=1)
    own = np.where(coefficients[np.arange(len(pair)), pair] > 0, first[pair], second[pair])
    pairs_of = np.array([np.flatnonzero((first == code) | (second == code)) for code in range(classes)])
    order = np.argsort(own, kind="stable")
    counts = np.bincount(own, minlength=classes)
    return ByClass(order, counts, coefficients[order[:, None], pairs_of[own[order]]])
