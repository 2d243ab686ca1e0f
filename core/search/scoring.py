"""How a strategy turns candidates into trials: Score tasks out, pooled criteria back, within a budget."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import TOLERANCE, Candidate, Status, Trial, by_kernel, least
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import EVERY_FOLD, Cut, Split, fold_count, fold_kind, split_rows
from svmfleet.core.metrics import METRICS, Reference, mean_of_known
from svmfleet.core.model_kinds import MODELS
from svmfleet.core.strategy import Note, Strategy, gather
from svmfleet.core.tasks.types import Ran, Run, Score, Scored, Study

Routine = Callable[[Dataset, Run], Strategy[Ran]]

# Both limits depend on the job alone, never on the fleet, so that the tasks do too.
RUN_CELLS = 400  # past this many rows × targets, a Run's Score tasks are sent out one by one
_TASK_CELLS = (
    20_000  # candidates with different kernels share a task up to this many rows × targets × candidates
)

_MANY_FOLDS = 8  # from this many, one factor of all the rows is much quicker than one a fold
_SMALL = 300  # past this many rows, a cell costs more the more there are
_FEW_KERNELS = 4  # a batch with fewer is cut finer, so that it keeps more threads busy
_HEATS = (0.2, 0.4)  # shares of the splits after which a race drops the candidates that are behind
_DOUBT = 0.25  # behind: by this share of the rival's error ÷ the root of the rows judged


class Scorer:
    """Scores each candidate of one study once. Asking again is free of work but counts against the budget."""

    def __init__(self, data: Dataset, study: Study, *, essential: bool = False) -> None:
        self.study = study
        self.asked = 0
        self.cut_short = False
        self._data, self._essential = data, essential
        self._known: dict[Candidate, Trial] = {}
        rows, _ = split_rows(data, study.scope)
        folds = fold_count(data, rows, study.folds, study.scope.gap)
        sample = study.sample if study.sample < len(rows) else 0
        used = range(folds)[-study.screen_folds :]  # the last, which in time have the most training rows
        whole = len(used) == folds and not sample
        if whole and folds >= _MANY_FOLDS and _has_closed_form(data, study):
            used = range(EVERY_FOLD, 0)
        cuts = [Cut(folds, index, repeat, sample) for repeat in range(study.repeats) for index in used]
        self.splits = [study.scope.cut(cut) for cut in cuts]
        self._rows = sample or len(rows)
        self._rows_a_split = self._rows / folds
        self._full = study.tolerance <= TOLERANCE and whole
        self._reference = Reference(study.problem.y(data, rows), data.classes)

    @property
    def spent(self) -> bool:
        """The budget or the time is used up."""
        return self.cut_short or self.asked >= self.study.budget

    @property
    def trials(self) -> list[Trial]:
        """The distinct trials, in the order first asked for."""
        return list(self._known.values())

    def ran(self, state: Floats | None = None) -> Ran:
        return Ran(tuple(self._known.values()), state, self.asked, self.cut_short)

    def losses(self, candidates: Sequence[Candidate]) -> Strategy[Floats]:
        """A loss a candidate; infinite for one that failed, or that the budget or the time left unscored."""
        trials = yield from self.score(candidates)
        return np.array([math.inf if trial is None else trial.loss for trial in trials])

    def score(
        self, candidates: Sequence[Candidate], rival: Trial | None = None
    ) -> Strategy[list[Trial | None]]:
        """A trial a candidate; None for one that the budget or the time left unscored.

        Given a `rival` from this scorer, one that falls behind it on the first splits is not run on the rest.
        """
        allowed = [] if self.spent else candidates[: self.study.budget - self.asked]
        self.asked += len(allowed)
        new = [candidate for candidate in dict.fromkeys(allowed) if candidate not in self._known]
        batches = yield from gather(self._score_batch(batch, rival) for batch in self._batches(new))
        scored = {trial.candidate: trial for batch in batches for trial in batch}
        self.cut_short |= len(scored) < len(new)
        self._known.update((candidate, scored[candidate]) for candidate in new if candidate in scored)
        yield _note(self._data, self.study, [], len(allowed) - len(new))
        return [self._known.get(candidate) for candidate in candidates]

    def _batches(self, candidates: list[Candidate]) -> list[list[Candidate]]:
        """Candidates with one kernel stay together; on small tables several kernels share a task."""
        room = int(_TASK_CELLS / (self._rows * len(self.study.problem.targets) * max(self._rows / _SMALL, 1)))
        groups = [[candidates[place] for place in places] for places in by_kernel(candidates)]
        if len(groups) < _FEW_KERNELS:
            groups = [some for group in groups for some in _halves(group, room)]
        batches: list[list[Candidate]] = []
        for group in groups:
            if batches and len(batches[-1]) + len(group) <= room:
                batches[-1] += group
            else:
                batches.append(group)
        return batches

    def score_by_fold(self, candidates: Sequence[Candidate]) -> Strategy[Trial | None]:
        """Judge a way of making candidates, given the one that it made from each split's training rows."""
        folds = yield from self._solve(self.splits, [[candidate] for candidate in candidates])
        return self._trials(candidates[:1], folds)[0] if folds else None

    def _score_batch(self, batch: list[Candidate], rival: Trial | None) -> Strategy[list[Trial]]:
        """The splits come in heats, and after each only those that may still beat the rival go on."""
        count, trials = len(self.splits), []
        folds: list[Scored] = []
        for end in sorted({math.ceil(count * heat) for heat in (_HEATS if rival else ())} | {count}):
            splits = self.splits[len(folds) : end]
            more = yield from self._solve(splits, [batch] * len(splits))
            if not more:
                break
            folds += more
            so_far = self._trials(batch, folds)
            if rival is None or end == count:
                trials += so_far
                break
            going = [n for n, trial in enumerate(so_far) if not self._is_behind(trial, rival)]
            trials += [_beaten(trial) for n, trial in enumerate(so_far) if n not in going]
            batch, folds = [batch[n] for n in going], [_among(fold, going) for fold in folds]
            if not going:
                break
        yield _note(self._data, self.study, trials, len(trials))
        return trials

    def _is_behind(self, trial: Trial, rival: Trial) -> bool:
        """On the splits that it has run. One that failed goes on, and is listed with its reason."""
        run = len(trial.fold_losses)
        if not run:
            return False
        rows = min(run * self._rows_a_split, self._rows)
        deficit = (sum(trial.fold_losses) - sum(rival.fold_losses[:run])) / run
        # A count of wrong classes moves in whole rows, so it must be behind by its own standard error.
        doubt = math.sqrt(rival.error) if self._data.classes else _DOUBT * rival.error
        return deficit > doubt / math.sqrt(rows)

    def _solve(self, splits: list[Split], batches: list[list[Candidate]]) -> Strategy[list[Scored]]:
        """A batch on each split. Empty if the time ran out."""
        study = self.study
        results: list[Scored | None] = yield [
            Score(study.problem, split, tuple(batch), study.metric, study.tolerance, self._essential)
            for split, batch in zip(splits, batches, strict=True)
        ]
        return [result for result in results if result] if all(results) else []

    def _trials(self, batch: Sequence[Candidate], folds: list[Scored]) -> list[Trial]:
        study, metric = self.study, METRICS[self.study.metric]
        sums = np.stack([fold.sums for fold in folds])
        target_scores = metric.scores(sums.sum(axis=0), self._reference)
        sign = -1 if metric.higher_is_better else 1
        fold_losses = sign * mean_of_known(metric.scores(sums, self._reference)).T
        trials = []
        for n, score in enumerate(mean_of_known(target_scores).tolist()):
            status: Status = next((fold.statuses[n] for fold in folds if fold.statuses[n] != "ok"), "ok")
            if status == "ok" and not math.isfinite(score):
                status = "overflow"
            ok = status == "ok"
            trials.append(
                Trial(
                    candidate=batch[n],
                    targets=study.problem.targets,
                    status=status,
                    score=score if ok else math.nan,
                    loss=sign * score if ok else math.inf,
                    target_scores=tuple(target_scores[n].tolist() if ok else [math.nan] * sums.shape[2]),
                    fold_losses=tuple(fold_losses[n].tolist()) if ok else (),
                    steps=sum(fold.steps[n] for fold in folds),
                    rows=self._rows,
                    tolerance=study.tolerance,
                    full=self._full,
                    origin=study.origin,
                )
            )
        return trials


def generator(study: Study) -> np.random.Generator:
    """The study's own random numbers."""
    return np.random.default_rng((len(study.seed), *study.seed))  # numpy ignores a seed's trailing zeros


def part(study: Study, number: int, budget: int, origin: str | None = None) -> Study:
    """A child study with a seed of its own, and the share of the progress that its budget is worth."""
    return structs.replace(
        study,
        seed=(*study.seed, number),
        budget=budget,
        share=study.share * budget / max(study.budget, 1),
        origin=study.origin if origin is None else origin,
    )


def delegate(data: Dataset, run: Run, routine: Routine) -> Strategy[Ran]:
    """Have a worker drive `routine` or, on large data, drive it here so that its tasks spread out."""
    if len(data.y) * len(run.study.problem.targets) > RUN_CELLS:
        return (yield from routine(data, run))
    results: list[Ran | None] = yield [run]
    (ran,) = results
    if ran is None:
        return Ran(state=run.state, cut_short=True)
    yield _note(data, run.study, ran.trials, ran.asked)
    return ran


def distinct(trials: Iterable[Trial]) -> list[Trial]:
    """Without the repeats of parts that did not know of each other."""
    first: dict[tuple[object, ...], Trial] = {}
    for trial in trials:
        key = trial.candidate, trial.targets, trial.rows, trial.tolerance, trial.full
        first.setdefault(key, trial)
    return list(first.values())


def _has_closed_form(data: Dataset, study: Study) -> bool:
    """All folds then share one scaling of the rows. That barely flatters, whereas shared components might."""
    base = study.space.base
    exact = not (base.cells or base.preprocessing.pca or study.problem.balanced)
    return MODELS[study.problem.model].least_squares and fold_kind(data).partition and exact


def _halves(group: list[Candidate], room: int) -> list[list[Candidate]]:
    """Parts of at most 8 candidates, or `room`, in which those that differ in C alone stay neighbours."""
    if len(group) <= max(room, 8):
        return [group]
    group, middle = sorted(group, key=Candidate.solving_order), len(group) // 2
    return _halves(group[:middle], room) + _halves(group[middle:], room)


def _among(fold: Scored, places: list[int]) -> Scored:
    statuses, steps = tuple(fold.statuses[n] for n in places), tuple(fold.steps[n] for n in places)
    return Scored(statuses, steps, fold.sums[places])


def _beaten(trial: Trial) -> Trial:
    """A score on some of the folds does not compare with the others, so it is not kept."""
    unknown = (math.nan,) * len(trial.targets)
    return structs.replace(
        trial, status="beaten", score=math.nan, loss=math.inf, target_scores=unknown, fold_losses=()
    )


def progress(
    data: Dataset, study: Study, targets: tuple[int, ...], trials: Sequence[Trial], advance: float
) -> Note:
    if study.scope.cuts:  # one of the estimate's searches
        return Note(advance)
    best = least(trials)
    return Note(advance, len(trials), (best.loss, best.score) if best else None, targets, data.y.shape[1])


def _note(data: Dataset, study: Study, trials: Sequence[Trial], asked: int) -> Note:
    return progress(data, study, study.problem.targets, trials, study.share * asked / max(study.budget, 1))
