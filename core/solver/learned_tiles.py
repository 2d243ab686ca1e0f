"""The learned kernel and its derivatives, compiled, a row at a time so that all stays in the nearest cache.

`terms` holds the curve, the trend and the additive weight of `kernels.learned_kernel`. Rough inputs come
as (columns, points).
"""

import numpy as np

from svmfleet.core import kernels
from svmfleet.core.compiled import compiled, inner, larger
from svmfleet.core.data import Floats
from svmfleet.core.kernels import Tile

_kernel = inner(kernels.learned_kernel)


@compiled
def shape_tile(tile: Tile, left: Tile, right: Tile, terms: Tile, lower: bool) -> None:
    """Squared distances become kernel values, in place: all of them, or those of the lower triangle."""
    zero = tile.dtype.type(0)
    curve, trend, additive = terms[0], terms[1], terms[2]
    rough = np.empty(tile.shape[1], tile.dtype)
    for i in range(tile.shape[0]):
        stop = np.uint64(i + 1 if lower else tile.shape[1])
        _city_block(left, i, right, stop, rough)
        for k in range(stop):
            tile[i, k] = _kernel(larger(tile[i, k], zero), rough[k], curve, trend, additive)


@compiled
def pull_back(inverse: Tile, less: Tile, smooth: Tile, ranks: Tile, terms: Tile) -> tuple[Floats, Floats]:
    """The slopes of Σ pull × kernel over the pairs below the diagonal, with pull = inverse − lessᵀ·less.

    `inverse` becomes the pull, and `smooth`, the squared distances, the slope by each of them.
    Returns the slopes by the logs of the trend and of the additive weight, and by that of each rough column.
    """
    real = smooth.dtype.type
    zero, one, half = real(0), real(1), real(0.5)
    curve, trend, additive = terms[0], terms[1], terms[2]
    by_terms, by_column = np.zeros(2), np.zeros(len(ranks))
    rough = np.empty(len(smooth), smooth.dtype)
    for i in range(len(smooth)):
        stop = np.uint64(i)
        for t in range(len(less)):
            own = less[t, i]
            for k in range(stop + np.uint64(1)):
                inverse[i, k] -= own * less[t, k]
        _city_block(ranks, i, ranks, stop, rough)
        with_smooth = with_rough = zero
        for k in range(stop):
            pull, distance = inverse[i, k], larger(smooth[i, k], zero)
            with_smooth += pull * distance
            with_rough += pull * rough[k]
            total = one + distance + rough[k]
            slope = -half * curve * pull / (total * np.sqrt(total))
            smooth[i, k], rough[k] = slope - trend * pull, slope - additive * pull
        for k in range(stop, np.uint64(len(smooth))):
            smooth[i, k] = zero
        by_terms[0] -= trend * with_smooth
        by_terms[1] -= additive * with_rough
        for column in range(len(ranks)):
            own, total = ranks[column, i], zero
            for k in range(stop):
                total += rough[k] * abs(ranks[column, k] - own)
            by_column[column] += total
    return by_terms, by_column


@inner
def _city_block(left: Tile, i: int, right: Tile, stop: np.uint64, out: Tile) -> None:
    """From left's point i to right's first `stop`, two columns a pass."""
    for k in range(stop):
        out[k] = 0
    for column in range(1, len(left), 2):
        a, b = left[column - 1, i], left[column, i]
        for k in range(stop):
            out[k] += abs(right[column - 1, k] - a) + abs(right[column, k] - b)
    if len(left) % 2:
        last = len(left) - 1
        a = left[last, i]
        for k in range(stop):
            out[k] += abs(right[last, k] - a)
