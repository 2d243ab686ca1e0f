"""A summary as the lines that end a search on the terminal."""

from collections.abc import Iterator

from svmfleet.cli.terminal import aligned
from svmfleet.results import sentences
from svmfleet.results.error_table import error_rows, recall_rows
from svmfleet.results.steps import step_rows
from svmfleet.results.summary import ByStep, Errors, Summary

_SHOWN_CLASSES = 12


def recap(summary: Summary) -> Iterator[str]:
    """Without the notes on how the table was read, which were told before the search."""
    if summary.linear_wins:
        yield from (summary.linear_wins, "")
    yield from sentences.chosen_models(summary)
    yield from sentences.leading_features(summary)
    yield from sentences.search_score(summary)
    yield ""
    if summary.estimate and summary.estimate_basis:
        yield f"{sentences.estimate_heading(summary.estimate_basis)}:"
        yield from _errors(summary.estimate)
        yield from _steps(summary.forecast.estimate if summary.forecast else None)
    else:
        yield sentences.NO_ESTIMATE
    if summary.test:
        yield ""
        yield f"{sentences.tested_heading(summary.test, summary.metric)}:"
        yield from _errors(summary.test.errors)
        yield from _steps(summary.forecast.test if summary.forecast else None)
    if notes := [note for note in summary.notes if note not in (summary.linear_wins, *summary.understood)]:
        yield ""
        yield from (f"Note: {note}" for note in notes)


def _errors(errors: dict[str, Errors]) -> list[str]:
    tables = error_rows(errors), recall_rows(errors, _SHOWN_CLASSES)
    return ["  " + line for rows in tables for line in aligned(rows)]


def _steps(errors: dict[str, ByStep] | None) -> Iterator[str]:
    for target, own in (errors or {}).items():
        if len(own.rmse) > 1:
            yield f"By step, for {target}:"
            yield from ("  " + line for line in aligned(step_rows(own)))
