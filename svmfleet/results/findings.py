"""A finished search, with everything that a report of it needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.data import Floats
from svmfleet.core.jobs.job import Outcome
from svmfleet.master.finished import Finished
from svmfleet.model.model import Model
from svmfleet.model.training_range import fit_training_range
from svmfleet.options.request import Request
from svmfleet.results import summary
from svmfleet.results.summary import Json
from svmfleet.results.trials import Trial, describe_trial


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    request: Request  # the job, the data, and in its attachment the options, the schema and the test rows
    finished: Finished  # the core's outcome, the seconds and each worker's share

    def __repr__(self) -> str:
        return f"<svmfleet.Result: {self.best_params}, search {self.metric} {self.best_score:.4g}>"

    @property
    def outcome(self) -> Outcome:
        return self.finished.outcome

    @property
    def metric(self) -> str:
        return self.request.job.metric

    @property
    def best_params(self) -> dict[str, Any]:
        """The chosen parameters; where targets were tuned separately, a dict of them for each target."""
        params: dict[str, Any] = self._best["params"]
        return params

    @property
    def best_score(self) -> float:
        """The winner's cross-validation score. It is optimistic: `estimate` has the error to expect."""
        return self.outcome.score

    @cached_property
    def trials(self) -> list[Trial]:
        job, schema = self.request.job, self.request.attachment.schema
        return [describe_trial(trial, job, schema) for trial in self.outcome.trials]

    @cached_property
    def estimate(self) -> Json | None:
        """For each target, the error on rows that took no part in any choice, beside the baselines'."""
        estimate = self.outcome.estimate
        return None if estimate is None else summary.describe_estimate(self.request, estimate)

    @property
    def notes(self) -> list[str]:
        unbeaten = summary.unbeaten_guesses(self.estimate or {})
        return [*unbeaten, *self.request.attachment.hints, *self.outcome.notes, *self.finished.notes]

    @cached_property
    def model(self) -> Model:
        """Fitted on all rows."""
        data, attachment, fitted = self.request.data, self.request.attachment, self.outcome.model
        used = np.unique(np.concatenate([expansion.transform.source for expansion in fitted.expansions]))
        residuals: tuple[Floats, ...] = ()
        if (estimate := self.outcome.estimate) is not None and not data.classes:
            errors = np.abs(estimate.predicted - data.y[estimate.rows])
            residuals = tuple(np.sort(sizes[~np.isnan(sizes)]) for sizes in errors.T)
        extent = fit_training_range(data.x, used, data.categorical)
        return Model(fitted, attachment.schema, extent, residuals, attachment.flat)

    @cached_property
    def test_predictions(self) -> Floats | None:
        """(test rows, targets); codes for classes."""
        test = self.request.attachment.test
        return None if test is None else self.outcome.model.predict(test.x)

    @cached_property
    def summary(self) -> Json:
        """The content of result.json."""
        request, outcome, schema = self.request, self.outcome, self.request.attachment.schema
        predicted = self.test_predictions
        return {
            "format": summary.FORMAT,
            "rows": len(request.data.y),
            "features": list(schema.features),
            "targets": list(schema.targets),
            "classes": list(schema.classes) or None,
            "model": request.job.model,
            "search": request.job.search,
            "metric": self.metric,
            "evaluations": len(outcome.trials),
            "best": self._best,
            "last_value_score": summary.last_value_score(request),
            "relevance": dict(zip(schema.features, outcome.relevance.tolist(), strict=True)),
            "estimate": self.estimate,
            "estimate_basis": outcome.estimate and summary.describe_basis(request, outcome.estimate),
            "test": None if predicted is None else summary.describe_test(request, predicted),
            "notes": self.notes,
            "seconds": structs.asdict(self.finished.seconds),
            "work": [structs.asdict(work) for work in self.finished.work],
        }

    @cached_property
    def _best(self) -> Json:
        return summary.describe_best(self.request, self.outcome)
