"""What a report is made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

Spec = dict[str, Any]  # a trace or a layout of plotly.js
_SHORT_NAME = 36


class TextTable(Struct, frozen=True):
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1  # the first columns hold names and the others numbers


class Chart(Struct, frozen=True):
    title: str
    traces: list[Spec]
    layout: Spec
    wide: bool = False


class Bar(Struct, frozen=True):
    name: str
    length: float  # may be negative
    text: str


class Bars(Struct, frozen=True):
    """Set as text and not drawn, so that names of any length are there in full."""

    title: str
    bars: Sequence[Bar]
    wide: bool = False

    @property
    def crowded(self) -> bool:
        """Whether its names need the page's whole width."""
        return any(len(bar.name) > _SHORT_NAME for bar in self.bars)

    @property
    def spans(self) -> list[tuple[float, float]]:
        """Where each bar starts and how long it is, in per cent of the room."""
        lengths = [bar.length for bar in self.bars]
        low, high = min([0, *lengths]), max([0, *lengths])
        unit = 100 / (high - low or 1)
        return [(unit * (min(length, 0) - low), unit * abs(length)) for length in lengths]


class Matrix(Struct, frozen=True):
    """Counts, shaded by their share of the row."""

    title: str
    down: str
    across: str
    names: Sequence[str]
    heads: Sequence[str]
    counts: Sequence[Sequence[int]]
    wide: bool = False


class Section(Struct, frozen=True):
    title: str
    text: str = ""
    tables: Sequence[TextTable] = ()
    charts: Sequence[Chart | Bars | Matrix] = ()
    notes: Sequence[str] = ()
    small: bool = False  # its charts are, however few

    @property
    def narrow(self) -> bool:
        """Whether it can stand beside another."""
        if self.charts:
            return len(self.charts) == 1 and not self.charts[0].wide
        return bool(self.tables) and all(len(table.head) == table.names for table in self.tables)
