"""The errors of result.json as a table of text, for the terminal and the report."""

import math

from svmfleet.results.summary import Errors

FIGURES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "auc": "AUC",
    "log_loss": "log loss",
}
BASELINES = {
    "constant": "constant",
    "linear": "linear model",
    "last_value": "last value",
    "last_season": "last season",
    "last_long_season": "last long season",
}
_CLASS_BASELINES = {"linear": "logistic regression", "constant": "commonest class"}


def error_rows(errors: dict[str, Errors]) -> list[list[str]]:
    """A heading, then a row a target. Baselines are shown by their RMSE or, for classes, as rows."""
    first = next(iter(errors.values()))
    figures = [name for name in FIGURES if name in first.figures]
    if first.recall:
        models = {next(iter(errors)): first.figures}
        models |= {
            title: first.baselines[name]
            for name, title in _CLASS_BASELINES.items()
            if name in first.baselines
        }
        rows = [[title, *(figure(own[name]) for name in figures)] for title, own in models.items()]
        return [["", *(FIGURES[name] for name in figures)], *rows]
    others = [f"{BASELINES[name]} {FIGURES[figures[0]]}" for name in first.baselines]
    rows = [["", *(FIGURES[name] for name in figures), *others]]
    for target, own in errors.items():
        values = [
            *(own.figures[name] for name in figures),
            *(other[figures[0]] for other in own.baselines.values()),
        ]
        rows.append([target, *map(figure, values)])
        if own.with_wild:
            whole = [figure(own.with_wild[name]) for name in figures]
            rows.append([f"{target} with its wild rows", *whole, *[""] * len(others)])
    return rows


def recall_rows(errors: dict[str, Errors], most: int) -> list[list[str]]:
    """A heading, then a row for each class, or for the `most` with the least recall. Empty for values."""
    own = next(iter(errors.values()))
    columns = {"recall": own.recall}
    if logistic := own.baseline_recall.get("linear"):
        columns[f"{_CLASS_BASELINES['linear']}'s"] = logistic
    labels = [label for label, share in own.recall.items() if not math.isnan(share)]
    shown = set(sorted(labels, key=own.recall.__getitem__)[:most])
    rows = [
        [label, *(figure(shares[label]) for shares in columns.values())] for label in labels if label in shown
    ]
    head = "class" if len(shown) == len(labels) else f"class (the worst {most} of {len(labels)})"
    return [[head, *columns], *rows] if rows else []


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
