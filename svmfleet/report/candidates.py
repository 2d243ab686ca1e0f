"""The candidates that learned their own kernels. They have no common parameters to map, and no order."""

from collections.abc import Iterator

from svmfleet.core.candidate import Trial
from svmfleet.report.blocks import Section, TextTable
from svmfleet.report.plotting import first_of
from svmfleet.report.words import about_search_scores, each_target_fits, targets_of
from svmfleet.results.error_table import figure
from svmfleet.results.findings import Findings

_ROWS = 20


def sections(result: Findings) -> Iterator[Section]:
    outcome, schema = result.outcome, result.request.attachment.schema
    trials = [trial for trial in outcome.trials if trial.candidate.recipe]
    if len(trials) < 2:
        return
    # A member's cells may have grown after its trial.
    chosen = {(trial.targets, trial.target_scores) for trial in outcome.best}
    trials.sort(key=lambda trial: ((trial.targets, trial.target_scores) not in chosen, trial.loss))
    apart = each_target_fits(result)

    def scores(targets: tuple[int, ...], own: tuple[float, ...], mean: float) -> list[str]:
        known = dict(zip(targets, own, strict=True))
        return (
            [figure(known[t]) if t in known else "" for t in range(len(schema.targets))]
            if apart
            else [figure(mean)]
        )

    def name(trial: Trial) -> str:
        whose = f", for {targets_of(result, trial.targets)}" * (
            not apart and len(trial.targets) < len(schema.outputs)
        )
        return trial.origin + whose + " (failed)" * (trial.status != "ok")

    rows = [
        [
            name(t),
            "yes" * ((t.targets, t.target_scores) in chosen),
            *scores(t.targets, t.target_scores, t.score),
        ]
        for t in trials[:_ROWS]
    ]
    if result.facts.best.blended:
        rows.insert(
            0,
            [
                "the blend",
                "",
                *scores(tuple(range(len(schema.outputs))), outcome.target_scores, outcome.score),
            ],
        )
    head = ["Candidate", "Chosen", *(schema.targets if apart else [result.metric])]
    text = (
        f"{about_search_scores(result)} They flatter a candidate that learned many parameters, so the best"
        f" score is not always chosen.{first_of(_ROWS, len(trials), 'candidates')} trials.csv has all."
    )
    yield Section("Candidates tried", text, [TextTable(head, rows, 2)])
