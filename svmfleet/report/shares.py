"""Who contributed what: the features to the model, and the workers to the job."""

from collections.abc import Iterator

import numpy as np

from svmfleet.report.blocks import Bar, Bars, Section, TextTable
from svmfleet.report.plotting import MOST_CHARTS, first_of
from svmfleet.results.findings import Findings
from svmfleet.tables.wording import counted, listed

_BARS = 30
_TARGET_BARS = 8
_COMPONENTS = 12


def features(result: Findings) -> Iterator[Section]:
    facts = result.facts
    text = (
        "How far the model's output moves when a feature's values are"
        " shuffled, as shares of the total. It shows"
        " what the model uses, not what causes what, and related features divide their share."
    )
    charts = [_shares("", facts.relevance, _BARS, wide=True)]
    yield Section("Feature relevance", text + first_of(_BARS, len(facts.features), "features"), charts=charts)
    if len(facts.targets) > 1 and len(facts.features) > 1:
        charts = [_shares(*own, _TARGET_BARS) for own in list(facts.target_relevance.items())[:MOST_CHARTS]]
        cut = first_of(_TARGET_BARS, len(facts.features), "features") + first_of(
            MOST_CHARTS, len(facts.targets), "targets"
        )
        yield Section("Feature relevance by target", f"The same, for each target alone.{cut}", charts=charts)
    seen: list[dict[str, list[float]]] = []
    for choice in result.facts.best.choices[:MOST_CHARTS]:
        if (loadings := choice.varimax_loadings) and loadings not in seen:
            whose = f" for {listed(choice.targets)}" if seen else ""
            seen.append(loadings)
            yield _loadings(f"Principal components{whose}", loadings)


def _shares(title: str, shares: dict[str, float], most: int, wide: bool = False) -> Bars:
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])[:most]
    return Bars(title, [Bar(name, share, f"{share:.1%}") for name, share in ranked], wide)


def work(result: Findings) -> Iterator[Section]:
    workers, seconds = sorted(result.finished.work, key=lambda w: -w.seconds), result.finished.seconds
    text = f"The job took {seconds.total:,.2f} s, of which the search took {seconds.search:,.2f} s."
    bars = [Bar(w.name, w.seconds, f"{w.seconds:,.1f} s, {counted(w.tasks, 'task')}") for w in workers]
    charts = (
        [Bars("Seconds in tasks, summed over a worker's threads", bars[:_BARS], wide=True)] if bars else []
    )
    yield Section("Work done", text + first_of(_BARS, len(bars), "workers"), charts=charts)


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
