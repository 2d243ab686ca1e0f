"""What a model file remembers of its training rows, so that settings like them can be proposed."""

import numpy as np
from msgspec import Struct

from svmfleet.core.data import Dataset, Floats

MAX_FEATURES = 1000
_ROWS = 1000
_CELLS = 100_000  # a wide table keeps fewer rows


class Design(Struct, frozen=True, eq=False):
    """Each vector has an entry a feature, and is taken from all rows."""

    rows: Floats  # (sample, features), with a row of every category
    low: Floats
    high: Floats
    step: Floats  # 1 for whole numbers, the whole range for two values, and otherwise 0
    relevance: Floats

    def __post_init__(self) -> None:
        vectors = self.low, self.high, self.step, self.relevance
        if self.rows.ndim != 2 or not self.rows.size or any(v.shape != self.rows.shape[1:] for v in vectors):
            raise ValueError("a design needs rows, and one entry a feature in each of its vectors")


def fit_design(data: Dataset, relevance: Floats) -> Design | None:
    """None for a table that is too wide to optimise."""
    x = data.x
    if x.shape[1] > MAX_FEATURES:
        return None
    sample = [np.random.default_rng(0).permutation(len(x))[: min(_ROWS, _CELLS // x.shape[1])]]
    sample += [np.unique(x[:, column], return_index=True)[1] for column in data.categorical]
    low, high = np.nan_to_num([np.fmin.reduce(x), np.fmax.reduce(x)])
    rows = x[np.unique(np.concatenate(sample))]
    steps = [
        _step(rows[:, column], *ends) and _step(x[:, column], *ends)  # the sample rules most columns out
        for column, ends in enumerate(zip(low, high, strict=True))
    ]
    return Design(rows, low, high, np.array(steps), relevance)


def _step(values: Floats, low: float, high: float) -> float:
    values = values[~np.isnan(values)]
    if ((values == low) | (values == high)).all() and low < high:
        return float(high - low)
    return float((values == values.round()).all())
