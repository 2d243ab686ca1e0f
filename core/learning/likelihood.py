"""How probable the targets are under a learned kernel, and the slope of that by each of its weights.

The model is a Gaussian process whose mean is the least-squares SVM's prediction. Its bias is integrated out
and its scale maximised out. Blocks of rows count as independent, so the cost is linear in their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.kernels import Tile
from svmfleet.core.solver.learned_tiles import pull_back, shape_tile
from svmfleet.core.solver.least_squares import LeastSquares, single_suffices


@dataclass
class Weights:
    """Of the kernel. As slopes, they are by the logs of these, except for `mix`."""

    noise: float
    group_noise: float  # the variance of an offset that the rows of a group share
    trend: float
    additive: float
    smooth: Floats  # (columns,) a factor for each
    rough: Floats  # (ranked columns,)
    mix: Floats  # a square that multiplies the mixed columns, after their factors
    mixed: Ints
    curve: float  # 1, or 0 for a linear kernel


@dataclass
class Block:
    """Rows that are modelled together. Columns and ranks are centred, which keeps float32 accurate."""

    columns: Floats  # (rows, columns)
    ranks: Floats  # (ranked columns, rows)
    goals: Floats  # (targets, rows)
    scales: Ints  # (targets,) targets with one number share a scale
    noisiness: Floats  # (rows,)
    same_group: Mask | None  # (rows, rows), for the pairs below the diagonal
    _squares: dict[Any, Tile] = field(default_factory=dict)

    def squares(self, dtype: type[np.floating[Any]]) -> Tile:
        """Two to work in. They are kept, because fresh pages are slow."""
        if dtype not in self._squares:
            self._squares[dtype] = np.empty((2, len(self.columns), len(self.columns)), dtype)
        return self._squares[dtype]


class _Solved:
    """One block under one choice of weights."""

    def __init__(self, block: Block, weights: Weights) -> None:
        mixed, curve = weights.mixed, weights.curve
        self._block, self._weights, self._mixed = block, weights, mixed
        self._unmixed = self._points = block.columns * weights.smooth
        if mixed.size:
            self._points = self._unmixed.copy()
            self._points[:, mixed] = self._unmixed[:, mixed] @ weights.mix
        self._norms = np.einsum("ij,ij->i", self._points, self._points)
        entries = (
            curve + (curve / 2 + weights.trend) * self._norms.mean() + weights.additive * weights.rough.sum()
        )
        single = single_suffices(weights.noise * block.noisiness.min(), entries, len(self._norms))
        try:
            self._system = self._factored(np.float32 if single else np.float64)
        except np.linalg.LinAlgError:
            self._system = self._factored(np.float64)
        self.beta = self._system.coefficients(block.goals)
        self.log_determinant = self._system.log_determinant

    def _factored(self, dtype: type[np.floating[Any]]) -> LeastSquares:
        block, weights = self._block, self._weights
        self._distances, kernel = block.squares(dtype)
        self._left = np.ones((len(kernel), self._points.shape[1] + 2), dtype)
        self._left[:, :-2], self._left[:, -1] = self._points, self._norms
        right = -2 * self._left
        right[:, -2:] = self._left[:, :-3:-1]
        np.matmul(self._left, right.T, out=self._distances)
        np.copyto(kernel, self._distances)
        np.fill_diagonal(kernel, 0)
        self._ranks = (block.ranks * weights.rough[:, None]).astype(dtype)
        self._terms = np.array([weights.curve, weights.trend, weights.additive], dtype)
        shape_tile(kernel, self._ranks, self._ranks, self._terms, True)
        ridge = weights.noise * block.noisiness
        if block.same_group is not None:
            np.add(kernel, weights.group_noise, out=kernel, where=block.same_group)
            ridge += weights.group_noise
        return LeastSquares(kernel, ridge)

    def add_slopes(self, precision: Floats, slopes: Weights) -> None:
        """The slope by a kernel entry is half of targets × Q − Σ precision × β·βᵀ."""
        block, weights, targets = self._block, self._weights, len(self.beta)
        less = np.vstack([self._system.by_bias, self.beta * np.sqrt(precision / targets)[:, None]])
        pull, by_distance = self._system.invert(), self._distances
        by_terms, by_rough = pull_back(pull, less.astype(pull.dtype), by_distance, self._ranks, self._terms)
        slopes.noise += targets * weights.noise * float(pull.diagonal() @ block.noisiness) / 2
        if block.same_group is not None:
            shared = pull.sum(where=block.same_group, dtype=np.float64) + pull.trace() / 2
            slopes.group_noise += targets * weights.group_noise * float(shared)
        slopes.trend += targets * by_terms[0]
        slopes.additive += targets * by_terms[1]
        slopes.rough += targets * by_rough
        sums = by_distance @ self._left + by_distance.T @ self._left  # the last column but one is of ones
        by_point = 2 * targets * (sums[:, -2:-1] * self._points - sums[:, :-2])
        if self._mixed.size:
            slopes.mix += self._unmixed[:, self._mixed].T @ by_point[:, self._mixed]
            by_point[:, self._mixed] = by_point[:, self._mixed] @ weights.mix.T
        slopes.smooth += np.einsum("ij,ij->j", by_point, self._unmixed)


def surprise(blocks: Sequence[Block], weights: Weights) -> tuple[float, Weights, float]:
    """Minus the log marginal likelihood, but for a constant; its slopes; and the targets' mean scale.

    May raise LinAlgError.
    """
    solved = [_Solved(block, weights) for block in blocks]
    count = max(int(block.scales.max()) for block in blocks) + 1
    squares, freedom, value = np.zeros(count), np.zeros(count), 0.0
    for block, one in zip(blocks, solved, strict=True):
        squares += np.bincount(block.scales, np.einsum("ij,ij->i", one.beta, block.goals), count)
        freedom += np.bincount(block.scales, minlength=count) * (len(block.columns) - 1)
        value += len(block.goals) * one.log_determinant / 2
    # A constant target would be infinitely probable, and says nothing of the kernel.
    squares = np.maximum(squares, 1e-30)
    slopes = Weights(0, 0, 0, 0, 0 * weights.smooth, 0 * weights.rough, 0 * weights.mix, weights.mixed, 0)
    for block, one in zip(blocks, solved, strict=True):
        one.add_slopes((freedom / squares)[block.scales], slopes)
    return value + float(freedom @ np.log(squares)) / 2, slopes, float(squares.sum() / freedom.sum())
