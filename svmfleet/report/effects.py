"""Which way, and how far, the leading features move each target."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.report.blocks import Bar, Bars, Chart, Section, Spec
from svmfleet.report.local_effects import Curve, Predict, Surface, category_effects, curve, surface
from svmfleet.report.plotting import BLUE, GREY, MOST_CHARTS, axis, first_of, label, rounded, spaced, width_of
from svmfleet.report.ties import find_ties
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import listed

_PREDICTIONS = 12_000  # about so many are spent, whatever the size of the table
_IN_CELLS = 4000  # there each row may have cells of its own to set up
_FEWEST_ROWS, _MOST_ROWS = 100, 1000
_CURVES = 40  # in all; a target has from two to five
_PAIRED = 3  # a target's pair is among so many of its features
_SLIGHT = 0.002  # a feature with less of a target's relevance has no curve
_SAMPLE = 2500  # rows in which ties between features are sought
_MARKS = 200  # rows drawn on a chart
_AXIS = 24  # characters in an axis's title
_ABOUT = (
    "A curve is the prediction as one feature moves and the others stay as they were in the nearby rows, on"
    " average (accumulated local effects). Grey marks are training rows: trust a chart where they are dense."
    " It shows how the model behaves, which is cause and effect only if the features were set by experiment."
)
_TIED = (
    " In this table {} cannot move alone, as in a mixture or a spectrum. So along those curves the other"
    " features move too, by the least that keeps a row like the table's."
)


def sections(result: Findings) -> Iterator[Section]:
    data, schema = result.request.data, result.request.attachment.schema
    names, predict = _outputs(result)
    if not names:
        return
    each = int(np.clip(_CURVES // len(names), 2, 5))
    relevance = np.broadcast_to(result.target_relevance, (len(names), data.x.shape[1]))
    leading = [_leading(own, each) for own in relevance[:MOST_CHARTS]]
    in_cells = result.outcome.model.rows is not None
    effects = _Effects(predict, data, schema, leading, _IN_CELLS if in_cells else _PREDICTIONS)
    about = _ABOUT + first_of(MOST_CHARTS, len(names), "classes" if schema.classes else "targets")
    if schema.classes:
        about += " The values are changes in probability, against the average row."
    if len(effects.x) < len(data.x):
        about += f" A sample of {len(effects.x):,} rows was used."
    if tied := [schema.features[feature] for feature in effects.curves if effects.ties.holds(feature)]:
        about += _TIED.format(listed(tied))
    for output, (name, features) in enumerate(zip(names, leading, strict=False)):
        if charts := effects.charts(output, features):
            yield Section(f"Effects on {name}", about, charts=charts, small=True)
            about = ""


def _outputs(result: Findings) -> tuple[list[str], Predict]:
    """The targets or the classes' probabilities; of two classes, the rarer's. A forecast has none."""
    model, schema = result.outcome.model, result.request.attachment.schema
    if not schema.classes:
        return [] if schema.forecast else list(schema.targets), model.predict
    sizes = np.bincount(result.request.data.y[:, 0].astype(np.int64), minlength=model.classes)
    codes = [int(sizes.argmin())] if model.classes == 2 else list(range(model.classes))
    names = [f"the probability that {schema.targets[0]} is {schema.classes[code]}" for code in codes]
    return names if model.blend.calibration else [], lambda x: np.asarray(model.probabilities(x))[:, codes]


class _Effects:
    """One prediction gives every output, so the outputs share their curves and surfaces."""

    def __init__(
        self, predict: Predict, data: Dataset, schema: Schema, leading: list[list[int]], budget: int
    ) -> None:
        features = sorted(set().union(*leading))
        pairs = min(math.comb(len(features), 2), sum(math.comb(len(own[:_PAIRED]), 2) for own in leading))
        count = max(budget // (1 + 2 * len(features) + 4 * pairs), _FEWEST_ROWS)
        rows = np.random.default_rng(0).choice(len(data.x), min(_SAMPLE, len(data.x)), replace=False)
        self.x = x = data.x[rows[: min(count, _MOST_ROWS)]]
        self.ties = ties = find_ties(data.x[rows], data.categorical)
        # Added to a mean probability, the accumulated steps could pass 0 or 1.
        self._schema, self._means = schema, predict(x).mean(axis=0) * (not schema.classes)
        self._surface = cache(partial(surface, predict, x, ties=ties))
        curves = (
            category_effects(predict, x, f) if f in data.categorical else curve(predict, x, f, ties)
            for f in features
        )
        self.curves = {feature: own for feature, own in zip(features, curves, strict=True) if own}

    def charts(self, output: int, features: list[int]) -> list[Chart | Bars]:
        """The curves on one scale, the highest first, and then the surface that varies most."""
        schema, x, mean = self._schema, self.x, self._means[output]
        values = {f: self.curves[f].effects[:, output] + mean for f in features if f in self.curves}
        if not values:
            return []
        features = sorted(values, key=lambda feature: -np.ptp(values[feature]))
        everything = np.concatenate(list(values.values()))
        room = 0.08 * np.ptp(everything) or 1.0
        span = [float(everything.min() - room), float(everything.max() + room)]
        charts = [
            _categories(schema, f, self.curves[f], output, x[:, f])
            if f in schema.categories
            else _line(schema, f, self.curves[f].places, values[f], x[:, f], span)
            for f in features
        ]
        paired = sorted([feature for feature in features if feature not in schema.categories][:_PAIRED])
        if surfaces := [(pair, grid) for pair in combinations(paired, 2) if (grid := self._surface(*pair))]:
            pair, grid = max(surfaces, key=lambda found: found[1].spread[output])
            charts.append(_contour(schema, pair, grid, grid.effects[..., output] + mean, x))
        return charts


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


def _categories(schema: Schema, feature: int, found: Curve, output: int, seen: Floats) -> Bars:
    labels, effects = schema.categories[feature], found.effects[:, output]
    bars = [
        Bar(
            f"{labels[int(found.places[n])]} ({np.mean(seen == found.places[n]):.0%} of rows)",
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
            _axis_title(schema.features[f]), range=_placed(schema, f, edges[[0, -1]]), **_kind(schema, f)
        )
        for side, f, edges in (("xaxis", across, grid.across), ("yaxis", up, grid.up))
    }
    return Chart(
        f"{schema.features[across]} (across) with {schema.features[up]} (up)", [contour, dots], layout
    )


def _axis_title(name: str) -> str:
    """A long name is left to the caption, since two that are cut may look the same."""
    return label(name, _AXIS) if width_of(name) <= _AXIS else ""


def _kind(schema: Schema, feature: int) -> Spec:
    return {"type": "date" if schema.inputs[feature].date else "linear"}


def _placed(schema: Schema, feature: int, values: Floats) -> list[float]:
    """plotly.js counts dates in milliseconds."""
    return rounded(values * (1000 if schema.inputs[feature].date else 1))
