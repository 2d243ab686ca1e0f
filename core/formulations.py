"""Each model as data for the solver's one quadratic programme.

A column is what is solved for each candidate: a target, all targets under one bias, or a pair of classes.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.classes import class_pairs
from svmfleet.core.data import Floats, Ints
from svmfleet.core.model_kinds import ModelName
from svmfleet.core.solver.types import Fits
from svmfleet.core.targets import Training


def shape(problem: Problem, training: Training) -> tuple[int, int]:
    """The number of columns, and of cells in each."""
    targets, rows = training.y.shape
    if training.classes:
        return training.classes * (training.classes - 1) // 2, rows
    return (1, targets * rows) if problem.shared_bias else (targets, rows)


def formulate(problem: Problem, training: Training, columns: Ints, candidates: Sequence[Candidate]) -> Fits:
    """A fit for each of the columns and each candidate, column by column."""
    cells = shape(problem, training)[1]
    if training.classes:
        y, weight = _one_against_one(training, columns)
    else:
        y, weight = training.y.reshape(-1, cells)[columns], training.weight.reshape(-1, cells)[columns]
    cost, tube = np.empty((2, len(candidates), cells // len(training.recency), len(training.recency)))
    for n, c in enumerate(candidates):
        cost[n] = training.cost(c)
        tube[n] = c.epsilon * (1 - training.recency**c.tube_power) if c.tube_power else c.epsilon
    size, count = len(y) * len(candidates), len(y)
    bound = (weight[:, None] * cost.reshape(-1, cells)).reshape(size, 1, cells)
    sides = 2 if problem.model == "nu-svr" else 1
    warm = [0.0] + [_warm_ratio(*pair) for pair in pairwise(candidates)]
    fits = Fits(
        y=y.repeat(len(candidates), axis=0),
        tube=np.zeros((size, cells)),
        low=np.zeros((size, sides, cells)),
        high=np.zeros((size, sides, cells)),
        beta=np.zeros((size, sides, cells)),
        warm=np.array(warm * count),
        level=np.zeros((size, sides)),
        status=np.zeros(size, np.int64),
        steps=np.zeros(size, np.int64),
    )
    _MODELS[problem.model](fits, bound[:, 0], tube.reshape(-1, cells), candidates)
    return fits


def _warm_ratio(last: Candidate, this: Candidate) -> float:
    return this.C / last.C if last.solving_order()[:-1] == this.solving_order()[:-1] else 0.0


def _one_against_one(training: Training, columns: Ints) -> tuple[Floats, Floats]:
    """y is +1 for a pair's first class and −1 for its second. Other classes' rows have weight 0."""
    first, second = (side[columns, None] for side in class_pairs(training.classes))
    y = 1.0 * (training.y == first) - (training.y == second)
    return y, np.abs(y) * training.weight


# Each model fills in the box and the tube, from bound (fits, cells) and tube (candidates, cells).


def _epsilon_svr(fits: Fits, bound: Floats, tube: Floats, candidates: Sequence[Candidate]) -> None:
    fits.low[:, 0], fits.high[:, 0] = -bound, bound
    fits.tube.reshape(-1, *tube.shape)[:] = tube


def _svc(fits: Fits, bound: Floats, tube: Floats, candidates: Sequence[Candidate]) -> None:
    fits.low[:, 0], fits.high[:, 0] = -bound * (fits.y < 0), bound * (fits.y > 0)


def _nu_svr(fits: Fits, bound: Floats, tube: Floats, candidates: Sequence[Candidate]) -> None:
    """β is a positive and a negative part, each totalling ν·Σ bound ÷ 2. Their levels are bias ± ε.

    The parts start equal and opposite on the rows with the most extreme targets, where one of them will stay.
    """
    fits.high[:, 0], fits.low[:, 1] = bound, -bound
    cold = np.flatnonzero(fits.warm == 0)
    nu = np.array([candidates[fit % len(candidates)].nu for fit in cold.tolist()])
    places = cold[:, None], np.argsort(-np.abs(fits.y[cold]), axis=1, kind="stable")
    filled = bound[places].cumsum(axis=1)
    start = np.clip(nu[:, None] * filled[:, -1:] / 2 - (filled - bound[places]), 0, bound[places])
    fits.beta[:, 0][places], fits.beta[:, 1][places] = start, -start


_MODELS: dict[ModelName, Callable[[Fits, Floats, Floats, Sequence[Candidate]], None]] = {
    "eps-svr": _epsilon_svr,
    "nu-svr": _nu_svr,
    "svc": _svc,
}
