"""The score over the parameters that a search varied."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from svmfleet.core.candidate import UNSOLVED, Trial, least
from svmfleet.core.data import Floats, Ints
from svmfleet.core.metrics import METRICS
from svmfleet.report.blocks import Chart, Section, Spec
from svmfleet.report.plotting import BLUE, GREY, MOST_CHARTS, STAR, axis, first_of
from svmfleet.report.words import (
    about_search_scores,
    kernel_title,
    scalar_parameters,
    symbol,
    targets_of,
    tuned_trials,
)
from svmfleet.results.findings import Findings

_CELLS = 30  # along each axis of a map; of the trials in one cell, the best is drawn
_CROSS = {"symbol": "x-thin", "size": 7, "line": {"color": GREY, "width": 1.5}}
_NOT_THE_BEST = (
    " Where it is not the best point, the others' lead was within the noise of the folds, or did not last on"
    " more rows and folds."
)


def sections(result: Findings) -> Iterator[Section]:
    """A chart for each set of trials whose scores and parameters compare, the winners' first."""
    trials, best = tuned_trials(result)
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.targets, trial.candidate.kernel, trial.full, trial.rows].append(trial)
    # A star has the chosen candidate's score among those very trials. Its full score would not compare.
    chosen = {(trial.targets, trial.candidate) for trial in best}
    maps = [
        (own, varied, least(trial for trial in own if (trial.targets, trial.candidate) in chosen))
        for own in groups.values()
        if (varied := _varied(result, own))
    ]
    maps.sort(key=lambda found: found[2] is None)
    stars = [(star, own) for own, _, star in maps if star]
    text = (
        f"{about_search_scores(result)} Where trials differ in other ways too, the best is drawn."
        + " A star marks the chosen model." * bool(stars)
        + _NOT_THE_BEST * any(star.loss > min(trial.loss for trial in own) for star, own in stars)
        + f" A cross {_unscored(trials)}." * any(trial.status != "ok" for trial in trials)
        + first_of(MOST_CHARTS, len(maps), "charts")
    )
    charts = [
        _map(result.metric, _title(result, own[0]), own, varied, star)
        for own, varied, star in maps[:MOST_CHARTS]
    ]
    if charts:
        yield Section("Score over the parameters", text, charts=charts)


def _unscored(trials: Sequence[Trial]) -> str:
    statuses = {trial.status for trial in trials}
    reasons = {"fell behind on its first folds": ("beaten",), "did not converge": UNSOLVED}
    return " or ".join(reason for reason, some in reasons.items() if statuses.intersection(some))


def _title(result: Findings, trial: Trial) -> str:
    title = f"{kernel_title(trial.candidate.kernel)} kernel"
    if not trial.full:
        title += f", screened on {trial.rows:,} rows" if trial.rows < result.facts.rows else ", screened"
    return f"{targets_of(result, trial.targets)}: {title}" if len(result.facts.targets) > 1 else title


def _varied(result: Findings, trials: Sequence[Trial]) -> dict[str, Floats]:
    """The first two parameters that took several values: C and gamma, where they did."""
    names = scalar_parameters(trials[0].candidate, result.request.job)
    columns = {name: np.array([trial.candidate.value(name) for trial in trials], float) for name in names}
    return dict([(name, values) for name, values in columns.items() if np.ptp(values) > 0][:2])


def _map(
    metric: str, title: str, trials: list[Trial], varied: dict[str, Floats], winner: Trial | None
) -> Chart:
    scores, losses = np.array([(trial.score, trial.loss) for trial in trials]).T
    cells = np.ravel_multi_index([_cell(values) for values in varied.values()], [_CELLS + 1] * len(varied))
    order = np.argsort(losses, kind="stable")
    drawn = order[np.sort(np.unique(cells[order], return_index=True)[1])][::-1]  # the best come on top
    good, failed = drawn[np.isfinite(losses[drawn])], drawn[np.isinf(losses[drawn])]
    names = [symbol(name) for name in varied]
    axes = [
        _log_axis(name, values) if _wide(values) else axis(name)
        for name, values in zip(names, varied.values(), strict=True)
    ]
    x, y, *_ = *varied.values(), scores
    hover = "".join(f"{name} %{{{side}:.4~g}}<br>" for name, side in zip(names, "xy", strict=False))

    def dots(some: Ints, marker: Spec, says: str) -> Spec:
        return {
            "x": x[some].tolist(),
            "y": y[some].tolist(),
            "text": [f"{score:.4g}" for score in scores[some]],
            "mode": "markers",
            "marker": marker,
            "hovertemplate": f"{hover}{says}<extra></extra>",
        }

    shades = _shades(metric, scores[good]) if len(varied) == 2 and len(good) else {"color": BLUE, "size": 7}
    traces = [dots(failed, _CROSS, _unscored(trials)), dots(good, shades, f"{metric} %{{text}}")]
    if winner:
        across, up, *_ = *([winner.candidate.value(name)] for name in varied), [winner.score]
        traces.append({**STAR, "x": across, "y": up})
    return Chart(title, traces, {"xaxis": axes[0], "yaxis": [*axes, axis(metric)][1]})


def _wide(values: Floats) -> bool:
    return bool(0 < 10 * values.min() < values.max())


def _log_axis(name: str, values: Floats) -> Spec:
    low, high = np.log10([values.min(), values.max()]).tolist()
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / 5))
    ticks = [factor * 10.0**power for power in powers for factor in ((1, 3) if high - low < 2.5 else (1,))]
    return axis(name, type="log", tickvals=ticks, ticktext=[f"{tick:g}" for tick in ticks])


def _cell(values: Floats) -> Ints:
    places = np.log(values) if _wide(values) else values
    cells: Ints = ((places - places.min()) / np.ptp(places) * _CELLS).round().astype(np.int64)
    return cells


def _shades(metric: str, scores: Floats) -> Spec:
    """The scores come worst first. The worst quarter share one colour, or the rest would look alike."""
    low, high = sorted([scores[len(scores) // 4], scores[-1]])
    return {
        "color": scores.tolist(),
        "cmin": float(low),
        "cmax": float(high),
        "colorscale": "Viridis",
        "reversescale": METRICS[metric].higher_is_better,
        "size": 12 if len(scores) < 150 else 8,
        "colorbar": {"title": {"text": metric}, "thickness": 10, "outlinewidth": 0, "xpad": 4},
    }
