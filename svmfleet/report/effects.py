"""Which way, and how far, the leading features move each target."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.report import local_effects
from svmfleet.report.blocks import Bar, Bars, Chart, Section, Spec
from svmfleet.report.local_effects import Curve, Surface
from svmfleet.report.plotting import BLUE, GREY, MOST_CHARTS, axis, first_of, label, rounded, spaced
from svmfleet.report.ties import find_ties
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import listed

_PREDICTIONS = 12_000  # about so many are spent, whatever the size of the table
_FEWEST_ROWS, _MOST_ROWS = 100, 1000
_CURVES = 40  # in all; a target has from two to five
_SLIGHT = 0.002  # a feature with less of a target's relevance has no curve
_SAMPLE = 2500  # rows in which ties between features are sought
_MARKS = 200  # rows drawn on a chart
_AXIS = 22  # characters in a line of an axis's title
_ABOUT = (
    "A curve is the prediction as one feature moves and the others stay as they were in the nearby rows, on"
    " average (accumulated local effects). Grey marks are training rows: trust a chart where they are dense."
    " It shows how the model behaves, which is cause and effect only if the features were set by experiment."
)
_TIED = (
    "In this table {} cannot move alone, as in a mixture or a spectrum. So along those curves the other"
    " features move too, by the least that keeps a row like the table's."
)


def sections(result: Findings) -> Iterator[Section]:
    data, schema = result.request.data, result.request.attachment.schema
    if schema.forecast or schema.classes:
        return
    names, predict = schema.targets, result.outcome.model.predict
    each = int(np.clip(_CURVES // len(names), 2, 5))
    leading = [_leading(result.outcome.relevance, each) for _ in names[:MOST_CHARTS]]
    numeric = [[f for f in features if f not in schema.categories] for features in leading]
    pairs = [list(combinations(sorted(features[:3]), 2)) for features in numeric]
    cost = 1 + 2 * len(set().union(*leading)) + 4 * len(set().union(*pairs))
    count = int(np.clip(_PREDICTIONS // cost, _FEWEST_ROWS, _MOST_ROWS))
    sample = data.x[np.random.default_rng(0).choice(len(data.x), min(_SAMPLE, len(data.x)), replace=False)]
    x, ties = sample[:count], find_ties(sample, data.categorical)
    means = predict(x).mean(axis=0)

    @cache
    def curve(feature: int) -> Curve | None:
        if feature in schema.categories:
            return local_effects.category_effects(predict, x, feature)
        return local_effects.curve(predict, x, feature, ties)

    @cache
    def surface(pair: tuple[int, int]) -> Surface | None:
        return local_effects.surface(predict, x, *pair, ties)

    about = _ABOUT + first_of(MOST_CHARTS, len(names), "targets")
    if len(x) < len(data.x):
        about += f" A sample of {len(x):,} rows was used."
    for output, (name, features) in enumerate(zip(names, leading, strict=False)):
        curves = {feature: own for feature in features if (own := curve(feature))}
        if not curves:
            continue
        values = {feature: own.effects[:, output] + means[output] for feature, own in curves.items()}
        everything = np.concatenate(list(values.values()))
        room = 0.08 * np.ptp(everything) or 1.0
        span = [float(everything.min() - room), float(everything.max() + room)]
        charts = [
            _categories(schema, feature, own, output, x[:, feature])
            if feature in schema.categories
            else _line(schema, feature, own.places, values[feature], x[:, feature], span)
            for feature, own in curves.items()
        ]
        if surfaces := [(pair, grid) for pair in pairs[output] if (grid := surface(pair))]:
            pair, grid = max(surfaces, key=lambda found: found[1].spread[output])
            charts.append(_contour(schema, pair, grid, grid.effects[..., output] + means[output], x))
        tied = [schema.features[feature] for feature in curves if ties.holds(feature)]
        notes = [_TIED.format(listed(tied))] if tied else []
        yield Section(f"Effects on {name}", about, charts=charts, notes=notes, small=True)
        about = ""


def _leading(relevance: Floats, count: int) -> list[int]:
    order = np.argsort(-relevance, kind="stable")[:count]
    return [int(feature) for feature in order if relevance[feature] > _SLIGHT * relevance.sum()]


def _line(
    schema: Schema, feature: int, places: Floats, values: Floats, seen: Floats, span: list[float]
) -> Chart:
    line = {
        "x": _placed(schema, feature, places),
        "y": rounded(values),
        "mode": "lines+markers" if len(places) < 6 else "lines",
        "line": {"color": BLUE, "width": 2.5},
        "hovertemplate": "%{x}: %{y:.4~g}<extra></extra>",
    }
    marks = np.unique(seen[~np.isnan(seen)][:_MARKS])
    rug = {
        "x": _placed(schema, feature, marks),
        "y": [span[0]] * len(marks),
        "mode": "markers",
        "marker": {"symbol": "line-ns-open", "size": 14, "color": GREY, "line": {"width": 1}},
        "hoverinfo": "skip",
    }
    layout = {"xaxis": _kind(schema, feature), "yaxis": {"range": span}, "margin": {"l": 40, "b": 28}}
    return Chart(schema.features[feature], [line, rug], layout)


def _categories(schema: Schema, feature: int, curve: Curve, output: int, seen: Floats) -> Bars:
    labels, effects = schema.categories[feature], curve.effects[:, output]
    bars = [
        Bar(
            f"{labels[int(curve.places[n])]} ({np.mean(seen == curve.places[n]):.0%} of rows)",
            float(effects[n]),
            "+" * bool(effects[n] > 0) + figure(effects[n]),
        )
        for n in np.argsort(-effects, kind="stable")
    ]
    cut = f", the commonest {len(bars)} of {len(labels):,}" * (len(bars) < len(labels))
    return Bars(f"{schema.features[feature]}: against the average{cut}", bars)


def _contour(schema: Schema, pair: tuple[int, int], grid: Surface, values: Floats, x: Floats) -> Chart:
    across, up = pair
    contour = {
        "type": "contour",
        "x": _placed(schema, across, grid.across),
        "y": _placed(schema, up, grid.up),
        "z": values.tolist(),
        "connectgaps": False,
        "hoverongaps": False,
        "ncontours": 10,
        "colorscale": [[0, "#f7fbff"], [1, "#4f94dc"]],
        "showscale": False,
        "contours": {
            "showlabels": True,
            "labelformat": ".3~g",
            "labelfont": {"size": 12, "color": "#1c2430"},
        },
        "line": {"color": BLUE, "width": 0.8},
        "hovertemplate": "%{x}, %{y}: %{z:.4~g}<extra></extra>",
    }
    rows = x[~np.isnan(x[:, pair]).any(axis=1)]
    rows = rows[spaced(len(rows), _MARKS)]
    dots = {
        "x": _placed(schema, across, rows[:, across]),
        "y": _placed(schema, up, rows[:, up]),
        "mode": "markers",
        "marker": {"color": "#566173", "size": 3, "opacity": 0.5},
        "hoverinfo": "skip",
    }
    layout = {
        side: axis(
            label(schema.features[f], _AXIS), range=_placed(schema, f, edges[[0, -1]]), **_kind(schema, f)
        )
        for side, f, edges in (("xaxis", across, grid.across), ("yaxis", up, grid.up))
    }
    return Chart(
        f"{schema.features[across]} (across) with {schema.features[up]} (up)", [contour, dots], layout
    )


def _kind(schema: Schema, feature: int) -> Spec:
    return {"type": "date" if schema.inputs[feature].date else "linear"}


def _placed(schema: Schema, feature: int, values: Floats) -> list[float]:
    """plotly.js counts dates in milliseconds."""
    return rounded(values * (1000 if schema.inputs[feature].date else 1))
