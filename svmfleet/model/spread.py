"""How large an error each row should expect, learned from one target's held-out errors.

The logarithm of that size is a sum of curves: one of the prediction, one of the distance to the training
rows, and one of each feature that has a say. It is a gamma regression, with penalties chosen on folds.
"""

import math
from itertools import product

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Dataset, Floats, Ints, Mask
from svmfleet.core.jobs.job import Estimate
from svmfleet.core.preprocessing import mean_and_deviation
from svmfleet.model.training_range import TrainingRange

PREDICTION, DISTANCE, FIRST_FEATURE = range(3)  # the columns of `signs`

_MOST_ROWS = 4000
_MOST_CURVES = 10_000  # features × targets, past which the features have no say
_MOST_FEATURES = 12
_MOST_LEVELS = 30
_FINE = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])  # quantiles at which the prediction's curve bends
_COARSE = np.array([0.01, 0.33, 0.67, 0.99])
_PENALTIES = np.inf, 10.0, 1.0  # on a step of a curve; the first leaves the curve out
_LEAST_GAIN = 2.0  # in held-out log-likelihood, for which a freer fit is taken
_FOLDS = 5
_ROUNDS = 12
_LARGEST_RATIO = 6.0  # of an error to its expected size: a wild one counts as no more than this
_LEAST_SIZE = 0.02  # of the mean error
_USUAL = 0.99  # this share of the held-out rows are not thinly surrounded


class Curve(Struct, frozen=True, eq=False):
    """Straight between its knots, and level beyond them."""

    sign: int
    knots: Floats
    heights: Floats
    blank: float  # its height for a blank

    def __post_init__(self) -> None:
        if self.knots.ndim != 1 or not self.knots.size or self.heights.shape != self.knots.shape:
            raise ValueError("a curve needs a height for each of its knots")

    def __call__(self, signs: Floats) -> Floats:
        values = signs[:, self.sign]
        return np.where(np.isnan(values), self.blank, np.interp(values, self.knots, self.heights))


class Spread(Struct, frozen=True, eq=False):
    level: float
    curves: tuple[Curve, ...]
    thin: float  # past this distance from the training rows, no error was seen, and the size grows with it
    ceiling: float  # up to this: the error of knowing nothing
    ratios: Floats  # of each held-out error to the size that the other folds expected, ascending

    def __post_init__(self) -> None:
        if self.ratios.ndim != 1 or not self.ratios.size:
            raise ValueError("a spread needs held-out errors")

    def reads(self, signs: int) -> bool:
        return all(0 <= curve.sign < signs for curve in self.curves)

    def margins(self, signs: Floats, level: float) -> Floats:
        """Each row's half-width: its expected size, times the ratio that `level` of the errors kept to."""
        rank = min(conformal_rank(len(self.ratios), level), len(self.ratios))
        usual = np.exp(sum((curve(signs) for curve in self.curves), np.full(len(signs), self.level)))
        return np.asarray(self.ratios[rank - 1] * _grown(usual, signs, self.thin, self.ceiling))


def conformal_rank(count: int, level: float) -> int:
    """Of so many held-out errors, this smallest is passed by a new one with a chance of 1 − level at most."""
    return max(math.ceil((count + 1) * level - 1e-9), 1)


def signs_of(x: Floats, distances: Floats) -> Floats:
    """What tells of a row's error. The column of the prediction is left for each target to fill."""
    return np.column_stack([np.zeros(len(x)), distances, x])


def fit_spreads(
    data: Dataset, estimate: Estimate, extent: TrainingRange, shrinking: Floats
) -> tuple[Spread | None, ...]:
    """`shrinking` is the size of each target's errors in the final model, over that in the estimate."""
    picked = np.random.default_rng(0).permutation(len(estimate.rows))[:_MOST_ROWS]
    rows, spreads = estimate.rows[picked], []
    signs = signs_of(data.x[rows], extent.distances(data.x[rows]))
    if data.x.shape[1] * data.y.shape[1] > _MOST_CURVES:
        signs = signs[:, :FIRST_FEATURE]
    deviations = mean_and_deviation(data.y)[1].tolist()
    errors = np.abs(data.y[rows] - estimate.predicted[picked]) * shrinking
    for sizes, predicted, deviation in zip(errors.T, estimate.predicted[picked].T, deviations, strict=True):
        signs[:, PREDICTION] = predicted
        spreads.append(_fit_spread(signs, sizes, data.categorical, deviation))
    return tuple(spreads)


def _fit_spread(signs: Floats, errors: Floats, categorical: tuple[int, ...], ceiling: float) -> Spread | None:
    """From the rows' `signs` and the sizes of their held-out errors. None if they are too few, or zero."""
    rows = np.flatnonzero(np.isfinite(errors))
    signs, errors = signs[rows], errors[rows]
    if len(rows) < 2 * _FOLDS or not (unit := float(np.minimum(errors, np.quantile(errors, 0.9)).mean())):
        return None
    sizes = np.maximum(errors / unit, _LEAST_SIZE)
    levelled = {FIRST_FEATURE + feature for feature in categorical}
    knots = [_knots(signs[:, sign], sign, sign in levelled) for sign in range(signs.shape[1])]
    used = [PREDICTION, DISTANCE, *_telling_features(signs, knots, levelled, sizes)]
    blocks = [_terms(signs[:, sign], knots[sign], sign in levelled) for sign in used]
    owner = np.repeat(used, [block.shape[1] for block in blocks])
    terms = np.hstack(blocks)
    penalty, expected = _chosen_penalty(terms, owner, sizes)
    level, slopes = _regression(terms, penalty, sizes)
    curves = (_curve(sign, knots[sign], slopes[owner == sign], sign in levelled) for sign in used)
    thin = float(np.quantile(signs[:, DISTANCE], _USUAL, method="higher"))
    return Spread(
        level + float(np.log(unit)),
        tuple(curve for curve in curves if curve.heights.any() or curve.blank),
        thin,
        ceiling,
        np.sort(errors / _grown(unit * expected, signs, thin, ceiling)),
    )


def _grown(usual: Floats, signs: Floats, thin: float, ceiling: float) -> Floats:
    growth = np.maximum(signs[:, DISTANCE] / thin, 1) if thin > 0 else 1.0
    return np.maximum(usual, np.minimum(usual * growth, ceiling))


def _knots(values: Floats, sign: int, levelled: bool) -> Floats:
    known = values[~np.isnan(values)]
    if levelled:
        return np.arange(known.max(initial=0) + 1)
    return (
        np.unique(np.quantile(known, _FINE if sign == PREDICTION else _COARSE)) if known.size else np.zeros(1)
    )


def _terms(values: Floats, knots: Floats, levelled: bool) -> Floats:
    """A ramp from each knot to the next, or an indicator of each category; then one of a blank."""
    column = values[:, None]
    steps = column == knots if levelled else np.clip((column - knots[:-1]) / np.diff(knots), 0, 1)
    return np.hstack([np.nan_to_num(steps), np.isnan(column)])


def _curve(sign: int, knots: Floats, slopes: Floats, levelled: bool) -> Curve:
    heights = slopes[:-1] if levelled else np.append(0, slopes[:-1].cumsum())
    return Curve(sign, knots, heights, float(slopes[-1]))


def _telling_features(signs: Floats, knots: list[Floats], levelled: set[int], sizes: Floats) -> list[int]:
    """Those along which the errors' sizes change beyond chance, once the prediction has had its say."""
    terms = _terms(signs[:, PREDICTION], knots[PREDICTION], False)
    level, slopes = _regression(terms, np.full(terms.shape[1], _PENALTIES[-1]), sizes)
    left = np.sqrt(np.minimum(sizes / np.exp(level + terms @ slopes), _LARGEST_RATIO))
    left = (left - left.mean()) / (left.std() or 1.0)
    evidence = np.zeros(signs.shape[1])
    for sign in range(FIRST_FEATURE, signs.shape[1]):
        if len(knots[sign]) <= _MOST_LEVELS:
            terms = _terms(signs[:, sign], knots[sign], sign in levelled)
            terms = terms - terms.mean(axis=0)
            fitted, _, freedom, _ = np.linalg.lstsq(terms, left, rcond=1e-8)
            evidence[sign] = np.square(terms @ fitted).sum() - freedom - 2 * np.log(signs.shape[1])
    strongest = np.argsort(-evidence, kind="stable")[:_MOST_FEATURES]
    return [int(sign) for sign in strongest if evidence[sign] > 0]


def _chosen_penalty(terms: Floats, owner: Ints, sizes: Floats) -> tuple[Floats, Floats]:
    """A penalty for each term, and the size that it makes the other folds expect of each row."""
    fold, group = np.arange(len(sizes)) % _FOLDS, np.minimum(owner, FIRST_FEATURE)
    fits = []
    for penalties in product(_PENALTIES, repeat=FIRST_FEATURE + 1):
        penalty, expected = np.array(penalties)[group], np.empty(len(sizes))
        if penalties[FIRST_FEATURE] < np.inf and FIRST_FEATURE not in group:
            continue
        for held in fold == np.arange(_FOLDS)[:, None]:
            level, slopes = _regression(terms[~held], penalty, sizes[~held])
            expected[held] = np.exp(level + terms[held] @ slopes)
        loss = _misfit(sizes / expected) + np.log(expected).sum() + _LEAST_GAIN * np.isfinite(penalties).sum()
        fits.append((loss, penalty, expected))
    return min(fits, key=lambda fit: fit[0])[1:]


def _misfit(ratios: Floats) -> float:
    """Their sum, in which a wild one grows as its logarithm."""
    capped = np.minimum(ratios, _LARGEST_RATIO)
    return float((capped + _LARGEST_RATIO * np.log(ratios / capped)).sum())


def _regression(terms: Floats, penalty: Floats, sizes: Floats) -> tuple[float, Floats]:
    """Fisher scoring from the fit to the logarithms. With a log link, its matrix never changes."""
    free: Mask = np.isfinite(penalty)
    x, ridge = np.column_stack([np.ones(len(terms)), terms[:, free]]), np.append(0, penalty[free])
    inverse = np.linalg.inv(x.T @ x + np.diag(ridge))
    fitted = inverse @ (x.T @ np.log(sizes))
    for _ in range(_ROUNDS):
        ratios = np.minimum(sizes / np.exp(x @ fitted), _LARGEST_RATIO)
        fitted += inverse @ (x.T @ (ratios - 1) - ridge * fitted)
    slopes = np.zeros(len(penalty))
    slopes[free] = fitted[1:]
    return float(fitted[0]), slopes
