"""A search's trials as scikit-learn's `cv_results_`, where a higher score is always better."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from svmfleet.result import Result


def cv_results(results: Sequence[Result], best: Result) -> tuple[dict[str, Any], int]:
    """A row for each candidate that was tried on all rows and folds, and the winner's position among them.

    Where the time ran out first, the screening that won has a row too.
    """
    winner, job = best.outcome.best[0], best.request.job
    scored, described = [], []
    for result in results:
        for trial, description in zip(result.outcome.trials, result.trials, strict=True):
            if trial.full or (trial.candidate, trial.loss) == (winner.candidate, winner.loss):
                scored.append(trial)
                described.append(description)
    chooses_kernel = len(results) > 1 or (job.search == "auto" and job.kernel is None)
    params = [trial.params | ({"kernel": trial.kernel} if chooses_kernel else {}) for trial in described]
    table: dict[str, Any] = {"params": params}
    for name in dict.fromkeys(name for row in params for name in row):
        table[f"param_{name}"] = _column([row.get(name) for row in params])
    folds = np.full((max(len(trial.fold_losses) for trial in scored), len(scored)), np.nan)
    for column, trial in zip(folds.T, scored, strict=True):
        column[: len(trial.fold_losses)] = np.negative(trial.fold_losses)
    table |= {f"split{number}_test_score": scores for number, scores in enumerate(folds)}
    losses = np.array([trial.loss for trial in scored])
    # A search may prefer a simpler candidate to one that scores a little better. Its winner ranks first.
    standing = np.where(losses == winner.loss, -np.inf, losses)
    table |= {
        "mean_test_score": np.where(np.isfinite(losses), -losses, np.nan),
        "std_test_score": np.ma.masked_invalid(folds).std(axis=0).filled(np.nan),
        "rank_test_score": (np.searchsorted(np.sort(standing), standing) + 1).astype(np.int32),
    }
    for name in ("status", "preprocessing", "dropped_features"):
        table[name] = [getattr(trial, name) for trial in described]
    return table, [(trial.candidate, trial.loss) for trial in scored].index((winner.candidate, winner.loss))


def _column(cells: list[Any]) -> Any:
    """Masked where a candidate has no such parameter."""
    missing = [cell is None for cell in cells]
    if all(isinstance(cell, int | float | None) for cell in cells):
        return np.ma.masked_array([cell or 0 for cell in cells], missing)
    return np.ma.masked_array(np.fromiter(cells, object, len(cells)), missing)
