"""Who contributed what: the features to the model, and the workers to the job."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmfleet.report.blocks import Chart, Section, TextTable
from svmfleet.report.plotting import BLUE, MOST_CHARTS, axis, first_of, named_axis
from svmfleet.results.findings import Findings
from svmfleet.tables.wording import counted, listed

_BARS = 30
_LABEL = 52  # characters in a line of a bar's name
_COMPONENTS = 12


def features(result: Findings) -> Iterator[Section]:
    shares = sorted(result.facts.relevance.items(), key=lambda pair: -pair[1])
    text = (
        "How far the model's output moves when a feature's values are"
        " shuffled, as shares of the total. It shows"
        " what the model uses, not what causes what, and related features divide their share."
    )
    chart = _bars([(name, 100 * share, f"{share:.1%}") for name, share in shares], "Share (%)")
    yield Section("Feature relevance", text + first_of(_BARS, len(shares), "features"), charts=[chart])
    seen: list[dict[str, list[float]]] = []
    for choice in result.facts.best.choices[:MOST_CHARTS]:
        if (loadings := choice.varimax_loadings) and loadings not in seen:
            whose = f" for {listed(choice.targets)}" if seen else ""
            seen.append(loadings)
            yield _loadings(f"Principal components{whose}", loadings)


def work(result: Findings) -> Iterator[Section]:
    workers, seconds = sorted(result.finished.work, key=lambda w: -w.seconds), result.finished.seconds
    text = f"The job took {seconds.total:,.2f} s, of which the search took {seconds.search:,.2f} s."
    bars = [(worker.name, worker.seconds, counted(worker.tasks, "task")) for worker in workers]
    charts = [_bars(bars, "Seconds in tasks, summed over a worker's threads")] if bars else []
    yield Section("Work done", text + first_of(_BARS, len(bars), "workers"), charts=charts)


def _bars(bars: Sequence[tuple[str, float, str]], title: str) -> Chart:
    """Each has a name, a length and a text at its end."""
    names, lengths, texts = zip(*bars[:_BARS], strict=True)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "text": texts,
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": BLUE},
        "hoverinfo": "skip",
    }
    side = named_axis(names, _LABEL, autorange="reversed")
    pitch = 34 if any("<br>" in text for text in side["ticktext"]) else 24
    layout = {"xaxis": axis(title), "yaxis": side, "height": 80 + pitch * len(names), "margin": {"r": 90}}
    return Chart("", [trace], layout, wide=True)


def _loadings(title: str, loadings: dict[str, list[float]]) -> Section:
    names, values = list(loadings), np.array(list(loadings.values()))
    shown = values[:, :_COMPONENTS]
    strongest = np.argsort(-np.abs(shown).max(axis=1), kind="stable")[:_BARS]
    order = sorted(strongest, key=lambda column: np.abs(shown[column]).argmax())
    text = "Each column's loadings after varimax rotation, grouped by the component that it loads on most."
    if shown.size < values.size or len(order) < len(names):
        text += " Only the leading components and columns are shown; result.json has all."
    head = ["Column", *(f"Component {n + 1}" for n in range(shown.shape[1]))]
    rows = [[names[column], *(f"{value:z.2f}" for value in shown[column])] for column in order]
    return Section(title, text, [TextTable(head, rows)])
