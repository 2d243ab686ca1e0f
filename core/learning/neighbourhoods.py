"""Blocks of rows that lie close together. They tell more of a kernel's fine detail than random rows do."""

import numpy as np

from svmfleet.core.data import Floats, Ints

_POWER_STEPS = 3
_AXIS_ROWS = 2000


def neighbourhoods(points: Floats, rows: Ints, size: int, count: int, rng: np.random.Generator) -> list[Ints]:
    """At most `count` disjoint sets of at most `size` of the rows, by cutting across their longest axis."""
    parts = -(-len(rows) // size)
    if parts == 1 or not count:
        return [rows][:count]
    some = points[rows[:: -(-len(rows) // _AXIS_ROWS)]]
    some = some - some.mean(axis=0)
    axis = rng.normal(size=points.shape[1])
    for _ in range(_POWER_STEPS):
        axis = some.T @ (some @ axis)
        axis /= np.abs(axis).max() or 1.0
    first = parts // 2
    cut = len(rows) * first // parts
    order = rows[np.argsort(points[rows] @ axis, kind="stable")]
    wanted = min(count, parts) * first // parts
    return [
        *neighbourhoods(points, order[:cut], size, wanted, rng),
        *neighbourhoods(points, order[cut:], size, count - wanted, rng),
    ]
