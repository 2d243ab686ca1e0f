"""From a job and some of the rows to the candidates that it settles on. Nested folds repeat exactly this."""

from dataclasses import dataclass

from msgspec import structs

from svmfleet.core.candidate import Candidate, Preprocessing, Problem, Trial, best_trial, least
from svmfleet.core.data import Dataset, Ints
from svmfleet.core.folds import Split, split_rows
from svmfleet.core.jobs.job import Job
from svmfleet.core.search.auto import search as auto
from svmfleet.core.search.feature_selection import select_features
from svmfleet.core.search.ranges import RECENCY, job_space
from svmfleet.core.search.registry import SEARCHES, parse_settings
from svmfleet.core.search.scoring import Scorer, distinct
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Study


@dataclass(frozen=True)
class Choice:
    trials: list[Trial]
    best: list[Trial]  # each target is in one of these; empty if some target has no trial that may win


def default_space(job: Job, data: Dataset, rows: Ints, targets: tuple[int, ...]) -> Space:
    base = Candidate(kernel=job.kernel or "rbf", preprocessing=job.preprocessing or Preprocessing())
    return job_space(job, data, rows, targets, base)


def problem_of(job: Job, targets: tuple[int, ...]) -> Problem:
    return Problem(job.model, targets, job.outputs == "shared-bias", job.balanced)


def choose(job: Job, data: Dataset, scope: Split, share: float) -> Strategy[Choice]:
    """Search on the training rows of `scope`, advancing the progress by `share`."""
    everything = tuple(range(data.y.shape[1]))
    groups = [(target,) for target in everything] if job.outputs == "separate" else [everything]
    rows, _ = split_rows(data, scope)
    # The targets' searches have one seed, so that their candidates, and so their kernels, often coincide.
    studies = [
        Study(
            problem_of(job, targets),
            default_space(job, data, rows, targets),
            job.metric,
            scope,
            job.folds,
            seed=(job.seed, *(cut.index for cut in scope.cuts)),
            share=share / len(groups),
        )
        for targets in groups
    ]
    choices = yield from gather(_choose_for(job, data, study) for study in studies)
    best = [trial for choice in choices for trial in choice.best] if all(c.best for c in choices) else []
    return Choice([trial for choice in choices for trial in choice.trials], best)


def _choose_for(job: Job, data: Dataset, study: Study) -> Strategy[Choice]:
    selection_share = study.share / 3 if job.select_features else 0.0
    study = structs.replace(study, share=study.share - selection_share)
    trials, best = yield from (auto.run if job.search == "auto" else _named_search)(job, data, study)
    if not best and job.time_limit and not study.scope.cuts:
        trials += yield from _last_resort(data, study)
        best = _listed(least(trial for trial in trials if trial.targets == study.problem.targets))
    if job.recency and not any(axis.name in RECENCY for axis in job.params):
        plain = yield from gather(_without_recency(data, _about(study, trial, 0.0), trial) for trial in best)
        trials += [trial for twins in plain for trial in twins]
        best = [least([*twins, trial]) or trial for twins, trial in zip(plain, best, strict=True)]
    if job.select_features and best:
        share = selection_share / len(best)
        tried = yield from gather(select_features(data, _about(study, trial, share), trial) for trial in best)
        trials += [trial for some in tried for trial in some]
        best = [best_trial(some) or trial for some, trial in zip(tried, best, strict=True)]
    # A candidate that was scored twice is listed once, with the score that made it win.
    winners = {(trial.candidate, trial.targets): trial for trial in best}
    return Choice([winners.get((t.candidate, t.targets), t) if t.full else t for t in distinct(trials)], best)


def _named_search(job: Job, data: Dataset, study: Study) -> Strategy[tuple[list[Trial], list[Trial]]]:
    search = SEARCHES[job.search]
    settings = parse_settings(job.search, job.settings, study.space, job.budget)
    budget = job.budget or search.budget(study.space, settings)
    trials = yield from search.run(data, structs.replace(study, budget=budget), settings)
    return trials, _listed(best_trial(trials))


def _last_resort(data: Dataset, study: Study) -> Strategy[list[Trial]]:
    """The time ran out before any trial ended: score the middle of the space, on a sample of the rows."""
    scorer = Scorer(data, structs.replace(study, sample=1000), essential=True)
    yield from scorer.score([study.space.at([0.5] * len(study.space.axes))])
    return scorer.trials


def _without_recency(data: Dataset, study: Study, trial: Trial) -> Strategy[list[Trial]]:
    scorer = Scorer(data, study)
    yield from scorer.score(
        [structs.replace(trial.candidate, **{name: getattr(Candidate(), name) for name in RECENCY})]
    )
    return scorer.trials


def _about(study: Study, trial: Trial, share: float) -> Study:
    return structs.replace(study, problem=structs.replace(study.problem, targets=trial.targets), share=share)


def _listed(trial: Trial | None) -> list[Trial]:
    return [trial] if trial else []
