"""What every benchmark shares: the row it reports, and how a call is timed."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One figure of ours beside a peer's, from the same run."""

    name: str
    ours: float
    peer: float
    peer_name: str
    unit: str = "s"
    note: str = ""

    def __str__(self) -> str:
        figures = f"{self.ours:.4g} {self.unit} | {self.peer_name} {self.peer:.4g} {self.unit}"
        return f"| {self.name} | {figures} | {self.peer / self.ours:.3g} | {self.note} |"


def timed(call: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The least wall-clock seconds over the repeats, and the last call's value."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), value


def mean_row(name: str, rows: Iterable[Row]) -> Row:
    """The geometric mean of rows with one peer."""
    rows = list(rows)
    ours, peer = geometric_mean(row.ours for row in rows), geometric_mean(row.peer for row in rows)
    return Row(f"{name}, geometric mean", ours, peer, rows[0].peer_name, rows[0].unit)
