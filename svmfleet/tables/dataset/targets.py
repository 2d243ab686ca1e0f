"""The targets' values, and whether they are amounts or classes."""

import numpy as np

from svmfleet.core.data import Floats, Mask
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.dataset.roles import Roles
from svmfleet.tables.options import TaskName
from svmfleet.tables.parse.columns import Reading, read_categories, read_numbers
from svmfleet.tables.schema import Label
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed, shown

_MOST_CODES = 20  # whole numbers with more distinct values than this are quantities


def read_targets(
    table: Table, roles: Roles, task: TaskName | None, rows: Mask, forecast: bool
) -> tuple[Floats, tuple[Label, ...]]:
    """y and the class labels, of which regression has none. Only `rows` have a say in task and classes."""
    readings = [read_numbers(table, column) for column in roles.targets]
    first = readings[0]
    name = shown(table.names[first.column])
    declared = first.column in roles.categorical or table.columns[first.column].nominal
    if task == "classes" and len(readings) > 1:
        raise InputError("Classes are predicted one target at a time. Tune each of them on its own.")
    if task == "classes" and forecast:
        raise InputError("A forecast is of numbers, so --horizon and --lags cannot go with classes.")
    if task is None and len(readings) == 1 and not forecast:
        numeric = first.kind() == "number" and (first.words is not None or not np.isnan(first.values).all())
        task = _task_for(first, name, rows) if numeric and not declared else "classes"
    if task != "classes":
        advice = (
            "Classes need --task classes, one target at a time." if _any_text(readings) else "Correct it."
        )
        y = np.column_stack([reading.numbers(advice) for reading in readings])
        for column, count in zip(roles.targets, (~np.isnan(y[rows])).sum(axis=0), strict=True):
            if count < 2:
                found = "a value in only one row" if count else "no values"
                raise InputError(f"The target {shown(table.names[column])} has {found}.")
        return y, ()
    if not declared and first.kind() == "number" and (first.words is None or table.origin != "python"):
        first.numbers()
    classes, codes = read_categories(table, first.column, rows)
    settled = table.blank or table.origin == "python" or table.columns[first.column].nominal
    if "NA" in classes and not settled:
        problem = f"In the target {name}, 'NA' could be a class or a blank."
        raise Question(f"{problem} Give --blank '' for a class, or --blank NA.", "blank", ("", "NA"))
    if len(classes) < 2:
        found = f"only the class {shown(classes[0])}" if classes else "no values"
        raise InputError(f"The target {name} has {found}; telling classes apart needs at least two.")
    advice = "A quantity needs plain numbers and --task regression."
    limits.check(f"The target {name}", len(classes), "classes", advice)
    if len(classes) > _MOST_CODES and 2 * len(classes) > np.count_nonzero(~np.isnan(codes)):
        examples = listed([shown(label) for label in classes], 3)
        raise InputError(f"The target {name} has another class in most rows ({examples}). {advice}")
    return codes[:, None], classes


def _any_text(readings: list[Reading]) -> bool:
    return any(reading.kind() == "text" for reading in readings)


def _task_for(reading: Reading, name: str, rows: Mask) -> TaskName:
    values = reading.numbers()[rows]
    distinct = np.unique(values[~np.isnan(values)])
    if 2 < len(distinct) <= _MOST_CODES and (distinct == distinct.round()).all():
        raise classes_or_amounts(name, distinct)
    return "classes" if len(distinct) == 2 else "regression"


def classes_or_amounts(name: str, distinct: Floats) -> Question:
    return Question(
        f"Target {name} has {len(distinct)} whole values from {distinct[0]:g} to {distinct[-1]:g}, which "
        "could be classes or amounts. Give --task classes, or --task regression for amounts.",
        "task",
        ("classes", "regression"),
    )
