"""Which members the default search tries, for each effort and kind of table."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Recipe
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.jobs.job import Effort, Job
from svmfleet.core.model_kinds import MODELS, default_model
from svmfleet.core.preprocessing import SKEWED, skewness

_SKEWED_TARGET = 0.7


@dataclass(frozen=True, kw_only=True)
class Reach:
    """How far an effort goes."""

    kinds: tuple[str, ...]  # of member, the most useful first
    class_kinds: tuple[str, ...]
    large_kinds: tuple[str, ...]  # for a table in cells
    members: int  # the most in a target's blend
    large_members: int
    exact_rows: int  # a table with more is fitted in cells
    pilot_rows: int  # of such a table, the members are compared on this many
    cells: tuple[int, ...]  # the first size is that of the comparison
    blocks: int  # the neighbourhoods that a kernel is learned on
    own_kernels: int = 0  # with up to this many targets, each gets kernels of its own as well
    evolves: bool = False
    committees: bool = (
        False  # a recipe's kernel is also learned without each fold, and all those are averaged
    )


_FOR_VALUES = "mixed", "whitened", "one width", "linear", "root", "whitened root", "log", "unskewed", "robust"
_FOR_CELLS = "mixed", "whitened", "root", "unskewed", "smooth"
_FOR_CLASSES = "rough", "one width", "linear", "robust", "whitened", "unskewed"
EFFORTS: dict[Effort, Reach] = {
    "quick": Reach(
        kinds=("rough",),
        class_kinds=("rough",),
        large_kinds=("rough",),
        members=1,
        large_members=1,
        exact_rows=2000,
        pilot_rows=4000,
        cells=(400,),
        blocks=3,
    ),
    "normal": Reach(
        kinds=_FOR_VALUES,
        class_kinds=_FOR_CLASSES,
        large_kinds=_FOR_CELLS,
        members=5,
        large_members=4,
        exact_rows=2500,
        pilot_rows=20_000,
        cells=(400, 800, 1200),
        blocks=6,
        own_kernels=4,
    ),
    "thorough": Reach(
        kinds=_FOR_VALUES,
        class_kinds=_FOR_CLASSES,
        large_kinds=(*_FOR_CELLS, "whitened root", "log"),
        members=6,
        large_members=5,
        exact_rows=4000,
        pilot_rows=40_000,
        cells=(600, 1200, 2400),
        blocks=8,
        own_kernels=16,
        evolves=True,
        committees=True,
    ),
}
OWN_KINDS = "mixed", "whitened", "root"  # those that a target gets for itself


@dataclass(frozen=True)
class Kind:
    recipe: Recipe
    unskew: bool = False  # the features
    power: float = 1.0  # of the target


_ROUGH, _WHITENED = Recipe(rough=True), Recipe(whitened=20, mixed=12)
KINDS = {
    "rough": Kind(_ROUGH),
    "whitened": Kind(_WHITENED),
    "mixed": Kind(Recipe(rough=True, mixed=16)),
    "smooth": Kind(Recipe(mixed=16)),
    "linear": Kind(Recipe(curved=False, widths=False, block=512)),
    "one width": Kind(Recipe(rough=True, widths=False)),
    "root": Kind(_ROUGH, power=0.5),
    "log": Kind(_ROUGH, unskew=True, power=0),
    "whitened root": Kind(_WHITENED, power=0.5),
    "unskewed": Kind(Recipe(mixed=16), unskew=True),
    "robust": Kind(Recipe(model="eps-svr", trend=False, blocks=2)),
}


class Pantry:
    """Makes candidates of the kinds that suit a table, within what the user has fixed."""

    def __init__(self, job: Job, data: Dataset, base: Candidate, x: Floats, y: Floats) -> None:
        """`x` and `y` are a sample of the rows that the search may see."""
        self._job, self._classes, self._base = job, bool(data.classes), base
        numeric = np.delete(x, data.categorical, axis=1)
        # A series that trends looks skewed, and compressing its tail would hide where it is going.
        free = job.preprocessing is None and data.time is None
        self._skewed_x = free and bool((np.abs(skewness(numeric)) > SKEWED).any())
        self._skewed_y = (free and not data.classes) & (skewness(y) > _SKEWED_TARGET)
        self._single = x.shape[1] - len(base.dropped) == 1

    def candidates(
        self, kinds: tuple[str, ...], targets: tuple[int, ...], blocks: int
    ) -> dict[Candidate, str]:
        """Each with its kind's name. A kind for skew is left out where there is none, and so is a twin."""
        made: dict[Candidate, str] = {}
        for name in kinds:
            kind = KINDS[name]
            recipe = structs.replace(kind.recipe, blocks=blocks * kind.recipe.blocks // Recipe().blocks or 1)
            candidate = self.candidate(recipe, kind, targets)
            how = candidate.preprocessing
            if how.target_power == kind.power and (how.unskew == kind.unskew or kind.power != 1):
                made.setdefault(candidate, name)
        return made

    def candidate(self, recipe: Recipe, kind: Kind, targets: tuple[int, ...]) -> Candidate:
        job, how = self._job, self._base.preprocessing
        if not job.any_model:
            recipe = structs.replace(recipe, model=job.model)
        elif not MODELS[recipe.model].least_squares:
            recipe = structs.replace(recipe, model=default_model(self._classes))
        if not MODELS[recipe.model].least_squares:  # the SMO's kernel is of the squared distance alone
            recipe = structs.replace(recipe, rough=False, trend=not recipe.curved)
        if self._single:
            recipe = structs.replace(recipe, widths=False, whitened=0, mixed=0)
        warped = bool(self._skewed_y[list(targets)].mean() >= 0.5)
        # A skewed target grows with its features' tails, so both are compressed or neither is.
        unskew = kind.unskew and self._skewed_x and warped == (kind.power != 1)
        how = structs.replace(how, unskew=unskew, target_power=kind.power if warped else 1.0)
        return structs.replace(self._base, recipe=recipe, preprocessing=how)
