"""Fits one candidate in cells: places them, routes the rows to them, and sends each out with its rows."""

from collections.abc import Iterator, Sequence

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
from svmfleet.core.tasks.excerpts import EXCERPT, evenly, pieces, rows_in_a_task, rows_of
from svmfleet.core.tasks.types import Fit, FitCells, Fitted, Place, Placed, Route, Routed

_ROWS_A_CENTRE = 12  # that place it
_MOST_CELLS = 5000
_TASKS = 256  # past this many cells, several share a task, which spares the master
_LEAST_WORK = 4 * 10**6  # in a task, as its cells' rows squared: far more than it takes to send it

_Order = tuple[int, Ints]  # a cell, and the rows that it is to predict


class CellFit:
    """The features' transform and the targets' scale are the whole table's, so that C means one thing."""

    def __init__(self, data: Dataset, sides: Sides, task: Fit) -> None:
        candidate, problem = task.candidate, task.problem
        self._task, self._validation, self._room = task, sides.validation, rows_in_a_task(data)
        self._size = min(max(candidate.cells, OVERLAP * len(sides.train) // _MOST_CELLS), self._room * 2 // 3)
        transform = candidate.learned
        if transform is None:
            x = data.x[evenly(sides.train, self._room)]
            transform = fit_transform(x, data.categorical, candidate.dropped, candidate.preprocessing)
            transform = transform.widened(candidate.widths)
        self._transform, self._paired = transform, is_paired(problem.model, data.classes)
        self._targets = prepare_targets(data, problem, candidate.preprocessing, sides.train)
        training = self._targets.training
        self._train = sides.train[training.weight.any(axis=0)]
        # The table as the cells see it. Rows to predict need a target and a weight too, or they are left out.
        y, weight = np.zeros((len(data.y), len(problem.targets))), None
        y[sides.train] = np.where(training.weight > 0, training.y, np.nan).T
        if data.weight is not None or problem.balanced:
            weight = np.ones(len(y))
            weight[sides.train] = training.weight.max(axis=0)
        self._table = structs.replace(data, y=y, weight=weight)
        as_given = structs.replace(candidate.preprocessing, scale_y="none", target_power=1.0)
        self._in_cell = structs.replace(
            task,
            problem=Problem(problem.model, tuple(range(len(problem.targets))), problem.shared_bias),
            split=EXCERPT,
            candidate=structs.replace(candidate, learned=transform, preprocessing=as_given, cells=0),
            keep="coefficients" if task.keep == "model" else task.keep,
        )

    def member(self) -> Strategy[tuple[Status, Member | None]]:
        regions = yield from self._regions()
        membership = (yield from self._membership(regions)) if regions else None
        if regions is None or membership is None:
            return "stalled", None
        results = yield from self._fit(
            membership, [(cell, self._train[:0]) for cell in range(len(regions.centres))]
        )
        solutions = [fitted.solution for fitted in results or () if fitted.solution]
        if results is None or len(solutions) < len(results):
            return _worst(results) if results else "stalled", None
        targets = self._targets
        return _worst(results), Cells(
            candidate=self._task.candidate.described(),
            targets=self._task.problem.targets,
            transform=self._transform,
            regions=regions,
            edges=np.concatenate([[0], *(solution.counts for solution in solutions)]).cumsum(),
            support=np.concatenate([solution.support for solution in solutions]),
            coefficients=np.concatenate([solution.coefficients for solution in solutions]) * targets.scale,
            bias=np.concatenate([solution.bias for solution in solutions]) * targets.scale + targets.centre,
            warp=targets.warp,
            paired=self._paired,
        )

    def values(self) -> Strategy[Fitted | None]:
        regions, validation = (yield from self._regions()), self._validation
        if regions is None:
            return None
        membership: Membership | None
        routed: list[Routed] | None
        membership, routed = yield Fork([self._membership(regions), self._route(regions, validation, False)])
        if membership is None or routed is None:
            return None
        asked = by_cell(
            np.concatenate([part.cells for part in routed]), np.concatenate([part.weights for part in routed])
        )
        orders = [
            (cell, validation[asking[some]])
            for cell, asking, _ in asked
            for some in pieces(len(asking), self._room - self._size)
        ]
        results = yield from self._fit(membership, orders)
        answers = [fitted.values for fitted in results or () if fitted.values is not None]
        if results is None or len(answers) < len(results):
            return Fitted(_worst(results)) if results else None
        places, weights = (
            np.concatenate([own for _, own, _ in asked]),
            np.concatenate([own for *_, own in asked]),
        )
        values = np.zeros(
            (len(validation), value_count(self._table.classes, self._paired) or self._table.y.shape[1])
        )
        for total, answer in zip(values.T, np.concatenate(answers).T, strict=True):
            total[:] = np.bincount(places, weights * answer, len(validation))
        steps = sum(fitted.steps for fitted in results)
        return Fitted(_worst(results), values=self._targets.unscaled(values), steps=steps)

    def _regions(self) -> Strategy[Regions | None]:
        train, task = self._train, self._task
        count = min(max(round(OVERLAP * len(train) / self._size), 2), _MOST_CELLS)
        rng = np.random.default_rng(task.split.seed)
        some = rng.permutation(evenly(train, min(max(_ROWS_A_CENTRE * count, 4000), self._room)))
        results: list[Placed | None] = yield [
            Place(self._table.x[some], self._transform, task.candidate.gamma, count, task.essential)
        ]
        return results[0].regions if results[0] else None

    def _membership(self, regions: Regions) -> Strategy[Membership | None]:
        routed = yield from self._route(regions, self._train, True)
        return (
            Membership([part.cells for part in routed], len(regions.centres), self._size) if routed else None
        )

    def _route(self, regions: Regions, rows: Ints, training: bool) -> Strategy[list[Routed] | None]:
        def route(some: Ints) -> Strategy[Routed | None]:
            x = self._table.x.take(some, axis=0)
            results: list[Routed | None] = yield [
                Route(some, x, self._transform, regions, training, self._task.essential)
            ]
            return results[0]

        results = yield from gather(route(rows[some]) for some in pieces(len(rows), self._room // 2))
        return [routed for routed in results if routed] if all(results) else None

    def _fit(self, membership: Membership, orders: Sequence[_Order]) -> Strategy[list[Fitted] | None]:
        """A result for each few of the orders, in their order. None if the time ran out."""

        def fit(some: Sequence[_Order]) -> Strategy[Fitted | None]:
            # A cell that no row was offered to, which hardly happens, takes any.
            own = [
                rows if (rows := membership.rows(cell)).size else self._train[: self._size]
                for cell, _ in some
            ]
            parts = [part for train, (_, asking) in zip(own, some, strict=True) for part in (train, asking)]
            rows, sizes = np.concatenate(parts), np.array(list(map(len, parts))).reshape(-1, 2)
            results: list[Fitted | None] = yield [
                FitCells(rows, rows_of(self._table, rows), sizes, self._in_cell)
            ]
            return results[0]

        results = yield from gather(map(fit, self._batches(orders)))
        return [fitted for fitted in results if fitted] if all(results) else None

    def _batches(self, orders: Sequence[_Order]) -> Iterator[Sequence[_Order]]:
        start = rows = 0
        each = max(len(orders) / _TASKS, _LEAST_WORK / self._size**2)
        for place, (_, asking) in enumerate(orders):
            rows += self._size + len(asking)
            if place > start and (rows > self._room or place - start >= each):
                yield orders[start:place]
                start, rows = place, self._size + len(asking)
        yield orders[start:]


def _worst(results: list[Fitted]) -> Status:
    return next((fitted.status for fitted in results if fitted.status != "ok"), "ok")
