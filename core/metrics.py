"""The criteria. Each is sums that add up over folds, and a score per target computed from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.preprocessing import mean_and_deviation


class Reference:
    """What criteria take from the targets (rows, targets) of all the rows given to the search."""

    def __init__(self, y: Floats, classes: int = 0) -> None:
        self.classes = classes
        self._y = y
        self.mean, deviation = mean_and_deviation(y)
        self.deviation = np.where(deviation > 0, deviation, 1.0)  # a constant target has no error to scale

    @cached_property
    def correlation(self) -> Floats:
        z = np.nan_to_num((self._y - self.mean) / self.deviation)
        norms = np.sqrt((z**2).sum(axis=0))
        z /= np.where(norms > 0, norms, 1.0)
        correlation: Floats = z.T @ z
        return correlation


@dataclass(frozen=True)
class Metric:
    # Both take any leading axes. `terms` maps y (rows, targets) and predictions (..., rows, targets) to
    # one array a statistic; `from_means` maps their means (..., targets, statistics) to (..., targets).
    terms: Callable[[Floats, Floats, Reference], list[Floats]]
    from_means: Callable[[Floats, Reference], Floats]
    higher_is_better: bool = False
    for_classes: bool = False

    def sums(self, y: Floats, predicted: Floats, reference: Reference) -> Floats:
        """(..., targets, 1 + statistics): the count of known cells, then the sum of each term over them."""
        known = ~np.isnan(y)
        terms = [np.ones_like(predicted), *self.terms(y, predicted, reference)]
        return np.stack([np.where(known, term, 0.0).sum(axis=-2) for term in terms], axis=-1)

    def scores(self, sums: Floats, reference: Reference) -> Floats:
        """(..., targets); NaN for a target with no known cell."""
        with np.errstate(all="ignore"):
            return self.from_means(sums[..., 1:] / sums[..., :1], reference)

    def of(self, y: Floats, predicted: Floats, reference: Reference) -> Floats:
        return self.scores(self.sums(y, predicted, reference), reference)


def _squared(y: Floats, predicted: Floats, reference: Reference) -> list[Floats]:
    return [(predicted - y) ** 2]


def _mean(means: Floats, reference: Reference) -> Floats:
    return means[..., 0]


def _nmse(means: Floats, reference: Reference) -> Floats:
    return _mean(means, reference) / np.square(reference.deviation)


def _moments(y: Floats, predicted: Floats, reference: Reference) -> list[Floats]:
    a, b = np.broadcast_arrays(*((v - reference.mean) / reference.deviation for v in (y, predicted)))
    return [a, b, a * a, b * b, a * b]


def _pearson(means: Floats, reference: Reference) -> Floats:
    a, b, aa, bb, ab = np.moveaxis(means, -1, 0)
    spread = (aa - a * a) * (bb - b * b)
    correlation: Floats = np.where(spread > 1e-14, (ab - a * b) / np.sqrt(spread), 0 * spread)
    return correlation


def _whitened(y: Floats, predicted: Floats, reference: Reference) -> list[Floats]:
    """e_t·(Σ⁺e)_t, whose sum over targets is eᵀΣ⁺e. A row with blanks uses Σ of its known targets."""
    errors = np.nan_to_num(predicted - y) / reference.deviation
    patterns, pattern_of_row = np.unique(~np.isnan(y), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        precision = np.linalg.pinv(
            reference.correlation * np.outer(known, known), rcond=1e-10, hermitian=True
        )
        rows = pattern_of_row.ravel() == number
        errors[..., rows, :] *= errors[..., rows, :] @ precision
    return [errors]


def _class_hits(y: Floats, predicted: Floats, reference: Reference) -> list[Floats]:
    members = [np.broadcast_to(y == code, predicted.shape) * 1.0 for code in range(reference.classes)]
    return [*members, *(member * (predicted == y) for member in members)]


def _mean_recall(means: Floats, reference: Reference) -> Floats:
    members, hits = np.split(means, 2, axis=-1)
    recall: Floats = np.nansum(hits / members, axis=-1) / (members > 0).sum(axis=-1)
    return recall


METRICS = {
    "nmse": Metric(_squared, _nmse),
    "mse": Metric(_squared, _mean),
    "rmse": Metric(_squared, lambda means, _: np.sqrt(means[..., 0])),
    "mae": Metric(lambda y, predicted, _: [np.abs(predicted - y)], _mean),
    "r": Metric(_moments, _pearson, higher_is_better=True),
    "r2": Metric(_squared, lambda means, reference: 1 - _nmse(means, reference), higher_is_better=True),
    "homogenised-mse": Metric(_squared, lambda means, reference: means[..., 0] / np.abs(reference.mean)),
    "mahalanobis": Metric(_whitened, _mean),
    "accuracy": Metric(
        lambda y, predicted, _: [(predicted == y) * 1.0], _mean, higher_is_better=True, for_classes=True
    ),
    "balanced-accuracy": Metric(_class_hits, _mean_recall, higher_is_better=True, for_classes=True),
}
