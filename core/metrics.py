"""The criteria. Each is sums that add up over folds, and a score per target computed from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.preprocessing import mean_and_deviation


class Reference:
    """What criteria take from the targets (rows, targets) of all the rows given to the search."""

    def __init__(self, y: Floats, classes: int = 0) -> None:
        self.classes = classes
        self._y = y
        self.mean, deviation = mean_and_deviation(y)
        self.deviation = np.where(deviation > 0, deviation, 1.0)  # a constant target has no error to scale

    @cached_property
    def class_sizes(self) -> Ints:
        codes = self._y[~np.isnan(self._y)].astype(np.int64)
        return np.bincount(codes, minlength=self.classes)

    @cached_property
    def correlation(self) -> Floats:
        z = np.nan_to_num((self._y - self.mean) / self.deviation)
        norms = np.sqrt((z**2).sum(axis=0))
        z /= np.where(norms > 0, norms, 1.0)
        correlation: Floats = z.T @ z
        return correlation


@dataclass(frozen=True)
class Metric:
    title: str  # in words, for the report
    # Both take any leading axes. `terms` maps y (rows, targets) and predictions (..., rows, targets) to
    # one array a statistic; `from_means` maps their means (..., targets, statistics) to (..., targets).
    terms: Callable[[Floats, Floats, Reference], list[Floats]]
    from_means: Callable[[Floats, Reference], Floats]
    higher_is_better: bool = False
    for_classes: bool = False
    # Scores and probabilities are (..., rows, classes). Probabilities will do for scores.
    reads: Literal["predictions", "scores", "probabilities"] = "predictions"
    power: int = 2  # of the errors' size, with which its distance from perfect grows
    offered: bool = True  # in the help; the estimators need a few more

    def sums(self, y: Floats, predicted: Floats, reference: Reference) -> Floats:
        """(..., targets, 1 + statistics): the count of known cells, then the sum of each term over them."""
        known = ~np.isnan(y)
        terms = [np.ones_like(predicted[..., : y.shape[1]]), *self.terms(y, predicted, reference)]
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


def _mean_share(means: Floats, reference: Reference) -> Floats:
    """Over the classes, from each one's chances and then its hits."""
    chances, hits = np.split(means, 2, axis=-1)
    shares: Floats = np.where(chances > 0, hits / chances, 0).sum(axis=-1) / (chances > 0).sum(axis=-1)
    return shares


def _class_counts(y: Floats, predicted: Floats, reference: Reference) -> list[Floats]:
    guesses = [(predicted == code) * 1.0 for code in range(reference.classes)]
    return [*_class_hits(y, predicted, reference), *guesses]


def _class_f1(means: Floats) -> Floats:
    """(..., classes); NaN for a class that is neither present nor predicted."""
    members, hits, guesses = np.split(means, 3, axis=-1)
    scores: Floats = 2 * hits / (members + guesses)
    return scores


def _mean_f1(means: Floats, reference: Reference) -> Floats:
    return mean_of_known(_class_f1(means))


def _f1(means: Floats, reference: Reference) -> Floats:
    """Of two classes, that of the rarer, or of the second if they are level. Of more, the mean."""
    present = np.flatnonzero(reference.class_sizes)[::-1]
    if len(present) != 2:
        return _mean_f1(means, reference)
    return _class_f1(means)[..., present[reference.class_sizes[present].argmin()]]


def _outranked(member: Mask, other: Mask, scores: Floats) -> Floats:
    """For each member, how many of the other rows score less. A tie counts a half."""
    rest, counts = np.sort(scores[other]), np.zeros(len(scores))
    counts[member] = (
        rest.searchsorted(scores[member], "left") + rest.searchsorted(scores[member], "right")
    ) / 2
    return np.where(np.isnan(scores), np.nan, counts)


def area_under_curve(member: Mask, scores: Floats) -> float:
    """The chance that a member scores more than another row."""
    return float(_outranked(member, ~member, scores).sum() / (member.sum() * (~member).sum()))


def _ranked_pairs(y: Floats, scores: Floats, reference: Reference) -> list[Floats]:
    """For each class, its rows' pairs with other rows of the fold, and those that are in the right order."""
    pairs, right = np.zeros((2, scores.shape[-1], *scores.shape[:-1], 1))
    for code in range(scores.shape[-1]):
        member = y[:, 0] == code
        other = ~member & ~np.isnan(y[:, 0])
        pairs[code] = member[:, None] * other.sum()
        for place in np.ndindex(scores.shape[:-2]):
            right[code][place][:, 0] = _outranked(member, other, scores[place][:, code])
    return [*pairs, *right]


def _surprise(y: Floats, probabilities: Floats, reference: Reference) -> list[Floats]:
    given = (probabilities * (y == np.arange(probabilities.shape[-1]))).sum(axis=-1, keepdims=True)
    return [-np.log(np.maximum(given, np.finfo(float).eps))]


def mean_of_known(scores: Floats) -> Floats:
    """Along the last axis; NaN where all are."""
    known = ~np.isnan(scores)
    with np.errstate(all="ignore"):
        mean: Floats = np.where(known, scores, 0).sum(axis=-1) / known.sum(axis=-1)
    return mean


_OF_CLASSES = partial(Metric, higher_is_better=True, for_classes=True)
METRICS = {
    "nmse": Metric("mean squared error divided by the target's variance", _squared, _nmse),
    "mse": Metric("mean squared error", _squared, _mean),
    "rmse": Metric("root mean squared error", _squared, lambda means, _: np.sqrt(means[..., 0]), power=1),
    "mae": Metric("mean absolute error", lambda y, predicted, _: [np.abs(predicted - y)], _mean, power=1),
    "r": Metric("Pearson correlation", _moments, _pearson, higher_is_better=True),
    "r2": Metric(
        "coefficient of determination",
        _squared,
        lambda means, reference: 1 - _nmse(means, reference),
        higher_is_better=True,
    ),
    "homogenised-mse": Metric(
        "mean squared error divided by the absolute value of the target's mean",
        _squared,
        lambda means, reference: means[..., 0] / np.abs(reference.mean),
    ),
    "mahalanobis": Metric("mean squared Mahalanobis length of the residuals", _whitened, _mean),
    "accuracy": _OF_CLASSES("accuracy", lambda y, predicted, _: [(predicted == y) * 1.0], _mean),
    "balanced-accuracy": _OF_CLASSES("balanced accuracy", _class_hits, _mean_share),
    "auc": _OF_CLASSES(
        "area under the ROC curve of each class against the rest", _ranked_pairs, _mean_share, reads="scores"
    ),
    "log-loss": Metric("log loss", _surprise, _mean, for_classes=True, reads="probabilities"),
    "f1": _OF_CLASSES("F1 score (of the rarer of two classes, or else the mean)", _class_counts, _f1),
    "f1-macro": _OF_CLASSES("mean F1 score of the classes", _class_counts, _mean_f1),
    "f1-first": _OF_CLASSES(
        "F1 score of the first class", _class_counts, lambda means, _: _class_f1(means)[..., 0], offered=False
    ),
    "f1-second": _OF_CLASSES(
        "F1 score of the second class",
        _class_counts,
        lambda means, _: _class_f1(means)[..., 1],
        offered=False,
    ),
}


def metric_names(classes: bool) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.for_classes == classes and metric.offered]


def default_metric(classes: bool, balanced: bool = False) -> str:
    """Plain accuracy would undo balanced weights, by choosing the model that ignores them most."""
    if not classes:
        return "nmse"
    return "balanced-accuracy" if balanced else "accuracy"
