"""How much each feature matters to a model."""

import numpy as np

from svmfleet.core.data import Floats
from svmfleet.core.model import Expansion
from svmfleet.core.solver.exponential import fast_decay

_SHUFFLE_ENTRIES = 2_000_000  # kernel entries spent on relevance, where that leaves enough rows


def relevance(expansion: Expansion, x: Floats, scale: Floats) -> Floats:
    """The mean squared change of the values, divided by `scale`, when a feature is taken from another row."""
    features = x.shape[1]
    count = min(len(x), int(np.clip(_SHUFFLE_ENTRIES / (features * len(expansion.vectors) + 1), 16, 500)))
    sample = x[np.random.default_rng(0).choice(len(x), count, replace=False)]
    before = expansion.values(sample, fast_decay)
    change = np.zeros(features)
    for feature in np.unique(expansion.transform.source):
        shuffled = sample.copy()
        shuffled[:, feature] = np.roll(sample[:, feature], 1)
        change[feature] = (
            (((expansion.values(shuffled, fast_decay) - before) / scale) ** 2).mean(axis=0).sum()
        )
    return change
