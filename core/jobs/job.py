"""What a user asks for, and what comes back."""

from typing import Literal

from msgspec import Struct

from svmfleet.core.candidate import Preprocessing, Trial
from svmfleet.core.data import Floats, Ints
from svmfleet.core.model import Predictor
from svmfleet.core.model_kinds import ModelName
from svmfleet.core.search.space import Axis
from svmfleet.core.tasks.types import Setting

Outputs = Literal["shared-params", "shared-bias", "separate"]
Effort = Literal["quick", "normal", "thorough"]


class Job(Struct, frozen=True):
    """None leaves a choice to the search."""

    model: ModelName = "eps-svr"
    kernel: str | None = None
    outputs: Outputs | None = None
    search: str = "auto"
    params: tuple[Axis, ...] = ()  # the user's own; other parameters get default ranges
    settings: dict[str, Setting] = {}
    metric: str = "nmse"
    folds: int = 5
    gap: int = 0  # time steps left out between the training and the validation rows
    preprocessing: Preprocessing | None = None
    balanced: bool = False
    recency: bool = False
    select_features: bool = False
    effort: Effort = "normal"
    budget: int | None = None
    time_limit: float | None = None  # seconds; whoever drives the job keeps the clock
    seed: int = 0
    estimate: bool = True
    any_model: bool = False  # auto may take other models than `model`
    blend: bool = False
    cells: int | None = None  # rows of a cell; 0 for one exact fit


class Estimate(Struct, frozen=True, eq=False):
    """Predictions for rows that took no part in any choice behind them. Matrices are (rows, targets)."""

    method: Literal["nested folds", "hold-out"]
    rows: Ints  # into the data set
    predicted: Floats
    constant: Floats  # baseline: the training rows' mean, or their commonest class
    linear: Floats  # baseline: ridge regression, or logistic regression's classes
    probabilities: Floats | None = None  # (rows, classes)
    logistic: Floats | None = None  # baseline: the same, from logistic regression
    search_scores: Floats | None = None  # for each row, its fold's own search score of each target


class Outcome(Struct, frozen=True, eq=False):
    trials: tuple[Trial, ...]  # in the canonical order: as asked for, part by part
    best: tuple[Trial, ...]  # one for each of the model's members
    score: float  # of the search, so optimistic
    target_scores: tuple[float, ...]
    model: Predictor
    estimate: Estimate | None = None
    notes: tuple[str, ...] = ()  # for the user: a best value on the edge of a range, failed candidates, ...
    wild: tuple[tuple[int, ...], ...] = ()  # for each target, the rows whose value was not learned from
