"""Each kind of fold keeps apart what it promises to."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split, inner_splits, split_rows


def blank(rows, **columns):
    return Dataset(np.zeros((rows, 1)), columns.pop("y", np.zeros((rows, 1))), **columns)


def folds(data, wanted=5, scope=None):
    return [split_rows(data, split) for split in inner_splits(data, scope or Split(), wanted)]


@given(rows=st.integers(2, 60), wanted=st.integers(2, 9), seed=st.integers(0, 99))
def test_shuffled_folds_are_an_even_partition(rows, wanted, seed):
    found = folds(blank(rows), wanted, Split(seed))
    assert len(found) == min(rows, wanted)
    assert sorted(np.concatenate([validation for _, validation in found])) == list(range(rows))
    assert all(sorted([*train, *validation]) == list(range(rows)) for train, validation in found)
    assert np.ptp([len(validation) for _, validation in found]) <= 1


def test_classes_are_spread_evenly():
    y = np.repeat([0.0, 1, 2], [50, 10, 5])[:, None]
    for _, validation in folds(blank(65, y=y, classes=3)):
        assert np.bincount(y[validation, 0].astype(int)).tolist() == [10, 2, 1]


@given(seed=st.integers(0, 99), groups=st.integers(3, 20))
def test_a_group_stays_on_one_side_at_every_depth(seed, groups):
    group = np.random.default_rng(seed).permutation(np.arange(80) % groups)
    data = blank(80, group=group)
    for outer in inner_splits(data, Split(seed), 5):
        held_out = set(group[split_rows(data, outer)[1]])
        for train, validation in folds(data, 3, outer):
            assert not set(group[train]) & set(group[validation])
            assert not held_out & {*group[train], *group[validation]}


@pytest.mark.parametrize("gap", [0, 3])
def test_time_folds_are_scikit_learns(gap):
    expected = TimeSeriesSplit(4, gap=gap).split(range(53))
    for ours, theirs in zip(folds(blank(53, time=np.arange(53)), 4, Split(gap=gap)), expected, strict=True):
        assert all(np.array_equal(a, b) for a, b in zip(ours, theirs, strict=True))


def test_rows_of_one_time_stay_together_in_any_row_order():
    time = np.random.default_rng(0).permutation(np.arange(90) // 3)
    found = folds(blank(90, time=time), scope=Split(gap=2))
    assert [time[validation].min() - time[train].max() for train, validation in found] == [3] * 5


def test_the_users_folds_are_all_used():
    labels = np.arange(21) % 7 * 10
    assert [set(labels[validation]) for _, validation in folds(blank(21, fold=labels))] == [
        {k} for k in range(0, 70, 10)
    ]


def test_a_sample_is_a_part_of_its_fold_and_keeps_a_rare_class():
    y = np.repeat([0.0, 1], [995, 5])[:, None]
    data = blank(1000, y=y, classes=2)
    whole, part = (split_rows(data, Split().cut(Cut(5, 0, sample=sample))) for sample in (0, 100))
    assert [len(side) for side in part] == [80, 20]
    assert all(set(some) <= set(every) and y[some].any() for some, every in zip(part, whole, strict=True))
