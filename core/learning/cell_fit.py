"""Fits one candidate in cells: places them, routes the rows to them, and makes a task of each."""

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Problem, Status
from svmfleet.core.cells import Cells, Regions, by_cell
from svmfleet.core.classes import value_count
from svmfleet.core.data import Dataset, Ints
from svmfleet.core.folds import Sides
from svmfleet.core.learning.regions import OVERLAP, Membership
from svmfleet.core.model import Member
from svmfleet.core.model_kinds import is_paired
from svmfleet.core.preprocessing import fit_transform
from svmfleet.core.strategy import Fork, Strategy, gather
from svmfleet.core.targets import prepare_targets
from svmfleet.core.tasks.excerpts import EXCERPT, evenly, excerpt, pieces, rows_in_a_task
from svmfleet.core.tasks.types import Fit, Fitted, Place, Placed, Route, Routed, Within

_ROWS_A_CENTRE = 16  # that place it
_ROUTED_ROWS = 2**14  # in one task


class CellFit:
    """The features' transform and the targets' scale are the whole table's, so that C means one thing."""

    def __init__(self, data: Dataset, sides: Sides, task: Fit) -> None:
        self._data, self._sides, self._task = data, sides, task
        self._room = rows_in_a_task(data)
        self._size = min(task.candidate.cells, self._room * 2 // 3)
        candidate = task.candidate
        transform = candidate.learned
        if transform is None:
            x = data.x[evenly(sides.train, self._room)]
            transform = fit_transform(x, data.categorical, candidate.dropped, candidate.preprocessing)
            transform = transform.widened(candidate.widths)
        self._transform, self._paired = transform, is_paired(task.problem.model, data.classes)
        self._targets = prepare_targets(data, task.problem, candidate.preprocessing, sides.train)
        as_given = structs.replace(candidate.preprocessing, scale_y="none", target_power=1.0)
        self._in_cell = structs.replace(
            task,
            problem=Problem(
                task.problem.model, tuple(range(len(task.problem.targets))), task.problem.shared_bias
            ),
            split=EXCERPT,
            candidate=structs.replace(candidate, learned=transform, preprocessing=as_given, cells=0),
        )

    def member(self) -> Strategy[tuple[Status, Member | None]]:
        regions = yield from self._regions()
        membership = (yield from self._membership(regions)) if regions else None
        if regions is None or membership is None:
            return "stalled", None
        task = structs.replace(self._in_cell, keep="coefficients")

        def fit(cell: int) -> Strategy[tuple[Fitted | None, Ints]]:
            own = self._usable(membership.rows(cell))
            (fitted,) = yield [Within(self._cell(own, own[:0]), task)]
            return fitted, self._sides.train[own]

        results = yield from gather(map(fit, range(len(regions.centres))))
        support, coefficients, bias = [], [], []
        for fitted, rows in results:
            if fitted is None or fitted.solution is None:
                return fitted.status if fitted else "stalled", None
            support.append(rows[fitted.solution.support])
            coefficients.append(fitted.solution.coefficients)
            bias.append(fitted.solution.bias)
        targets = self._targets
        return _worst([fitted for fitted, _ in results if fitted]), Cells(
            candidate=self._task.candidate.described(),
            targets=self._task.problem.targets,
            transform=self._transform,
            regions=regions,
            edges=np.cumsum([0, *map(len, support)]),
            support=np.concatenate(support),
            coefficients=np.concatenate(coefficients) * targets.scale,
            bias=np.array(bias) * targets.scale + targets.centre,
            warp=targets.warp,
            paired=self._paired,
        )

    def values(self) -> Strategy[Fitted | None]:
        regions, validation = (yield from self._regions()), self._sides.validation
        if regions is None:
            return None
        membership: Membership | None
        routed: list[Routed] | None
        membership, routed = yield Fork(
            [self._membership(regions), self._route(regions, validation, training=False)]
        )
        if membership is None or routed is None:
            return None
        consulted = (
            np.concatenate([part.cells for part in routed]),
            np.concatenate([part.weights for part in routed]),
        )
        asked = [
            (cell, asking[some], weights[some])
            for cell, asking, weights in by_cell(*consulted)
            for some in pieces(len(asking), self._room - self._size)
        ]

        def answer(cell: int, asking: Ints) -> Strategy[Fitted | None]:
            own = self._usable(membership.rows(cell))
            results: list[Fitted | None] = yield [Within(self._cell(own, validation[asking]), self._in_cell)]
            return results[0]

        results = yield from gather(answer(cell, asking) for cell, asking, _ in asked)
        count = value_count(self._data.classes, self._paired) or len(self._task.problem.targets)
        values = np.zeros((len(validation), count))
        for (_, asking, weights), fitted in zip(asked, results, strict=True):
            if fitted is None or fitted.values is None:
                return fitted
            values[asking] += weights[:, None] * fitted.values
        done = [fitted for fitted in results if fitted]
        return Fitted(_worst(done), values=self._targets.unscaled(values), steps=sum(f.steps for f in done))

    def _regions(self) -> Strategy[Regions | None]:
        train, task = self._sides.train, self._task
        count = max(round(OVERLAP * len(train) / self._size), 2)
        wanted = min(max(_ROWS_A_CENTRE * count, 4000), self._room, len(train))
        some = train[np.random.default_rng(task.split.seed).choice(len(train), wanted, replace=False)]
        placed: Placed | None
        (placed,) = yield [
            Place(self._data.x[some], self._transform, task.candidate.gamma, count, task.essential)
        ]
        return placed.regions if placed else None

    def _membership(self, regions: Regions) -> Strategy[Membership | None]:
        routed = yield from self._route(regions, self._sides.train, training=True)
        return (
            Membership([part.cells for part in routed], len(regions.centres), self._size) if routed else None
        )

    def _route(self, regions: Regions, rows: Ints, training: bool) -> Strategy[list[Routed] | None]:
        def route(some: slice) -> Strategy[Routed | None]:
            x, first = self._data.x[rows[some]], some.start if training else None
            results: list[Routed | None] = yield [
                Route(x, self._transform, regions, first, self._task.essential)
            ]
            return results[0]

        results = yield from gather(map(route, pieces(len(rows), min(_ROUTED_ROWS, self._room // 2))))
        return [routed for routed in results if routed] if all(results) else None

    def _usable(self, own: Ints) -> Ints:
        """Of places among the training rows. A cell with no target at all takes a few of the table's."""
        known = self._targets.training.weight[:, own].any(axis=0)
        return (
            own[known]
            if known.any()
            else evenly(np.flatnonzero(self._targets.training.weight.any(axis=0)), 50)
        )

    def _cell(self, own: Ints, asking: Ints) -> Dataset:
        training = self._targets.training
        weight, y = np.ones(len(own) + len(asking)), np.zeros((len(own) + len(asking), len(training.y)))
        weight[: len(own)] = training.weight[:, own].max(axis=0)
        y[: len(own)] = np.where(training.weight[:, own] > 0, training.y[:, own], np.nan).T
        return structs.replace(excerpt(self._data, self._sides.train[own], asking), y=y, weight=weight)


def _worst(results: list[Fitted]) -> Status:
    return next((fitted.status for fitted in results if fitted.status != "ok"), "ok")
