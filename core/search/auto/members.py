"""The default search: members learn their kernels side by side, and held-out errors weigh them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from svmfleet.core.candidate import Candidate, Trial
from svmfleet.core.data import Dataset, Ints
from svmfleet.core.folds import Split, fold_kind
from svmfleet.core.jobs.job import Job
from svmfleet.core.learning.fits import in_cells
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.search.auto.evolve import EVOLVED, evolve
from svmfleet.core.search.auto.recipes import EFFORTS, OWN_KINDS, Pantry
from svmfleet.core.search.judge import MOST_FOLDS, Contender, Judge, Verdict
from svmfleet.core.search.ranges import some_rows
from svmfleet.core.search.registry import MAX_BUDGET
from svmfleet.core.search.scoring import progress
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.excerpts import EXCERPT, evenly, excerpt, rows_in_a_task
from svmfleet.core.tasks.types import Learn, Learned, Study, Within

_LEARNING_ROWS = 30_000  # of a large table, neighbourhoods are found among this many
_FEW_ROWS = 150  # a kernel can learn so few by heart, so it is judged on rows that it never saw
_SMO_TOLERANCE = 1e-2
_LEAST_TUBE = 0.02  # under it the noise is so low that least squares does as well, far sooner
_RECENCY = (1.0, 1.0), (0.1, 1.0), (0.01, 4.0)  # the oldest row's weight, and the power by which it rises
_GAINS = (0.003, 0.015)  # of the error, by which cells twice as large must gain to earn each further size


@dataclass(frozen=True)
class Entry:
    """A member to try."""

    candidate: Candidate
    targets: tuple[int, ...]
    origin: str
    variants: int = MAX_BUDGET  # the most trials that it may make


def run(job: Job, data: Dataset, study: Study, rows: Ints) -> Strategy[tuple[list[Trial], Verdict | None]]:
    """Every trial, and the blend; none if no member could be judged. `rows` are the scope's."""
    search = _Search(job, data, study, rows)
    entries = search.first_entries()
    left = (job.budget or MAX_BUDGET) - sum(entry.variants for entry in entries)
    evolves = search.reach.evolves and left > 0
    share = study.share / (len(entries) + evolves * min(left, EVOLVED))

    def child(candidate: Candidate, origin: str) -> Strategy[list[Contender]]:
        return search.try_out(Entry(candidate, study.problem.targets, origin, 1), share, essential=False)

    branches = [search.try_out(entry, share, essential=True) for entry in entries]
    if evolves:
        branches.append(evolve(study, search.pantry, search.judge, child, left))
    contenders = [contender for some in (yield from gather(branches)) for contender in some]
    most = 1 if not job.blend else search.reach.large_members if search.large else search.reach.members
    verdict = search.judge.blend(contenders, most, together=job.outputs == "shared-params")
    trials = [contender.trial for contender in contenders]
    if verdict and search.large and job.cells is None and len(search.reach.cells) > 1:
        return (yield from search.sized(verdict, contenders, spare=left > evolves * EVOLVED))
    return trials, verdict


class _Search:
    def __init__(self, job: Job, data: Dataset, study: Study, rows: Ints) -> None:
        self._job, self._data, self._study, self.reach = job, data, study, EFFORTS[job.effort]
        base = study.space.base
        if job.cells is None:
            base = structs.replace(base, cells=self.reach.cells[0] * (len(rows) > self.reach.exact_rows))
        self._small = len(rows) <= _FEW_ROWS
        self.large = in_cells(base, len(rows))
        sample = max(self.reach.pilot_rows, 8 * base.cells) if self.large else 0
        self.judge = Judge(data, study, rows, closed=not self.large, sample=sample)
        some = some_rows(rows)
        base = base if self.large else structs.replace(base, cells=0)
        self.pantry = Pantry(job, data, base, data.x[some], study.problem.y(data, some))
        self._excerpt = None
        if self.large:
            self._excerpt = excerpt(data, evenly(rows, min(_LEARNING_ROWS, rows_in_a_task(data))), rows[:0])

    def first_entries(self) -> list[Entry]:
        """As many as the budget allows, the most useful first."""
        job, reach, everything = self._job, self.reach, self._study.problem.targets
        kinds = reach.class_kinds if self._data.classes else reach.kinds
        if self._small:
            kinds += ("one width",)
        if self.large:
            kinds = reach.large_kinds
        if self.large and reach.large_members > 1 and fold_kind(self._data).forward:
            kinds += ("linear",)  # later times drift from the training rows, where a curved kernel fades
        groups = [(everything, kinds)]
        if job.outputs == "separate":
            groups = [((target,), kinds) for target in everything]
        elif not job.outputs and job.metric != "mahalanobis" and 1 < len(everything) <= reach.own_kernels:
            groups += [
                ((target,), tuple(kind for kind in kinds if kind in OWN_KINDS)) for target in everything
            ]
        ranked = []
        for targets, own in groups:
            named = self.pantry.candidates(own, targets, reach.blocks).items()
            for place, (candidate, name) in enumerate(named):
                for oldest, power in _RECENCY[: None if job.recency else 1]:
                    weighted = structs.replace(candidate, oldest_weight=oldest, weight_power=power)
                    ranked.append((place if job.outputs else 0, Entry(weighted, targets, name)))
        entries, left = [], job.budget or MAX_BUDGET
        if job.outputs == "separate":  # as with any search, each target has the budget
            left *= len(everything)
        for place, (_, entry) in enumerate(sorted(ranked, key=lambda pair: pair[0])):
            wanted = len(list(self._variants(entry.candidate, entry.targets)))
            if granted := min(wanted, left, max(left - (len(ranked) - place - 1), 1)):
                entries.append(replace(entry, variants=granted))
                left -= granted
        return entries

    def try_out(self, entry: Entry, share: float, essential: bool) -> Strategy[list[Contender]]:
        """A contender a variant. If `essential`, a kernel that was learned in time is judged after it."""
        judge = self.judge
        folds = (
            judge.folds
            if (self.reach.committees or self._small) and judge.closed and len(judge.folds) <= MOST_FOLDS
            else []
        )
        splits = [self._study.scope, *(fold.split for fold in folds)]
        contenders, *by_fold = yield from gather(self._learned(entry, split, essential) for split in splits)
        if by_fold and all(len(some) == len(contenders) for some in by_fold):
            contenders = [
                judge.committee(whole, own, self.reach.committees)
                for whole, *own in zip(contenders, *by_fold, strict=True)
            ]
        elif by_fold and not MODELS[entry.candidate.model(self._job.model)].least_squares:
            contenders = []  # it was skipped on some fold, where it had learned the rows by heart
        yield progress(self._data, self._study, entry.targets, [c.trial for c in contenders], share)
        return contenders

    def _learned(self, entry: Entry, split: Split, essential: bool) -> Strategy[list[Contender]]:
        problem = self._study.problem.about(entry.targets, entry.candidate)
        task = Learn(problem, EXCERPT if self._excerpt else split, entry.candidate)
        learned: Learned | None
        (learned,) = yield [Within(self._excerpt, task) if self._excerpt else task]
        if learned is None:
            return []
        contend = partial(
            self.judge.contend, targets=entry.targets, origin=entry.origin, freedom=learned.freedom
        )
        if MODELS[problem.model].least_squares:
            contend = partial(contend, essential=essential)
        elif self._job.any_model and learned.candidate.epsilon < _LEAST_TUBE:
            return []
        else:
            contend = partial(contend, tolerance=_SMO_TOLERANCE)
        variants = list(self._variants(learned.candidate, entry.targets))[: entry.variants]
        return [contender for contender in (yield from gather(map(contend, variants))) if contender]

    def _variants(self, candidate: Candidate, targets: tuple[int, ...]) -> Iterator[Candidate]:
        """The likelihood takes rows as independent and targets as equally noisy. If not, C may differ."""
        yield candidate
        if fold_kind(self._data).forward or (len(targets) > self.reach.own_kernels > 0 and not self.large):
            yield structs.replace(candidate, C=candidate.C / 8)
        if self._small and self.judge.closed and candidate.recipe and not candidate.recipe.curved:
            yield structs.replace(candidate, C=candidate.C * 1e-6)  # all but the mean, for a table of noise

    def sized(
        self, verdict: Verdict, contenders: Sequence[Contender], spare: bool
    ) -> Strategy[tuple[list[Trial], Verdict]]:
        """Larger cells cost much more, so they are taken as far as the heaviest member gains by them."""
        trials, sizes = [contender.trial for contender in contenders], self.reach.cells
        small = next(contender for contender in contenders if contender.trial is verdict.members[0])
        larger = structs.replace(small.trial.candidate, cells=sizes[1])
        trying = self.judge.contend(larger, small.trial.targets, "larger cells", small.freedom)
        if not spare or (large := (yield from trying)) is None:
            return trials, verdict
        yield progress(self._data, self._study, large.trial.targets, [large.trial], 0)
        before, after = self.judge.charged_error(small), self.judge.charged_error(large)
        size = sizes[sum(after**0.5 < (1 - gain) * before**0.5 for gain in _GAINS)]
        members = [
            structs.replace(t, candidate=structs.replace(t.candidate, cells=size)) for t in verdict.members
        ]
        return [*trials, large.trial], replace(verdict, members=members)
