"""The means of auto for one model: how far each effort goes, and cheap searches that draw on one budget."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Trial
from svmfleet.core.data import Dataset
from svmfleet.core.folds import fold_kind, split_rows
from svmfleet.core.jobs.job import Effort, Job
from svmfleet.core.kernels import parameter_table
from svmfleet.core.search.auto.climb import climb, moved
from svmfleet.core.search.budget import shares
from svmfleet.core.search.ranges import job_space, parameters
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.search.space import Axis, Space
from svmfleet.core.strategy import Note, Strategy
from svmfleet.core.tasks.types import Study


@dataclass(frozen=True, kw_only=True)
class Climbing:
    """How far an effort goes."""

    kernels: tuple[str, ...]  # the simplest first
    richer: bool  # whether to climb each family, and to try widths and separate targets
    sample: int  # screen on at most this many rows
    repeated_rows: int = 0  # repeat the folds until about this many rows are judged
    tolerance: float
    steps: tuple[float, ...]  # of a climb that compares models, in powers of two
    polish: tuple[float, ...] = ()  # of the winner's last climb
    gain: float  # a climb goes on while each move lowers the error by this share
    c_top: float  # times the top of C's default range; the largest values are by far the slowest
    blocks: int = 0  # the neighbourhoods that widths are learned on
    own_widths: int = 0  # with up to this many targets, each may get widths of its own
    evolve: int = 0  # candidates for a last search by the island GA


EFFORTS: dict[Effort, Climbing] = {
    "quick": Climbing(
        kernels=("rbf",), richer=False, sample=2000, tolerance=3e-2, steps=(2, 1), gain=0.01, c_top=1 / 8
    ),
    "normal": Climbing(
        kernels=("linear", "rbf", "matern"),
        richer=True,
        sample=2500,
        repeated_rows=500,
        tolerance=1e-2,
        steps=(2,),
        polish=(1,),
        gain=0.005,
        c_top=8,
        blocks=4,
        own_widths=4,
    ),
    "thorough": Climbing(
        kernels=("linear", "rbf", "matern", "poly"),
        richer=True,
        sample=8000,
        repeated_rows=3000,
        tolerance=1e-2,
        steps=(2, 1),
        polish=(0.5,),
        gain=0.001,
        c_top=32,
        blocks=12,
        own_widths=64,
        evolve=600,
    ),
}

_CLIMB_BUDGET = 100  # seldom reached
_MOST_REPEATS = 4
_FEW_ROWS = 60
_LEAST_GAIN = 0.01  # of the error: a gain that is steady but tiny does not pay for a richer model


class Screening:
    """Works on one group of targets. It keeps its trials, and what is left of its budget and progress."""

    def __init__(self, job: Job, data: Dataset, study: Study) -> None:
        self.job, self.data, self.study, self.reach = job, data, study, EFFORTS[job.effort]
        self.rows, _ = split_rows(data, study.scope)
        self.trials: list[Trial] = []
        self._spaces: dict[Candidate, Space] = {}
        self.budget, self.share = study.budget, study.share

    def divide(self, count: int, part: float, keep: int = 1) -> list["Screening"]:
        """Screenings to run side by side on a part of what is left. Give them back to `collect`."""
        budgets = shares(max(min(math.ceil(part * self.budget), self.budget - keep), 0), count)
        share = self.share * part
        self.budget, self.share = self.budget - sum(budgets), self.share - share
        studies = [structs.replace(self.study, budget=budget, share=share / count) for budget in budgets]
        return [Screening(self.job, self.data, study) for study in studies]

    def collect(self, parts: Sequence["Screening"]) -> None:
        for part in parts:
            self.trials += part.trials
            self.budget, self.share = self.budget + part.budget, self.share + part.share

    def focus(self, targets: tuple[int, ...]) -> "Screening":
        self.study = structs.replace(self.study, problem=structs.replace(self.study.problem, targets=targets))
        return self

    def scorer(self, origin: str, budget: int, part: float, **changes: object) -> Scorer:
        """One that screens, unless `changes` to its study say otherwise. Give it back to `record`."""
        data, reach = self.data, self.reach
        shuffled = fold_kind(data).shuffled
        repeats = min(max(round(reach.repeated_rows / len(self.rows)), 1), _MOST_REPEATS) if shuffled else 1
        cheap = {
            "sample": reach.sample,
            "repeats": repeats,
            "tolerance": reach.tolerance,
        }
        own = {"origin": origin, "budget": min(budget, self.budget), "share": self.share * part}
        return Scorer(data, structs.replace(self.study, **cheap | own | changes))

    def record(self, scorer: Scorer) -> Strategy[None]:
        study = scorer.study
        self.trials += scorer.trials
        self.budget, self.share = self.budget - scorer.asked, self.share - study.share
        yield Note(advance=study.share * (1 - scorer.asked / max(study.budget, 1)))

    def climb(
        self,
        origin: str,
        starts: Sequence[Candidate],
        part: float = 1.0,
        steps: Sequence[float] = (),
        probes: Sequence[Candidate] = (),
        **changes: object,
    ) -> Strategy[Trial | None]:
        scorer = self.scorer(origin, _CLIMB_BUDGET, part, **changes)
        best = yield from climb(
            scorer, self.axes(starts[0]), starts, steps or self.reach.steps, self.reach.gain, probes
        )
        yield from self.record(scorer)
        return best

    def axes(self, base: Candidate) -> list[Axis]:
        """The user's as given; the default ones wider, so that a climb can go past their ends."""
        given = {axis.name for axis in self.job.params}
        return [axis if axis.name in given else self._wider(axis) for axis in self._space(base).axes]

    def starts(
        self, base: Candidate, offsets: dict[str, Sequence[float]], near: Candidate | None = None
    ) -> list[Candidate]:
        """A small grid of steps from the middle of the ranges, or from the parameters of `near`."""
        space = self._space(base)
        starts = [space.at([0.5] * len(space.axes))]
        if near is not None:
            starts = [
                starts[0].with_values({name: near.value(name) for name in parameters(self.job, base.kernel)})
            ]
        for axis in self.axes(base):
            starts = [moved(start, axis, steps) for start in starts for steps in offsets.get(axis.name, [0])]
        return list(dict.fromkeys(starts))

    def _wider(self, axis: Axis) -> Axis:
        below, above = parameter_table()[axis.name].wider
        above *= self.reach.c_top if axis.name == "C" else 1
        return structs.replace(axis, low=axis.low / below, high=axis.high * above)

    def _space(self, base: Candidate) -> Space:
        family = Candidate(base.kernel, preprocessing=base.preprocessing)
        if family not in self._spaces:
            self._spaces[family] = job_space(
                self.job, self.data, self.rows, self.study.problem.targets, family
            )
        return structs.replace(self._spaces[family], base=base)


def clearly_better(richer: Trial | None, simpler: Trial, errors: float) -> bool:
    """Whether it wins by that many standard errors of the paired differences between folds."""
    if richer is None:
        return False
    gains = np.subtract(simpler.fold_losses, richer.fold_losses)
    gains = gains[np.isfinite(gains)]
    # Repeats judge the same rows again, so they do not shrink the standard error.
    spread = gains.std(ddof=1) / min(len(gains), 5) ** 0.5 if len(gains) > 1 else 0.0
    luck = 1 + _FEW_ROWS / richer.rows  # the fewer the rows, the more of a search's gain is chance
    least_gain = _LEAST_GAIN * max(2 * errors, 1) * simpler.error
    return bool(simpler.loss - richer.loss > max(errors * luck * spread, least_gain))
