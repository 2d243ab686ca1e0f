"""Splits as small recipes, from which any worker derives the same rows."""

import numpy as np
from msgspec import Struct, structs

from svmfleet.core.data import TRAIN, VALIDATE, Dataset, Ints, Mask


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


def split_rows(data: Dataset, split: Split) -> tuple[Ints, Ints]:
    """The training and the validation rows, ascending."""
    usable = ~np.isnan(data.y).all(axis=1)
    train = np.flatnonzero(usable if data.weight is None else usable & (data.weight > 0))
    validation = train[:0]
    for depth, cut in enumerate(split.cuts):
        rng = np.random.default_rng((split.seed, depth, cut.repeat))
        trains, validates = _divide(data, train, cut, split.gap, rng)
        if 0 < cut.sample < len(train):
            share = cut.sample / len(train)
            trains, validates = (_thin(data, train, side, share, rng) for side in (trains, validates))
        train, validation = train[trains], train[validates]
    return train, validation


def inner_splits(data: Dataset, scope: Split, wanted: int) -> list[Split]:
    """The folds of a split's training rows; none if any would lack training or validation rows."""
    count = fold_count(data, split_rows(data, scope)[0], wanted, scope.gap)
    splits = [scope.cut(Cut(count, index)) for index in range(count)]
    # The folds of a partition are all sound if one is.
    tried = splits if data.roles is not None or data.time is not None else splits[:1]
    return splits if all(side.size for split in tried for side in split_rows(data, split)) else []


def fold_count(data: Dataset, rows: Ints, wanted: int, gap: int) -> int:
    """How many folds these rows allow, which may be under two. The user's own folds are all used."""
    if data.roles is not None:
        return len(data.roles)
    if data.fold is not None:
        return len(np.unique(data.fold[rows]))
    if data.time is not None:
        steps = np.unique(data.time[rows])
        return next(
            (k for k in range(min(wanted, len(steps) - 1), 0, -1) if _starts(steps, k)[0] - gap > steps[0]), 0
        )
    return min(wanted, len(rows) if data.group is None else len(np.unique(data.group[rows])))


def _divide(data: Dataset, rows: Ints, cut: Cut, gap: int, rng: np.random.Generator) -> tuple[Mask, Mask]:
    if data.roles is not None:
        roles = data.roles[cut.index, rows]
        return roles == TRAIN, roles == VALIDATE
    if data.fold is not None:
        labels = np.unique(data.fold[rows], return_inverse=True)[1]
    elif data.time is not None:
        return _forward(data, data.time[rows], rows, cut, gap)
    elif data.group is not None:
        labels = _group_labels(data, rows, data.group[rows], cut.folds, rng)
    else:
        labels = np.empty(len(rows), np.int64)
        labels[_shuffled(data, rows, rng)] = np.arange(len(rows)) % cut.folds
    return labels != cut.index, labels == cut.index


def _shuffled(data: Dataset, rows: Ints, rng: np.random.Generator) -> Ints:
    """A random order, class by class, so that dealing rows out in turn stratifies them."""
    order = rng.permutation(len(rows))
    return order[np.argsort(data.y[rows[order], 0], kind="stable")] if data.classes else order


def _group_labels(data: Dataset, rows: Ints, group: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal whole groups out, by the class of their first row and then by size, to and fro."""
    _, first, inverse, sizes = np.unique(group, return_index=True, return_inverse=True, return_counts=True)
    kind = data.y[rows[first], 0] if data.classes else np.zeros(len(first))
    turn = np.arange(len(first)) % (2 * folds)
    labels = np.empty(len(first), np.int64)
    labels[np.lexsort((rng.random(len(first)), -sizes, kind))] = np.minimum(turn, 2 * folds - 1 - turn)
    return labels[inverse]


def _starts(steps: Ints, folds: int) -> Ints:
    """Where the validation blocks start: the last `folds` of `folds + 1` equal spans of time steps."""
    return steps[len(steps) - len(steps) // (folds + 1) * np.arange(folds, 0, -1)]


def _forward(data: Dataset, time: Ints, rows: Ints, cut: Cut, gap: int) -> tuple[Mask, Mask]:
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
