"""The best score of a search as its trials add up."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from svmfleet.core.candidate import Trial
from svmfleet.report.blocks import Chart, Section, Spec
from svmfleet.report.plotting import MOST_CHARTS, STAR, axis, first_of, spaced
from svmfleet.report.words import about_search_scores, targets_of, tuned_trials
from svmfleet.results.findings import Findings

K = TypeVar("K", bound=Hashable)
Numbered = Sequence[tuple[int, Trial]]

_DOTS = 400
_SIDE_BY_SIDE = re.compile(r"(island|region) \d+$")  # such origins each count their own trials
_MOST_PARTS = 32
_LEGENDS = 4  # with more charts than this, there is no room for them


def sections(result: Findings) -> Iterator[Section]:
    trials, best = tuned_trials(result)
    if len(trials) < 2:
        return
    searches = _grouped(list(enumerate(trials)), lambda trial: trial.targets)
    winners = {trial.targets: trial for trial in best}
    charts = [
        _chart(result, searches[targets], winners.get(targets), len(searches))
        for targets in sorted(searches, key=lambda targets: targets not in winners)[:MOST_CHARTS]
    ]
    text = (
        f"{about_search_scores(result)} A dot is one trial, in the order of trials.csv, and a line is the"
        " best so far."
    )
    if best:
        text += " A star is the chosen model."
    if not all(trial.full for trial in trials):
        text += " Dotted lines follow screenings, on fewer rows or folds or at a looser tolerance."
        text += (
            " Their scores do not compare with the full ones, and may look better than the chosen model's."
        )
    yield Section("Convergence", text + first_of(MOST_CHARTS, len(searches), "searches"), charts=charts)


def _grouped(trials: Numbered, key: Callable[[Trial], K]) -> dict[K, Numbered]:
    groups = defaultdict(list)
    for number, trial in trials:
        groups[key(trial)].append((number, trial))
    return dict(groups)


def _chart(result: Findings, trials: Numbered, winner: Trial | None, searches: int) -> Chart:
    parts = _grouped(trials, lambda trial: trial.origin if _SIDE_BY_SIDE.search(trial.origin) else "")
    dots: list[Spec] = []
    lines: list[Spec] = []
    for name, part in list(parts.items())[:_MOST_PARTS]:
        own = [(number, trial) for number, (_, trial) in enumerate(part, 1) if trial.status == "ok"]
        colour = _colour(len(dots)) if name else "#39465a"
        levels = _grouped(own, lambda trial: (trial.full, trial.rows)).values()
        lines += [_line(name, level, colour) for level in levels]
        lines += [
            {**STAR, "x": [number], "y": [trial.score]} for number, trial in own if _same(trial, winner)
        ]
        for origin, some in _grouped(own, lambda trial: trial.origin).items():
            most = max(_DOTS * len(some) // len(trials), 1)
            dots.append(
                _dots(origin or "other", [some[n] for n in spaced(len(some), most)], _colour(len(dots)))
            )
    layout = {
        "xaxis": axis("Trials of each part" if len(parts) > 1 else "Trials", rangemode="tozero"),
        "yaxis": axis(result.metric, **_scale([trial for _, trial in trials], winner)),
        "showlegend": len(dots) > 1 and searches <= _LEGENDS,
    }
    cut = f" (the first {_MOST_PARTS} of {len(parts):,} parts)" if len(parts) > _MOST_PARTS else ""
    title = targets_of(result, trials[0][1].targets) + cut
    return Chart(title, dots + lines, layout, wide=searches == 1 and len(dots) > 4)


def _same(trial: Trial, winner: Trial | None) -> bool:
    return winner is not None and (trial.full, trial.candidate) == (winner.full, winner.candidate)


def _scale(trials: list[Trial], winner: Trial | None) -> Spec:
    """Without the worst fifth of the scores, which would flatten the rest."""
    scores = [trial.score for trial in sorted(trials, key=lambda t: t.loss) if trial.status == "ok"]
    kept = scores[: len(scores) * 4 // 5 + 1] + ([winner.score] if winner else [])
    room = 0.06 * float(np.ptp(kept or [0]))
    return {"range": [min(kept) - room, max(kept) + room]} if room else {}


def _colour(number: int) -> str:
    return f"hsl({(212 + 137.5 * number) % 360:.0f}, 65%, 42%)"  # the golden angle keeps neighbours apart


def _dots(origin: str, trials: Numbered, colour: str) -> Spec:
    return {
        "name": origin,
        "x": [number for number, _ in trials],
        "y": [trial.score for _, trial in trials],
        "mode": "markers",
        "marker": {"color": colour, "size": 6, "opacity": 0.55},
        "hovertemplate": "Trial %{x}: %{y:.4~g}",
    }


def _line(name: str, trials: Numbered, colour: str) -> Spec:
    least = np.minimum.accumulate([trial.loss for _, trial in trials])
    records = np.flatnonzero(least < np.append(np.inf, least[:-1]))
    steps = [trials[n] for n in records[spaced(len(records), _DOTS)]]
    steps.append((trials[-1][0], steps[-1][1]))
    return {
        "name": name,
        "x": [number for number, _ in steps],
        "y": [trial.score for _, trial in steps],
        "mode": "lines",
        "line": {
            "shape": "hv",
            "color": colour,
            "width": 1.8,
            "dash": "solid" if trials[0][1].full else "dot",
        },
        "showlegend": False,
        "hoverinfo": "skip",
    }
