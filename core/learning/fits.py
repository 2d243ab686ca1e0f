"""Strategies that fit one candidate: as one task or, for a large table, as a task for each cell."""

import numpy as np

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem, Status
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import Sides
from svmfleet.core.learning.cell_fit import CellFit
from svmfleet.core.model import Member
from svmfleet.core.strategy import Strategy
from svmfleet.core.tasks.types import Fit, Fitted

_WORTH_CELLS = 1.5  # a table is one fit until it has this many times the rows of a cell


def in_cells(candidate: Candidate, rows: int) -> bool:
    return 0 < _WORTH_CELLS * candidate.cells < rows


def fit_values(
    data: Dataset,
    problem: Problem,
    sides: Sides,
    candidate: Candidate,
    essential: bool = False,
    tolerance: float = TOLERANCE,
) -> Strategy[Fitted | None]:
    """The validation rows' values. None if the time ran out."""
    task = Fit(problem, sides.split, candidate, "values", essential, tolerance)
    if in_cells(candidate, len(sides.train)):
        return (yield from CellFit(data, sides, task).values())
    results: list[Fitted | None] = yield [task]
    return results[0]


def fit_member(
    data: Dataset, problem: Problem, sides: Sides, candidate: Candidate, essential: bool = True
) -> Strategy[tuple[Status, Member | None]]:
    """On the training rows. There is no member if the kernel is unusable, or if the time ran out."""
    task = Fit(problem, sides.split, candidate, essential=essential)
    if in_cells(candidate, len(sides.train)):
        return (yield from CellFit(data, sides, task).member())
    (fitted,) = yield [task]
    return (fitted.status, fitted.expansion) if fitted else ("stalled", None)


def finite_values(fitted: Fitted | None) -> Floats | None:
    values = fitted.values if fitted else None
    return values if values is not None and np.isfinite(values).all() else None
