"""The top of the report: the error to expect, the chosen model, and the notes."""

from collections.abc import Iterator

from svmfleet.core.model import Expansion
from svmfleet.report.blocks import Section, TextTable
from svmfleet.report.words import KERNEL_NAMES, MODEL_NAMES, SYMBOLS, scalar_parameters, targets_of
from svmfleet.results.error_table import error_rows, figure
from svmfleet.results.findings import Findings
from svmfleet.results.summary import Json
from svmfleet.results.trials import dropped_features
from svmfleet.tables.wording import counted, listed

_NO_ESTIMATE = (
    "It was not estimated. The search score below chose the model, so it is optimistic and no substitute."
)
_HOW_TO_ESTIMATE = " A search with --estimate measures it."


def sections(result: Findings) -> Iterator[Section]:
    summary = result.summary
    if basis := summary["estimate_basis"]:
        text = (
            f"On {basis['covers']}. Measured on"
            f" {counted(basis['rows'], 'row')} that took no part in the search"
            f" or the fit behind their predictions ({basis['method']}),"
            " beside simpler models on the same rows."
        )
        yield Section("Error to expect", text, [_errors(summary["estimate"])])
    else:
        yield Section(
            "Error to expect", _NO_ESTIMATE + ("" if result.request.job.estimate else _HOW_TO_ESTIMATE)
        )
    if test := summary["test"]:
        text = (
            f"The final model on {counted(test['rows'], 'test row')}:"
            f" {result.metric} {figure(test['score'])}."
        )
        yield Section("Error on the test rows", text, [_errors(test["errors"])])
    yield _model(result)
    if result.notes:
        yield Section("Notes", notes=result.notes)


def _errors(errors: Json) -> TextTable:
    (_, *head), *rows = error_rows(errors)
    return TextTable(["Target", *(name[0].upper() + name[1:].replace("2", "²") for name in head)], rows)


def _model(result: Findings) -> Section:
    job, summary = result.request.job, result.summary
    facts = [_facts(result, expansion) for expansion in result.outcome.model.expansions]
    head = [
        name for name in dict.fromkeys(name for row in facts for name in row) if name != "Support vectors"
    ]
    head.append("Support vectors")
    text = (
        f"{MODEL_NAMES[job.model]}, fitted on all {summary['rows']:,}"
        " rows. The parameters mean what they do in"
        " LIBSVM, on the scaled data. Its search score,"
        f" {result.metric} {figure(result.best_score)}, chose it"
        f" among {counted(summary['evaluations'], 'trial')}, and so is optimistic."
    )
    if summary["last_value_score"] is not None:
        text += f" Repeating the last value scores {figure(summary['last_value_score'])} on the same folds."
    return Section(
        "Chosen model", text, [TextTable(head, [[row.get(n, "") for n in head] for row in facts], 2)]
    )


def _facts(result: Findings, expansion: Expansion) -> dict[str, str]:
    candidate = expansion.candidate
    dropped = dropped_features(candidate, result.request.attachment.schema)
    return {
        "Target": targets_of(result, expansion.targets),
        "Kernel": KERNEL_NAMES.get(candidate.kernel, candidate.kernel)
        + (", a width per feature" if candidate.widths else ""),
        **{
            SYMBOLS.get(name, name): figure(value)
            for name, value in scalar_parameters(candidate, result.request.job).items()
        },
        **({"Features left out": listed(dropped)} if dropped else {}),
        "Support vectors": f"{len(expansion.support):,}",
    }
