"""A whole job as one strategy: the search, then the final fit beside the error estimate."""

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Trial
from svmfleet.core.cells import Cells
from svmfleet.core.data import Dataset
from svmfleet.core.errors import NoModel
from svmfleet.core.folds import Sides, Split
from svmfleet.core.jobs.checks import check
from svmfleet.core.jobs.estimate import estimate, outer_splits
from svmfleet.core.jobs.job import Job, Outcome
from svmfleet.core.jobs.notes import failures, search_notes
from svmfleet.core.learning.fits import fit_member
from svmfleet.core.metrics import mean_of_known
from svmfleet.core.model import Predictor
from svmfleet.core.search.choose import Choice, choose
from svmfleet.core.search.judge import Verdict
from svmfleet.core.strategy import Fork, Note, Strategy, gather

__all__ = ["check", "plan"]

_OUTER_COST = 0.7  # of a search on four fifths of the rows, beside one on all

_Final = tuple[Verdict, Predictor, bool]  # the last tells whether a fit fell short of the tolerance


def plan(job: Job, data: Dataset) -> Strategy[Outcome]:
    check(job, data)
    root, outer = Sides.of(data, Split(job.seed, job.gap)), outer_splits(job, data)
    share = 1 / (1 + _OUTER_COST * len(outer))
    checking = estimate(job, data, outer, 1 - share)
    if job.search == "auto" and job.time_limit is None:
        # The estimate's tasks fill the gaps between auto's few. Under a time limit the search goes first.
        (choice, fitted), held_out = yield Fork([_search_and_fit(job, data, root, share), checking])
    else:
        choice = yield from _search(job, data, root, share)
        fitted, held_out = yield Fork([_final_fit(data, root, choice), checking])
    verdict, model, rough = fitted
    notes = list(dict.fromkeys(search_notes(job, data, choice.trials, verdict.members)))
    if rough:
        notes.append(
            "On all the rows, the final fit stopped short of the solver's tolerance. Try a smaller C."
        )
    if held_out is None and job.estimate:
        notes.append(f"There is no estimate of the error: {_why_no_estimate(job, outer)}.")
    wild = np.isnan(choice.problem.y(data, root.train)) & ~np.isnan(data.y[root.train])
    return Outcome(
        trials=tuple(map(_described, choice.trials)),
        best=tuple(map(_described, verdict.members)),
        score=float(mean_of_known(np.array(verdict.target_scores))),
        target_scores=verdict.target_scores,
        model=model,
        estimate=held_out,
        notes=tuple(notes),
        wild=tuple(tuple(root.train[own].tolist()) for own in wild.T),
    )


def _search(job: Job, data: Dataset, root: Sides, share: float) -> Strategy[Choice]:
    choice = yield from choose(job, data, root, share)
    if not choice.verdict:
        raise NoModel(
            f"No candidate converged ({failures(choice.trials)}). Scale the data, or lower C or gamma."
        )
    yield Note(stage="finish")
    return choice


def _search_and_fit(job: Job, data: Dataset, root: Sides, share: float) -> Strategy[tuple[Choice, _Final]]:
    choice = yield from _search(job, data, root, share)
    return choice, (yield from _final_fit(data, root, choice))


def _described(trial: Trial) -> Trial:
    return structs.replace(trial, candidate=trial.candidate.described()) if trial.candidate.learned else trial


def _why_no_estimate(job: Job, outer: list[Split]) -> str:
    if not outer:
        return "the rows cannot be divided into folds within folds"
    if job.time_limit:
        return "the time ran out before its searches ended"
    if job.metric == "homogenised-mse":
        return "on some of the rows no candidate had a score, as happens when a target's mean there is zero"
    return "on some of the rows no candidate converged"


def _final_fit(data: Dataset, root: Sides, choice: Choice) -> Strategy[_Final]:
    """A member that fails on all the rows drops out, if others can take its place."""
    assert choice.verdict is not None
    results = yield from gather(
        fit_member(data, choice.problem.about(trial.targets, trial.candidate), root, trial.candidate)
        for trial in choice.verdict.members
    )
    verdict = choice.verdict.among([member is not None for _, member in results])
    if verdict is None:
        raise NoModel("The best candidate's kernel overflows on all the rows. Scale the features.")
    members = tuple(member for _, member in results if member)
    rows = data.x if any(isinstance(member, Cells) for member in members) else None
    rough = any(status != "ok" for status, member in results if member)
    return verdict, Predictor(members, verdict.blend, rows), rough
