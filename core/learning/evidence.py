"""A width per feature, from the marginal likelihood of a Gaussian process with the same kernel.

Cross-validation cannot steer dozens of widths: it gives no gradient, and it overfits. The marginal
likelihood has a gradient and a built-in penalty on complexity (Rasmussen and Williams, 2006, chapter 5).
Its widths are only a proposal, which support-vector fits on the folds then accept or refuse.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmfleet.core.candidate import Candidate
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernels import KERNELS
from svmfleet.core.solver.exponential import fast_decay
from svmfleet.core.tasks.fold_inputs import Context, inputs_of, targets_of
from svmfleet.core.tasks.types import Weigh, Weighed

Cost = Callable[[Floats], tuple[float, Floats]]

_NEGLIGIBLE = 0.04  # times the root of the rows, in log likelihood
_LEAST_ROWS = 30
_SPREAD = 1.0  # the prior's standard deviation of a log width around the common one
_NUDGE = 1e-7


def weigh(context: Context, task: Weigh) -> Weighed:
    inputs = inputs_of(context, task.split, task.candidate)
    training = targets_of(context, task.split, task.problem, task.candidate, inputs.train).training
    known = np.flatnonzero((training.weight > 0).all(axis=0))
    rows = np.random.default_rng(task.split.seed).permutation(known)[: task.rows]
    y = training.y.T[rows]
    y = 1.0 * (y == np.unique(y)) if training.classes else y
    y = y[:, np.ptp(y, axis=0) > 0] if len(rows) >= _LEAST_ROWS else y[:, :0]
    if not y.size:
        return Weighed((), 0.0)
    features = context.data.x.shape[1]
    points = inputs.points[rows] - inputs.points[rows].mean(axis=0)
    cost = _cost(task.candidate, points, inputs.transform.source, features, y - y.mean(axis=0), context.poll)

    def common(values: Floats) -> tuple[float, Floats]:
        value, gradient = cost(np.append(values, np.zeros(features)))
        return value, gradient[:2]

    bounds = [(-14.0, 5.0), (-5.0, 5.0)] + [(-7.0, 7.0)] * features
    with context.workspace.hold(None, 0, bytes, 0, 80 * len(rows) ** 2, context.poll):
        plain = _minimum(common, np.array([-3.0, 0.0]), bounds[:2], len(rows))
        best = _minimum(cost, np.append(plain[1], np.zeros(features)), bounds, len(rows))
    widths = np.exp(-best[1][2:]) * (task.candidate.widths or 1.0)
    # Scaled so that the features' total variance, and with it gamma's range, stays as it was.
    variance = np.bincount(inputs.transform.source, points.var(axis=0), features)
    before = variance * np.square(task.candidate.widths or 1.0)
    widths *= np.sqrt((before / widths**2).sum() / before.sum()) if before.any() else 1.0
    return Weighed(tuple(float(f"{width:.3g}") for width in widths), plain[0] - best[0])


def _minimum(cost: Cost, start: Floats, bounds: list[tuple[float, float]], rows: int) -> tuple[float, Floats]:
    """By L-BFGS, until two steps have gained next to nothing."""
    from scipy.optimize import minimize  # a third of a second that other tasks need not pay

    scale, history = rows**0.5, [np.inf, np.inf]  # the scale makes the first step one of about the right size

    def scaled(values: Floats) -> tuple[float, Floats]:
        value, gradient = cost(values)
        return value / scale, gradient / scale

    def watch(intermediate_result: Any) -> None:
        history.append(intermediate_result.fun * scale)
        if history[-3] - history[-1] < _NEGLIGIBLE * scale:
            raise StopIteration

    found = minimize(
        scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, callback=watch, options={"maxiter": 30}
    )
    return float(found.fun) * scale, found.x


def _cost(
    candidate: Candidate, points: Floats, source: Ints, features: int, y: Floats, poll: Callable[[], None]
) -> Cost:
    """Minus the log posterior, and its gradient.

    Its arguments are the logs of the noise's share, of a common scale and of each feature's own scale.
    Each target's own variance is set to its best value, which has a closed form.
    """
    count, targets = y.shape
    shape = KERNELS[candidate.kernel].apply

    def cost(values: Floats) -> tuple[float, Floats]:
        poll()
        noise, own = np.exp(values[0]), values[2:]
        z = points * np.exp(values[1] + own[source])
        norms = np.einsum("ij,ij->i", z, z)
        kernel = (-2 * z) @ z.T
        kernel += norms
        kernel += norms[:, None]
        kernel.clip(0, np.inf, out=kernel)
        step = _NUDGE / candidate.gamma
        slope = kernel + step
        shape(kernel, candidate, fast_decay)
        shape(slope, candidate, fast_decay)
        slope -= kernel  # the kernel's derivative by the squared distance, times `step`
        kernel.flat[:: count + 1] += noise
        lower = np.linalg.cholesky(kernel)
        half_log_determinant = np.log(lower.diagonal()).sum()
        _invert_lower(lower)
        inverse = lower.T @ lower
        alpha = inverse @ y
        fit = np.einsum("ij,ij->j", alpha, y)
        inverse -= (alpha * (count / targets / fit)) @ alpha.T  # twice the derivative by the kernel matrix
        slope *= inverse
        by_column = 2 / step * (slope.sum(axis=1) @ z**2 - np.einsum("ij,ij->j", z, slope @ z))
        # Targets measured on the same rows are seldom independent evidence, so m of them count as √m.
        trust = targets**0.5
        value = trust * (count / 2 * np.log(fit / (y**2).sum(axis=0)).mean() + half_log_determinant)
        by_feature = trust * np.bincount(source, by_column, features)
        # The prior is a Student t with 3 degrees of freedom, so that a few features may differ a lot.
        value += 2 * np.log1p(own**2 / (3 * _SPREAD**2)).sum()
        pull = 4 * own / (3 * _SPREAD**2 + own**2)
        gradient = np.concatenate(
            [[trust * noise * inverse.trace() / 2, by_feature.sum()], by_feature + pull]
        )
        return float(value), gradient

    return cost


def _invert_lower(matrix: Floats) -> None:
    """In place, by halves. scipy's triangular inverse would hold the GIL."""
    half = len(matrix) // 2
    if half < 32:
        matrix[:] = np.tril(np.linalg.inv(matrix))
        return
    _invert_lower(matrix[:half, :half])
    _invert_lower(matrix[half:, half:])
    matrix[half:, :half] = -matrix[half:, half:] @ (matrix[half:, :half] @ matrix[:half, :half])
