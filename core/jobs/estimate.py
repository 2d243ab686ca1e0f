"""The honest error: repeat the whole search without some rows, then predict them."""

import numpy as np

from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import Cut, Split, fold_count, inner_splits, split_rows
from svmfleet.core.jobs.job import Estimate, Job
from svmfleet.core.search.choose import choose, problem_of
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Fit, Fitted

NESTED_ROWS = 2500  # past this, one hold-out has rows enough for a steady figure
_OUTER = 5
_FORWARD = 9  # in time, the outer folds are the last five tenths, so each trains on half the rows or more


def outer_splits(job: Job, data: Dataset) -> list[Split]:
    """Those on which the search is repeated; none where no estimate is wanted or possible."""
    if not job.estimate or data.roles is not None:
        return []
    root = Split(job.seed, job.gap)
    rows, _ = split_rows(data, root)
    nested = len(rows) <= NESTED_ROWS
    wanted = _OUTER if data.time is None else _FORWARD if nested else _OUTER - 1
    count = fold_count(data, rows, wanted, job.gap)
    # A shuffle of its own keeps the outer folds from being the main search's folds.
    splits = [root.cut(Cut(count, index, repeat=1000)) for index in range(count)[-_OUTER if nested else -1 :]]
    return [
        split for split in splits if split_rows(data, split)[0].size and inner_splits(data, split, job.folds)
    ]


def estimate(job: Job, data: Dataset, splits: list[Split], share: float) -> Strategy[Estimate | None]:
    """None if the time ran out, or if a search found no model."""
    parts = yield from gather(_held_out(job, data, split, share / len(splits)) for split in splits)
    known = [part for part in parts if part is not None]
    if not known or len(known) < len(splits):
        return None
    rows = np.concatenate([split_rows(data, split)[1] for split in splits])
    order = np.argsort(rows)
    predicted, constant, linear = np.concatenate(known, axis=1)[:, order]
    return Estimate(
        "nested folds" if len(splits) > 1 else "hold-out", rows[order], predicted, constant, linear
    )


def _held_out(job: Job, data: Dataset, split: Split, share: float) -> Strategy[Floats | None]:
    """(3, validation rows, targets): the chosen model's predictions, then the baselines'."""
    choice = yield from choose(job, data, split, share)
    fits = [
        Fit(problem_of(job, t.targets), split, t.candidate, "predictions", essential=False)
        for t in choice.best
    ]
    results: list[Fitted | None] = yield fits
    values = np.empty((3, len(split_rows(data, split)[1]), data.y.shape[1]))
    for fit, fitted in zip(fits, results, strict=True):
        if (
            fitted is None
            or fitted.status == "overflow"
            or fitted.predictions is None
            or fitted.baselines is None
        ):
            return None
        values[:, :, fit.problem.targets] = [fitted.predictions, *fitted.baselines]
    return values if fits else None
