"""Weights for members, from what each predicted for rows that it was not fitted on.

Those predictions have seen the learning of the kernel, so they flatter a member by its `freedom`, the number
of parameters learned. It is charged for them, as in generalised cross-validation.
"""

from collections.abc import Callable

import numpy as np

from svmfleet.core.blend import Calibration, softmax
from svmfleet.core.data import Floats, Ints

_CHARGE = 1.75  # a member's error is divided by (1 − its freedom ÷ the rows) to this power
_SPREAD = 0.3  # shares the weight among members that are nearly as good
_CLASS_SPREAD = 0.05
_OFFSET_DEVIATION = 5.0  # of the prior on a class's offset, which keeps that of an absent class finite
_TAMED = 1.5  # times the usual error: a row that all members miss by more counts no more for it
_LEAST_MISFIT, _MISFIT_CHARGE = 0.3, 4.0  # in log likelihood a row: past the first, a scale is plainly wrong
_LEAST_SHARE = 0.04
_REWEIGHTINGS = 4


def handicaps(y: Floats, predicted: Floats, powers: Floats, charges: Floats) -> Floats:
    """The log of the factor by which each member's errors are taken to be larger than they look.

    `charges` is each one's freedom ÷ rows. A member that fits a skewed target on the wrong scale can match
    its few largest values by luck. So scales are compared by Box and Cox's likelihood, where all rows count.
    """
    handicap: Floats = -_CHARGE * np.log1p(-np.minimum(charges, 0.9))
    if not (y.size and y.min() > 0 and np.ptp(powers)):
        return handicap
    misfits, typical = handicap.copy(), np.exp(np.log(y).mean())
    for n, (own, power) in enumerate(zip(np.maximum(predicted, y.min()) / typical, powers, strict=True)):
        errors = (own**power - (y / typical) ** power) / power if power else np.log(own * typical / y)
        misfits[n] += np.log((errors**2).mean() + 1e-300) / 2
    of_scale = np.array([misfits[powers == power].min() for power in powers]) - misfits.min()
    handicap += _MISFIT_CHARGE * np.maximum(of_scale - _LEAST_MISFIT, 0)
    return handicap


def weigh_values(errors: Floats, trust: Floats, handicap: Floats, most: int, absolute: bool) -> Floats:
    """Weights that add up to 1, for errors (members, rows)."""
    if not errors.size:  # the target is blank in every judged row, so the first member takes it
        return np.eye(len(errors))[0, :]
    errors = errors / (np.abs(errors).max(initial=0) or 1.0)
    squares = (errors**2).mean(axis=0) + 1e-300
    errors *= np.exp(np.minimum(handicap, 5))[:, None]
    weights = _least_squares(errors, trust * np.minimum(_TAMED**2 * squares.mean() / squares, 1), most)
    for _ in range(_REWEIGHTINGS * absolute):
        # Least squares with these weights is least absolute error.
        sizes = np.abs(weights @ errors)
        weights = _least_squares(errors, trust / np.maximum(sizes, sizes.mean() / 10 + 1e-300), most)
    return weights


def _least_squares(errors: Floats, trust: Floats, most: int) -> Floats:
    gram = (errors * trust) @ errors.T
    if most == 1 or not gram.diagonal().min() > 0:
        return np.eye(len(gram))[int(gram.diagonal().argmin()), :]
    gram /= gram.diagonal().min()
    gram += _SPREAD * np.diag(gram.diagonal() ** 2)
    weights = _few(lambda kept: _least_variance(gram[np.ix_(kept, kept)]), len(gram), most)
    shares: Floats = weights / weights.sum()
    return shares


def weigh_classes(
    scores: Floats, codes: Ints, trust: Floats, freedom: Floats, most: int
) -> tuple[Floats, Calibration]:
    """Weights that add up to 1, and a calibration, of least log loss for scores (members, rows, classes)."""
    means = scores.mean(axis=1)
    standard = scores - means[:, None]
    spreads = standard.std(axis=(1, 2))
    spreads[spreads == 0] = 1
    standard /= spreads[:, None, None]
    offsets: dict[int, Floats] = {}

    def fit(kept: Ints) -> Floats:
        slopes, offsets[len(kept)] = _logistic(standard[kept], codes, trust / trust.mean(), freedom[kept])
        return slopes

    slopes = _few(fit, len(scores), most) / spreads
    return slopes / slopes.sum(), Calibration(float(slopes.sum()), offsets[min(offsets)] - slopes @ means)


def _few(fit: Callable[[Ints], Floats], count: int, most: int) -> Floats:
    """Drop the lightest members and fit again, until at most `most` are left and each has a fair share."""
    kept = np.arange(count)
    while True:
        own = fit(kept)
        order = np.argsort(-own, kind="stable")
        fair = np.count_nonzero(own >= min(_LEAST_SHARE, 1 / (2 * most)) * own.sum())
        if fair == len(kept) <= most:
            weights = np.zeros(count)
            weights[kept] = own
            return weights
        # Twins share their weight, so only the lighter few go at once.
        left = min(np.count_nonzero(own), max(min(fair, most), len(kept) * 3 // 4), len(kept) - 1)
        kept = np.sort(kept[order[:left]])


def _least_variance(gram: Floats) -> Floats:
    """In proportion to the w ≥ 0 that add up to 1 and make wᵀ·gram·w least."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(gram)
    weights: Floats = nnls(root.T, np.linalg.solve(root, np.ones(len(gram))))[0]
    return weights


def _logistic(scores: Floats, codes: Ints, trust: Floats, freedom: Floats) -> tuple[Floats, Floats]:
    """A positive slope a member and an offset a class, for probabilities softmax(slopes·scores + offsets)."""
    from scipy.optimize import minimize

    members, rows, classes = scores.shape
    flat, actual = scores.reshape(members, -1), (np.arange(rows), codes)
    prior = np.log((np.bincount(codes, trust, classes) + 0.5) / rows)
    centre = np.r_[np.zeros(members), prior]
    firmness = np.r_[np.full(members, _CLASS_SPREAD * rows**0.5), np.full(classes, _OFFSET_DEVIATION**-2)]
    charge = np.r_[freedom, np.zeros(classes)] * (members > 1)

    def cost(point: Floats) -> tuple[float, Floats]:
        shares = softmax((point[:members] @ flat).reshape(rows, classes) + point[members:])
        loss = -trust @ np.log(shares[actual] + 1e-300)
        shares[actual] -= 1
        shares *= trust[:, None]
        push = firmness * (point - centre)
        gradient = np.r_[flat @ shares.ravel(), shares.sum(axis=0)] + push + charge
        return (loss + push @ (point - centre) / 2 + charge @ point) / rows, gradient / rows

    bounds = [(0, None)] * members + [(None, None)] * classes
    start = np.r_[np.full(members, 1 / members), prior]
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
    if not best[:members].any():  # nothing predicts the classes: the prior speaks, through the first member
        best[0] = 1e-6
    return best[:members], best[members:]
