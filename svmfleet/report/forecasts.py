"""A forecast: its history, what comes next with its interval, and the error at each step."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.core.errors import InputError
from svmfleet.report.blocks import Chart, Section, Spec, TextTable
from svmfleet.report.plotting import BLUE, GREY, MOST_CHARTS, ORANGE, axis, first_of, label, rounded
from svmfleet.results.error_table import BASELINES
from svmfleet.results.findings import Findings
from svmfleet.results.steps import Compared, step_rows
from svmfleet.results.summary import ByStep
from svmfleet.tables.forecast.history import History, Outlook
from svmfleet.tables.forecast.series import SPAN
from svmfleet.tables.parse.date_forms import moment
from svmfleet.tables.wording import counted, listed

_LEVEL = 0.9
_BAND = "rgba(217, 89, 11, 0.16)"
_SHOWN_HORIZONS, _SHOWN_SEASONS = 5, 2  # of history
_FEWEST_POINTS, _MOST_POINTS = 120, 1500
_TABLE_STEPS = 12
_DASHES = {"linear": "solid", "last_value": "dot", "last_season": "dash", "last_long_season": "dashdot"}


def sections(result: Findings) -> Iterator[Section]:
    history, steps = result.request.attachment.history, result.facts.forecast
    if history is None or steps is None:
        return
    yield _outlooks(result, history)
    seasons = f" A season has {listed(steps.seasons)} steps." if steps.seasons else ""
    for kind, errors in ("held-out rows", steps.estimate), ("test rows", steps.test):
        if errors and steps.horizon > 1:
            shown = list(errors.items())[:MOST_CHARTS]
            text = f"The model beside the baselines, from the same origins.{seasons}"
            text += first_of(len(shown), len(errors), "targets")
            charts = [_error_by_step(target, own) for target, own in shown]
            yield Section(f"Error by step: {kind}", text, [_table(shown)], charts)


def _outlooks(result: Findings, history: History) -> Section:
    targets, charts = result.facts.targets, []
    for outlook, target in islice(product(history.outlooks, range(len(targets))), MOST_CHARTS):
        traces = [_history(history, outlook, target)]
        if result.held_out_steps:
            traces += _held_out(history, outlook, result.held_out_steps, target)
        traces += _ahead(result, history, outlook, target)
        across = axis(
            label(history.origins.forecast.time or "Row", 60),
            type="date" if history.origins.forecast.dated else "linear",
        )
        layout = {"xaxis": across, "showlegend": True, "hovermode": "x"}
        charts.append(
            Chart(", ".join(filter(None, [targets[target], outlook.name])), traces, layout, wide=True)
        )
    text = f"The end of the history, and the {counted(history.origins.forecast.horizon, 'step')} after it."
    if any(outlook.x is None for outlook in history.outlooks):
        text += " They are drawn only where the table has their rows, with the columns that are known ahead."
    if result.held_out_steps:
        text += " The held-out forecast is from a model that was tuned and fitted on earlier rows alone."
    text += first_of(len(charts), history.series * len(targets), "series")
    return Section("Forecast", text, charts=charts)


def _history(history: History, outlook: Outlook, target: int) -> Spec:
    forecast, track = history.origins.forecast, history.origins.targets[target]
    count = max(_SHOWN_HORIZONS * forecast.horizon, _SHOWN_SEASONS * max(forecast.seasons, default=0))
    count = min(max(count, _FEWEST_POINTS), _MOST_POINTS)
    rows = np.flatnonzero(track.places // SPAN == outlook.place // SPAN)[-count:]
    return _line("History", _times(history, history.clock.at(track.places[rows])), track.values[rows], BLUE)


def _held_out(history: History, outlook: Outlook, compared: Compared, target: int) -> list[Spec]:
    """From the latest origin whose steps all lie in the history."""
    places, steps = compared.origins.places, np.array(history.origins.forecast.steps)
    own = np.flatnonzero((places // SPAN == outlook.place // SPAN) & (places + steps[-1] <= outlook.place))
    if not own.size:
        return []
    if len(steps) == 1:  # one point would show nothing, so each origin gives one
        shown = own[-_FEWEST_POINTS:]
        at, values = places[shown] + 1, compared.predicted[shown, target, 0]
    else:
        at, values = places[own[-1]] + steps, compared.predicted[own[-1], target]
    clock = history.clock.at(at)
    known = ~np.isnan(clock + values)
    return [_line("Held-out forecast", _times(history, clock[known]), values[known], GREY, "dash")]


def _ahead(result: Findings, history: History, outlook: Outlook, target: int) -> list[Spec]:
    if outlook.x is None:
        return []
    origins, x = history.origins.at(np.array([outlook.place])), outlook.x
    values = origins.restored(result.model.fitted.predict(x))[0, target]
    if np.isnan(values).any():
        return []
    times = _times(history, _spaced_as_before(history, outlook) if outlook.clock is None else outlook.clock)
    line = _line("Forecast", times, values, ORANGE) | {"mode": "lines+markers", "marker": {"size": 4}}
    try:
        low, high = (
            origins.restored(end)[0, target] for end in result.model.ends(x, _LEVEL, origins=origins)
        )
    except InputError:  # there are too few held-out errors
        return [line]
    band = _line(f"{_LEVEL:.0%} interval", [*times, *times[::-1]], np.append(low, high[::-1]), _BAND)
    width = 8 if len(times) == 1 else 0
    return [band | {"fill": "toself", "fillcolor": _BAND, "line": {"color": _BAND, "width": width}}, line]


def _spaced_as_before(history: History, outlook: Outlook) -> Floats:
    """Where uneven times leave the next ones unknown, the chart takes their mean interval."""
    clock = history.clock.values[history.clock.places // SPAN == outlook.place // SPAN]
    steps: Ints = np.array(history.origins.forecast.steps)
    return np.asarray(history.clock.at(np.array([outlook.place])) + steps * np.diff(clock).mean())


def _times(history: History, clock: Floats) -> list[Any]:
    return (
        [moment(time).isoformat(" ") for time in clock.tolist()]
        if history.origins.forecast.dated
        else list(clock.tolist())
    )


def _line(name: str, x: list[Any], y: Floats, colour: str, dash: str = "solid") -> Spec:
    style = {"color": colour, "width": 1.5, "dash": dash}
    return {"name": name, "x": x, "y": rounded(y), "mode": "lines", "line": style}


def _error_by_step(target: str, own: ByStep) -> Chart:
    steps = list(range(1, len(own.rmse) + 1))
    traces = [_line("Model", steps, np.array(own.rmse), ORANGE)]
    for name, errors in own.baselines.items():
        traces.append(_line(BASELINES[name].capitalize(), steps, np.array(errors), GREY, _DASHES[name]))
    across = axis("Steps ahead", dtick=1 if len(steps) <= _TABLE_STEPS else None)
    layout = {
        "xaxis": across,
        "yaxis": axis("RMSE", rangemode="tozero"),
        "showlegend": True,
        "hovermode": "x",
    }
    return Chart(target, traces, layout, wide=True)


def _table(errors: list[tuple[str, ByStep]]) -> TextTable:
    head = step_rows(errors[0][1])[0]
    rows = [[target, *row] for target, own in errors for row in step_rows(own, _TABLE_STEPS)[1:]]
    return TextTable(["Target", *(name[0].upper() + name[1:] for name in head)], rows)
