"""A comparison's standings as a table and as a CSV file."""

import json
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from svmfleet.compare.run import Standing
from svmfleet.storage import drafts
from svmfleet.tables.write import write_table

CSV, PAGE = "compare.csv", "compare.html"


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
    (folder / PAGE).unlink(missing_ok=True)  # an old page must not pass for this comparison's
