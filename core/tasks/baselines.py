"""What simpler models achieve on the same rows."""

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.preprocessing import mean_and_deviation

_PENALTIES = np.logspace(-8, 2, 21)  # as shares of the largest eigenvalue


def baselines(points: Floats, y: Floats, weight: Floats, queries: Floats, classes: int) -> Floats:
    """(2, queries, targets): a constant model's predictions, and ridge regression's."""
    goals = 1.0 * (y == np.arange(classes)) if classes else y
    mean, deviation = mean_and_deviation(points)
    deviation[deviation == 0] = 1
    points, queries = (points - mean) / deviation, (queries - mean) / deviation
    values = np.zeros((2, len(queries), goals.shape[1]))
    patterns, pattern_of = np.unique(~np.isnan(goals), axis=1, return_inverse=True)
    for number, known in enumerate(patterns.T):
        if known.any():
            same = pattern_of.ravel() == number
            values[:, :, same] = _ridge(points[known], goals[known][:, same], weight[known], queries)
    return values.argmax(axis=2)[..., None].astype(np.float64) if classes else values


def _ridge(x: Floats, y: Floats, weight: Floats, queries: Floats) -> Floats:
    """Each column's penalty is the one with the least leave-one-out error."""
    share = weight / weight.sum()
    x_mean, y_mean, root = share @ x, share @ y, np.sqrt(share)[:, None]
    left, singular, right = np.linalg.svd((x - x_mean) * root, full_matrices=False)
    centred = (y - y_mean) * root
    projected, squares = left.T @ centred, left**2
    penalties = _PENALTIES * max(singular.max(initial=0) ** 2, 1e-12)
    errors = []
    for penalty in penalties:
        kept = singular**2 / (singular**2 + penalty)
        slack = np.maximum(1 - share - squares @ kept, 1e-12)[:, None]
        errors.append((((centred - left @ (kept[:, None] * projected)) / slack) ** 2).sum(axis=0))
    chosen = penalties[np.argmin(errors, axis=0)]
    slopes = right.T @ (singular[:, None] / (singular[:, None] ** 2 + chosen) * projected)
    linear = y_mean + (queries - x_mean) @ slopes
    return np.stack([np.broadcast_to(y_mean, linear.shape), linear])
