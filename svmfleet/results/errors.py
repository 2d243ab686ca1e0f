"""Predictions beside the actual values, as the figures of a summary."""

from typing import NamedTuple

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.options.request import Request
from svmfleet.results.summary import Errors


class Answers(NamedTuple):
    """What one model says of some rows."""

    predicted: Floats  # (rows, targets); codes for classes
    probabilities: Floats | None = None  # (rows, classes)


def search_scores(request: Request, y: Floats, answers: Answers) -> tuple[float, dict[str, float]]:
    """The job's metric, with the search's own means and variances, so that it compares with the search's."""
    scores = _measure(request.job.metric, y, answers, _reference(request.data.y, request.data.classes))
    known = scores[~np.isnan(scores)]
    by_target = request.attachment.schema.target_scores(range(len(scores)), scores.tolist())
    return float(known.mean()) if known.size else np.nan, by_target


def errors_of(request: Request, y: Floats, own: Answers, baselines: dict[str, Answers]) -> dict[str, Errors]:
    """For each target, the usual figures in its own units. R² is against these rows' variance, if any."""
    schema, names = request.attachment.schema, ["rmse", "mae", "r2"]
    if schema.classes:
        names = ["accuracy", "balanced-accuracy", *["f1"] * (request.job.metric == "f1")]
        names += ["auc", "log-loss"] * (own.probabilities is not None)
    reference = _reference(request.data.y if schema.classes else y, request.data.classes)
    undefined = np.outer(np.fmin.reduce(y) == np.fmax.reduce(y), [name == "r2" for name in names])

    def figures(answers: Answers) -> list[dict[str, float]]:
        measured = np.array([_measure(name, y, answers, reference) for name in names]).T
        table = np.where(undefined, np.nan, measured).tolist()
        return [dict(zip((name.replace("-", "_") for name in names), row, strict=True)) for row in table]

    def recall(answers: Answers) -> dict[str, float]:
        hits = (answers.predicted[y == code] == code for code in range(len(schema.classes)))
        shares = (float(some.mean()) if some.size else np.nan for some in hits)
        return dict(zip(map(str, schema.classes), shares, strict=True))

    first, others = figures(own), {name: figures(answers) for name, answers in baselines.items()}
    return {
        target: Errors(
            first[t],
            {name: other[t] for name, other in others.items()},
            recall(own),
            {name: recall(answers) for name, answers in baselines.items()},
        )
        for t, target in enumerate(schema.targets)
    }


def _reference(y: Floats, classes: int) -> Reference:
    return Reference(y, classes and classes + 1)  # a test file may hold a class that training never saw


def _measure(name: str, y: Floats, answers: Answers, reference: Reference) -> Floats:
    """Over the cells that have both a value and a prediction."""
    metric = METRICS[name]
    given = answers.predicted if metric.reads == "predictions" else answers.probabilities
    if given is None:
        return np.full(y.shape[1], np.nan)
    return metric.of(np.where(np.isnan(answers.predicted), np.nan, y), given, reference)
