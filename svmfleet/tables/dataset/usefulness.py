"""Whether some further columns help a simple model on held-out rows: the test of a doubtful feature."""

from collections.abc import Sequence

import numpy as np

from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.preprocessing import mean_and_deviation

_MOST_ROWS = 4000
_MOST_COLUMNS = 200
_MOST_TERMS = 60
_ROWS_A_TERM = 4
_LEVELS = 12  # a number with so few values is fitted level by level
_FOLDS = 5
_PENALTY = 1e-4  # for each row


def sampled(rows: int) -> Ints:
    """The positions of as many rows as settle such a question."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])


def gain(data: Dataset, terms: Floats, periods: Ints, units: Ints, beside: Sequence[Floats] = ()) -> float:
    """How far `terms` lower the held-out error of a ridge model of the features, in standard errors.

    The rows of one period are held out together. Those of one unit count as one piece of evidence.
    Both models have the terms in `beside`.
    """
    goals = _standardised(data.y == np.unique(data.y) if data.classes else data.y)
    known = _standardised(np.hstack([_additive_terms(data), *beside]))
    fold = np.unique(periods, return_inverse=True)[1] % _FOLDS
    unit = np.unique(units, return_inverse=True)[1]
    if not fold.any() or unit.max() < _FOLDS:
        return 0.0
    without, with_terms = (_errors(x, goals, fold) for x in (known, np.hstack([known, _standardised(terms)])))
    gains = np.bincount(unit, (without - with_terms).sum(axis=1))
    return float(gains.mean() / (gains.std() + 1e-12) * np.sqrt(len(gains) - 1))


def follows_from(data: Dataset, values: Floats) -> bool:
    """Whether the values are an exact sum of effects of the features."""
    terms, centred = _standardised(_additive_terms(data)), values - values.mean()
    return bool((centred - terms @ np.linalg.lstsq(terms, centred)[0]).std() <= 1e-6 * centred.std())


def _additive_terms(data: Dataset) -> Floats:
    """A bend for each number and a term for each level, or their leading components if rows are too few."""
    terms = [np.zeros((len(data.x), 1))]
    for column, values in enumerate(data.x.T[:_MOST_COLUMNS]):
        levels, sizes = np.unique(values, return_counts=True)
        if column in data.categorical or len(levels) <= min(_LEVELS, len(values) / _ROWS_A_TERM):
            terms.append(values[:, None] == levels[np.argsort(-sizes)[:_LEVELS]])
        else:
            standard = _standardised(values[:, None])
            terms += [standard, standard**2]
    matrix, most = _standardised(np.hstack(terms)), min(len(data.x) // _ROWS_A_TERM, _MOST_TERMS)
    if matrix.shape[1] <= most:
        return matrix
    if data.x.shape[1] <= most:
        return data.x
    components: Floats = matrix @ np.linalg.eigh(matrix.T @ matrix)[1][:, -most:]
    return components


def _errors(x: Floats, goals: Floats, fold: Ints) -> Floats:
    x = np.column_stack([x, np.ones(len(x))])
    errors = np.empty_like(goals)
    for number in np.unique(fold):
        train, held = x[fold != number], fold == number
        gram = train.T @ train + _PENALTY * len(train) * np.eye(x.shape[1])
        errors[held] = goals[held] - x[held] @ np.linalg.solve(gram, train.T @ goals[~held])
    return np.abs(errors)


def _standardised(matrix: Floats) -> Floats:
    mean, deviation = mean_and_deviation(1.0 * matrix)
    return np.nan_to_num((matrix - mean) / np.where(deviation > 0, deviation, 1.0))
