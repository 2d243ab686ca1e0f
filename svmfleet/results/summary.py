"""What result.json says: the choice, and its errors on rows that had no part in it."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import Split, inner_splits, split_rows
from svmfleet.core.jobs.job import Estimate, Outcome
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.core.model import Expansion
from svmfleet.core.preprocessing import varimax_loadings
from svmfleet.options.request import Request
from svmfleet.results.trials import dropped_features, parameters
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import listed

FORMAT = 1
Json = dict[str, Any]
_GUESSES = {"constant": "always giving the same answer", "last_value": "repeating the last value"}


def describe_best(request: Request, outcome: Outcome) -> Json:
    """Where targets were tuned separately, each fact about the choice is keyed by target."""
    targets = request.attachment.schema.targets
    expansions = outcome.model.expansions
    choices = [_choice(request, expansion) for expansion in expansions]
    best, outputs = choices[0], request.job.outputs or "shared-params"
    if len(choices) > 1:
        owner = {t: choice for choice, e in zip(choices, expansions, strict=True) for t in e.targets}
        best = {fact: {name: owner[t][fact] for t, name in enumerate(targets)} for fact in best}
        outputs = "separate"
    scores = dict(zip(targets, outcome.target_scores, strict=True))
    return {**best, "outputs": outputs, "search_score": outcome.score, "target_search_scores": scores}


def describe_estimate(request: Request, estimate: Estimate) -> Json:
    baselines = {"constant": estimate.constant, "linear": estimate.linear}
    if request.attachment.last is not None:
        baselines["last_value"] = request.attachment.last[estimate.rows]
    return _errors(request, request.data.y[estimate.rows], estimate.predicted, baselines)


def unbeaten_guesses(errors: Json) -> Iterator[str]:
    """Notes on the targets whose estimate is no better than a baseline that learns nothing."""

    def loss(figures: Json) -> float:
        return float(figures["rmse"] if "rmse" in figures else -figures["balanced_accuracy"])

    for name, guess in _GUESSES.items():
        if targets := [
            target
            for target, own in errors.items()
            if name in own["baselines"] and loss(own) >= loss(own["baselines"][name])
        ]:
            yield f"For {listed(targets)}, the model does no better on held-out rows than {guess}."


def describe_basis(request: Request, estimate: Estimate) -> Json:
    """How the estimate was made, and which new rows it speaks for."""
    score = _scores(request, request.data.y[estimate.rows], estimate.predicted)
    return {"method": estimate.method, "covers": _covers(request.data), "rows": len(estimate.rows), **score}


def describe_test(request: Request, predicted: Floats) -> Json:
    test = request.attachment.test
    assert test is not None
    errors = _errors(request, test.y, predicted, {} if test.last is None else {"last_value": test.last})
    return {"rows": len(test.y), **_scores(request, test.y, predicted), "errors": errors}


def last_value_score(request: Request) -> float | None:
    """For a forecast, the score on the search's own folds of repeating each target's latest known value."""
    job, data, last = request.job, request.data, request.attachment.last
    if last is None:
        return None
    splits = inner_splits(data, Split(job.seed, job.gap), job.folds)
    rows = np.concatenate([split_rows(data, split)[1] for split in splits])
    return float(_scores(request, data.y[rows], last[rows])["score"])


def _choice(request: Request, expansion: Expansion) -> Json:
    candidate, schema = expansion.candidate, request.attachment.schema
    return {
        "params": parameters(candidate, request.job),
        "kernel": candidate.kernel,
        "preprocessing": msgspec.structs.asdict(candidate.preprocessing),
        "dropped_features": list(dropped_features(candidate, schema)),
        "support_vectors": len(expansion.support),
        "varimax_loadings": _loadings(expansion, schema),
    }


def _loadings(expansion: Expansion, schema: Schema) -> dict[str, list[float]] | None:
    transform = expansion.transform
    loadings = varimax_loadings(transform)
    if loadings is None:
        return None
    names = (
        schema.features[feature] + ("" if code < 0 else f"={schema.categories[feature][code]}")
        for feature, code in zip(transform.source.tolist(), transform.category.tolist(), strict=True)
    )
    return dict(zip(names, loadings.tolist(), strict=True))


def _covers(data: Dataset) -> str:
    if data.roles is not None or data.fold is not None:
        return "folds like those given"
    if data.time is not None:
        return "later times" if data.group is None else "unseen groups at later times"
    return "new rows like these" if data.group is None else "unseen groups"


def _scores(request: Request, y: Floats, predicted: Floats) -> Json:
    """The job's metric, with the search's own means and variances, so that it compares with the search's."""
    scores = _measure(request.job.metric, y, predicted, _reference(request.data.y, request.data.classes))
    known = scores[~np.isnan(scores)]
    return {
        "score": float(known.mean()) if known.size else np.nan,
        "target_scores": dict(zip(request.attachment.schema.targets, scores.tolist(), strict=True)),
    }


def _errors(request: Request, y: Floats, predicted: Floats, baselines: dict[str, Floats]) -> Json:
    """For each target, the usual figures in its own units. R² is against these rows' variance, if any."""
    names = ("accuracy", "balanced-accuracy") if request.data.classes else ("rmse", "mae", "r2")
    reference = _reference(y, request.data.classes)
    undefined = np.outer(np.fmin.reduce(y) == np.fmax.reduce(y), [name == "r2" for name in names])

    def figures(values: Floats) -> list[dict[str, float]]:
        measured = np.array([_measure(name, y, values, reference) for name in names]).T
        table = np.where(undefined, np.nan, measured).tolist()
        return [dict(zip((name.replace("-", "_") for name in names), row, strict=True)) for row in table]

    own, others = figures(predicted), {name: figures(values) for name, values in baselines.items()}
    return {
        target: {**own[t], "baselines": {name: other[t] for name, other in others.items()}}
        for t, target in enumerate(request.attachment.schema.targets)
    }


def _reference(y: Floats, classes: int) -> Reference:
    return Reference(y, classes and classes + 1)  # a test file may hold a class that training never saw


def _measure(metric: str, y: Floats, predicted: Floats, reference: Reference) -> Floats:
    """Over the cells that have both a value and a prediction."""
    return METRICS[metric].of(np.where(np.isnan(predicted), np.nan, y), predicted, reference)
