"""The honest error: repeat the whole search without some rows, then predict them."""

from typing import Any

import numpy as np

from svmfleet.core.candidate import Problem, Trial
from svmfleet.core.classes import class_scores
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import Cut, Sides, Split, fold_count, inner_splits, split_rows
from svmfleet.core.jobs.job import Estimate, Job
from svmfleet.core.learning.fits import finite_values, fit_values
from svmfleet.core.model_kinds import is_paired
from svmfleet.core.search.choose import choose
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.excerpts import EXCERPT, evenly, excerpt, pieces, rows_in_a_task
from svmfleet.core.tasks.types import Guess, Guessed, Task, Within

NESTED_ROWS = 2500  # past this, one hold-out has rows enough for a steady figure
_BASELINE_ROWS = 20_000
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
    order = np.argsort(np.concatenate([part.rows for part in known]))

    def joined(name: str) -> Any:
        arrays = [getattr(part, name) for part in known]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)[order]

    method: Any = "nested folds" if len(splits) > 1 else "hold-out"
    return Estimate(method, *map(joined, Estimate.__struct_fields__[1:]))


def _held_out(job: Job, data: Dataset, split: Split, share: float) -> Strategy[Estimate | None]:
    sides = Sides.of(data, split)
    choice = yield from choose(job, data, sides, share)
    if choice.verdict is None:
        return None
    fits = [_output(data, choice.problem, sides, trial) for trial in choice.verdict.members]
    in_parts = any(trial.candidate.cells for trial in choice.verdict.members)
    *outputs, baselines = yield from gather([*fits, _baselines(data, choice.problem, sides, in_parts)])
    verdict = choice.verdict.among([output is not None for output in outputs])
    # Members that the time limit stopped would leave another model than the job's to be judged.
    if verdict is None or baselines is None or (job.time_limit and len(verdict.members) < len(outputs)):
        return None
    blend, targets = verdict.blend, (trial.targets for trial in verdict.members)
    scores = blend.scores(zip(targets, (output for output in outputs if output is not None), strict=True))
    (constant, linear), logistic = baselines, None
    if data.classes:
        # Where every class counts alike, the baseline too may favour the rare ones.
        even = job.balanced or job.metric == "balanced-accuracy"
        odds = linear / np.maximum(constant, 1 / len(sides.train)) if even else linear
        logistic, (constant, linear) = linear, 1.0 * np.argmax([constant, odds], axis=2, keepdims=True)
    predicted, probabilities = blend.predictions(scores), blend.probabilities(scores)
    searched = np.tile(verdict.target_scores, (len(predicted), 1))
    return Estimate(
        "hold-out", sides.validation, predicted, constant, linear, probabilities, logistic, searched
    )


def _output(data: Dataset, problem: Problem, sides: Sides, trial: Trial) -> Strategy[Floats | None]:
    problem = problem.about(trial.targets, trial.candidate)
    values = finite_values((yield from fit_values(data, problem, sides, trial.candidate)))
    return (
        None if values is None else class_scores(values, data.classes, is_paired(problem.model, data.classes))
    )


def _baselines(data: Dataset, problem: Problem, sides: Sides, in_parts: bool) -> Strategy[Floats | None]:
    """Of a table in cells, they too are fitted on an excerpt, so that no worker needs the whole."""
    tasks: list[Task] = [Guess(problem, sides.split)]
    if in_parts:
        room = rows_in_a_task(data)
        train, parts = (
            evenly(sides.train, min(room // 2, _BASELINE_ROWS)),
            pieces(len(sides.validation), room // 2),
        )
        tasks = [
            Within(excerpt(data, train, sides.validation[part]), Guess(problem, EXCERPT)) for part in parts
        ]
    results: list[Guessed | None] = yield tasks
    return (
        np.concatenate([guessed.baselines for guessed in results if guessed], axis=1)
        if all(results)
        else None
    )
