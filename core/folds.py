"""Splits as small recipes, from which any worker derives the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import TRAIN, VALIDATE, Dataset, Ints, Mask

EVERY_FOLD = -1  # as a cut's index: all its folds at once, for a model that leaves rows out in closed form


class Cut(Struct, frozen=True, array_like=True):
    """Fold `index` of `folds`, in shuffle number `repeat`, of about `sample` of the rows (0 for all)."""

    folds: int
    index: int
    repeat: int = 0
    sample: int = 0


class Split(Struct, frozen=True, array_like=True):
    """Each cut divides the training rows of the one before. With none, all usable rows train."""

    seed: int = 0
    gap: int = 0
    cuts: tuple[Cut, ...] = ()

    def cut(self, cut: Cut) -> "Split":
        return structs.replace(self, cuts=(*self.cuts, cut))

    @property
    def scope(self) -> "Split":
        """The split whose training rows this one divides."""
        return structs.replace(self, cuts=self.cuts[:-1])


@dataclass(frozen=True)
class Sides:
    """A split with its rows, which take a while to find in a large table."""

    split: Split
    train: Ints
    validation: Ints

    @classmethod
    def of(cls, data: Dataset, split: Split) -> "Sides":
        return cls(split, *split_rows(data, split))


_Masks = tuple[Mask, Mask]  # of some rows: those that train, and those that validate


@dataclass(frozen=True, kw_only=True)
class FoldKind:
    """One way of dividing rows. `fold_kind` gives the one that a data set calls for."""

    count: Callable[[Dataset, Ints, int, int], int]  # as `fold_count`
    # Either each row validates in one fold and trains in every other, or the folds have sides of their own.
    label: Callable[[Dataset, Ints, int, np.random.Generator], Ints] | None = None  # given the folds' count
    sides: Callable[[Dataset, Ints, Cut, int], _Masks] | None = None  # given the gap
    scheme: str  # in words, with {count} and the plural's {s}
    covers: str  # the new rows that its held-out rows stand for
    too_few: str  # why there are no folds, with {gap}
    given: bool = False  # by the user, whatever number is asked for
    forward: bool = False  # in time

    @property
    def partition(self) -> bool:
        return self.sides is None

    def divide(self, data: Dataset, rows: Ints, cut: Cut, gap: int, rng: np.random.Generator) -> _Masks:
        if self.sides:
            return self.sides(data, rows, cut, gap)
        assert self.label is not None
        validates = self.label(data, rows, cut.folds, rng) == cut.index
        return ~validates, validates

    @property
    def shuffled(self) -> bool:
        """Whether another repeat gives other folds."""
        return not (self.given or self.forward)


def fold_kind(data: Dataset, repeats: bool = False) -> FoldKind:
    """`repeats` says that the groups are rows with the same features, which changes the words alone."""
    if data.roles is not None:
        return FOLD_KINDS["splits"]
    if data.fold is not None:
        return FOLD_KINDS["labels"]
    if data.time is not None:
        return FOLD_KINDS["time" if data.group is None else "groups in time"]
    if data.group is not None:
        return FOLD_KINDS["repeats" if repeats else "groups"]
    return FOLD_KINDS["stratified" if data.classes else "shuffled"]


def split_rows(data: Dataset, split: Split) -> tuple[Ints, Ints]:
    """The training and the validation rows, ascending."""
    usable = ~np.isnan(data.y).all(axis=1)
    train = np.flatnonzero(usable if data.weight is None else usable & (data.weight > 0))
    validation = train[:0]
    for depth in range(len(split.cuts)):
        train, validation = cut_rows(data, structs.replace(split, cuts=split.cuts[: depth + 1]), train)
    return train, validation


def cut_rows(data: Dataset, split: Split, rows: Ints) -> tuple[Ints, Ints]:
    """As `split_rows`, given the training rows of the split's scope."""
    cut, rng = split.cuts[-1], _generator(split)
    trains, validates = fold_kind(data).divide(data, rows, cut, split.gap, rng)
    if 0 < cut.sample < len(rows):
        share = cut.sample / len(rows)
        trains, validates = (_thin(data, rows, side, share, rng) for side in (trains, validates))
    return rows[trains], rows[validates]


def fold_labels(data: Dataset, split: Split) -> Ints:
    """For each training row of its scope, the fold of a partition in which it validates."""
    label = fold_kind(data).label
    assert label is not None
    return label(data, split_rows(data, split.scope)[0], split.cuts[-1].folds, _generator(split))


def left_out_labels(data: Dataset, rows: Ints) -> Ints:
    """Rows with one label are left out together: a given fold, a group, or else each row alone."""
    labels = data.group if data.fold is None else data.fold
    return rows if labels is None else labels[rows]


def _generator(split: Split) -> np.random.Generator:
    return np.random.default_rng((split.seed, len(split.cuts) - 1, split.cuts[-1].repeat))


def inner_splits(data: Dataset, scope: Split, wanted: int) -> list[Split]:
    """The folds of a split's training rows; none if any would lack training or validation rows."""
    count = fold_count(data, split_rows(data, scope)[0], wanted, scope.gap)
    splits = [scope.cut(Cut(count, index)) for index in range(count)]
    # The folds of a partition are all sound if one is.
    tried = splits[:1] if fold_kind(data).partition else splits
    return splits if all(side.size for split in tried for side in split_rows(data, split)) else []


def fold_count(data: Dataset, rows: Ints, wanted: int, gap: int) -> int:
    """How many folds these rows allow, which may be under two. The user's own folds are all used."""
    return fold_kind(data).count(data, rows, wanted, gap)


def _column(values: Ints | None) -> Ints:
    """One that the kind of folds implies."""
    assert values is not None
    return values


def _by_role(data: Dataset, rows: Ints, cut: Cut, gap: int) -> _Masks:
    roles = _column(data.roles)[cut.index, rows]
    return roles == TRAIN, roles == VALIDATE


def _by_label(data: Dataset, rows: Ints, folds: int, rng: np.random.Generator) -> Ints:
    return np.unique(_column(data.fold)[rows], return_inverse=True)[1]


def _by_row(data: Dataset, rows: Ints, folds: int, rng: np.random.Generator) -> Ints:
    labels = np.empty(len(rows), np.int64)
    labels[_shuffled(data, rows, rng)] = np.arange(len(rows)) % folds
    return labels


def _shuffled(data: Dataset, rows: Ints, rng: np.random.Generator) -> Ints:
    """A random order, class by class, so that dealing rows out in turn stratifies them."""
    order = rng.permutation(len(rows))
    return order[np.argsort(data.y[rows[order], 0], kind="stable")] if data.classes else order


def _by_group(data: Dataset, rows: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal whole groups out, by the class of their first row and then by size, to and fro."""
    group = _column(data.group)[rows]
    _, first, inverse, sizes = np.unique(group, return_index=True, return_inverse=True, return_counts=True)
    kind = data.y[rows[first], 0] if data.classes else np.zeros(len(first))
    turn = np.arange(len(first)) % (2 * folds)
    labels = np.empty(len(first), np.int64)
    labels[np.lexsort((rng.random(len(first)), -sizes, kind))] = np.minimum(turn, 2 * folds - 1 - turn)
    return labels[inverse]


def _starts(steps: Ints, folds: int) -> Ints:
    """Where the validation blocks start: the last `folds` of `folds + 1` equal spans of time steps."""
    return steps[len(steps) - len(steps) // (folds + 1) * np.arange(folds, 0, -1)]


def _forward_count(data: Dataset, rows: Ints, wanted: int, gap: int) -> int:
    steps = np.unique(_column(data.time)[rows])
    counts = range(min(wanted, len(steps) - 1), 0, -1)
    return next((count for count in counts if _starts(steps, count)[0] - gap > steps[0]), 0)


def _forward(data: Dataset, rows: Ints, cut: Cut, gap: int) -> _Masks:
    time = _column(data.time)[rows]
    start, end = np.append(_starts(np.unique(time), cut.folds), time.max() + 1)[cut.index : cut.index + 2]
    trains, validates = time < start - gap, (time >= start) & (time < end)
    if data.group is not None:
        trains &= ~np.isin(data.group[rows], data.group[rows[validates]])
    return trains, validates


def _thin(data: Dataset, rows: Ints, side: Mask, share: float, rng: np.random.Generator) -> Mask:
    members = np.flatnonzero(side)
    picks = np.linspace(0, len(members) - 1, int(np.ceil(share * len(members)))).round().astype(np.int64)
    kept = np.zeros_like(side)
    kept[members[_shuffled(data, rows[members], rng)[picks]]] = True
    return kept


_SHUFFLED = FoldKind(
    count=lambda data, rows, wanted, gap: min(wanted, len(rows)),
    label=_by_row,
    scheme="shuffled {count}-fold cross-validation",
    covers="new rows like these",
    too_few="There are too few rows to hold any out.",
)
_LABELS = FoldKind(
    count=lambda data, rows, wanted, gap: len(np.unique(_column(data.fold)[rows])),
    label=_by_label,
    scheme="{count} predefined split{s}",
    covers="folds like those given",
    too_few="The fold column must have at least two different values.",
    given=True,
)
_TIME = FoldKind(
    count=_forward_count,
    sides=_forward,
    scheme="{count} validation fold{s} running forward in time",
    covers="later times",
    too_few="There are too few time steps for a fold that leaves a gap of {gap}.",
    forward=True,
)
_GROUPS = FoldKind(
    count=lambda data, rows, wanted, gap: min(wanted, len(np.unique(_column(data.group)[rows]))),
    label=_by_group,
    scheme="{count}-fold cross-validation, with no group split between training and validation",
    covers="unseen groups",
    too_few="All rows are in one group, so none can be held out.",
)
FOLD_KINDS = {
    "shuffled": _SHUFFLED,
    "stratified": replace(_SHUFFLED, scheme="stratified {count}-fold cross-validation"),
    "groups": _GROUPS,
    "repeats": replace(
        _GROUPS, scheme=f"{_SHUFFLED.scheme}, with repeated rows kept in one fold", covers=_SHUFFLED.covers
    ),
    "labels": _LABELS,
    "splits": replace(
        _LABELS,
        count=lambda data, rows, wanted, gap: len(_column(data.roles)),
        sides=_by_role,
        too_few="Each split needs training rows and validation rows.",
    ),
    "time": _TIME,
    "groups in time": replace(
        _TIME,
        scheme=f"{_TIME.scheme}, with no group split between training and validation",
        covers="unseen groups at later times",
        too_few=f"{_TIME.too_few[:-1]}, with each group on one side.",
    ),
}
