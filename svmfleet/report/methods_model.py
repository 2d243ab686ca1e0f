"""The methods paragraph on the final model: what it is, and how the data reach it."""

from collections.abc import Iterator

import numpy as np

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.cells import CONSULTED, Cells
from svmfleet.core.data import Mask
from svmfleet.core.model import Member
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.transform import IS_BLANK, NUMBER
from svmfleet.report.words import (
    NAMED,
    kernel_of,
    member_kinds,
    model_noun,
    models_of,
    scalar_parameters,
    symbol,
    targets_of,
    terms,
)
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings
from svmfleet.results.summary import BlendMember
from svmfleet.tables.wording import counted, joined

_NAMED_KINDS = 6


def sentences(result: Findings) -> Iterator[str]:
    yield from _blend(result) if result.facts.best.blended else _plain(result)
    yield from terms(result)
    for part in _cells, _preparation, _weights, _finish:
        yield from part(result)


def _blend(result: Findings) -> Iterator[str]:
    apart = bool(np.ptp(result.outcome.model.blend.weights, axis=1).any())
    own = f", with separate weights for each {_output(result)}" * apart
    yield f"The model was a weighted average of {models_of(result)}, fitted on all rows{own}."
    kinds = member_kinds(result)
    parts = [f"{weights.mean():.0%} ({kind})" for kind, weights in kinds[:_NAMED_KINDS]]
    if lighter := kinds[_NAMED_KINDS:]:
        parts.append(f"{sum(weights.mean() for _, weights in lighter):.0%} (others)")
    yield f"By kind of member, the {'mean ' * apart}weights were {joined(parts)}."


def _plain(result: Findings) -> Iterator[str]:
    """Each output has one member."""
    model, job = result.outcome.model, result.request.job
    if len(model.members) > NAMED:
        yield f"The {_output(result)}s had {models_of(result)} between them, fitted on all rows."
        return
    for member, told, weights in zip(
        model.members, result.facts.best.members, model.blend.weights, strict=True
    ):
        whose = f" for {targets_of(result, tuple(np.flatnonzero(weights)))}" * (len(model.members) > 1)
        noun = model_noun(member.candidate.model(job.model))
        yield f"The model{whose} was one {noun} ({_facts(result, member, told)}), fitted on all rows."
    if len(model.members) == 1 and model.blend.targets > 1:
        bias = " and one bias" if job.outputs == "shared-bias" else ", with a bias each"
        yield f"The {_output(result)}s shared one set of parameters{bias}."


def _facts(result: Findings, member: Member, told: BlendMember) -> str:
    candidate, job = member.candidate, result.request.job
    facts = [kernel_of(told)]
    if not candidate.recipe:  # those of a learned kernel mean nothing without its widths
        values = scalar_parameters(candidate, job)
        facts.append(", ".join(f"{symbol(name)} = {figure(v)}" for name, v in values.items()))
    if not MODELS[candidate.model(job.model)].least_squares:  # there, every row is one
        facts.append(counted(told.support_vectors, "support vector"))
    return "; ".join(facts)


def _output(result: Findings) -> str:
    schema = result.request.attachment.schema
    return "target" if schema.outputs == schema.targets else "step"


def _cells(result: Findings) -> Iterator[str]:
    if any(isinstance(member, Cells) for member in result.outcome.model.members):
        yield (
            "Cells are overlapping groups of nearby rows, each fitted alone, and a prediction is a weighted"
            f" mean from at most the {CONSULTED} nearest."
        )


def _preparation(result: Findings) -> Iterator[str]:
    model, data = result.outcome.model, result.request.data
    blank = np.asarray(np.isnan(data.x).any(axis=0))
    ways = list(dict.fromkeys(joined(_steps(member, blank, bool(data.classes))) for member in model.members))
    for place, steps in enumerate(ways):
        whose = "" if len(ways) == 1 else "For others, " if place else "For some of them, "
        yield f"{whose}{steps if whose else steps[0].upper() + steps[1:]}."


def _steps(member: Member, blank: Mask, classes: bool) -> Iterator[str]:
    transform, how = member.transform, member.candidate.preprocessing
    if blank[transform.source[transform.category == NUMBER]].any():
        filler = "a prediction from the row's other features" if transform.relations else "the median"
        flags = " (and marked by an indicator)" * bool((transform.category == IS_BLANK).any())
        yield f"blank numbers were replaced by {filler}{flags}"
    if categories := bool((transform.category >= 0).any()):
        yield "categorical features were one-hot encoded"
    yield from _scaling(how, categories)
    if how.scale_y == "standard" and not classes:
        yield "target values were standardised"


def _scaling(how: Preprocessing, categories: bool) -> Iterator[str]:
    yield {
        "standard": f"{'numeric ' * categories}features were standardised",
        "minmax": f"features were scaled to [{how.low:g}, {how.high:g}]",
        "none": "features were not scaled",
    }[how.scale_x]
    if how.pca >= 1:
        yield f"features were reduced to at most {counted(int(how.pca), 'principal component')}"
    elif how.pca:
        share = f"{100 * how.pca:g}% of their variance"
        yield f"features were reduced to the principal components that hold {share}"


def _weights(result: Findings) -> Iterator[str]:
    if result.request.data.weight is not None:
        yield "Each row's penalty C was multiplied by its given weight."
    if result.request.job.balanced and not any(trial.candidate.recipe for trial in result.outcome.best):
        yield "Classes were weighted inversely to their size."


def _finish(result: Findings) -> Iterator[str]:
    model, job = result.outcome.model, result.request.job
    if model.classes > 2:
        pairings = {True: "one against one", False: "each against the rest"}
        yield f"Classes were fitted {' or '.join(dict.fromkeys(pairings[m.paired] for m in model.members))}."
    if model.blend.calibration:
        yield "Probabilities came from a logistic calibration on held-out rows."
    if model.blend.favour is not None:
        rule = "probability"
        if job.balanced or job.metric == "balanced-accuracy":
            rule = "probability relative to its share of the rows"
        elif job.metric.startswith("f1"):
            rule = "probability after a tilt towards rare classes that was tuned for F1"
        yield f"The predicted class was that of the highest {rule}."
    if floor := model.blend.floor:
        whose = f" of {targets_of(result, floor)}" * (len(floor) < model.blend.targets)
        yield f"Predictions{whose} were kept from falling below zero."
