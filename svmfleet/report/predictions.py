"""Predictions beside the actual values: scatter plots, residuals, the worst rows and the confusion matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.core.metrics import Reference
from svmfleet.report.blocks import Chart, Matrix, Section, TextTable
from svmfleet.report.plotting import (
    BLUE,
    GREY,
    MOST_CHARTS,
    ORANGE,
    axis,
    first_of,
    rounded,
    spaced,
    width_of,
)
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings
from svmfleet.tables.schema import Schema

_POINTS = 1500  # on one chart; several share six times as many
_TRAINING_ROWS = 1000  # predicting them all could take as long as a quick search
_WORST = 12
_TIME_STEPS = 300
_HEADS = 30  # characters of the classes' names that fit across the confusion matrix on a phone
_CLASSES = 20  # with more, a cell of the confusion matrix has no room for its count

_NUMBERING = (
    "A row goes by its line in the file or its row in the sheet, with any header lines counted."
    " Rows given in Python count from 1."
)


@dataclass(frozen=True)
class Rows:
    """Matrices are (rows, targets)."""

    kind: str
    about: str
    numbers: Ints  # in the user's file
    actual: Floats
    predicted: Floats
    time: Ints | None = None


def sections(result: Findings) -> Iterator[Section]:
    schema = result.request.attachment.schema
    for rows in _first_steps(result) if result.request.attachment.history else _predicted(result):
        yield from _classes(rows, schema) if schema.classes else _amounts(rows, schema)


def _first_steps(result: Findings) -> Iterator[Rows]:
    attachment, estimate = result.request.attachment, result.outcome.estimate
    about = "Each row was forecast one step ahead."
    if estimate and (steps := result.held_out_steps):
        numbers = attachment.rows[estimate.rows]
        yield Rows("held-out rows", about, numbers, steps.actual[:, :, 0], steps.predicted[:, :, 0])
    if attachment.test and (steps := result.test_steps):
        yield Rows("test rows", about, attachment.test.rows, steps.actual[:, :, 0], steps.predicted[:, :, 0])


def _predicted(result: Findings) -> Iterator[Rows]:
    data, numbers, test = result.request.data, result.request.attachment.rows, result.request.attachment.test
    if held := result.outcome.estimate:
        about = "Each row was predicted by a model that was tuned and fitted without it."
        time = None if data.time is None else data.time[held.rows]
        yield Rows("held-out rows", about, numbers[held.rows], data.y[held.rows], held.predicted, time)
    if test and result.test_predictions is not None:
        about = "The final model on the test table, whose row numbers these are."
        yield Rows("test rows", about, test.rows, test.y, result.test_predictions)
    if not held and not test:
        some = spaced(len(data.y), _TRAINING_ROWS)
        about = "The model has learned from these rows, so expect it to do worse on new ones."
        if len(some) < len(data.y):
            about += f" They are {len(some):,} of the {len(data.y):,}, evenly spaced."
        yield Rows(
            "training rows", about, numbers[some], data.y[some], result.outcome.model.predict(data.x[some])
        )


def _amounts(rows: Rows, schema: Schema) -> Iterator[Section]:
    names = schema.targets[:MOST_CHARTS]
    most = min(_POINTS, 6 * _POINTS // len(names))
    residuals = rows.actual - rows.predicted
    cut = first_of(len(names), len(schema.targets), "targets")
    if len(residuals) > most:
        cut += f" A chart has about {most:,} of the {len(residuals):,} rows: an even sample, and the worst."
    fits, errors = [], []
    for target, name in enumerate(names):
        shown = _sample(residuals[:, target], most)
        actual, predicted = rows.actual[shown, target], rows.predicted[shown, target]
        if len(shown):
            ends = [float(end(np.append(actual, predicted))) for end in (np.min, np.max)]
            numbers = rows.numbers[shown]
            fits.append(_scatter(name, numbers, ("Actual", actual), ("Predicted", predicted), ends, ends))
            residual = "Actual − predicted", actual - predicted
            errors.append(_scatter(name, numbers, ("Predicted", predicted), residual, ends, [0, 0]))
    yield Section(f"Predicted against actual: {rows.kind}", rows.about + cut, charts=fits)
    text = "A trend or a funnel shows where the model is biased or less sure."
    yield Section(f"Residuals: {rows.kind}", text + cut, charts=errors)
    if rows.time is not None and len(np.unique(rows.time)) == len(rows.time):
        charts = [_over_time(name, rows, rows.time, target) for target, name in enumerate(names)]
        yield Section(
            f"Over time: {rows.kind}", f"The latest {min(len(rows.time), _TIME_STEPS)} rows.", charts=charts
        )
    yield _worst(rows, schema)


def _sample(residuals: Floats, most: int) -> Ints:
    known = np.flatnonzero(np.isfinite(residuals))
    worst = np.argsort(-np.abs(residuals[known]))[:_WORST]
    return known[np.union1d(spaced(len(known), most), worst)]


def _scatter(
    name: str,
    numbers: Ints,
    x: tuple[str, Floats],
    y: tuple[str, Floats],
    across: list[float],
    up: list[float],
) -> Chart:
    """Rows as dots, and the line on which perfect predictions would lie."""
    perfect = {
        "x": across,
        "y": up,
        "mode": "lines",
        "line": {"color": GREY, "width": 1},
        "hoverinfo": "skip",
    }
    dots = {
        "x": rounded(x[1]),
        "y": rounded(y[1]),
        "customdata": numbers.tolist(),
        "mode": "markers",
        "marker": {"color": BLUE, "size": 6 if len(numbers) < 300 else 4, "opacity": 0.55},
        "hovertemplate": f"Row %{{customdata}}<br>{x[0]}: %{{x}}<br>{y[0]}: %{{y}}<extra></extra>",
    }
    return Chart(name, [perfect, dots], {"xaxis": axis(x[0]), "yaxis": axis(y[0])})


def _over_time(name: str, rows: Rows, time: Ints, target: int) -> Chart:
    latest = np.argsort(time)[-_TIME_STEPS:]
    latest = latest[np.isfinite(rows.actual[latest, target] - rows.predicted[latest, target])]
    traces = [
        {
            "name": kind,
            "x": time[latest].tolist(),
            "y": rounded(values[latest, target]),
            "mode": "lines",
            "line": {"color": colour, "width": 1.5},
        }
        for kind, values, colour in (("Actual", rows.actual, BLUE), ("Predicted", rows.predicted, ORANGE))
    ]
    return Chart(name, traces, {"xaxis": axis("Time step"), "showlegend": True, "hovermode": "x"}, wide=True)


def _worst(rows: Rows, schema: Schema) -> Section:
    residuals = rows.actual - rows.predicted
    sizes = np.nan_to_num(np.abs(residuals) / Reference(rows.actual).deviation, nan=-1)
    worst = [row for row in np.argsort(-sizes.max(axis=1), kind="stable")[:_WORST] if sizes[row].max() >= 0]
    lines = []
    for row in worst:
        target = sizes[row].argmax()
        values = (f"{rows.actual[row, target]:.7g}", f"{rows.predicted[row, target]:.7g}")
        lines.append(
            [str(rows.numbers[row]), schema.targets[target], *values, figure(residuals[row, target])]
        )
    text = f"Check these for slips in the data. {_NUMBERING}"
    if len(schema.targets) > 1:
        text += " A row is ranked by its largest residual, in standard deviations of that target."
    table = TextTable(["Row", "Target", "Actual", "Predicted", "Actual − predicted"], lines, 2)
    return Section(f"Largest errors: {rows.kind}", text, [table])


def _classes(rows: Rows, schema: Schema) -> Iterator[Section]:
    known = ~np.isnan(rows.actual[:, 0] + rows.predicted[:, 0])
    actual, predicted = (values[known, 0].astype(np.int64) for values in (rows.actual, rows.predicted))
    names = [*map(str, schema.classes), "(not in training)"]
    counts = np.zeros((max(len(schema.classes), actual.max(initial=0) + 1), len(schema.classes)), np.int64)
    np.add.at(counts, (actual, predicted), 1)
    members, guesses = counts.sum(axis=1), counts.sum(axis=0)
    keys = _numbered(names) if len(counts) > _CLASSES else names
    lines = [
        [name, f"{members[code]:,}", _share(hits, members[code]), _share(hits, guesses[code])]
        for code, (name, hits) in enumerate(zip(keys, counts.diagonal(), strict=False))
    ]
    table = TextTable(["Class", "Rows", "Recall", "Precision"], lines)
    text = f"{rows.about} The shade is the share of the actual class."
    yield Section(
        f"Confusion matrix: {rows.kind}", text, [table], [_confusion(schema.targets[0], counts, names)]
    )
    if len(wrong := np.flatnonzero(actual != predicted)):
        lines = [[str(rows.numbers[known][n]), names[actual[n]], names[predicted[n]]] for n in wrong[:_WORST]]
        text = f"{len(wrong):,} of {len(actual):,}.{first_of(_WORST, len(wrong), 'rows')} {_NUMBERING}"
        yield Section(
            f"Misclassified: {rows.kind}", text, [TextTable(["Row", "Actual", "Predicted"], lines, 3)]
        )


def _confusion(target: str, counts: Ints, names: list[str]) -> Matrix | Chart:
    if len(counts) > _CLASSES:
        return _shaded(target, counts)
    heads = names[: counts.shape[1]]
    if sum(map(width_of, heads)) > _HEADS:
        names = _numbered(names)
        heads = [str(number + 1) for number in range(len(heads))]
    wide = len(counts) > 5
    return Matrix(target, "Actual", "Predicted", names[: len(counts)], heads, counts.tolist(), wide)


def _shaded(target: str, counts: Ints) -> Chart:
    cells = {
        "type": "heatmap",
        "x0": 1,
        "y0": 1,
        "z": (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round(2).tolist(),
        "text": counts.tolist(),
        "hovertemplate": "Actual %{y}<br>Predicted %{x}<br>Rows: %{text}<extra></extra>",
        "colorscale": [[0, "#f3f6fa"], [1, BLUE]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    layout = {
        "xaxis": axis("Predicted, by its number below", showgrid=False),
        "yaxis": axis("Actual", showgrid=False, autorange="reversed"),
        "height": 560,
    }
    return Chart(target, [cells], layout, wide=True)


def _numbered(names: list[str]) -> list[str]:
    return [f"{number}. {name}" for number, name in enumerate(names, 1)]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "-"
