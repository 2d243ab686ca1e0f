"""The targets' values, and the kind of model that they call for."""

import numpy as np

from svmfleet.core.data import Floats, Mask
from svmfleet.core.errors import InputError, Question
from svmfleet.core.model_kinds import ModelName
from svmfleet.tables import limits
from svmfleet.tables.dataset.roles import Roles
from svmfleet.tables.parse.columns import Reading, read_categories, read_numbers
from svmfleet.tables.schema import Label
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed, shown

_MOST_CODES = 20  # whole numbers with more distinct values than this are quantities


def read_targets(
    table: Table, roles: Roles, model: ModelName | None, rows: Mask, forecast: bool
) -> tuple[ModelName, Floats, tuple[Label, ...]]:
    """The model, y and the class labels. Only `rows` have a say in the model and the classes."""
    readings = [read_numbers(table, column) for column in roles.targets]
    first = readings[0]
    name = shown(table.names[first.column])
    declared = first.column in roles.categorical or table.columns[first.column].nominal
    if model == "svc" and len(readings) > 1:
        raise InputError("Classes are predicted one target at a time. Tune each of them on its own.")
    if model == "svc" and forecast:
        raise InputError("--lags forecasts numbers, so it cannot go with classes.")
    if model is None and len(readings) == 1 and not forecast:
        numeric = first.kind() == "number" and (first.words is not None or not np.isnan(first.values).all())
        model = _model_for(first, name, rows) if numeric and not declared else "svc"
    if model != "svc":
        advice = (
            "Classes need --task classes, one target at a time." if _any_text(readings) else "Correct it."
        )
        y = np.column_stack([reading.numbers(advice) for reading in readings])
        for column, count in zip(roles.targets, (~np.isnan(y[rows])).sum(axis=0), strict=True):
            if count < 2:
                found = "a value in only one row" if count else "no values"
                raise InputError(f"The target {shown(table.names[column])} has {found}.")
        return model or "eps-svr", y, ()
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
    return "svc", codes[:, None], classes


def _any_text(readings: list[Reading]) -> bool:
    return any(reading.kind() == "text" for reading in readings)


def _model_for(reading: Reading, name: str, rows: Mask) -> ModelName:
    values = reading.numbers()[rows]
    distinct = np.unique(values[~np.isnan(values)])
    if 2 < len(distinct) <= _MOST_CODES and (distinct == distinct.round()).all():
        raise classes_or_amounts(name, distinct)
    return "svc" if len(distinct) == 2 else "eps-svr"


def classes_or_amounts(name: str, distinct: Floats) -> Question:
    return Question(
        f"Target {name} has {len(distinct)} whole values from {distinct[0]:g} to {distinct[-1]:g}, which "
        "could be classes or amounts. Give --task classes, or --task regression for amounts.",
        "task",
        ("classes", "regression"),
    )
