"""What a user should know about how a search went."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from svmfleet.core.candidate import UNSOLVED, Trial
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Split, fold_count, fold_kind, split_rows
from svmfleet.core.jobs.job import Job
from svmfleet.core.kernels import parameter_table
from svmfleet.core.search.choose import default_space


def failures(trials: list[Trial]) -> str:
    """Such as "3 step-limit, 1 overflow"."""
    counts = Counter(trial.status for trial in trials if trial.status in UNSOLVED)
    return ", ".join(f"{count} {status}" for status, count in counts.items())


def search_notes(job: Job, data: Dataset, trials: list[Trial], winners: list[Trial]) -> Iterator[str]:
    rows, _ = split_rows(data, Split())
    folds = fold_count(data, rows, job.folds, job.gap)
    if folds < job.folds and not fold_kind(data).given:
        yield f"The rows allow only {folds} of the {job.folds} folds asked for."
    if data.classes and (single := np.count_nonzero(np.unique(data.y[rows], return_counts=True)[1] == 1)):
        yield f"Classes with one row: {single}. The model learns them, but held out, each is missed."
    if failed := failures(trials):
        yield f"Some candidates did not converge and could not win ({failed})."
    if job.time_limit and not all(trial.full or trial.candidate.recipe for trial in winners):
        yield "The time ran out early, so the model was chosen by a rough screening."
    given = {axis.name for axis in job.params}
    for trial in winners if job.params or job.search != "auto" else ():
        for axis in default_space(job, data, rows, trial.targets).axes:
            # auto widens the default ranges by itself.
            if (
                not parameter_table()[axis.name].open_ended
                or axis.fixed
                or (job.search == "auto" and axis.name not in given)
            ):
                continue
            value, ends = trial.candidate.value(axis.name), axis.values or (axis.low, axis.high)
            for side, end in ("lower", min(ends)), ("upper", max(ends)):
                if end and np.isclose(value, end, rtol=1e-9, atol=0):
                    best = f"The best {axis.name}, {value:g},"
                    yield f"{best} is at the {side} end of its range. A wider one may do better."
