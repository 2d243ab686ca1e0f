"""The top of the report: the error to expect, the chosen model, and the notes."""

from collections.abc import Iterator

import numpy as np

from svmfleet.core.cells import Cells
from svmfleet.core.model import Member
from svmfleet.core.model_kinds import MODELS
from svmfleet.report.blocks import Section, TextTable
from svmfleet.report.words import (
    each_target_fits,
    kernel_title,
    member_kinds,
    model_noun,
    models_of,
    scalar_parameters,
    symbol,
    targets_of,
    terms,
)
from svmfleet.results import sentences
from svmfleet.results.error_table import error_rows, figure, recall_rows
from svmfleet.results.findings import Findings
from svmfleet.results.members import support_count
from svmfleet.results.summary import Errors
from svmfleet.results.trials import dropped_features
from svmfleet.tables.wording import listed

_CLASSES = 30
_HOW_TO_ESTIMATE = " A search with --estimate measures it."


def sections(result: Findings) -> Iterator[Section]:
    summary = result.facts
    if summary.linear_wins:
        yield Section("A simpler model does better", summary.linear_wins)
    if summary.estimate and summary.estimate_basis:
        text = (
            f"{sentences.estimate_heading(summary.estimate_basis)}. The rows took no part in the search or"
            " the fit behind their predictions, and simpler models are judged on the same rows."
        )
        yield Section("Error to expect", text, _errors(summary.estimate))
    else:
        how = "" if result.request.job.estimate else _HOW_TO_ESTIMATE
        yield Section("Error to expect", sentences.NO_ESTIMATE + how)
    if summary.test:
        text = f"{sentences.tested_heading(summary.test, summary.metric)}."
        yield Section("Error on the test rows", text, _errors(summary.test.errors))
    yield _model(result)
    if notes := [note for note in summary.notes if note != summary.linear_wins]:
        yield Section("Notes", notes=notes)


def _errors(errors: dict[str, Errors]) -> list[TextTable]:
    return [
        TextTable([_heading(name or "target") for name in head], rows)
        for head, *rows in filter(None, (error_rows(errors), recall_rows(errors, _CLASSES)))
    ]


def _heading(name: str) -> str:
    return name[0].upper() + name[1:] if name != "R2" else "R²"


def _model(result: Findings) -> Section:
    summary, members = result.facts, result.outcome.model.members
    kind = "A weighted average of " * summary.best.blended + models_of(result)
    if len(members) == 1:
        kind = f"One {model_noun(members[0].candidate.model(result.request.job.model))}"
    text = [f"{kind}, fitted on all {summary.rows:,} rows."]
    if learned := any(member.candidate.recipe for member in members):
        text += ["Kernels were learned from the data.", *terms(result)]
    else:
        text.append("The parameters mean what they do in LIBSVM, on the scaled data.")
    table = _members(result) if learned or summary.best.blended else _parameters(result)
    return Section("Chosen model", " ".join([*text, *sentences.search_score(summary)]), [table])


def _members(result: Findings) -> TextTable:
    schema = result.request.attachment.schema
    kinds, weights = zip(*member_kinds(result), strict=True)
    head, shares = [f"Weight for {target}" for target in schema.targets], np.array(weights)
    if not each_target_fits(result):
        head, shares = ["Weight" if shares.shape[1] == 1 else "Mean weight"], shares.mean(axis=1)[:, None]
    rows = [
        [kind, *(f"{share:.0%}" if share else "" for share in own)]
        for kind, own in zip(kinds, shares, strict=True)
    ]
    return TextTable(["Kind of member", *head], rows)


def _parameters(result: Findings) -> TextTable:
    model = result.outcome.model
    facts = [_facts(result, member) for member in model.members]
    head = list(dict.fromkeys(name for row in facts for name in row))
    head.sort(key=lambda name: name == "Support vectors")
    return TextTable(head, [[row.get(name, "") for name in head] for row in facts], 2)


def _facts(result: Findings, member: Member) -> dict[str, str]:
    candidate = member.candidate
    dropped = dropped_features(candidate, result.request.attachment.schema)
    every_row = MODELS[candidate.model(result.request.job.model)].least_squares
    return {
        "Target": targets_of(result, member.targets),
        "Kernel": kernel_title(candidate.kernel) + (", a width per feature" if candidate.widths else ""),
        **{
            symbol(name): figure(value)
            for name, value in scalar_parameters(candidate, result.request.job).items()
        },
        **({"Features left out": listed(dropped)} if dropped else {}),
        **({"Cells": f"{len(member.bias):,}"} if isinstance(member, Cells) else {}),
        **({} if every_row else {"Support vectors": f"{support_count(member):,}"}),
    }
