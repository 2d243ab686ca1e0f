"""The few nearest of some centres to each of many points, without ever holding all the distances."""

import numpy as np
from numpy.typing import DTypeLike

from svmfleet.core.compiled import compiled
from svmfleet.core.data import Floats, Ints
from svmfleet.core.kernel_matrix import TILE
from svmfleet.core.kernels import Tile

_RUN = 64  # distances looked at together: most runs hold none that is small enough


def nearest(
    points: Floats, centres: Floats, count: int, dtype: DTypeLike = np.float64
) -> tuple[Ints, Floats]:
    """(points, count): the centres' numbers and the squared distances, ascending."""
    origin = centres.mean(axis=0)
    near = centres - origin
    right = np.vstack([-2 * near.T, np.einsum("ij,ij->i", near, near)]).astype(dtype)
    numbers, distances = (
        np.zeros((len(points), count), np.int64),
        np.full((len(points), count), np.inf, dtype),
    )
    step = max(TILE // len(centres), 64)
    for start in range(0, len(points), step):
        some = slice(start, start + step)
        left = np.ones((len(numbers[some]), len(right)), dtype)
        left[:, :-1] = own = points[some] - origin
        _least(left @ right, numbers[some], distances[some])
        distances[some] += np.einsum("ij,ij->i", own, own)[:, None]
    return numbers, np.maximum(distances, 0, dtype=np.float64)


@compiled
def _least(tile: Tile, numbers: Ints, values: Tile) -> None:
    last = values.shape[1] - 1
    for i in range(len(tile)):
        for start in range(0, tile.shape[1], _RUN):
            stop, bar, under = np.uint64(min(start + _RUN, tile.shape[1])), values[i, last], False
            for k in range(np.uint64(start), stop):
                under |= tile[i, k] < bar
            if not under:
                continue
            for k in range(np.uint64(start), stop):
                value, place = tile[i, k], last
                if value < values[i, last]:
                    while place and values[i, place - 1] > value:
                        values[i, place], numbers[i, place] = values[i, place - 1], numbers[i, place - 1]
                        place -= 1
                    values[i, place], numbers[i, place] = value, k
