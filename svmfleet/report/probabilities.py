"""How well the probabilities rank the rows, and how far to believe them: ROC, calibration and thresholds."""

from collections.abc import Iterator

import numpy as np

from svmfleet.core.data import Floats, Mask
from svmfleet.core.metrics import Reference, area_under_curve
from svmfleet.report.blocks import Chart, Section, Spec, TextTable
from svmfleet.report.plotting import BLUE, GREY, ORANGE, axis
from svmfleet.results.findings import Findings

_MOST_CLASSES = 6
_POINTS = 300  # of a curve
_MOST_BINS = 10
_THRESHOLDS = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9
_DIAGONAL: Spec = {
    "x": [0, 1],
    "y": [0, 1],
    "mode": "lines",
    "line": {"color": GREY, "width": 1},
    "showlegend": False,
    "hoverinfo": "skip",
}
_SHARE: Spec = {"range": [-0.02, 1.02], "tickformat": ".0%"}


def sections(result: Findings) -> Iterator[Section]:
    data, test, held = result.request.data, result.request.attachment.test, result.outcome.estimate
    if held and held.probabilities is not None:
        yield from _sections(result, "held-out rows", data.y[held.rows, 0], held.probabilities, held.logistic)
    if test and (answers := result.test_answers) and answers.probabilities is not None:
        yield from _sections(result, "test rows", test.y[:, 0], answers.probabilities, None)


def _sections(
    result: Findings, kind: str, actual: Floats, probabilities: Floats, logistic: Floats | None
) -> Iterator[Section]:
    labels = result.request.attachment.schema.classes
    sizes = Reference(result.request.data.y, len(labels)).class_sizes
    rarest = sorted(range(len(labels)), key=lambda code: sizes[code])
    present = [code for code in rarest if 0 < np.count_nonzero(actual == code) < len(actual)]
    shown = present[: 1 if len(labels) == 2 else _MOST_CLASSES]
    if not shown:
        return
    cut = (
        f" The {len(shown)} rarest of {len(labels)} classes are shown." if len(labels) > _MOST_CLASSES else ""
    )
    curves, bins, lines = [], [], []
    for code in shown:
        name, member, own = str(labels[code]), actual == code, probabilities[:, code]
        curves.append(_roc(name, member, own, None if logistic is None else logistic[:, code]))
        bins.append(_calibration(name, member, own))
        lines += [[name, *line] for line in _thresholds(member, own)]
    text = (
        "As the threshold falls, more of a class is caught, at the cost of more false alarms among the rest."
    )
    yield Section(f"ROC: {kind}", text + cut, charts=curves)
    text = "Rows of like probability are taken together. On the diagonal, a probability means what it says."
    yield Section(f"Calibration: {kind}", text + cut, charts=bins)
    text = "What svmfleet predict --threshold CLASS=P does, which chooses a class from that probability up."
    head = ["Class", "Threshold", "Rows chosen", "Recall", "Precision", "False alarms"]
    yield Section(f"Thresholds: {kind}", text + cut, [TextTable(head, lines)])


def _roc(name: str, member: Mask, own: Floats, logistic: Floats | None) -> Chart:
    traces = [_DIAGONAL]
    for title, values, colour in ("Logistic", logistic, ORANGE), ("Model", own, BLUE):
        if values is not None:
            traces.append(
                _curve(f"{title}, AUC {area_under_curve(member, values):.3f}", member, values, colour)
            )
    layout = {"xaxis": axis("False alarms", **_SHARE), "yaxis": axis("Recall", **_SHARE), "showlegend": True}
    return Chart(name, traces, layout)


def _curve(title: str, member: Mask, values: Floats, colour: str) -> Spec:
    order = np.argsort(-values, kind="stable")
    ends = np.flatnonzero(np.diff(values[order], append=-1))  # rows that tie are passed together
    caught, alarms = ((side[order].cumsum() / side.sum())[ends] for side in (member, ~member))
    along = np.unique(np.searchsorted(caught + alarms, np.linspace(0, 2, _POINTS)).clip(0, len(ends) - 1))
    return {
        "name": title,
        "x": [0, *alarms[along].round(4).tolist()],
        "y": [0, *caught[along].round(4).tolist()],
        "customdata": [1, *values[order][ends][along].round(4).tolist()],
        "mode": "lines",
        "line": {"color": colour, "width": 2},
        "hovertemplate": "From %{customdata}: recall %{y}, false alarms %{x}<extra></extra>",
    }


def _calibration(name: str, member: Mask, own: Floats) -> Chart:
    count = int(np.clip(len(own) ** 0.5 / 2, 2, _MOST_BINS))
    place = np.minimum(own * count, count - 1).astype(np.int64)
    groups = [place == number for number in np.unique(place)]
    sizes = np.array([group.sum() for group in groups])
    stated = np.array([own[group].mean() for group in groups])
    dots = {
        "x": stated.round(4).tolist(),
        "y": [round(float(member[group].mean()), 4) for group in groups],
        "error_y": {"array": np.sqrt(stated * (1 - stated) / sizes).round(4).tolist(), "thickness": 1},
        "customdata": sizes.tolist(),
        "mode": "markers",
        "marker": {"color": BLUE, "size": 8},
        "hovertemplate": "%{customdata} rows: %{x} stated, %{y} found<extra></extra>",
    }
    layout = {"xaxis": axis("Probability", **_SHARE), "yaxis": axis("Share of the class", **_SHARE)}
    return Chart(name, [_DIAGONAL, dots], layout)


def _thresholds(member: Mask, own: Floats) -> Iterator[list[str]]:
    for threshold in _THRESHOLDS:
        chosen = own >= threshold
        precision = f"{member[chosen].mean():.1%}" if chosen.any() else "-"
        recall, alarms = (f"{chosen[side].mean():.1%}" for side in (member, ~member))
        yield [f"{threshold:g}", f"{chosen.sum():,}", recall, precision, alarms]
