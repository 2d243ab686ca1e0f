"""What a report is made of. All text is plain: the template escapes it."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

Spec = dict[str, Any]  # a trace or a layout of plotly.js


class TextTable(Struct, frozen=True):
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    names: int = 1  # the first columns hold names and the others numbers


class Chart(Struct, frozen=True):
    title: str
    traces: list[Spec]
    layout: Spec
    wide: bool = False


class Section(Struct, frozen=True):
    title: str
    text: str = ""
    tables: Sequence[TextTable] = ()
    charts: Sequence[Chart] = ()
    notes: Sequence[str] = ()

    @property
    def narrow(self) -> bool:
        """Whether it can stand beside another."""
        if self.charts:
            return len(self.charts) == 1 and not self.charts[0].wide
        return bool(self.tables) and all(len(table.head) == table.names for table in self.tables)
