"""From a table and the options to the data set that a search runs on."""

import numpy as np
from msgspec import Struct

from svmfleet.core.candidate import ModelName
from svmfleet.core.data import Dataset, Floats, Ints, Mask
from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.description import describe, rows_left_out
from svmfleet.tables.dataset.features import Features, read_features
from svmfleet.tables.dataset.forecast import Timeline, arrange, check_one_row_a_time, parse_lags, time_step
from svmfleet.tables.dataset.hints import find_hints
from svmfleet.tables.dataset.role_columns import ranks, read_groups, read_times, read_weights, require
from svmfleet.tables.dataset.roles import Roles, assign_roles
from svmfleet.tables.dataset.targets import read_targets
from svmfleet.tables.options import TableOptions
from svmfleet.tables.schema import Forecast, Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import listed


class Prepared(Struct, frozen=True, eq=False):
    data: Dataset  # without the rows that have no target or weigh nothing
    model: ModelName
    schema: Schema
    index: Ints  # each data row's position in the table
    rows: Ints  # and its number in the user's file
    gap: int  # the least gap between training and validation that keeps a forecast honest
    last: Floats | None  # (rows, targets) for a forecast: the latest value known, as a baseline
    summary: tuple[str, ...]  # what was understood, left out or filled in
    hints: tuple[str, ...]  # what the user may want to change


def prepare(table: Table, options: TableOptions, model: ModelName | None) -> Prepared:
    """With no `model`, the targets decide it, or an InputError asks."""
    roles = assign_roles(table, options)
    weight = None if roles.weight is None else read_weights(table, roles.weight)
    weighed = np.ones(len(table), np.bool_) if weight is None else weight != 0
    model, y, classes = read_targets(table, roles, model, weighed, bool(options.lags))
    known = np.asarray(~np.isnan(y).all(axis=1))
    used = weighed & known
    if weight is not None and roles.weight is not None:
        require(table, roles.weight, weight, used, "a weight")
    features = read_features(table, roles, used)
    notes = [f"Left out of the features: {listed(features.left_out)}."] if features.left_out else []
    if options.group and not (options.features or options.lags):
        names = listed([table.names[column] for column in roles.group])
        notes.append(f"Used for the groups, and not as features unless --features lists them: {names}.")
    if not features.inputs and not options.lags:
        advice = "To forecast a series from its own past, give --time-column and --lags."
        if options.group:
            advice = "Give --features."
        elif len(table.names) == 1:
            advice = "The table was read as one column; --separator says what divides its columns."
        raise InputError(" ".join(["No column is left to predict from.", *notes, advice]))
    notes += rows_left_out(table.rows[~weighed], "of weight zero")
    notes += rows_left_out(table.rows[weighed & ~known], "with no target")
    if table.origin == "file" and not classes and _ends_with_sums(features.x, y):
        used[-1] = False
        notes += rows_left_out(table.rows[-1:], "that sums the others")
    forecast = last = fold = group = time = None
    if options.lags:
        line, index = _timeline(table, options, roles, features, y, known)
        forecast, kept = line.forecast, used[index] & line.has_past(line.places)
        if np.count_nonzero(kept) < 2:
            raise InputError(f"The series is too short for lags that reach {line.depth:,} steps back.")
        notes += _forecast_notes(line, table.rows[index[used[index] & ~kept]])
        index, places = index[kept], line.places[kept]
        x, last, time = line.features(places), line.last(places), line.steps[kept] - line.steps[kept].min()
    else:
        index = np.flatnonzero(used)
        x = features.x if used.all() else features.x[index]
        fold = None if roles.fold is None else read_groups(table, (roles.fold,), used, "a fold")
        group = read_groups(table, roles.group, used, "a group") if roles.group else None
        time = None if roles.time is None else ranks(read_times(table, roles.time, used)[0])
    apart = {column for role, columns in table.given.items() if role != "target" for column in columns}
    schema = Schema(
        columns=tuple(name for column, name in enumerate(table.names) if column not in apart),
        named=table.named,
        inputs=features.inputs,
        targets=tuple(table.names[column] for column in roles.targets),
        classes=classes,
        forecast=forecast,
    )
    weight = None if weight is None else weight[index]
    data = Dataset(x, y[index], tuple(schema.categories), len(classes), weight, group, fold, time)
    summary = (*describe(data, schema, model), *table.notes, *notes)
    gap = options.horizon - 1  # a forecast for step t may have learned from step t - horizon
    return Prepared(
        data, model, schema, index, table.rows[index], gap, last, summary, find_hints(data, schema)
    )


def _ends_with_sums(x: Floats, y: Floats) -> bool:
    """Whether the last row is a total that nobody labelled."""

    def sums(matrix: Floats) -> Mask:
        return np.asarray(np.isclose(matrix[-1], np.nansum(matrix[:-1], axis=0), rtol=1e-6, atol=0))

    if len(y) < 10 or not (sums(y) & (y[-1] != 0)).all():
        return False
    return bool((sums(x) | np.isnan(x[-1])).all())


def _timeline(
    table: Table, options: TableOptions, roles: Roles, features: Features, y: Floats, known: Mask
) -> tuple[Timeline, Ints]:
    """The series, and the position in the table of each of their rows."""
    assert roles.time is not None
    rows = known | ~np.isnan(features.x).all(axis=1) if features.inputs else np.ones(len(table), np.bool_)
    index = np.flatnonzero(rows)
    times, _ = read_times(table, roles.time, rows)
    series = read_groups(table, roles.group, rows, "a group")
    check_one_row_a_time(table, roles.time, index, series, times)
    forecast = Forecast(
        time=table.names[roles.time],
        series=tuple(table.names[column] for column in roles.group),
        lags=parse_lags(options.lags),
        horizon=options.horizon,
        step=time_step(times),
    )
    line = arrange(forecast, features.inputs, series, times, features.x[index], y[index])
    return line, index[line.order]


def _forecast_notes(line: Timeline, early: Ints) -> list[str]:
    notes = [*rows_left_out(early, "too early to have every lag")]
    if late := [column.name for column in line.inputs if not column.known_ahead]:
        notes.append(f"Taken at their latest known value, unless --known-ahead names them: {listed(late)}.")
    if not line.forecast.step:
        notes.append(f"The times in {line.forecast.time} are not evenly spaced, so each counts as one step.")
    elif missing := int(np.ptp(line.steps)) + 1 - len(np.unique(line.steps)):
        notes.append(f"Time steps with no row: {missing:,}. A lag that falls on one takes the value before.")
    return notes
