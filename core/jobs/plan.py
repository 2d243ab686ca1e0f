"""A whole job as one strategy: the search, then the final fit beside the error estimate."""

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import NoModel
from svmfleet.core.folds import Split
from svmfleet.core.jobs.checks import check
from svmfleet.core.jobs.estimate import estimate, outer_splits
from svmfleet.core.jobs.job import Job, Outcome
from svmfleet.core.jobs.notes import failures, search_notes
from svmfleet.core.model import Predictor
from svmfleet.core.search.choose import Choice, choose, problem_of
from svmfleet.core.strategy import Fork, Note, Strategy
from svmfleet.core.tasks.types import Fit, Fitted

__all__ = ["check", "plan"]

_OUTER_COST = 0.7  # of a search on four fifths of the rows, beside one on all


def plan(job: Job, data: Dataset) -> Strategy[Outcome]:
    check(job, data)
    root, outer = Split(job.seed, job.gap), outer_splits(job, data)
    share = 1 / (1 + _OUTER_COST * len(outer))
    searching, checking = _search(job, data, root, share), estimate(job, data, outer, 1 - share)
    if job.search == "auto" and job.time_limit is None:
        # The estimate's tasks fill the gaps between auto's few. Under a time limit the search goes first.
        choice, held_out = yield Fork([searching, checking])
        model, relevance, rough = yield from _final_fit(job, data, root, choice)
    else:
        choice = yield from searching
        (model, relevance, rough), held_out = yield Fork([_final_fit(job, data, root, choice), checking])
    notes = list(dict.fromkeys(search_notes(job, data, choice)))
    if rough:
        notes.append(
            "On all the rows, the final fit stopped short of the solver's tolerance. Try a smaller C."
        )
    if held_out is None and job.estimate:
        notes.append(f"There is no estimate of the error: {_why_no_estimate(job, outer)}.")
    scores = dict(
        pair for trial in choice.best for pair in zip(trial.targets, trial.target_scores, strict=True)
    )
    target_scores = tuple(scores[target] for target in sorted(scores))
    score = choice.best[0].score if len(choice.best) == 1 else float(np.mean(target_scores))
    return Outcome(
        tuple(choice.trials),
        tuple(choice.best),
        score,
        target_scores,
        model,
        relevance,
        held_out,
        tuple(notes),
    )


def _search(job: Job, data: Dataset, root: Split, share: float) -> Strategy[Choice]:
    choice = yield from choose(job, data, root, share)
    if not choice.best:
        raise NoModel(
            f"No candidate converged ({failures(choice.trials)}). Scale the data, or lower C or gamma."
        )
    yield Note(stage="finish")
    return choice


def _why_no_estimate(job: Job, outer: list[Split]) -> str:
    if not outer:
        return "the rows cannot be divided into folds within folds"
    if job.time_limit:
        return "the time ran out before its searches ended"
    if job.metric == "homogenised-mse":
        return "on some of the rows no candidate had a score, as happens when a target's mean there is zero"
    return "on some of the rows no candidate converged"


def _final_fit(
    job: Job, data: Dataset, root: Split, choice: Choice
) -> Strategy[tuple[Predictor, Floats, bool]]:
    """The model, each feature's share of the relevance, and whether a fit fell short of the tolerance."""
    results: list[Fitted] = yield [
        Fit(problem_of(job, trial.targets), root, trial.candidate, "model and relevance")
        for trial in choice.best
    ]
    expansions, relevance = [], np.zeros(data.x.shape[1])
    for fitted in results:
        if fitted.status == "overflow" or fitted.expansion is None or fitted.relevance is None:
            raise NoModel("The best candidate's kernel overflows on all the rows. Scale the features.")
        expansions.append(fitted.expansion)
        relevance += fitted.relevance
    return (
        Predictor(tuple(expansions), data.classes),
        relevance / (relevance.sum() or 1.0),
        any(f.status != "ok" for f in results),
    )
