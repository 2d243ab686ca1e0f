"""What all charts share: the plotting library, colours, and labels and numbers fit to hand to it."""

import html
import math
import textwrap
from collections.abc import Sequence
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
    """A user's name in two lines at most. plotly.js reads tags and entities in every text."""
    lines = textwrap.wrap(str(name), width) or [""]
    if len(lines) > 2:
        lines = [lines[0], "…" + str(name)[1 - width :]]  # long names tend to differ at their ends
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def named_axis(names: Sequence[object], width: int, **more: Any) -> Spec:
    """For positions 0, 1, ...: as categories, names that look alike would merge."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(name, width) for name in names]}
    return {**ticks, "showgrid": False, "ticks": "", "ticklabelstandoff": 5, **more}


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
