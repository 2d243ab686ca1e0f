"""The least-squares SVM (Suykens and Vandewalle, 1999), by one Cholesky factor for any number of targets.

It solves (K + diag(ridge))·β + bias = y with Σβ = 0. Eliminating the bias leaves β = Q·y, and the errors on
rows g of a model fitted without them are Q[g, g]⁻¹·β[g]. Targets are rows: y and β are (targets, rows).
"""

import numpy as np

from svmfleet.core.compiled import compiled
from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.kernels import Tile
from svmfleet.core.solver import cholesky

# In float32 the ridge must exceed this share of the kernel's entries, times the root of the rows.
_LEAST_SINGLE_RIDGE = 2e-6


def single_suffices(ridge: float, entries: float, rows: int) -> bool:
    """Whether float32's rounding of kernel entries of this size is lost in the ridge."""
    return bool(ridge > _LEAST_SINGLE_RIDGE * entries * rows**0.5)


class LeastSquares:
    """Works in the lower triangle of `kernel`. Raises LinAlgError unless that is positive where Σβ = 0."""

    def __init__(self, kernel: Tile, ridge: Floats) -> None:
        self._matrix = kernel
        self._means = _centre(kernel, ridge)
        cholesky.factor(kernel)
        ones = self._solve(np.ones((1, len(kernel))))[0]
        self._total = ones.sum()
        if not self._total > 0:
            raise np.linalg.LinAlgError("rounding has swamped the ridge")
        self.by_bias: Floats = ones / np.sqrt(self._total)  # Q is the inverse, less this times itself

    @property
    def log_determinant(self) -> float:
        """Of the system where Σβ = 0, but for a constant."""
        return float(2 * np.log(self._matrix.diagonal(), dtype=np.float64).sum() + np.log(self._total))

    def coefficients(self, y: Floats) -> Floats:
        return self._solve(y) - np.outer(y @ self.by_bias, self.by_bias)

    def fit(self, y: Floats, known: Mask) -> tuple[Floats, Floats]:
        """β and the bias. A blank is given the value that the others predict for it, so its β is 0."""
        beta = self.coefficients(y)
        if not known.all():
            y = y.copy()
            for targets, blank, rows in self._blanks(known):
                cells = np.ix_(targets, blank)
                y[cells] -= np.linalg.solve(rows[:, blank], beta[cells].T).T
            beta = self.coefficients(y) * known
        # Any rounding left in the sum would meet the trend's squared distance, and grow with it.
        beta -= known * (beta.sum(axis=1) / known.sum(axis=1))[:, None]
        return beta, y @ self.by_bias / np.sqrt(self._total) - beta @ self._means

    def invert(self) -> Tile:
        """The inverse's lower triangle, in place of the factor. Nothing can be solved afterwards."""
        cholesky.invert(self._matrix)
        return self._matrix

    def left_out_errors(self, beta: Floats, known: Mask, labels: Ints) -> Floats:
        """y less its prediction from the rows with other labels. Nothing can be solved afterwards."""
        # Q of a target with blanks is the whole Q, less the square of a few more rows.
        parts = [(np.flatnonzero(known.all(axis=1)), self.by_bias[None])]
        for targets, blank, of_q in self._blanks(known):
            more = np.linalg.solve(np.linalg.cholesky(of_q[:, blank]), of_q)
            parts.append((targets, np.vstack([self.by_bias, more])))
        cholesky.invert_factor(self._matrix)
        diagonal = _column_squares(self._matrix)
        errors = np.zeros_like(beta)
        for targets, less in parts:
            errors[targets] = beta[targets] / np.where(known[targets], diagonal - (less**2).sum(axis=0), 1)
        order = np.argsort(labels, kind="stable")
        edges = np.flatnonzero(np.diff(labels[order], prepend=labels.min() - 1, append=labels.max() + 1))
        for group in np.flatnonzero(np.diff(edges) > 1):
            rows = order[edges[group] : edges[group + 1]]
            columns = self._matrix[rows[0] :, rows].astype(np.float64)
            block = columns.T @ columns
            for targets, less in parts:
                if targets.size:
                    own = known[targets[0], rows]
                    q = (block - less[:, rows].T @ less[:, rows])[own][:, own]
                    cells = np.ix_(targets, rows[own])
                    errors[cells] = np.linalg.solve(q, beta[cells].T).T
        return errors

    def _solve(self, rows: Floats) -> Floats:
        return cholesky.solve(self._matrix, rows).astype(np.float64, copy=False)

    def _blanks(self, known: Mask) -> list[tuple[Ints, Ints, Floats]]:
        """For each pattern of blanks: the targets that have it, the blank rows, and those rows of Q."""
        somewhere = np.flatnonzero(~known.all(axis=0))
        if not somewhere.size:
            return []
        rows = self.coefficients(1.0 * (somewhere[:, None] == np.arange(known.shape[1])))
        patterns, pattern_of = np.unique(~known[:, somewhere], axis=0, return_inverse=True)
        return [
            (np.flatnonzero(pattern_of.ravel() == number), somewhere[blank], rows[blank])
            for number, blank in enumerate(patterns)
            if blank.any()
        ]


@compiled
def _centre(kernel: Tile, ridge: Floats) -> Floats:
    """Take each row's and column's mean out, and add the ridge and a constant. Returns the means.

    That changes nothing where Σβ = 0, and makes the whole matrix positive definite and well scaled.
    """
    real, size = kernel.dtype.type, len(kernel)
    sums = np.zeros(size, kernel.dtype)
    trace = 0.0
    for i in range(size):
        total = real(0)
        for k in range(np.uint64(i)):
            total += kernel[i, k]
            sums[k] += kernel[i, k]
        sums[i] += total + kernel[i, i]
        trace += kernel[i, i]
    means, grand, least = np.empty(size), 0.0, ridge[0]
    for i in range(size):
        sums[i] /= size
        means[i] = sums[i]
        grand += means[i] / size
        least = min(least, ridge[i])
    constant = grand + abs(trace / size - grand) + least
    for i in range(size):
        own = real(constant - means[i])
        for k in range(np.uint64(i + 1)):
            kernel[i, k] += own - sums[k]
        kernel[i, i] += ridge[i]
    return means


@compiled
def _column_squares(lower: Tile) -> Floats:
    """The sum of squares of each column of a lower triangle. Clears the upper one."""
    sums = np.zeros(len(lower))
    for i in range(len(lower)):
        for k in range(np.uint64(i + 1)):
            sums[k] += np.float64(lower[i, k]) ** 2
        for k in range(np.uint64(i + 1), np.uint64(len(lower))):
            lower[i, k] = 0
    return sums
