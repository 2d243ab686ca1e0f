"""The errors of result.json as a table of text, for the terminal and the report."""

import math

from svmfleet.results.summary import Errors

FIGURES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
}
BASELINES = {
    "constant": "constant",
    "linear": "linear model",
    "last_value": "last value",
    "last_season": "last season",
    "last_long_season": "last long season",
}


def error_rows(errors: dict[str, Errors]) -> list[list[str]]:
    """A heading, then a row a target. Baselines are shown by the first figure: RMSE, or accuracy."""
    first = next(iter(errors.values()))
    figures = [name for name in FIGURES if name in first.figures]
    others = [f"{BASELINES[name]} {FIGURES[figures[0]]}" for name in first.baselines]
    rows = [["", *(FIGURES[name] for name in figures), *others]]
    for target, own in errors.items():
        values = [
            *(own.figures[name] for name in figures),
            *(other[figures[0]] for other in own.baselines.values()),
        ]
        rows.append([target, *map(figure, values)])
    return rows


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
