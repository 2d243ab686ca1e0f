"""A comparison's standings as a page, drawn with the report's charts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from svmfleet.compare.output import PAGE, by_variant, table
from svmfleet.compare.run import Standing, stacked
from svmfleet.core.data import Floats
from svmfleet.core.metrics import METRICS
from svmfleet.options.request import Request
from svmfleet.report.blocks import Chart, Section, Spec, TextTable
from svmfleet.report.page import write_page
from svmfleet.report.plotting import BLUE, GREY, ORANGE, axis, label, spaced
from svmfleet.storage import drafts
from svmfleet.tables.wording import listed

_COLOURS = BLUE, ORANGE, "#2b8a3e", "#862e9c", "#0b7285", "#c2255c", "#a07400", GREY
_POINTS = 500  # of a line
_LABEL = 60  # characters in a line of a variant's name


def write_comparison(request: Request, standings: Sequence[Standing], folder: Path) -> None:
    head, *rows = table(standings)
    finished = [standing for standing in standings if standing.curve]
    metrics = dict.fromkeys(standing.metric for standing in finished)
    charts = [_convergence(metric, [s for s in finished if s.metric == metric]) for metric in metrics]
    sections = [
        Section("Standings", "The mean ± the standard deviation over the seeds.", [TextTable(head, rows)]),
        Section(
            "Convergence", "A line is the median over the seeds, and its band their quartiles.", (), charts
        ),
    ]
    with drafts([folder / PAGE]) as (path,):
        write_page("A comparison for", listed(request.attachment.schema.targets, 3), request, sections, path)


def _convergence(metric: str, standings: Sequence[Standing]) -> Chart:
    traces: list[Spec] = []
    settled: list[Floats] = []
    for number, (variant, group) in enumerate(by_variant(standings).items()):
        quartiles = np.quantile(stacked([standing.curve for standing in group]), [0.25, 0.5, 0.75], axis=0)
        traces += _band_and_line(variant, quartiles, _COLOURS[number % len(_COLOURS)])
        known = quartiles[1][~np.isnan(quartiles[1])]
        settled.append(known[len(known) // 5 :])  # the first candidates would flatten what matters
    scores = np.concatenate(settled)
    room = 0.15 * float(np.ptp(scores))
    ends = {"range": [float(scores.min()) - room, float(scores.max()) + room]} if room else {}
    better = "higher" if METRICS[metric].higher_is_better else "lower"
    layout = {
        "xaxis": axis("Candidates scored"),
        "yaxis": axis(f"Best CV {metric} so far ({better} is better)", **ends),
        "showlegend": True,
        "height": 440,
    }
    return Chart(metric, traces, layout, wide=True)


def _band_and_line(variant: str, quartiles: Floats, colour: str) -> list[Spec]:
    shown = spaced(quartiles.shape[1], _POINTS)
    low, median, high = quartiles[:, shown].tolist()
    steps = {"x": (shown + 1).tolist(), "mode": "lines", "legendgroup": variant}
    edge = {**steps, "line": {"shape": "hv", "width": 0}, "showlegend": False, "hoverinfo": "skip"}
    return [
        {**edge, "y": low},
        {**edge, "y": high, "fill": "tonexty", "fillcolor": f"{colour}20"},
        {**steps, "y": median, "name": label(variant, _LABEL), "line": {"shape": "hv", "color": colour}},
    ]
