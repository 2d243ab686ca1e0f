"""The top of the report: the error to expect, the chosen model, and the notes."""

from collections.abc import Iterator

from svmfleet.core.model import Member
from svmfleet.report.blocks import Section, TextTable
from svmfleet.report.words import KERNEL_NAMES, MODEL_NAMES, SYMBOLS, scalar_parameters, targets_of
from svmfleet.results import sentences
from svmfleet.results.error_table import error_rows, figure
from svmfleet.results.findings import Findings
from svmfleet.results.summary import Errors
from svmfleet.results.trials import dropped_features
from svmfleet.tables.wording import listed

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
        yield Section("Error to expect", text, [_errors(summary.estimate)])
    else:
        how = "" if result.request.job.estimate else _HOW_TO_ESTIMATE
        yield Section("Error to expect", sentences.NO_ESTIMATE + how)
    if summary.test:
        text = f"{sentences.tested_heading(summary.test, summary.metric)}."
        yield Section("Error on the test rows", text, [_errors(summary.test.errors)])
    yield _model(result)
    if notes := [note for note in summary.notes if note != summary.linear_wins]:
        yield Section("Notes", notes=notes)


def _errors(errors: dict[str, Errors]) -> TextTable:
    (_, *head), *rows = error_rows(errors)
    return TextTable(["Target", *(name[0].upper() + name[1:].replace("2", "²") for name in head)], rows)


def _model(result: Findings) -> Section:
    job, summary = result.request.job, result.facts
    facts = [_facts(result, member) for member in result.outcome.model.members]
    head = [
        name for name in dict.fromkeys(name for row in facts for name in row) if name != "Support vectors"
    ]
    head.append("Support vectors")
    text = (
        f"{MODEL_NAMES[job.model]}, fitted on all {summary.rows:,} rows. The parameters mean what they do in"
        f" LIBSVM, on the scaled data. {' '.join(sentences.search_score(summary))}"
    )
    return Section(
        "Chosen model", text, [TextTable(head, [[row.get(n, "") for n in head] for row in facts], 2)]
    )


def _facts(result: Findings, member: Member) -> dict[str, str]:
    candidate = member.candidate
    dropped = dropped_features(candidate, result.request.attachment.schema)
    return {
        "Target": targets_of(result, member.targets),
        "Kernel": KERNEL_NAMES.get(candidate.kernel, candidate.kernel)
        + (", a width per feature" if candidate.widths else ""),
        **{
            SYMBOLS.get(name, name): figure(value)
            for name, value in scalar_parameters(candidate, result.request.job).items()
        },
        **({"Features left out": listed(dropped)} if dropped else {}),
        "Support vectors": f"{len(member.support):,}",
    }
