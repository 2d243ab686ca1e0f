"""From a job and some of the rows to the model that it settles on. Nested folds repeat exactly this."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from svmfleet.core.blend import Blend
from svmfleet.core.candidate import Candidate, Preprocessing, Problem, Trial, best_trial, least
from svmfleet.core.data import Dataset, Ints
from svmfleet.core.folds import Sides
from svmfleet.core.jobs.job import Job
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.search.auto import members, single
from svmfleet.core.search.auto.recipes import EFFORTS
from svmfleet.core.search.auto.wild import wild_limits
from svmfleet.core.search.feature_selection import select_features
from svmfleet.core.search.judge import Judge, Verdict
from svmfleet.core.search.ranges import RECENCY, job_space
from svmfleet.core.search.registry import SEARCHES, parse_settings
from svmfleet.core.search.scoring import Scorer, distinct
from svmfleet.core.search.space import Space
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Study

# auto fits one model of the user's in cells past this many rows. A model with a fixed kernel stays one
# that LIBSVM can express: one fit for longer, and with blanks filled by the median.
_EXACT_ROWS, _EXACT_ROWS_OF_A_KERNEL = 8000, 100_000
_CELL_ROWS = 1200

Found = tuple[list[Trial], Verdict | None]  # no verdict if some target has no trial that may win


@dataclass(frozen=True)
class Choice:
    problem: Problem  # of all the targets
    trials: list[Trial]
    verdict: Verdict | None


def default_space(job: Job, data: Dataset, rows: Ints, targets: tuple[int, ...]) -> Space:
    return job_space(job, data, rows, targets, _base(job, len(rows)))


def learns_kernels(job: Job) -> bool:
    """Whether the job leaves enough open for auto's members."""
    fixed = job.kernel or job.params or job.outputs == "shared-bias"
    return (
        job.search == "auto" and not fixed and (job.any_model or job.blend or MODELS[job.model].least_squares)
    )


def choose(job: Job, data: Dataset, scope: Sides, share: float) -> Strategy[Choice]:
    """Search on the training rows of `scope`, advancing the progress by `share`."""
    rows, everything = scope.train, tuple(range(data.y.shape[1]))
    guarded = job.search == "auto" and not data.classes
    limits = wild_limits(data, rows) if guarded else ()
    problem = Problem(job.model, everything, job.outputs == "shared-bias", job.balanced, limits)
    seed = job.seed, *(cut.index for cut in scope.split.cuts)
    study = Study(
        problem, Space(_base(job, len(rows)), ()), job.metric, scope.split, job.folds, seed=seed, share=share
    )
    trials, verdict = yield from (_by_members if learns_kernels(job) else _by_candidates)(
        job, data, study, rows
    )
    if verdict and guarded:
        floor = tuple(np.flatnonzero(np.fmin.reduce(problem.y(data, rows)) >= 0).tolist())
        verdict = Verdict(verdict.members, structs.replace(verdict.blend, floor=floor), verdict.target_scores)
    return Choice(problem, trials, verdict)


def _base(job: Job, rows: int) -> Candidate:
    how, cells = job.preprocessing or Preprocessing(), job.cells or 0
    if job.search == "auto":
        how = how if job.kernel else structs.replace(how, fill="related")
        if job.cells is None and rows > (_EXACT_ROWS_OF_A_KERNEL if job.kernel else _EXACT_ROWS):
            cells = _CELL_ROWS
    return Candidate(kernel=job.kernel or "rbf", preprocessing=how, cells=cells)


def _by_members(job: Job, data: Dataset, study: Study, rows: Ints) -> Strategy[Found]:
    """Features are selected first, with one quick model, and the members then do without the others."""
    trials: list[Trial] = []
    quick = structs.replace(job, effort="quick", blend=False, recency=False, outputs=None)
    if job.select_features:
        study = structs.replace(study, share=study.share / 2)
        trials, selected = yield from _by_candidates(quick, data, study, rows)
        if selected:
            base = structs.replace(study.space.base, dropped=selected.members[0].candidate.dropped)
            study = structs.replace(study, space=Space(base, ()))
    more, verdict = yield from members.run(job, data, study, rows)
    if verdict is None:  # the time ran out, or every member failed
        rest, verdict = yield from _by_candidates(quick, data, structs.replace(study, share=0.0), rows)
        more += rest
    return trials + more, verdict


def _by_candidates(job: Job, data: Dataset, study: Study, rows: Ints) -> Strategy[Found]:
    everything = study.problem.targets
    groups = [(target,) for target in everything] if job.outputs == "separate" else [everything]
    # The targets' searches have one seed, so that their candidates, and so their kernels, often coincide.
    studies = [
        structs.replace(
            study,
            problem=structs.replace(study.problem, targets=targets),
            space=default_space(job, data, rows, targets),
            share=study.share / len(groups),
        )
        for targets in groups
    ]
    found = yield from gather(_choose_for(job, data, own) for own in studies)
    trials, best = [t for some, _ in found for t in some], [t for _, some in found for t in some]
    if not all(some for _, some in found):
        return trials, None
    scores = dict(pair for trial in best for pair in zip(trial.targets, trial.target_scores, strict=True))
    plain = Blend.plain([trial.targets for trial in best], data.classes)
    verdict = Verdict(best, plain, tuple(scores[target] for target in everything))
    if job.blend:
        blended = yield from _blended(job, Judge(data, study, rows, closed=False), trials, best)
        if blended:
            return trials, blended
    if data.classes:
        judge = Judge(data, study, rows, closed=False)
        calibration = yield from judge.calibration(best[0].candidate, essential=not study.scope.cuts)
        calibrated = structs.replace(plain, calibration=calibration)
        return trials, Verdict(best, calibrated, verdict.target_scores)
    return trials, verdict


def _blended(job: Job, judge: Judge, trials: list[Trial], best: list[Trial]) -> Strategy[Verdict | None]:
    """The winners, and the best trial of each part of the search."""
    parts = dict.fromkeys((trial.origin, trial.targets) for trial in trials)
    leaders = (least(trial for trial in trials if (trial.origin, trial.targets) == part) for part in parts)
    dropped = {target: set(trial.candidate.dropped) for trial in best for target in trial.targets}

    def selected(trial: Trial) -> Candidate:
        """Without the features that the winners of its targets have all dropped."""
        unused = set.intersection(*(dropped[target] for target in trial.targets))
        return structs.replace(trial.candidate, dropped=tuple(sorted(unused)))

    entries = {(selected(trial), trial.targets): trial.origin for trial in [*leaders, *best] if trial}
    contenders = yield from gather(judge.contend(*entry, origin) for entry, origin in entries.items())
    together = job.outputs in ("shared-params", "shared-bias")
    return judge.blend([c for c in contenders if c], EFFORTS[job.effort].members, together)


def _choose_for(job: Job, data: Dataset, study: Study) -> Strategy[tuple[list[Trial], list[Trial]]]:
    selection_share = study.share / 3 if job.select_features else 0.0
    study = structs.replace(study, share=study.share - selection_share)
    trials, best = yield from (single.run if job.search == "auto" else _named_search)(job, data, study)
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
    return [winners.get((t.candidate, t.targets), t) if t.full else t for t in distinct(trials)], best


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
