"""auto for one model that the user has partly fixed. It takes a richer one only where the folds favour it."""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import TOLERANCE, Candidate, Preprocessing, Recipe, Trial, best_trial, least
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Split
from svmfleet.core.jobs.job import Job
from svmfleet.core.kernels import KERNELS
from svmfleet.core.preprocessing import fit_transform
from svmfleet.core.search.auto.climb import moved
from svmfleet.core.search.auto.screening import Screening, clearly_better
from svmfleet.core.search.ranges import parameters, some_rows
from svmfleet.core.search.registry import MAX_BUDGET, SEARCHES, parse_settings
from svmfleet.core.search.space import WIDTH, Axis, Space
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Learn, Learned, Study

# By how many standard errors a richer model must win.
_FOR_FAMILY, _FOR_WIDTHS, _FOR_SEPARATE = 0.25, 0.5, 1.5
_LEAST_FREEDOM = 1.0  # widths that settle fewer parameters are not worth a climb
_ROWS_A_WIDTH = 50  # with fewer, widths that have seen the validation rows flatter the score
_FINALISTS = 3

# The first grids, in powers of two from the middle of the default ranges. Accuracy is flat in
# places, so a climb on it must start nearer its goal.
_GRID: dict[str, Sequence[float]] = {"gamma": (-1, 1), "C": (-1, -4), "epsilon": (1,)}
_PROBES: dict[str, Sequence[float]] = {"gamma": (5, 8), "C": (-2,), "epsilon": (1,)}  # for fine detail
_CLASS_GRID: dict[str, Sequence[float]] = {"gamma": (-4, -2, 0, 2, 4), "C": (-4, -2, 0, 3)}


def run(job: Job, data: Dataset, study: Study) -> Strategy[tuple[list[Trial], list[Trial]]]:
    """Every trial, and the winners: one, or one a target."""
    screening = Screening(job, data, structs.replace(study, budget=job.budget or MAX_BUDGET))
    families = yield from _families(screening)
    if not families:  # the budget or the time allowed no screening, or nothing converged
        final = yield from _in_full(screening, screening.starts(study.space.base, {}))
        return screening.trials, [final] if final else []
    winners = [_simplest(families, _FOR_FAMILY)]
    if screening.reach.richer:
        shared = yield from _with_widths(screening, winners[0], families)
        winners = yield from _by_target(screening, shared, families)
    parts = screening.divide(len(winners), 1.0, keep=0)
    finals = yield from gather(_finish(*pair, screening.trials) for pair in zip(parts, winners, strict=True))
    screening.collect(parts)
    return screening.trials, [trial for trial in finals if trial] if all(finals) else []


def _families(screening: Screening) -> Strategy[list[Trial]]:
    """The best of each kernel with each preprocessing, the simplest first."""
    job, base = screening.job, screening.study.space.base
    given = {axis.name for axis in job.params}
    kernels = (
        [job.kernel] if job.kernel else [k for k in screening.reach.kernels if given <= {*parameters(job, k)}]
    )
    others = [
        structs.replace(base, kernel=k, preprocessing=how)
        for k in kernels
        for how in _preprocessings(screening)
    ]
    grid = _CLASS_GRID if screening.data.classes else _GRID
    # A quick search lets the first grid decide between the families, and climbs once.
    leaders = [base] if screening.reach.richer else others
    (lead,) = screening.divide(1, 0.8 if leaders == others else 0.15)
    starts = [start for each in leaders for start in lead.starts(each, grid)]
    first = yield from lead.climb(base.kernel, starts, probes=lead.starts(base, _PROBES))
    screening.collect([lead])
    if leaders == others:
        return [first] if first else []

    def follow(part: Screening, family: Candidate) -> Strategy[Trial | None]:
        if family == base:
            return first
        if (
            first
            and KERNELS[family.kernel].radial
            and family.preprocessing.scale_x == base.preprocessing.scale_x
        ):
            # The Matérn kernel tends to want a smaller gamma and a larger C than RBF does.
            starts = part.starts(family, {"C": (0, 3), "gamma": (0, -2)}, first.candidate)
            return (yield from part.climb(_name(family), starts[:: max(len(starts) - 1, 1)]))
        return (yield from part.climb(_name(family), part.starts(family, grid)))

    parts = screening.divide(len(others), 0.45)
    bests = yield from gather(map(follow, parts, others))
    screening.collect(parts)
    return [best for best in bests if best]


def _preprocessings(screening: Screening) -> list[Preprocessing]:
    data, plain = screening.data, screening.study.space.base.preprocessing
    if screening.job.preprocessing or _gamma_is_chosen(screening.job):
        return [plain]
    unskew = structs.replace(plain, unskew=True)
    # A series that trends looks skewed, and compressing its tail would hide where it is going.
    x = data.x[some_rows(screening.rows)]
    skewed = data.time is None and fit_transform(x, data.categorical, (), unskew).knee.any()
    return [plain, *[structs.replace(plain, scale_x="minmax")] * bool(data.classes), *[unskew] * bool(skewed)]


def _gamma_is_chosen(job: Job) -> bool:
    """The user named its values, whose meaning other widths or another scaling would change."""
    return any(axis.name == "gamma" and (axis.values or axis.fixed) for axis in job.params)


def _simplest(trials: Sequence[Trial], errors: float) -> Trial:
    """The first that the best of them does not clearly beat."""
    return next(trial for trial in trials if not clearly_better(least(trials), trial, errors))


def _with_widths(screening: Screening, best: Trial, rivals: Sequence[Trial]) -> Strategy[Trial]:
    """`best`, or the best radial kernel among `rivals` with a width per feature."""
    features = screening.data.x.shape[1]
    radial = least(trial for trial in rivals if KERNELS[trial.candidate.kernel].radial)
    if radial is None or radial.candidate.preprocessing.pca or _gamma_is_chosen(screening.job):
        return best
    if features < 2 or screening.budget < 3:
        return best
    plain = radial.candidate
    scope = screening.study.scope
    (widths,) = yield from _weigh(screening, plain, [scope], _LEAST_FREEDOM)
    if widths == plain.widths:
        return best
    (part,) = screening.divide(1, 0.3)
    found = yield from part.climb("widths", [structs.replace(plain, widths=widths)])
    screening.collect([part])
    if found is None or not clearly_better(found, best, _FOR_WIDTHS):
        return best
    if min(len(screening.rows), screening.reach.sample) < _ROWS_A_WIDTH * features:
        scorer = screening.scorer("widths", 1, 0.0)
        by_fold = yield from _weigh(screening, plain, scorer.splits, 0.0)
        fair = yield from scorer.score_by_fold([structs.replace(found.candidate, widths=w) for w in by_fold])
        if fair is None or not clearly_better(fair, best, _FOR_WIDTHS):
            return best
    return found


def _weigh(
    screening: Screening, candidate: Candidate, splits: Sequence[Split], freedom: float
) -> Strategy[list[tuple[float, ...]]]:
    """For each split, the widths that its training rows favour, or else the candidate's own."""
    recipe = Recipe(trend=False, block=384, blocks=screening.reach.blocks)
    start = Candidate(dropped=candidate.dropped, preprocessing=candidate.preprocessing, recipe=recipe)
    results: list[Learned | None] = yield [Learn(screening.study.problem, split, start) for split in splits]
    found = [np.array(r.candidate.widths if r and r.freedom >= freedom else ()) for r in results]
    # Scaled so that gamma means what it did: the mean of the squared distances stays.
    return [tuple((w * np.mean(w**-2.0) ** 0.5).tolist()) if w.size else candidate.widths for w in found]


def _by_target(screening: Screening, shared: Trial, families: list[Trial]) -> Strategy[list[Trial]]:
    """`shared`, or a trial a target if any target clearly does better with parameters of its own."""
    job, targets = screening.job, shared.targets
    if job.outputs or job.metric == "mahalanobis" or not 1 < len(targets) <= screening.budget // 4:
        return [shared]

    def alone(part: Screening, place: int) -> Strategy[Trial | None]:
        origin = f"target {targets[place] + 1}"
        scorer = part.focus((targets[place],)).scorer(origin, 1, 0.0)
        (start,) = yield from scorer.score([shared.candidate])
        yield from part.record(scorer)
        if start is None or start.status != "ok":
            return None
        # With a few targets there is time for the best of each kernel, which may suit one of them far better.
        few = len(targets) <= part.reach.own_widths
        kernels = {t.candidate.kernel for t in families if few and KERNELS[t.candidate.kernel].radial}
        leads = [least([t for t in families if t.candidate.kernel == kernel]) for kernel in sorted(kernels)]
        own = [start]
        for candidate in dict.fromkeys([shared.candidate, *(lead.candidate for lead in leads if lead)]):
            own.append((yield from part.climb(origin, [candidate], 0.3)) or start)
        better = [trial for trial in own if clearly_better(trial, start, _FOR_SEPARATE)]
        best = _simplest(better or [start], _FOR_FAMILY)
        return (yield from _with_widths(part, best, own)) if few else best

    parts = screening.divide(len(targets), 0.7, keep=len(targets))
    bests = [best for best in (yield from gather(map(alone, parts, range(len(targets))))) if best]
    screening.collect(parts)
    differ = len(bests) == len(targets) and any(best.candidate != shared.candidate for best in bests)
    return bests if differ else [shared]


def _finish(screening: Screening, winner: Trial, screened: list[Trial]) -> Strategy[Trial | None]:
    """Refine a screened winner, then solve it in full."""
    reach = screening.focus(winner.targets).reach
    if reach.evolve:
        winner = yield from _evolved(screening, winner)
    if reach.polish:
        winner = (yield from _polished(screening, "polish", [winner.candidate], reach.polish)) or winner
    if len(screening.rows) > 1.5 * reach.sample:
        # More rows support a narrower kernel. One fold of a large table is a steady enough judge.
        starts = screening.starts(winner.candidate, {"gamma": (0, 1)}, winner.candidate)
        more = {"sample": 8 * reach.sample, "screen_folds": 1}
        winner = (yield from _polished(screening, "more rows", starts, (1,), **more)) or winner
    rivals = sorted((t for t in screened if t.targets == winner.targets), key=lambda trial: trial.loss)
    final = yield from _in_full(screening, [trial.candidate for trial in [winner, *rivals[:_FINALISTS]]])
    # If the time ran out first, the screening has to decide.
    return final if any(trial.full for trial in screening.trials) else winner


def _in_full(screening: Screening, finalists: list[Candidate]) -> Strategy[Trial | None]:
    """The first of them that converges on all rows and folds at full tolerance."""
    scorer = screening.scorer("finalist", _FINALISTS, 1.0, sample=0, repeats=1, tolerance=TOLERANCE)
    for finalist in dict.fromkeys(finalists):
        if not best_trial(scorer.trials):
            yield from scorer.score([finalist])
    yield from screening.record(scorer)
    return best_trial(scorer.trials)


def _polished(
    screening: Screening, origin: str, starts: list[Candidate], steps: Sequence[float], **changes: object
) -> Strategy[Trial | None]:
    (part,) = screening.divide(1, 0.5)
    found = yield from part.climb(origin, starts, 1.0, steps, (), **changes)
    screening.collect([part])
    return found


def _evolved(screening: Screening, winner: Trial) -> Strategy[Trial]:
    """The island GA, within a factor of four of each parameter and of two of each width."""
    candidate = winner.candidate
    axes = [_around(axis, candidate) for axis in screening.axes(candidate)]
    axes += [Axis(WIDTH, width / 2, width * 2) for width in candidate.widths if len(candidate.widths) <= 32]
    space, (part,) = Space(candidate, tuple(axes)), screening.divide(1, 0.6)
    study = structs.replace(part.scorer("islands", part.reach.evolve, 1.0).study, space=space)
    if study.budget >= 100:
        part.trials += yield from SEARCHES["ga"].run(
            part.data, study, parse_settings("ga", {}, space, study.budget)
        )
        part.budget, part.share = part.budget - study.budget, 0.0
    screening.collect([part])
    best = least(part.trials)
    return best if best and clearly_better(best, winner, _FOR_SEPARATE) else winner


def _around(axis: Axis, candidate: Candidate) -> Axis:
    low, high = (moved(candidate, axis, steps).value(axis.name) for steps in (-2, 2))
    return axis if axis.values else structs.replace(axis, low=low, high=high)


def _name(family: Candidate) -> str:
    how = family.preprocessing
    return family.kernel + ", unskewed" * how.unskew + ", minmax" * (how.scale_x == "minmax")
