"""Seconds of the default search on one thread, on up to 1,500 rows and one target, beside its rivals."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import rivals
from benchmarks.accuracy import DEVELOPED, ROWS, SEEDS
from benchmarks.datasets import Division, load_table
from benchmarks.harness import Row, mean_row


def run(data: Path) -> Iterator[Row]:
    rivals.warm()
    rows = defaultdict(list)
    for name in DEVELOPED:
        division = Division.of(load_table(data, name), SEEDS[0], ROWS, targets=1)
        catboost, release = rivals.catboost(division).seconds, rivals.release(division).seconds
        for case, options, peer, peer_name in (
            ("without the estimate", {"estimate": False}, catboost, "CatBoost"),
            ("with the estimate", {}, release, "0.1.0"),
            ("quick", {"effort": "quick"}, catboost, "CatBoost"),
        ):
            rows[case].append(
                Row(f"{name}, {case}", rivals.ours(division, **options).seconds, peer, peer_name)
            )
            yield rows[case][-1]
    yield from (mean_row(case, own) for case, own in rows.items())
