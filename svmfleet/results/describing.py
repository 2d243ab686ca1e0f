"""From an outcome to the parts of its summary: the choice, and its errors on rows that had no part in it."""

from collections.abc import Iterator

import numpy as np

from svmfleet.core.folds import Split, fold_count, fold_kind, inner_splits, split_rows
from svmfleet.core.jobs.job import Estimate, Outcome
from svmfleet.core.metrics import METRICS, Reference
from svmfleet.core.model import Member
from svmfleet.core.preprocessing import mean_and_deviation, varimax_loadings
from svmfleet.core.transform import IS_BLANK
from svmfleet.options.request import Request
from svmfleet.results.error_table import FIGURES, figure
from svmfleet.results.errors import Answers, errors_of, search_scores
from svmfleet.results.members import describe_members, support_count
from svmfleet.results.steps import Compared
from svmfleet.results.summary import Basis, Best, Choice, Errors, Tested
from svmfleet.results.trials import dropped_features, parameters
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import counted, listed

_NAMED_TARGETS = 8
_GUESSES = {"constant": "always giving the same answer", "last_value": "repeating the last value"}


def describe_best(request: Request, outcome: Outcome) -> Best:
    model = outcome.model
    leaders = [model.leader(target) for target in range(model.blend.targets)]
    if len(model.members[0].targets) == len(leaders):  # then the heaviest of all speaks for every target
        leaders = [model.members[0]] * len(leaders)
    choices = tuple(
        _choice(request, member, [target for target, leader in enumerate(leaders) if leader is member])
        for member in dict.fromkeys(leaders)
    )
    outputs = "separate" if len(choices) > 1 else request.job.outputs or "shared-params"
    schema = request.attachment.schema
    scores = dict(zip(schema.outputs, outcome.target_scores, strict=True))
    if {name for choice in choices for name in choice.targets} == set(schema.targets):
        scores = schema.target_scores(range(len(scores)), outcome.target_scores)
    return Best(choices, outputs, outcome.score, scores, describe_members(request, model))


def describe_estimate(request: Request, estimate: Estimate, steps: Compared | None) -> dict[str, Errors]:
    if steps:
        return _forecast_errors(request, steps)
    data, shares = request.data, None
    if estimate.logistic is not None:
        sizes = Reference(data.y, data.classes).class_sizes
        shares = np.broadcast_to(sizes / sizes.sum(), estimate.logistic.shape)
    baselines = {
        "constant": Answers(estimate.constant, shares),
        "linear": Answers(estimate.linear, estimate.logistic),
    }
    if request.attachment.last is not None:
        baselines["last_value"] = Answers(request.attachment.last[estimate.rows])
    own = Answers(estimate.predicted, estimate.probabilities)
    return errors_of(request, data.y[estimate.rows], own, baselines)


def wild_rows(request: Request, outcome: Outcome) -> dict[str, tuple[int, ...]]:
    schema, numbers = request.attachment.schema, request.attachment.rows
    found = {
        target: tuple(sorted({int(numbers[row]) for output in outputs for row in outcome.wild[output]}))
        for target, outputs in schema.by_target(range(len(outcome.wild))).items()
    }
    return {target: rows for target, rows in found.items() if rows}


def wild_notes(wild: dict[str, tuple[int, ...]]) -> Iterator[str]:
    if places := [f"{target} in row{'s' * (len(rows) > 1)} {listed(rows)}" for target, rows in wild.items()]:
        yield (
            f"Not learned from, as no feature explains how far they are from all other values:"
            f" {'; '.join(places[:_NAMED_TARGETS])}. Check them for slips, or for a code that means a blank."
        )


def linear_wins(request: Request, errors: dict[str, Errors]) -> str | None:
    """A sentence on the targets for which the linear baseline is both better and of some use."""
    classes, metric = bool(request.data.classes), request.job.metric
    name = metric.replace("-", "_")
    if not all(name in own.baselines["linear"] for own in errors.values()) or name == "r2":
        name, metric = ("accuracy", "accuracy") if classes else ("rmse", "rmse")
    if name == "accuracy" and all(
        "log_loss" in own.figures and own.figures[name] <= own.baselines["constant"][name]
        for own in errors.values()
    ):  # a class is too rare for accuracy to tell models apart
        name, metric = "log_loss", "log-loss"
    sign, won = -1 if METRICS[metric].higher_is_better else 1, []
    for target, own in errors.items():
        linear, others = own.baselines["linear"][name], (own.figures[name], own.baselines["constant"][name])
        if figure(linear) != figure(others[0]) and all(sign * linear < sign * other for other in others):
            won.append(f"{target} ({FIGURES[name]} {figure(linear)} against {figure(others[0])})")
    if not won or request.attachment.history:  # a forecast says at which steps
        return None
    kind = "Logistic" if classes else "Linear"
    return f"{kind} regression does better than this model on held-out rows, for {listed(won, 4)}."


def unbeaten_guesses(errors: dict[str, Errors]) -> Iterator[str]:
    """Notes on the targets whose estimate is no better than a baseline that learns nothing."""

    def loss(figures: dict[str, float]) -> float:
        """A model that ranks the rows has learned something, though a class be too rare to be chosen."""
        return figures["rmse"] if "rmse" in figures else -figures.get("auc", figures["balanced_accuracy"])

    for name, guess in _GUESSES.items():
        if targets := [
            target
            for target, own in errors.items()
            if name in own.baselines and loss(own.figures) >= loss(own.baselines[name])
        ]:
            yield f"For {listed(targets)}, the model does no better on held-out rows than {guess}."


def without_support(request: Request, outcome: Outcome) -> Iterator[str]:
    """Notes on the models that are a constant because their tube holds every row."""
    schema, deviations = request.attachment.schema, mean_and_deviation(request.data.y)[1]
    for member in outcome.model.members:
        candidate, deviation = member.candidate, deviations[list(member.targets)].max()
        if len(member.support) or not deviation or "epsilon" not in parameters(candidate, request.job):
            continue
        note = (
            f"The model of {listed(list(schema.by_target(member.targets)))} has no support vectors, so it"
            f" predicts a constant: every row lies within epsilon = {candidate.epsilon:.4g} of it."
        )
        if candidate.preprocessing.scale_y == "standard":
            note += (
                f" epsilon counts the target's standard deviations, of {deviation:.4g} each. For its own"
                " units, set scale_y to none."
            )
        yield note


def describe_basis(request: Request, estimate: Estimate) -> Basis:
    scores = search_scores(
        request, request.data.y[estimate.rows], Answers(estimate.predicted, estimate.probabilities)
    )
    return Basis(
        estimate.method,
        fold_kind(request.data, request.attachment.repeats).covers,
        len(estimate.rows),
        *scores,
    )


def describe_test(request: Request, answers: Answers, steps: Compared | None) -> Tested:
    test = request.attachment.test
    assert test is not None
    baselines = {} if test.last is None else {"last_value": Answers(test.last)}
    errors = _forecast_errors(request, steps) if steps else errors_of(request, test.y, answers, baselines)
    return Tested(len(test.y), *search_scores(request, test.y, answers), errors)


def last_value_score(request: Request) -> float | None:
    """For a forecast, the score on the search's own folds of repeating each target's latest known value."""
    job, data, last = request.job, request.data, request.attachment.last
    if history := request.attachment.history:
        last = history.origins.scaled(history.origins.last_value())
    if last is None:
        return None
    splits = inner_splits(data, Split(job.seed, job.gap), job.folds)
    rows = np.concatenate([split_rows(data, split)[1] for split in splits])
    return search_scores(request, data.y[rows], Answers(last[rows]))[0]


def describe_folds(request: Request) -> str:
    """The search's folds, such as "shuffled 5-fold cross-validation"."""
    job, data = request.job, request.data
    count = fold_count(data, split_rows(data, Split())[0], job.folds, job.gap)
    kind = fold_kind(data, request.attachment.repeats)
    gap = f", with a gap of {counted(job.gap, 'time step')}" if job.gap and kind.forward else ""
    return kind.scheme.format(count=count, s="s" * (count != 1)) + gap


def _choice(request: Request, member: Member, targets: list[int]) -> Choice:
    candidate, schema = member.candidate, request.attachment.schema
    return Choice(
        targets=tuple(schema.by_target(targets)),
        params=parameters(candidate, request.job),
        kernel=candidate.kernel,
        preprocessing=candidate.preprocessing,
        dropped_features=dropped_features(candidate, schema),
        support_vectors=support_count(member),
        varimax_loadings=_loadings(member, schema),
    )


def _loadings(member: Member, schema: Schema) -> dict[str, list[float]] | None:
    transform = member.transform
    loadings = varimax_loadings(transform)
    if loadings is None:
        return None
    names = (
        schema.features[feature]
        + (f"={schema.categories[feature][code]}" if code >= 0 else " is blank" * (code == IS_BLANK))
        for feature, code in zip(transform.source.tolist(), transform.category.tolist(), strict=True)
    )
    return dict(zip(names, loadings.tolist(), strict=True))


def _forecast_errors(request: Request, steps: Compared) -> dict[str, Errors]:
    errors, within = (
        errors_of(request, y, Answers(predicted), {name: Answers(values) for name, values in others.items()})
        for y, predicted, others in (steps.pooled(), steps.within_series())
    )
    for own, fair in zip(errors.values(), within.values(), strict=True):
        own.figures["r2"] = fair.figures["r2"]
        for name, figures in own.baselines.items():
            figures["r2"] = fair.baselines[name]["r2"]
    return errors
