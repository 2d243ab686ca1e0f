"""Where the training rows lie, so that a row far from all of them can be flagged."""

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.model.correlations import Correlations, fit_correlations

_MARGIN = 0.5  # a feature may pass its training range by at least this share of the range
_LANDMARKS = 256
_NEIGHBOURS = 3
_SAME = 1e-9  # a squared distance that is only rounding
_ROWS = 256  # measured at once


class TrainingRange(Struct, frozen=True, eq=False):
    """A box catches one wild value, and the correlations catch usual values that do not go together.

    The distance to a sample of rows catches a mix that falls between the training rows' clusters or curves.
    """

    features: Ints  # those that the model uses; the vectors below follow them
    low: Floats
    high: Floats
    centre: Floats
    scale: Floats  # 0 for a category or a constant
    landmarks: Floats  # (landmarks, features) standardised
    reach: float  # squared
    correlations: Correlations | None = None  # among the standardised features
    infers_blanks: bool = True  # the model fills them from the other columns; otherwise, with a middle value

    def __post_init__(self) -> None:
        vectors = self.low, self.high, self.centre, self.scale
        if self.features.ndim != 1 or any(vector.shape != self.features.shape for vector in vectors):
            raise ValueError("an extent needs one entry a feature in each of its vectors")
        if self.landmarks.shape[1:] != self.features.shape or not len(self.landmarks):
            raise ValueError("an extent needs landmarks with one entry a feature")
        if self.correlations and not np.isin(self.correlations.columns, range(len(self.features))).all():
            raise ValueError("an extent's correlations must be among its features")

    def outside(self, x: Floats) -> Mask:
        flags = np.empty(len(x), bool)
        for start in range(0, len(x), _ROWS):
            rows = x[start : start + _ROWS, self.features]
            beyond = ((rows < self.low) | (rows > self.high)).any(axis=1)
            inputs = (np.clip(rows, self.low, self.high) - self.centre) * self.scale
            middling = np.nan_to_num(inputs)
            apart = _distances(middling, self.landmarks).min(axis=1) > self.reach
            broken = self.correlations is not None and self.correlations.broken(
                inputs if self.infers_blanks else middling
            )
            flags[start : start + _ROWS] = beyond | apart | broken
        return flags

    def distances(self, x: Floats) -> Floats:
        """Each row's typical distance to the few landmarks that are nearest to it, other than itself."""
        distances, count = np.empty(len(x)), min(_NEIGHBOURS, len(self.landmarks))
        for start in range(0, len(x), _ROWS):
            rows = np.clip(x[start : start + _ROWS, self.features], self.low, self.high)
            squared = _distances(np.nan_to_num((rows - self.centre) * self.scale), self.landmarks)
            squared = np.where(squared < _SAME, squared.max(axis=1, keepdims=True).clip(0), squared)
            nearest = np.partition(squared, count - 1, axis=1)[:, :count]
            distances[start : start + _ROWS] = np.sqrt(nearest.mean(axis=1))
        return distances


def fit_training_range(
    x: Floats, features: Ints, categorical: tuple[int, ...], infers_blanks: bool = True
) -> TrainingRange:
    rows = x[:, features]
    numeric = ~np.isin(features, categorical)
    low, high = np.nan_to_num([np.fmin.reduce(rows, axis=0), np.fmax.reduce(rows, axis=0)])
    centre, deviation = mean_and_deviation(rows)
    scale = np.divide(numeric, deviation, out=np.zeros(len(features)), where=deviation > 0)
    order = np.random.default_rng(0).permutation(len(rows))
    inputs = (rows[order] - centre) * scale
    correlations = fit_correlations(inputs if infers_blanks else np.nan_to_num(inputs), np.flatnonzero(scale))
    np.nan_to_num(inputs, copy=False)
    margin = max(_MARGIN, _usual_excess(inputs)) * (high - low) * numeric + 1e-9 * np.abs(high)
    landmarks = inputs[:_LANDMARKS].copy()
    nearest = np.empty(len(inputs))
    for start in range(0, len(inputs), _ROWS):
        distances = _distances(inputs[start : start + _ROWS], landmarks)
        distances[distances < _SAME] = np.inf  # a row's own landmark, or its replicate's
        nearest[start : start + _ROWS] = distances.min(axis=1)
    # Twice as far as 99% of the training rows, and clearly further than any of them.
    reach = max(2**2 * np.quantile(nearest, 0.99, method="higher"), 1.1**2 * nearest.max())
    return TrainingRange(
        features,
        low - margin,
        high + margin,
        centre,
        scale,
        landmarks,
        float(reach),
        correlations,
        infers_blanks,
    )


def _usual_excess(inputs: Floats) -> float:
    """The share by which 99% of the rows stay within the others' ranges. Wide, short tables need more."""
    excess = np.zeros(len(inputs))
    for values in inputs, -inputs:
        second, top = np.partition(values, -2, axis=0)[-2:]
        span = second - values.min(axis=0)
        shares = np.divide(top - second, span, out=np.zeros_like(span), where=span > 0)
        np.maximum.at(excess, values.argmax(axis=0), shares)
    return float(np.quantile(excess, 0.99, method="higher"))


def _distances(inputs: Floats, landmarks: Floats) -> Floats:
    squared: Floats = (-2 * inputs) @ landmarks.T
    squared += np.einsum("ij,ij->i", inputs, inputs)[:, None]
    squared += np.einsum("ij,ij->i", landmarks, landmarks)
    return squared
