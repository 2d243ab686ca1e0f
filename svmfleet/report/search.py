"""How the search went: the score over the parameters, and the best score as trials add up."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from svmfleet.core.candidate import Trial
from svmfleet.core.data import Floats, Ints
from svmfleet.core.metrics import METRICS
from svmfleet.report.blocks import Chart, Section, Spec
from svmfleet.report.plotting import BLUE, GREY, MOST_CHARTS, ORANGE, axis, first_of, spaced
from svmfleet.report.words import KERNEL_NAMES, SYMBOLS, scalar_parameters, targets_of
from svmfleet.result import Result

_CELLS = 30  # along each axis of a map; of the trials in one cell, the best is drawn
_DOTS = 400
_PARTS = ("island", "region")
_MOST_PARTS = 32
_STAR = {"symbol": "star", "size": 16, "color": ORANGE, "line": {"color": "white", "width": 1}}
_CROSS = {"symbol": "x-thin", "size": 7, "line": {"color": GREY, "width": 1.5}}


def sections(result: Result) -> Iterator[Section]:
    better = "higher" if METRICS[result.metric].higher_is_better else "lower"
    warning = f"These are search scores ({result.metric}, {better} is better), not the error to expect."
    if (maps := _maps(result, warning)).charts:
        yield maps
    yield _convergence(result, warning)


def _maps(result: Result, warning: str) -> Section:
    """A chart for each set of trials whose scores and parameters compare, the winners' first."""
    winners = {_kind(trial): trial for trial in result.outcome.best}
    groups: dict[tuple[tuple[int, ...], str, int], list[Trial]] = {kind: [] for kind in winners}
    for trial in result.outcome.trials:
        groups.setdefault(_kind(trial), []).append(trial)
    charts = []
    for (targets, kernel, screened), trials in groups.items():
        title = f"{KERNEL_NAMES.get(kernel, kernel)} kernel" + (
            f", screened on {screened:,} rows" * bool(screened)
        )
        if len(targets) < len(result.summary["targets"]):
            title = f"{targets_of(result, targets)}: {title}"
        if varied := _varied(result, trials):
            charts.append(
                _map(result.metric, title, trials, varied, winners.get((targets, kernel, screened)))
            )
    text = (
        f"{warning} Where trials differ in other ways too, the best is drawn. A star marks the chosen model."
        + " A cross did not converge." * any(trial.status != "ok" for trial in result.outcome.trials)
        + first_of(MOST_CHARTS, len(charts), "charts")
    )
    return Section("Score over the parameters", text, charts=charts[:MOST_CHARTS])


def _kind(trial: Trial) -> tuple[tuple[int, ...], str, int]:
    return trial.targets, trial.candidate.kernel, 0 if trial.full else trial.rows


def _varied(result: Result, trials: Sequence[Trial]) -> dict[str, Floats]:
    """The first two parameters that took several values: C and gamma, where they did."""
    names = scalar_parameters(trials[0].candidate, result.request.job) if trials else {}
    columns = {name: np.array([getattr(trial.candidate, name) for trial in trials], float) for name in names}
    return dict([(name, values) for name, values in columns.items() if np.ptp(values) > 0][:2])


def _map(
    metric: str, title: str, trials: list[Trial], varied: dict[str, Floats], winner: Trial | None
) -> Chart:
    scores, losses = np.array([(trial.score, trial.loss) for trial in trials]).T
    cells = np.ravel_multi_index([_cell(values) for values in varied.values()], [_CELLS + 1] * len(varied))
    order = np.argsort(losses, kind="stable")
    drawn = order[np.sort(np.unique(cells[order], return_index=True)[1])][::-1]  # the best come on top
    good, failed = drawn[np.isfinite(losses[drawn])], drawn[np.isinf(losses[drawn])]
    names = [SYMBOLS.get(name, name) for name in varied]
    axes = [
        _log_axis(name, values) if _wide(values) else axis(name)
        for name, values in zip(names, varied.values(), strict=True)
    ]
    x, y, *_ = *varied.values(), scores
    hover = "".join(f"{name} %{{{side}:.4~g}}<br>" for name, side in zip(names, "xy", strict=False))

    def dots(some: Ints | list[int], marker: Spec, says: str) -> Spec:
        return {
            "x": x[some].tolist(),
            "y": y[some].tolist(),
            "text": [f"{score:.4g}" for score in scores[some]],
            "mode": "markers",
            "marker": marker,
            "hovertemplate": f"{hover}{says}<extra></extra>",
        }

    shades = _shades(metric, scores[good]) if len(varied) == 2 and len(good) else {"color": BLUE, "size": 7}
    traces = [dots(failed, _CROSS, "did not converge"), dots(good, shades, f"{metric} %{{text}}")]
    if winner:
        place = [n for n, trial in enumerate(trials) if trial.candidate == winner.candidate]
        traces.append(dots(place, _STAR, f"{metric} %{{text}}, chosen"))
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


def _convergence(result: Result, warning: str) -> Section:
    groups = defaultdict(list)
    for trial in result.outcome.trials:
        groups[trial.targets].append(trial)
    charts = [
        _progress(result.metric, targets_of(result, targets), trials, len(groups) == 1)
        for targets, trials in list(groups.items())[:MOST_CHARTS]
    ]
    text = f"{warning} A line is the best so far, in the order of trials.csv, and a dot is one trial."
    if not all(trial.full for trial in result.outcome.trials):
        text += " A ring is a screening on fewer rows or folds, or at a looser tolerance, which cannot win."
    return Section("Convergence", text + first_of(MOST_CHARTS, len(groups), "searches"), charts=charts)


def _progress(metric: str, title: str, trials: list[Trial], alone: bool) -> Chart:
    parts = defaultdict(list)
    for trial in trials:
        parts[trial.origin if trial.origin.startswith(_PARTS) else "other"].append(trial)
    several = len(parts) > 1
    traces = [
        trace
        for n, (name, own) in enumerate(list(parts.items())[:_MOST_PARTS])
        for trace in _part(name, own, _DOTS // min(len(parts), _MOST_PARTS), _colour(n) if several else BLUE)
    ]
    scores = np.array([trial.score for trial in sorted(trials, key=lambda t: t.loss) if trial.status == "ok"])
    scale: Spec = {}
    if len(scores) and (span := scores[len(scores) * 4 // 5] - scores[0]):  # the worst would flatten the rest
        scale["range"] = sorted([float(scores[0] - 0.05 * span), float(scores[0] + 1.1 * span)])
    layout = {
        "xaxis": axis("Trials of each part" if several else "Trials", rangemode="tozero"),
        "yaxis": axis(metric, **scale),
        "showlegend": several and alone,
    }
    cut = f" (the first {_MOST_PARTS} of {len(parts):,} parts)" if len(parts) > _MOST_PARTS else ""
    return Chart(title + cut, traces, layout, wide=alone and len(parts) > 8)


def _colour(number: int) -> str:
    return f"hsl({(212 + 137.5 * number) % 360:.0f}, 65%, 42%)"  # the golden angle keeps neighbours apart


def _part(name: str, trials: list[Trial], most: int, colour: str) -> list[Spec]:
    scores, losses, full = np.array([(trial.score, trial.loss, trial.full) for trial in trials]).T
    least = np.minimum.accumulate(np.where(full, losses, np.inf))
    records = np.flatnonzero(least < np.append(np.inf, least[:-1]))
    records = records[spaced(len(records), _DOTS)]
    scored = np.flatnonzero(np.isfinite(losses))
    some = scored[spaced(len(scored), most)]
    common = {"name": name, "legendgroup": name, "hovertemplate": "Trial %{x}: %{y:.4~g}<extra></extra>"}
    symbols = ["circle" if whole else "circle-open" for whole in full[some]]
    dots = {"color": colour, "size": 5, "opacity": 0.35, "symbol": symbols}
    return [
        {**common, "x": (some + 1).tolist(), "y": scores[some].tolist(), "mode": "markers", "marker": dots}
        | {"showlegend": False},
        {
            **common,
            "x": [*(records + 1).tolist(), len(trials)],
            "y": scores[np.append(records, records[-1:])].tolist(),
            "mode": "lines",
            "line": {"shape": "hv", "color": colour, "width": 2},
        },
    ]
