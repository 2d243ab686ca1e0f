"""From a table and the options to a forecast's description and the rows that it learns from."""

import math

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Floats, Ints, Mask
from svmfleet.core.errors import InputError, Question
from svmfleet.tables import limits
from svmfleet.tables.dataset.description import rows_left_out
from svmfleet.tables.dataset.role_columns import read_groups, read_times
from svmfleet.tables.dataset.roles import Roles
from svmfleet.tables.forecast.description import Forecast
from svmfleet.tables.forecast.habits import grows_in_proportion, is_steady
from svmfleet.tables.forecast.history import History, remember
from svmfleet.tables.forecast.seasons import calendar_seasons, cycles, observed_seasons
from svmfleet.tables.forecast.series import SPAN, Track, place_of, rows_at
from svmfleet.tables.forecast.timeline import Timeline, arrange, filled
from svmfleet.tables.forecast.times import Times, in_row_order, joined, read_stamps
from svmfleet.tables.names import whole_range
from svmfleet.tables.options import TableOptions
from svmfleet.tables.parse.columns import read_numbers
from svmfleet.tables.parse.date_forms import digit_pattern
from svmfleet.tables.schema import Schema
from svmfleet.tables.table import Table
from svmfleet.tables.wording import counted, listed, shown

_WINDOW = 200  # changes in a scale, and values in the long mean
_RECENT = 24  # changes, rounded up to whole seasons
_SHORT_MEAN = 12  # values, or a season if that is longer
_LONG_SERIES = 3 * _WINDOW  # in shorter ones the long mean is still settling, and reads as a trend
_FEWEST_LAGS, _MOST_LAGS, _STEPS_A_LAG = 3, 24, 10
_SPARE = 0.1  # the share of rows that may be left out so that all steps share one fit


class Training(Struct, frozen=True, eq=False):
    """A row for each origin. It is numbered and weighted as the table's row of its first step."""

    schema: Schema
    index: Ints  # the position of that row in the table
    x: Floats
    y: Floats  # (rows, outputs)
    time: Ints | None
    history: History
    notes: tuple[str, ...]


def training_rows(
    table: Table, options: TableOptions, roles: Roles, schema: Schema, x: Floats, y: Floats, used: Mask
) -> Training:
    """`x` and `y` have the table's rows. Those that are not `used` may be lags, but are never forecast."""
    rows = filled(y) | filled(x)
    if roles.time is None:
        rows |= not roles.group
    index = np.flatnonzero(rows)
    series = read_groups(table, roles.group, rows, "a group")
    times, digits = _times(table, roles.time, rows, series)
    forecast = _describe(table, options, roles, series, times, y[index])
    schema = structs.replace(schema, forecast=structs.replace(forecast, digits=digits))
    line = arrange(schema, series, times, x[index], y[index])
    index, used = index[line.order], used[index[line.order]]
    kept = used & line.reaches(line.places - forecast.depth)
    if len(np.unique(line.places[kept] % SPAN)) < (fewest := _fewest_origins(forecast.horizon)):
        raise InputError(
            f"The series is too short: {counted(forecast.horizon, 'step')} ahead, from lags that reach"
            f" {forecast.depth:,} back, takes {forecast.depth + fewest:,} time steps."
            " Lower --horizon or --lags."
        )
    notes = [*times.notes, *rows_left_out(table.rows[index[used & ~kept]], "too early to have every lag")]
    limits.check_shape(int(kept.sum()), len(schema.outputs), "With a column for each step, the table")
    kept[kept] = _without_a_few_incomplete(line.places[used], line.places[kept], forecast.horizon)
    origins = line.origins(line.places[kept] - 1)
    scored = tuple(Track.of(line.places[used], values) for values in line.y[used].T)
    actual = structs.replace(origins, targets=scored).actual()
    steps = origins.places % SPAN
    history = remember(line, origins, table, roles.group, index)
    features, notes = line.features(origins.places), notes + _notes(line)
    return Training(
        schema, index[kept], features, origins.scaled(actual), steps - steps.min(), history, tuple(notes)
    )


def _fewest_origins(horizon: int) -> int:
    """For one fold, whose training rows end a horizon before its validation rows, and two of each step."""
    return max(2 * horizon - 1, horizon + 1)


def _times(table: Table, column: int | None, rows: Mask, series: Ints) -> tuple[Times, str]:
    if column is None:
        if dates := [n for n in range(len(table.names)) if read_numbers(table, n).kind() == "date"]:
            names = tuple(table.names[n] for n in dates)
            message = (
                f"The table has dates. Give --time-column {shown(names[0])}, so that they order the rows."
            )
            raise Question(message, "time_column", names)
        return in_row_order(series), ""
    numbers, dated = read_times(table, column, rows)
    digits = "" if dated else digit_pattern(numbers)
    return joined([read_stamps(table, column, rows, digits)], series), digits


def _describe(
    table: Table, options: TableOptions, roles: Roles, series: Ints, times: Times, y: Floats
) -> Forecast:
    interval, known = times.interval(), filled(y)
    length = int(np.median(np.unique(series[known], return_counts=True)[1]))
    steps = times.steps(interval)
    # The error is estimated on the later half of the times, so their values have no say in any choice.
    early = known & (steps <= np.median(np.unique(steps[known])))
    series, steps, y = series[early], steps[early], y[early]
    if options.season:
        seasons = _parse_seasons(options.season)
    else:
        seasons = calendar_seasons(times, interval, length) or observed_seasons(series, steps, y, length)
        seasons = tuple(season for season in seasons if season + _fewest_origins(options.horizon) < length)
    lags = tuple(range(1, min(max(length // _STEPS_A_LAG, _FEWEST_LAGS), _MOST_LAGS) + 1))
    season = min(seasons, default=1)
    short = max(_SHORT_MEAN, season)
    window, places = math.ceil(_WINDOW / season) * season, place_of(series, steps)
    order, proportional, steady = np.argsort(places), [], []
    for column, values in zip(roles.targets, y[order].T, strict=True):
        track = Track.of(places[order], values, season=season)
        if grows_in_proportion(track, short, window):
            track = structs.replace(track, proportional=short)
            proportional.append(table.names[column])
        if is_steady(track, short, window):
            steady.append(table.names[column])
    timeless = roles.time is None or options.season == ("none",)
    return Forecast(
        time=None if roles.time is None else table.names[roles.time],
        series=tuple(table.names[column] for column in roles.group),
        lags=lags if options.lags in ((), ("auto",)) else _parse_lags(options.lags),
        horizon=options.horizon,
        step=interval,
        each_step=True,
        window=window,
        recent=math.ceil(_RECENT / season) * season,
        means=(short, _WINDOW) if length >= _LONG_SERIES and short < _WINDOW else (short,),
        proportional=tuple(proportional),
        steady=tuple(steady),
        seasons=seasons,
        cycles=() if timeless else cycles(times, interval, seasons),
        dated=times.dated,
        weekdays=not interval and times.on_weekdays(),
    )


def _parse_lags(arguments: tuple[str, ...]) -> tuple[int, ...]:
    lags: set[int] = set()
    for part in ",".join(arguments).split(","):
        if not (span := whole_range(part)):
            raise InputError(f"--lags takes whole numbers from 1 and ranges such as 1-12, not {shown(part)}.")
        limits.check("With these --lags, the table", len(lags) + len(span), "columns")
        limits.check("The history for these --lags", span[-1], "rows")
        lags.update(span)
    return tuple(sorted(lags))


def _parse_seasons(arguments: tuple[str, ...]) -> tuple[int, ...]:
    if arguments == ("none",):
        return ()
    spans = [whole_range(part) for part in ",".join(arguments).split(",")]
    if len(spans) > 2 or not all(span and len(span) == 1 and span[0] > 1 for span in spans):
        given = shown(",".join(arguments))
        raise InputError(f"--season takes one or two numbers of steps from 2, or none, not {given}.")
    seasons = tuple(sorted({span[0] for span in spans if span}))
    limits.check("This --season", seasons[-1], "rows")
    return seasons


def _without_a_few_incomplete(known: Ints, firsts: Ints, horizon: int) -> Mask:
    """Steps with the same rows are fitted together, so in a long series those that lack a step are spared."""
    complete = np.searchsorted(known, firsts + horizon) - rows_at(known, firsts) == horizon
    return np.asarray(complete | (np.mean(~complete) > _SPARE))


def _notes(line: Timeline) -> list[str]:
    forecast, steps, notes = line.forecast, line.places % SPAN, []
    if forecast.seasons:
        notes.append(f"Steps in a season: {listed(forecast.seasons)}. --season changes that.")
    if late := [column.name for column in line.schema.inputs if not column.known_ahead]:
        notes.append(f"Taken at their latest known value, unless --known-ahead names them: {listed(late)}.")
    if forecast.time is None:
        notes.append("With no --time-column, each row is one step, and the last is the latest.")
    elif not forecast.step:
        notes.append(f"The times in {forecast.time} are not evenly spaced, so each counts as one step.")
    elif missing := int(np.ptp(steps)) + 1 - len(np.unique(steps)):
        notes.append(f"Time steps with no row: {missing:,}. A lag that falls on one takes the value before.")
    return notes
