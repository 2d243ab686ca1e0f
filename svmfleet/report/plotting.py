"""What all charts share: the plotting library, colours, and labels and numbers fit to hand to it."""

import html
import math
import textwrap
import unicodedata
from importlib.resources import files
from typing import Any

import numpy as np

from svmfleet.core.data import Floats, Ints
from svmfleet.report.blocks import Spec

ASSETS = files("svmfleet.report") / "assets"
MOST_CHARTS = 24  # in one section
BLUE, ORANGE, GREY = "#1f63b5", "#d9590b", "#8a94a3"
STAR: Spec = {  # the chosen model
    "mode": "markers",
    "marker": {"symbol": "star", "size": 16, "color": ORANGE, "line": {"color": "white", "width": 1}},
    "showlegend": False,
    "cliponaxis": False,
    "hovertemplate": "Chosen: %{x:.4~g}, %{y:.4~g}<extra></extra>",
}


def plotly_js() -> str:
    """The copy in plotly's own package. Its Python side is never used, as it is slow to import."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")


def label(name: object, width: int) -> str:
    """A user's name inside a chart, where plotly.js reads tags and entities. It is cut after two lines.

    So the name must also stand in full near the chart. `Bars` and `Matrix` cut nothing.
    """
    text = str(name)
    width = max(width * len(text) // max(width_of(text), 1), 2)
    lines = textwrap.wrap(text, width) or [""]
    if len(lines) > 2:
        lines = [lines[0], "…" + text[1 - width :]]
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def width_of(text: str) -> int:
    """In Latin letters: a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def axis(title: str, **more: Any) -> Spec:
    return {"title": {"text": title}, **more}


def rounded(values: Floats) -> list[float]:
    """To a hundred-thousandth of their spread, which halves the file."""
    spread = float(np.ptp(values)) if values.size else 0.0
    digits = 5 - math.floor(math.log10(spread)) if 1e-280 < spread < math.inf else None
    short: list[float] = (values if digits is None else values.round(digits)).tolist()
    return short


def spaced(count: int, most: int) -> Ints:
    """At most so many positions, evenly spread over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def first_of(shown: int, count: int, noun: str) -> str:
    return f" The first {shown} of {count:,} {noun} are shown." if count > shown else ""
