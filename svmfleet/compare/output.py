"""A comparison's standings as a table, a CSV file and a convergence plot."""

import json
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from svmfleet.compare.run import Standing, stacked
from svmfleet.core.metrics import METRICS
from svmfleet.storage import drafts
from svmfleet.tables.write import write_table

CSV, PLOT = "compare.csv", "convergence.png"


def by_variant(standings: Iterable[Standing]) -> dict[str, list[Standing]]:
    groups: dict[str, list[Standing]] = {}
    for standing in standings:
        groups.setdefault(standing.variant, []).append(standing)
    return groups


def spread(values: Iterable[float], digits: int = 4) -> str:
    """The mean ± the standard deviation of the values that exist."""
    known = [value for value in values if math.isfinite(value)]
    if not known:
        return "-"
    mean = statistics.fmean(known)
    shown = f"{mean:.0f}" if 10**digits <= abs(mean) < 1e7 else f"{mean:.{digits}g}"
    return f"{shown} ± {float(f'{statistics.stdev(known):.2g}'):g}" if len(known) > 1 else shown


def table(standings: Sequence[Standing]) -> list[list[str]]:
    """A heading, then a row a variant."""
    metrics = {standing.metric for standing in standings}
    cv = f"CV {standings[0].metric}" if len(metrics) == 1 else "CV score"
    rows = [["Variant", "Runs", cv, f"Test {standings[0].test_metric}", "Evaluations", "Seconds"]]
    for variant, group in by_variant(standings).items():
        finished = sum(not standing.failure for standing in group)
        rows.append(
            [
                variant,
                str(finished) if finished == len(group) else f"{finished} of {len(group)}",
                spread(standing.cv_score for standing in group),
                spread(standing.test_score for standing in group),
                spread((standing.evaluations for standing in group if not standing.failure), 3),
                spread((standing.seconds for standing in group), 3),
            ]
        )
    return rows


def write_csv(standings: Sequence[Standing], folder: Path) -> None:
    columns = {field.name: [getattr(s, field.name) for s in standings] for field in fields(Standing)}
    columns["params"] = [json.dumps(params, ensure_ascii=False) for params in columns["params"]]
    del columns["curve"]
    with drafts([folder / CSV]) as (path,):
        write_table(path, list(columns.items()))
    (folder / PLOT).unlink(missing_ok=True)  # an old plot must not pass for this comparison's


def write_plot(standings: Sequence[Standing], folder: Path) -> None:
    """A panel a metric. A line is the median over the seeds, and its band their quartiles."""
    from matplotlib.figure import Figure

    finished = [standing for standing in standings if standing.curve]
    metrics = list(dict.fromkeys(standing.metric for standing in finished))
    figure = Figure(figsize=(7.5, 4.2 * len(metrics)), layout="constrained")
    for metric, (axes,) in zip(metrics, figure.subplots(len(metrics), squeeze=False), strict=True):
        medians = []
        groups = by_variant(standing for standing in finished if standing.metric == metric)
        for number, (variant, group) in enumerate(groups.items()):
            low, median, high = np.quantile(stacked([s.curve for s in group]), [0.25, 0.5, 0.75], axis=0)
            count, style = np.arange(1, len(median) + 1), ("-", "--", ":")[number // 10 % 3]
            (line,) = axes.step(count, median, style, where="post", label=variant, marker="o", markevery=[-1])
            axes.fill_between(count, low, high, step="post", color=line.get_color(), alpha=0.12, linewidth=0)
            medians.append(median[~np.isnan(median)])
        # The first few candidates are far worse than the rest, and would flatten what matters.
        settled = np.concatenate([median[len(median) // 5 :] for median in medians])
        if margin := 0.15 * float(np.ptp(settled)):
            axes.set_ylim(settled.min() - margin, settled.max() + margin)
        better = "higher" if METRICS[metric].higher_is_better else "lower"
        axes.set(xlabel="Candidates scored", ylabel=f"Best CV {metric} so far ({better} is better)")
        axes.grid(alpha=0.3)
        axes.legend()
    with drafts([folder / PLOT]) as (path,):
        figure.savefig(path, dpi=130)
