"""What a user asks for, and what comes back."""

from typing import Literal

from msgspec import Struct

from svmfleet.core.candidate import ModelName, Preprocessing, Trial
from svmfleet.core.data import Floats, Ints
from svmfleet.core.model import Predictor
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


class Estimate(Struct, frozen=True, eq=False):
    """Predictions for rows that took no part in any choice behind them. Matrices are (rows, targets)."""

    method: Literal["nested folds", "hold-out"]
    rows: Ints  # into the data set
    predicted: Floats
    constant: Floats  # baseline: the training rows' mean, or their commonest class
    linear: Floats  # baseline: ridge regression, on the classes' indicators for classes


class Outcome(Struct, frozen=True, eq=False):
    trials: tuple[Trial, ...]  # in the canonical order: as asked for, part by part
    best: tuple[Trial, ...]  # one for each of the model's expansions
    score: float  # of the search, so optimistic
    target_scores: tuple[float, ...]
    model: Predictor
    relevance: Floats  # (features,) shares that add up to 1
    estimate: Estimate | None = None
    notes: tuple[str, ...] = ()  # for the user: a best value on the edge of a range, failed candidates, ...
