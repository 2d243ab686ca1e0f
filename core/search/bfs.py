"""Heuristic breadth-first search: a grid, then ever finer levels around the best point of each region."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from svmfleet.core.candidate import Candidate, Trial
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.search import grid
from svmfleet.core.search.budget import DEFAULT_BUDGET, origin, run_parts, score_in_waves, shares
from svmfleet.core.search.cube import candidate_at, free_axes, split_of_c
from svmfleet.core.search.scoring import Scorer, distinct, part
from svmfleet.core.search.space import Axis, Space
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Ran, Run, Study

Point = Sequence[float]

_FIRST_LEVEL = 2000  # points; the later levels reach a finer step for far less
_FINEST = 1e-3  # of a range; a smaller step moves the score by less than the solver's tolerance does


class Settings(Struct, frozen=True):
    rule: Annotated[Literal["halve", "paper"], Meta(description="how a level follows from the last")] = (
        "halve"
    )
    regions: Annotated[int, Meta(ge=1, le=10_000, description="parts of the grid, each refined alone")] = 1
    split_c: Annotated[float, Meta(ge=0, le=1e12, description="where C's two ranges meet; 0 for one")] = 0.0


@dataclass(frozen=True)
class Span:
    """Evenly spaced positions on one axis. On a list of values there is no step to refine."""

    positions: Sequence[float]
    step: float


@dataclass(frozen=True)
class Rule:
    narrow: Callable[[Span, float, bool], Span]  # from the best position, and whether it is a new best
    points: Callable[[Sequence[Axis], Sequence[Span], Point], Iterable[Point]]
    persists: bool  # goes on after a level without a new best


def run(data: Dataset, study: Study, settings: Settings) -> Strategy[list[Trial]]:
    axes = free_axes(study.space)
    counts = _first_counts(axes, study.budget, settings)
    spans = _first_spans(axes, counts, settings)
    points = np.array(list(grid.lattice(axes, [span.positions for span in spans])))
    regions = np.array_split(points, min(settings.regions, len(points)))
    spare = shares(study.budget - len(points), len(regions))
    sized = iter(counts)
    steps = tuple(
        axis if axis.fixed else structs.replace(axis, steps=next(sized)) for axis in study.space.axes
    )
    study = structs.replace(study, space=Space(study.space.base, steps))
    runs = [
        Run(
            "region",
            part(study, n, len(region) + spare[n], origin(study, "region", n) if len(regions) > 1 else None),
            structs.asdict(settings),
            region,
        )
        for n, region in enumerate(regions)
    ]
    results = yield from run_parts(data, runs, search_region)
    return distinct(trial for ran in results for trial in ran.trials)


def search_region(data: Dataset, run: Run) -> Strategy[Ran]:
    """The state is the region's points of the first level. Later levels may cross the region's border."""
    assert run.state is not None
    settings, space = msgspec.convert(run.settings, Settings), run.study.space
    axes, rule, scorer = free_axes(space), RULES[settings.rule], Scorer(data, run.study)
    spans = _first_spans(axes, [axis.steps for axis in axes], settings)
    visited: dict[Candidate, Point] = {}

    def unvisited(points: Iterable[Point]) -> Iterator[Candidate]:
        for point in points:
            if (candidate := candidate_at(space, point)) not in visited:
                visited[candidate] = point
                yield candidate

    level: Iterable[Point] = run.state.tolist()
    best: Trial | None = None
    while True:
        yield from score_in_waves(scorer, unvisited(level))
        previous, best = best, min(scorer.trials, key=lambda trial: trial.loss, default=None)
        if scorer.spent or best is None or best.status != "ok" or (best is previous and not rule.persists):
            return scorer.ran()
        centre, moved = visited[best.candidate], previous is not None and best is not previous
        narrowed = [rule.narrow(span, at, moved) for span, at in zip(spans, centre, strict=True)]
        if previous is None and settings.split_c:
            c, split = split_of_c(axes, settings.split_c)
            if centre[c] == spans[c].positions[0]:
                narrowed[c] = _between(0.0, split, max(len(spans[c].positions), 2))
        spans = narrowed
        if all(span.step < _FINEST for span in spans) and rule.persists:
            return scorer.ran()
        level = rule.points(axes, spans, centre)


def budget(space: Space, settings: Settings) -> int:
    return max(DEFAULT_BUDGET, 100 * settings.regions, 2 * grid.modest_size(free_axes(space)))


def settle(settings: Settings, given: set[str], space: Space, budget: int) -> Settings:
    axes = free_axes(space)
    points = np.prod(_first_counts(axes, budget, settings), dtype=int)
    if settings.split_c:
        split_of_c(axes, settings.split_c)
    if settings.regions > points:
        raise InputError(
            f"The first level has {points:,} points, too few for {settings.regions:,} regions."
            " Ask for fewer regions, or raise --budget."
        )
    return settings


def _first_counts(axes: Sequence[Axis], budget: int, settings: Settings) -> list[int]:
    """Half of the budget goes to the first level, up to a limit, or more where its axes need that."""
    wanted = min(budget // 2, max(_FIRST_LEVEL, 50 * settings.regions))
    return grid.point_counts(axes, min(budget, max(wanted, grid.size(axes, 2))))


def _first_spans(axes: Sequence[Axis], counts: Sequence[int], settings: Settings) -> list[Span]:
    spans = [
        Span(grid.even_positions(axis, count), 0.0 if axis.values else 1 / max(count - 1, 1))
        for axis, count in zip(axes, counts, strict=True)
    ]
    if settings.split_c:
        c, split = split_of_c(axes, settings.split_c)
        spans[c] = _between(split, 1.0, counts[c])
    return spans


def _between(low: float, high: float, count: int) -> Span:
    return Span(np.linspace(low, high, count).tolist(), (high - low) / max(count - 1, 1))


def _halve(span: Span, best: float, moved: bool) -> Span:
    """The best position and its two neighbours. The step halves unless the last level walked downhill."""
    step = span.step if moved else span.step / 2
    return Span([max(best - step, 0.0), best, min(best + step, 1.0)], step)


def _neighbours(axes: Sequence[Axis], spans: Sequence[Span], centre: Point) -> Iterator[Point]:
    """The points that leave the centre along one axis or two: enough to follow a slanting valley."""
    for count in (1, 2):
        for moving in combinations(range(len(axes)), count):
            for positions in product(*(spans[n].positions for n in moving)):
                changes = dict(zip(moving, positions, strict=True))
                yield [changes.get(n, at) for n, at in enumerate(centre)]


def _paper_step(span: Span, best: float, moved: bool) -> Span:
    """Best ± one step, in new steps of 4·step ÷ (steps + 4)."""
    if not span.step:
        return Span([best], 0.0)
    steps = max(len(span.positions) - 1, 1)
    step = 4 * span.step / (steps + 4)
    low, high = max(best - span.step, 0.0), min(best + span.step, 1.0)
    return Span([low + n * step for n in range(int((high - low) / step + 1e-9) + 1)], step)


def _whole_grid(axes: Sequence[Axis], spans: Sequence[Span], centre: Point) -> Iterator[Point]:
    return grid.lattice(axes, [span.positions for span in spans])


RULES = {
    "halve": Rule(_halve, _neighbours, persists=True),
    "paper": Rule(_paper_step, _whole_grid, persists=False),
}
