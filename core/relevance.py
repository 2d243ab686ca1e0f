"""How much each feature matters to a model."""

import numpy as np

from svmfleet.core.cells import CONSULTED, Cells
from svmfleet.core.data import Floats
from svmfleet.core.model import Member, Predictor

_SHUFFLE_ENTRIES = 4_000_000  # kernel entries spent on relevance, where that leaves enough rows
_ROWS_AT_ONCE = 4096


def relevance(model: Predictor, x: Floats) -> Floats:
    """(targets, features): the mean squared change of the scores when a feature is taken from another row."""
    features = model.features
    vectors = sum(map(_vectors_a_row, model.members))
    count = min(len(x), int(np.clip(_SHUFFLE_ENTRIES / (len(features) * vectors + 1), 16, 500)))
    sample = x[np.random.default_rng(0).choice(len(x), count, replace=False)]
    before = model.scores(sample, fast=True)
    change = np.zeros((before.shape[1], x.shape[1]))
    for some in np.array_split(features, -(-len(features) * count // _ROWS_AT_ONCE)):
        shuffled = np.tile(sample, (len(some), 1, 1))
        shuffled[np.arange(len(some)), :, some] = np.roll(sample[:, some], 1, axis=0).T
        after = model.scores(shuffled.reshape(-1, x.shape[1]), fast=True).reshape(len(some), *before.shape)
        change[:, some] = ((after - before) ** 2).mean(axis=1).T
    return change.sum(axis=0, keepdims=True) if model.classes else change


def _vectors_a_row(member: Member) -> int:
    return (
        len(member.support) * CONSULTED // len(member.bias)
        if isinstance(member, Cells)
        else len(member.support)
    )
