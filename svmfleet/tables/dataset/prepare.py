"""From a table and the options to the data set that a search runs on."""

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Dataset, Ints
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.codes import looks_like_codes
from svmfleet.tables.dataset.description import describe, rows_left_out
from svmfleet.tables.dataset.features import read_features
from svmfleet.tables.dataset.hints import find_hints
from svmfleet.tables.dataset.notation import notation_of
from svmfleet.tables.dataset.role_columns import ranks, read_groups, read_times, read_weights, require
from svmfleet.tables.dataset.roles import assign_roles
from svmfleet.tables.dataset.targets import classes_or_amounts, read_targets
from svmfleet.tables.forecast.history import History
from svmfleet.tables.forecast.training import training_rows
from svmfleet.tables.options import TableOptions, TaskName
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed, shown


class Prepared(Struct, frozen=True, eq=False):
    data: Dataset  # without the rows that have no target or weigh nothing
    schema: Schema
    index: Ints  # each data row's position in the table
    rows: Ints  # and its number in the user's file
    gap: int  # the least gap between training and validation that keeps a forecast honest
    history: History | None  # of a forecast
    summary: tuple[str, ...]  # what was understood, left out or filled in
    left_out: tuple[str, ...]  # those of these lines that tell what was skipped or assumed
    hints: tuple[str, ...]  # what the user may want to change


def prepare(table: Table, options: TableOptions, task: TaskName | None) -> Prepared:
    """With no `task`, the targets decide it, or an InputError asks."""
    roles = assign_roles(table, options)
    weight = None if roles.weight is None else read_weights(table, roles.weight)
    weighed = np.ones(len(table), np.bool_) if weight is None else weight != 0
    guessed = task is None and len(roles.targets) == 1 and not options.forecasts
    y, classes = read_targets(table, roles, task, weighed, options.forecasts)
    known = np.asarray(~np.isnan(y).all(axis=1))
    used = weighed & known
    if weight is not None and roles.weight is not None:
        require(table, roles.weight, weight, used, "a weight")
    features = read_features(table, roles, used, y, len(classes), options.forecasts)
    notes = [f"Left out of the features: {listed(features.left_out)}."] if features.left_out else []
    if options.group and not (options.features or options.forecasts):
        names = listed([table.names[column] for column in roles.group])
        notes.append(f"Used for the groups, and not as features unless --features lists them: {names}.")
    if not features.inputs and not options.forecasts:
        advice = "To forecast a series from its own past, give --horizon."
        if options.group:
            advice = "Give --features."
        elif len(table.names) == 1:
            advice = f"The table was read as one column; --separator says what divides its columns. {advice}"
        raise InputError(" ".join(["No column is left to predict from.", *notes, advice]))
    notes += rows_left_out(table.rows[~weighed], "of weight zero")
    notes += rows_left_out(table.rows[weighed & ~known], "with no target")
    apart = {column for role, columns in table.given.items() if role != "target" for column in columns}
    measured = {column.stamp or column.name for column in features.inputs if column.categories is None}
    written = [column for column in roles.features if table.names[column] in measured]
    written += [*(() if classes else roles.targets), *(() if roles.time is None else (roles.time,))]
    schema = Schema(
        columns=tuple(name for column, name in enumerate(table.names) if column not in apart),
        named=table.named,
        inputs=features.inputs,
        targets=tuple(table.names[column] for column in roles.targets),
        classes=classes,
        notation=notation_of(table, written, used),
    )
    history = fold = group = None
    if options.forecasts:
        made = training_rows(table, options, roles, schema, features.x, y, used)
        schema, index, x, time, history = made.schema, made.index, made.x, made.time, made.history
        outputs, notes = made.y, [*notes, *made.notes]
    else:
        index = np.flatnonzero(used)
        x, outputs = features.x if used.all() else features.x[index], y[index]
        fold = None if roles.fold is None else read_groups(table, (roles.fold,), used, "a fold")
        group = read_groups(table, roles.group, used, "a group") if roles.group else None
        time = None if roles.time is None else ranks(read_times(table, roles.time, used)[0])
    weight = None if weight is None else weight[index]
    data = Dataset(x, outputs, tuple(schema.categories), len(classes), weight, group, fold, time)
    if guessed and not classes and looks_like_codes(data):
        raise classes_or_amounts(shown(schema.targets[0]), np.unique(data.y))
    notes = [*table.notes, *notes]
    summary = (*describe(data, schema), *notes)
    gap = options.horizon - 1  # so the last step of the last training row is the first validation origin
    hints = find_hints(structs.replace(data, y=y[index]), schema)
    return Prepared(data, schema, index, table.rows[index], gap, history, summary, tuple(notes), hints)
