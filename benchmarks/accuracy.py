"""The default search's held-out error beside release 0.1.0's and CatBoost's. Nothing here is timed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from joblib import Memory

import svmfleet
from benchmarks import rivals
from benchmarks.datasets import Division, load_table, rmse
from benchmarks.harness import Row, mean_row
from benchmarks.rivals import error_ratio

# The members were chosen on other splits of these tables, with their first target.
DEVELOPED = [
    *("concrete", "housing", "enb", "slump", "kin8nm", "kin40k", "pol", "protein", "california, whole"),
    *("ccpp", "red wine", "diabetes", "ames", "diamonds", "meats", "jura", "oes10", "college"),
]
CLASS_TABLES = ["churn", "hpc", "glass", "default", "heart", "svmguide2", "svmguide3"]
# These had no part in that, and come with all their targets.
FRESH = [
    "airfoil",
    "white wine",
    "edm",
    "andro",
    "atp1d",
    "wq",
    "scpf",
    "sf1",
    "engel",
    "fair",
    "randhie",
    "star98",
]
ROWS, CLASS_ROWS = 1500, 2500
SEEDS = range(101, 111)
_JUDGED = 600  # held-out rows, over at least two splits and at most all

# The rivals' answers are kept between runs.
remembered = Memory(Path(__file__).parent / ".peer_cache", verbose=0).cache


def divisions(data: Path, name: str, most: int = ROWS, targets: int | None = None) -> list[Division]:
    table = load_table(data, name)
    count = max(round(_JUDGED / (len(table.x) / 4)), 2)
    return [Division.of(table, seed, most, targets=targets) for seed in SEEDS[:count]]


def run(data: Path) -> Iterator[Row]:
    yield from values(data, "developed on", DEVELOPED, targets=1)
    yield from values(data, "not developed on", FRESH)
    yield from classes(data)
    yield from honesty(data)


def values(data: Path, group: str, names: list[str], targets: int | None = None) -> Iterator[Row]:
    """CatBoost runs beside single targets only: with several, and 400 features, it takes many minutes."""
    rows, others = [], defaultdict(list)
    for name in names:
        own = divisions(data, name, targets=targets)
        release = [remembered(rivals.release)(division, estimate=False) for division in own]
        others["quick"].append(
            error_ratio([rivals.ours(division, effort="quick") for division in own], release)
        )
        if targets == 1:
            others["CatBoost"].append(error_ratio(list(map(remembered(rivals.catboost), own)), release))
        ratio = error_ratio([rivals.ours(division, estimate=False) for division in own], release)
        note = ", ".join(f"{other} {ratios[-1]:.2f}" for other, ratios in others.items())
        rows.append(Row(name, ratio, 1, "0.1.0", "× RMSE", f"{len(own)} splits; {note}"))
        yield rows[-1]
    note = ", ".join(f"{other} {geometric_mean(ratios):.3f}" for other, ratios in others.items())
    yield replace(mean_row(group, rows), note=note)


def classes(data: Path) -> Iterator[Row]:
    errors, losses = [], []
    for name in CLASS_TABLES:
        own = divisions(data, name, CLASS_ROWS)
        sides = [rivals.ours(d, estimate=False) for d in own], [remembered(rivals.catboost)(d) for d in own]
        errors.append(
            Row(name, *(100 * np.mean([a.errors for a in side]) for side in sides), "CatBoost", "% wrong")
        )
        losses.append(
            Row(name, *(np.mean([a.log_loss for a in side]) for side in sides), "CatBoost", "log loss")
        )
    yield from [*errors, mean_row("classes", errors), *losses, mean_row("classes", losses)]


def honesty(data: Path) -> Iterator[Row]:
    """An estimate under 1 would claim that noise can be predicted."""
    noise, ratios = [], []
    for seed in range(10):
        x, y = np.split(np.random.default_rng(seed).normal(size=(60, 201)), [200], axis=1)
        noise.append(1 - svmfleet.tune(x, y, seed=seed, threads=1).estimate["y"]["r2"])
    yield Row("estimate on pure noise, 60 × 200, 10 seeds", np.mean(noise), 1, "the truth", "nmse")
    for name in (
        "concrete",
        "housing",
        "kin8nm",
        "protein",
        "ccpp",
        "red wine",
        "diabetes",
        "airfoil",
        "white wine",
    ):
        table = load_table(data, name)
        for seed in SEEDS[:2]:
            rows = Division.of(table, seed, 400, held_out=0.5)
            result = svmfleet.tune(rows.x, rows.y, task="regression", threads=1)
            ratios.append(
                result.estimate["y"]["rmse"] / rmse(result.model.predict(rows.queries), rows.truth)[0]
            )
    note = f"from {min(ratios):.2f} to {max(ratios):.2f}"
    yield Row(
        "estimated ÷ true RMSE, nine tables, two splits", geometric_mean(ratios), 1, "the truth", "", note
    )
