"""The units of work. A task is a pure function of the data set and of its own fields."""

from typing import Literal

from msgspec import Struct, structs

from svmfleet.core.candidate import TOLERANCE, Candidate, Problem, Status, Trial
from svmfleet.core.cells import Regions
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import Split
from svmfleet.core.model import Expansion
from svmfleet.core.search.space import Space
from svmfleet.core.tasks.self_contained import SelfContained
from svmfleet.core.transform import Transform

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
    """Fit one candidate on a split's training rows, and keep one of these:

    the model; its bare coefficients; its values for the validation rows; or, of the least-squares SVM, the
    value for each training row had that row, or its group or given fold, been left out. "standard scores" are
    the validation rows' class scores, less the training rows' centres and divided by their spread.
    """

    problem: Problem
    split: Split
    candidate: Candidate
    keep: Literal["model", "coefficients", "values", "left out", "standard scores"] = "model"
    essential: bool = True
    tolerance: float = TOLERANCE
    step_limit: int = 0  # for each target or pair of classes; 0 for the solver's own


class Coefficients(Struct, frozen=True, eq=False):
    """Of one cell, or of several one after another."""

    counts: Ints  # (cells,) of support vectors
    support: Ints
    coefficients: Floats  # (support vectors, values)
    bias: Floats  # (cells, values)


class Fitted(Struct, frozen=True, eq=False, tag=True):
    """Holds only its status if the kernel was unusable."""

    status: Status
    expansion: Expansion | None = None
    solution: Coefficients | None = None
    values: Floats | None = None  # (rows, values)
    steps: int = 0
    centres: Floats | None = None  # (classes,) of standard scores
    spread: float = 1.0


class Learn(Struct, frozen=True, tag=True):
    """Learn the kernel of a candidate's recipe from a split's training rows."""

    problem: Problem
    split: Split
    candidate: Candidate
    essential: bool = False


class Learned(Struct, frozen=True, tag=True):
    candidate: Candidate
    freedom: float  # about how many parameters were learned


class Guess(Struct, frozen=True, tag=True):
    """Predict a split's validation rows with the baselines."""

    problem: Problem
    split: Split
    essential: bool = False


class Guessed(Struct, frozen=True, eq=False, tag=True):
    # (2, validation rows, targets): a constant's predictions and a linear model's; for classes, probabilities
    baselines: Floats


class Within(SelfContained, frozen=True, eq=False, tag=True):
    """Run a task on an excerpt of the table, such as a sample to learn a kernel on."""

    data: Dataset
    task: Learn | Guess | Fit

    @property
    def essential(self) -> bool:
        return self.task.essential


class FitCells(SelfContained, frozen=True, eq=False, tag=True):
    """Run a Fit on each of some cells, and join the results."""

    rows: Ints  # of the table: each cell's training rows, and then those that it predicts
    data: Dataset  # those rows
    sizes: Ints  # (cells, 2) how many of each
    task: Fit

    @property
    def essential(self) -> bool:
        return self.task.essential

    def identity(self) -> object:
        return self.rows, self.data.y, self.data.weight, self.sizes, self.task


class Place(SelfContained, frozen=True, eq=False, tag=True):
    """Find the centres of about `count` cells, from a sample of the rows."""

    x: Floats
    transform: Transform
    gamma: float
    count: int
    essential: bool


class Placed(Struct, frozen=True, eq=False, tag=True):
    regions: Regions


class Route(SelfContained, frozen=True, eq=False, tag=True):
    """Find the cells that training rows are offered to, or that other rows consult."""

    rows: Ints
    x: Floats
    transform: Transform
    regions: Regions
    training: bool
    essential: bool

    def identity(self) -> object:
        return structs.replace(self, x=self.x[:0])


class Routed(Struct, frozen=True, eq=False, tag=True):
    cells: Ints  # of training rows, their offers
    weights: Floats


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


Task = Score | Fit | FitCells | Learn | Guess | Within | Place | Route | Run
TaskResult = Scored | Fitted | Learned | Guessed | Placed | Routed | Ran
_ANSWERS = {
    Score: Scored,
    Fit: Fitted,
    FitCells: Fitted,
    Learn: Learned,
    Guess: Guessed,
    Place: Placed,
    Route: Routed,
    Run: Ran,
}


def answers(result: object, task: Task) -> bool:
    """Whether it is the kind of result that the task gives."""
    return isinstance(result, _ANSWERS[type(task.task if isinstance(task, Within) else task)])
