"""Puts the report's sections into one HTML file, with the script and the style that it needs."""

from pathlib import Path, PureWindowsPath

import msgspec
from jinja2 import Environment, StrictUndefined

from svmfleet.options.request import Request
from svmfleet.report import (
    answer,
    candidates,
    convergence,
    effects,
    forecasts,
    landscape,
    methods,
    predictions,
    probabilities,
    shares,
)
from svmfleet.report.blocks import Section
from svmfleet.report.plotting import ASSETS, plotly_js
from svmfleet.report.words import targets_of
from svmfleet.results.findings import Findings

_PARTS = (
    answer.sections,
    forecasts.sections,
    effects.sections,
    shares.features,
    predictions.sections,
    probabilities.sections,
    candidates.sections,
    landscape.sections,
    convergence.sections,
    shares.work,
    methods.sections,
)


def sections(result: Findings) -> list[Section]:
    return [section for part in _PARTS for section in part(result)]


def write_report(result: Findings, path: Path) -> None:
    title = targets_of(result, tuple(range(result.request.data.y.shape[1])))
    write_page("A model of", title, result.request, sections(result), path)


def write_page(lead: str, title: str, request: Request, content: list[Section], path: Path) -> None:
    """Its heading is `lead` and then `title`, which may be users' text."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_function"] = _json
    page = environment.from_string(_asset("report.html")).render(
        lead=lead,
        title=title,
        source=PureWindowsPath(request.attachment.options.data or "").name,  # knows both separators
        rows=len(request.data.y),
        features=len(request.attachment.schema.features),
        sections=content,
        style=_asset("style.css") + _asset("report.css"),
        scripts=[plotly_js(), _asset("charts.js"), _asset("report.js")],
    )
    path.write_bytes(page.encode("utf-8", "replace"))


def _asset(name: str) -> str:
    return (ASSETS / name).read_text("utf-8")


def _json(value: object, **_: object) -> str:
    return msgspec.json.encode(value).decode()  # NaN becomes null, which leaves a gap in a chart
