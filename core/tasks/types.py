"""The units of work. A task is a pure function of the data set and of its own fields."""

from typing import Literal

from msgspec import Struct

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem, Status, Trial
from svmfleet.core.data import Floats
from svmfleet.core.folds import Split
from svmfleet.core.model import Expansion
from svmfleet.core.search.space import Space

Setting = bool | int | float | str


class Study(Struct, frozen=True):
    """One search: what it varies, how a candidate is scored, and how many it may ask for."""

    problem: Problem
    space: Space
    metric: str = "nmse"
    scope: Split = Split()  # the search sees only this split's training rows
    folds: int = 5
    repeats: int = 1
    sample: int = 0  # screen on about this many rows; 0 for all
    screen_folds: int = 0  # screen on only this many of the folds; 0 for all
    tolerance: float = TOLERANCE
    budget: int = 200
    seed: tuple[int, ...] = (0,)  # the job's seed, then the path to this study
    origin: str = ""
    share: float = 1.0  # of the job's progress bar


class Score(Struct, frozen=True, tag=True):
    """Fit candidates on one split's training rows and judge them on its validation rows."""

    problem: Problem
    split: Split
    candidates: tuple[Candidate, ...]
    metric: str
    tolerance: float = TOLERANCE
    essential: bool = False  # runs even after the job's time limit


class Scored(Struct, frozen=True, eq=False, tag=True):
    statuses: tuple[Status, ...]
    steps: tuple[int, ...]
    sums: Floats  # (candidates, targets, statistics), which add up over folds


class Fit(Struct, frozen=True, tag=True):
    """Fit one candidate on a split's training rows; keep the model, or its validation predictions."""

    problem: Problem
    split: Split
    candidate: Candidate
    keep: Literal["model", "model and relevance", "predictions"] = "model"
    essential: bool = True
    tolerance: float = TOLERANCE
    step_limit: int = 0  # for each target or pair of classes; 0 for the solver's own


class Fitted(Struct, frozen=True, eq=False, tag=True):
    status: Status
    expansion: Expansion | None = None
    relevance: Floats | None = None  # (features,) how far shuffling each moves the scaled predictions
    predictions: Floats | None = None  # (validation rows, targets)
    baselines: Floats | None = (
        None  # (2, validation rows, targets): a constant's predictions and a linear model's
    )
    steps: int = 0


class Weigh(Struct, frozen=True, tag=True):
    """Find a width per feature for a radial kernel, from about `rows` of a split's training rows."""

    problem: Problem
    split: Split
    candidate: Candidate  # where to start; the widths are shrunk towards its own
    rows: int
    essential: bool = False


class Weighed(Struct, frozen=True, tag=True):
    widths: tuple[float, ...]  # () if there were too few rows
    support: float  # the log of how much better the data favour these widths than the candidate's


class Run(Struct, frozen=True, eq=False, tag=True):
    """Drive a small strategy, such as a BFS region or an island's epoch, where the data is."""

    routine: str  # a key of search.registry.ROUTINES
    study: Study
    settings: dict[str, Setting] = {}
    state: Floats | None = None  # the routine's own, such as a population with its losses
    essential: bool = False


class Ran(Struct, frozen=True, eq=False, tag=True):
    trials: tuple[Trial, ...] = ()
    state: Floats | None = None
    asked: int = 0  # how much of the study's budget it used
    cut_short: bool = False  # by the time limit; such a result is not reproducible, so never stored


Task = Score | Fit | Weigh | Run
TaskResult = Scored | Fitted | Weighed | Ran
