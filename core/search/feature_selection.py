"""Feature selection by modified sequential minimisation: drop the lightest features while the error falls."""

import numpy as np
from msgspec import structs

from svmfleet.core.candidate import Candidate, Trial
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.folds import split_rows
from svmfleet.core.learning.fits import in_cells
from svmfleet.core.metrics import Reference
from svmfleet.core.model import Expansion
from svmfleet.core.search.scoring import Scorer
from svmfleet.core.strategy import Note, Strategy
from svmfleet.core.tasks.excerpts import EXCERPT, evenly, excerpt, rows_in_a_task
from svmfleet.core.tasks.types import Fit, Fitted, Study, Task, Within

_WIDEST = 16  # drops tried at once
_RANKING_ROWS = 2000


def select_features(data: Dataset, study: Study, best: Trial) -> Strategy[list[Trial]]:
    """The start, scored on this study's folds, then a trial for each feature tried. The best one wins.

    The ranking changes only when a drop is kept, so the next few drops can be tried side by side. Those that
    come after a kept one are discarded, which leaves exactly the trials of the one-by-one method.
    Every feature is tried, whatever the study's budget; only the time limit stops it early.
    """
    features = data.x.shape[1]
    scorer = Scorer(data, structs.replace(study, budget=1 + _WIDEST * features, share=0.0))
    (current,) = yield from scorer.score([best.candidate])
    if current is None:
        return []
    trials, untried = [current], sorted(set(range(features)) - set(best.candidate.dropped))
    while untried and len(current.candidate.dropped) < features - 1:
        fitted: Fitted | None
        (fitted,) = yield [_ranking_fit(data, study, current.candidate)]
        if fitted is None or fitted.expansion is None:
            break
        untried.sort(key=feature_weights(data, study, fitted.expansion).__getitem__)
        tried = yield from _until_better(scorer, current, untried)
        trials += tried
        untried = untried[len(tried) :]
        yield Note(advance=study.share * len(tried) / features)
        if not tried or tried[-1].loss >= current.loss:
            break
        current = tried[-1]
    return trials


def _ranking_fit(data: Dataset, study: Study, candidate: Candidate) -> Task:
    """One exact fit ranks the features. Of a table that needs cells, it is on some of the rows."""
    rows, _ = split_rows(data, study.scope)
    if not in_cells(candidate, len(rows)):
        return Fit(study.problem, study.scope, candidate, essential=False)
    some = excerpt(data, evenly(rows, min(_RANKING_ROWS, rows_in_a_task(data))), rows[:0])
    return Within(some, Fit(study.problem, EXCERPT, candidate, essential=False))


def feature_weights(data: Dataset, study: Study, expansion: Expansion) -> Floats:
    """|w| for each feature, with w = Σ β_i x_i: the norm over the targets and over the feature's columns."""
    w = expansion.vectors.T @ expansion.coefficients
    if not data.classes and expansion.candidate.preprocessing.scale_y == "standard":
        rows, _ = split_rows(data, study.scope)
        w /= Reference(data.y[rows][:, expansion.targets]).deviation  # or the largest units would decide
    transform = expansion.transform
    if transform.components is not None:
        w = transform.components @ w
    weights: Floats = np.sqrt(np.bincount(transform.source, (w**2).sum(axis=1), data.x.shape[1]))
    return weights


def _until_better(scorer: Scorer, current: Trial, ranked: list[int]) -> Strategy[list[Trial]]:
    """Try drops in order, up to the first that beats `current`. Batches double, so under half is wasted."""
    tried: list[Trial] = []
    while len(tried) < len(ranked):
        batch = ranked[len(tried) :][: min(len(tried) + 1, _WIDEST)]
        for trial in (yield from scorer.score([_without(current.candidate, feature) for feature in batch])):
            if trial is None:
                return tried
            tried.append(trial)
            if trial.loss < current.loss:
                return tried
    return tried


def _without(candidate: Candidate, feature: int) -> Candidate:
    return structs.replace(candidate, dropped=tuple(sorted((*candidate.dropped, feature))))
