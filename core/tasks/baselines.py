"""What simpler models achieve on the same rows."""

import numpy as np

from svmfleet.core.blend import softmax
from svmfleet.core.data import Floats
from svmfleet.core.preprocessing import mean_and_deviation

_PENALTIES = np.logspace(-8, 2, 21)  # as shares of the largest eigenvalue
_LOGISTIC_CELLS = 200_000  # rows × classes that it is fitted on
_LEAST_LOGISTIC_ROWS = 4000
_LOGISTIC_STEPS = 100


def baselines(points: Floats, y: Floats, weight: Floats, queries: Floats, classes: int) -> Floats:
    """(2, queries, targets): a constant model's predictions, and ridge regression's.

    For classes, (2, queries, classes): their shares, and the probabilities of logistic regression.
    """
    mean, deviation = mean_and_deviation(points)
    deviation[deviation == 0] = 1
    points, queries = (points - mean) / deviation, (queries - mean) / deviation
    if classes:
        return _logistic(points, 1.0 * (y == np.arange(classes)), weight, queries)
    values = np.zeros((2, len(queries), y.shape[1]))
    patterns, pattern_of = np.unique(~np.isnan(y), axis=1, return_inverse=True)
    for number, known in enumerate(patterns.T):
        if known.any():
            same = pattern_of.ravel() == number
            values[:, :, same] = _ridge(points[known], y[known][:, same], weight[known], queries)
    return values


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


def _logistic(x: Floats, members: Floats, weight: Floats, queries: Floats) -> Floats:
    """With a standard normal prior on each slope, as scikit-learn has by default."""
    from scipy.optimize import minimize

    classes = members.shape[1]
    shares = (weight @ members / weight.mean() + 1e-9) / len(x)
    some = np.random.default_rng(0).permutation(len(x))[
        : max(_LOGISTIC_CELLS // classes, _LEAST_LOGISTIC_ROWS)
    ]
    x, members, trust = x[some], members[some], weight[some, None] / weight.mean()
    firmness = 2.0 if classes == 2 else 1.0  # two classes' slopes are each half of the usual one

    def cost(point: Floats) -> tuple[float, Floats]:
        offsets, slopes = point[:classes], point[classes:].reshape(-1, classes)
        fitted = softmax(x @ slopes + offsets)
        loss = firmness * np.square(slopes).sum() / 2 - (trust * members * np.log(fitted + 1e-300)).sum()
        misses = trust * (fitted - members)
        return loss / len(x), np.append(misses.sum(axis=0), x.T @ misses + firmness * slopes) / len(x)

    start = np.append(np.log(shares), np.zeros(x.shape[1] * classes))
    best = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": _LOGISTIC_STEPS}).x
    fitted = softmax(queries @ best[classes:].reshape(-1, classes) + best[:classes])
    return np.stack([np.broadcast_to(shares, fitted.shape), fitted])
