"""The blocks of rows that a kernel is learned on: random ones, and neighbourhoods, for finer detail."""

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.core.learning.columns import Columns
from svmfleet.core.learning.likelihood import Block
from svmfleet.core.targets import Training

_GROUPED = 0.9  # with more groups than this for each row, they are a few repeats, and tell of no offsets
_CHOICE = 6  # neighbourhoods found for each one taken
_POWER_STEPS = 3
_AXIS_ROWS = 2000


class Evidence:
    """The training rows, from which blocks are drawn."""

    def __init__(
        self, columns: Columns, training: Training, group: Ints | None, rng: np.random.Generator
    ) -> None:
        self._columns, self._classes, self._group, self._rng = columns, training.classes, group, rng
        self.grouped = group is not None and len(np.unique(group)) < _GROUPED * len(group)
        self._goals = goals = training.goals()
        weight = training.weight.max(axis=0)
        self.mean_weight = float(weight.mean()) or 1.0
        self._noisiness = self.mean_weight / np.maximum(weight, 1e-6 * self.mean_weight)
        known = np.broadcast_to(training.weight > 0, goals.shape)
        # A row that repeats another, targets and all, would prove that there is no noise.
        table = np.hstack([columns.points, goals.T])
        first = np.zeros(len(table), bool)
        first[np.unique((table * rng.random(table.shape[1])).sum(axis=1), return_index=True)[1]] = True
        varying = [t for t in range(len(goals)) if known[t].any() and np.ptp(goals[t, known[t]])]
        # Targets that share their rows share the work.
        complete = known[varying].all(axis=0)
        if 2 * complete.sum() >= known[varying].sum(axis=1).max(initial=0):
            views = [(np.array(varying), complete)] * bool(varying)
        else:
            views = [(np.array([t]), known[t]) for t in varying]
        self._views = [(targets, rng.permutation(np.flatnonzero(rows & first))) for targets, rows in views]
        self.rows = max((len(rows) for _, rows in self._views), default=0)

    def at_random(self, size: int) -> list[Block]:
        return [self._block(targets, rows[:size]) for targets, rows in self._views if len(rows) > 1]

    def nearby(self, points: Floats, size: int, count: int) -> list[Block]:
        """Of a large table, those whose targets vary more are likelier: flat ones hold none of the error."""
        blocks, each = [], -(-count // len(self._views))
        for targets, rows in self._views:
            found = [
                some
                for some in neighbourhoods(points, rows, size, _CHOICE * each, self._rng)
                if len(some) > 1
            ]
            if len(found) > each:
                spreads = (
                    np.array([self._goals[np.ix_(targets, some)].var(axis=1).sum() for some in found]) ** 0.5
                    + 1e-9
                )
                found = [
                    found[n]
                    for n in self._rng.choice(len(found), each, replace=False, p=spreads / spreads.sum())
                ]
            blocks += [self._block(targets, some) for some in found]
        return blocks

    def _block(self, targets: Ints, rows: Ints) -> Block:
        points, ranks, goals = (
            self._columns.points[rows],
            self._columns.ranks,
            self._goals[np.ix_(targets, rows)],
        )
        group = self._group[rows] if self.grouped and self._group is not None else None
        return Block(
            columns=points - points.mean(axis=0),
            ranks=ranks(points).T if ranks else np.empty((0, len(rows))),
            goals=goals - goals.mean(axis=1, keepdims=True),
            scales=0 * targets if self._classes else targets,
            noisiness=self._noisiness[rows],
            same_group=None if group is None else np.tril(group[:, None] == group, -1),
        )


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
