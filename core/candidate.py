"""What a search chooses (a candidate), what it holds fixed (a problem), and what it learns (a trial)."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.model_kinds import ModelName
from svmfleet.core.transform import Transform

Status = Literal["ok", "beaten", "step-limit", "stalled", "overflow"]
UNSOLVED = ("step-limit", "stalled", "overflow")  # whereas a beaten one fell behind on its first folds

TOLERANCE = 1e-3  # the largest KKT violation of a fit that may win, as in LIBSVM


class Preprocessing(Struct, frozen=True, omit_defaults=True):
    """What is fitted on each fold's training rows before the kernel."""

    scale_x: Literal["standard", "minmax", "none"] = "standard"
    low: float = -1.0  # the ends of the minmax range
    high: float = 1.0
    scale_y: Literal["standard", "none"] = "standard"
    pca: float = 0.0  # 0: none; under 1: a share of the variance; else a count of components
    unskew: bool = False  # compress long-tailed columns before scaling
    fill: Literal["median", "related"] = "median"  # related: from the row's other columns, and flagged
    target_power: float = 1.0  # what is fitted is this power of the target, or for 0 its logarithm


class Recipe(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """How the default search learns a member's kernel, and which model it fits with that."""

    model: ModelName = "ls-svm"
    curved: bool = True  # otherwise the kernel is linear
    trend: bool = True  # a linear kernel is added, so that the model goes on past its data
    widths: bool = True  # a width for each column, rather than one for all
    rough: bool = False  # the distance between ranks counts too, which suits steps and skew
    whitened: int = 0  # the columns are at most this many principal components of equal variance
    mixed: int = 0  # a linear map may mix this many of the columns
    caution: float = 1.0  # how firmly the widths and the map are held to their defaults
    block: int = 256  # the kernel is learned on `blocks` neighbourhoods of at most this many rows
    blocks: int = 6
    draw: int = 0  # which of the possible choices of rows


class Candidate(Struct, frozen=True, omit_defaults=True):
    """One point of a search. The parameters mean what they do in LIBSVM, on the scaled data."""

    kernel: str = "rbf"
    C: float = 1.0
    gamma: float = 1.0
    epsilon: float = 0.1
    nu: float = 0.5
    degree: int = 3
    coef0: float = 0.0
    # Recency, for u from 0 (the oldest training row) to 1 (the newest):
    # C is multiplied by oldest_weight + (1 - oldest_weight) * u**weight_power,
    # and epsilon by 1 - u**tube_power, or by 1 when tube_power is 0.
    oldest_weight: float = 1.0
    weight_power: float = 1.0
    tube_power: float = 0.0
    widths: tuple[float, ...] = ()  # a scaled feature is divided by its width; () means all 1
    dropped: tuple[int, ...] = ()  # the features left out, ascending
    preprocessing: Preprocessing = Preprocessing()
    others: tuple[tuple[str, float], ...] = ()  # parameters that a kernel has to itself, by name
    cells: int = 0  # a table much larger than this is fitted in cells of this many rows; 0 for one fit
    # Of a learned kernel:
    recipe: Recipe | None = None
    learned: Transform | None = None  # stands in for the preprocessing of features, and for the widths
    trend: float = 0.0  # see kernels.learned_kernel
    additive: float = 0.0
    group_noise: float = 0.0  # the variance of an offset that the rows of a group share

    def value(self, name: str) -> float:
        """Of any parameter."""
        value: float = getattr(self, name) if name in self.__struct_fields__ else dict(self.others)[name]
        return value

    def with_values(self, values: Mapping[str, float]) -> "Candidate":
        fields = {name: value for name, value in values.items() if name in self.__struct_fields__}
        others = dict(self.others) | {name: value for name, value in values.items() if name not in fields}
        return structs.replace(self, **fields, others=tuple(sorted(others.items())))

    def solving_order(self) -> tuple[float, ...]:
        """Sorted by this, neighbours differ in C alone wherever they can, and each starts from the last."""
        return self.oldest_weight, self.weight_power, self.tube_power, self.nu, self.epsilon, self.C

    def kernel_only(self) -> "Candidate":
        """Equal for candidates that can share one kernel matrix."""
        return Candidate(
            kernel=self.kernel,
            gamma=self.gamma,
            degree=self.degree,
            coef0=self.coef0,
            widths=self.widths,
            dropped=self.dropped,
            preprocessing=self.preprocessing,
            others=self.others,
            cells=self.cells,
            learned=self.learned,
            trend=self.trend,
            additive=self.additive,
            group_noise=self.group_noise,
        )

    def described(self) -> "Candidate":
        """Without the learned transform, which is large, and which a fitted model holds in its own right."""
        return structs.replace(self, learned=None) if self.learned else self

    def model(self, otherwise: ModelName) -> ModelName:
        """That of its recipe, or else the job's."""
        return self.recipe.model if self.recipe else otherwise


class Problem(Struct, frozen=True, omit_defaults=True):
    """The formulation, and the targets that share one candidate."""

    model: ModelName = "eps-svr"
    targets: tuple[int, ...] = (0,)
    shared_bias: bool = False
    balanced: bool = False  # weigh classes inversely to their size
    limits: tuple[tuple[float, float], ...] = ()  # for each target of the data set; past them it is blank

    def y(self, data: Dataset, rows: Ints) -> Floats:
        """(rows, targets)"""
        y = data.y_of(rows, self.targets)
        if self.limits:
            low, high = np.array(self.limits)[self.targets, :].T
            y[(y < low) | (y > high)] = np.nan
        return y

    def about(self, targets: tuple[int, ...], candidate: Candidate) -> "Problem":
        """Of one member. With a recipe, it learns the classes as they are, and the blend balances them."""
        balanced = self.balanced and not candidate.recipe
        return structs.replace(self, targets=targets, model=candidate.model(self.model), balanced=balanced)


class Trial(Struct, frozen=True):
    """A candidate scored on every fold. Scores are NaN, and the loss infinite, unless the status is ok."""

    candidate: Candidate
    targets: tuple[int, ...]
    status: Status
    score: float  # the metric, averaged over the targets
    loss: float  # the score, negated where higher is better
    target_scores: tuple[float, ...]
    fold_losses: tuple[float, ...]  # one a fold, for paired comparisons
    steps: int
    rows: int
    tolerance: float
    full: bool  # on all the search's rows and folds at full tolerance; otherwise a screening
    origin: str = ""  # which part of the search asked first, such as "island 2"
    folds: int = 0  # of a member, whose folds are judged together

    @property
    def error(self) -> float:
        """How far the score is from perfect. A criterion where higher is better is perfect at 1."""
        negated = math.copysign(1, self.loss) != math.copysign(1, self.score)  # which tells −0 from 0
        return 1 + self.loss if negated else self.loss


def least(trials: Iterable[Trial | None]) -> Trial | None:
    """The first of the trials with the least loss, screenings included; None if all failed."""
    converged = (trial for trial in trials if trial and trial.loss < math.inf)
    return min(converged, key=lambda trial: trial.loss, default=None)


def best_trial(trials: Iterable[Trial]) -> Trial | None:
    """The best of those that may win."""
    return least(trial for trial in trials if trial.full)


def by_kernel(candidates: Iterable[Candidate]) -> list[list[int]]:
    """The candidates' positions, grouped by the kernel matrix that they can share."""
    groups: dict[Candidate, list[int]] = {}
    for place, candidate in enumerate(candidates):
        groups.setdefault(candidate.kernel_only(), []).append(place)
    return list(groups.values())
