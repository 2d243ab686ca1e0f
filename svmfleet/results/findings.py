"""A finished search, with everything that a report of it needs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from svmfleet.core.data import Floats
from svmfleet.core.folds import fold_kind
from svmfleet.core.jobs.job import Estimate, Outcome
from svmfleet.core.metrics import METRICS, Reference, mean_of_known
from svmfleet.core.relevance import relevance
from svmfleet.master.finished import Finished
from svmfleet.model.model import Model
from svmfleet.model.spread import fit_spreads
from svmfleet.model.training_range import fit_training_range
from svmfleet.optimise.design import fit_design
from svmfleet.options.request import Request
from svmfleet.protocol.blas import one_blas_thread
from svmfleet.results import describing, steps
from svmfleet.results.errors import Answers
from svmfleet.results.summary import Errors, Json, Summary, as_json
from svmfleet.results.trials import Trial, describe_trial

_LEAST_SHRINKING = 0.8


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
        params: dict[str, Any] = self.summary["best"]["params"]
        return params

    @property
    def best_score(self) -> float:
        """The winner's cross-validation score. It is optimistic: `estimate` has the error to expect."""
        return self.outcome.score

    @cached_property
    def trials(self) -> list[Trial]:
        job, schema = self.request.job, self.request.attachment.schema
        return [describe_trial(trial, job, schema) for trial in self.outcome.trials]

    @property
    def estimate(self) -> Json | None:
        """For each target, the error on rows that took no part in any choice, beside the baselines'."""
        estimate: Json | None = self.summary["estimate"]
        return estimate

    @property
    def notes(self) -> list[str]:
        return list(self.facts.notes)

    @cached_property
    def tame(self) -> Request:
        """The request, with the wild values that the model did not learn from made blank."""
        data = self.request.data
        if not any(self.outcome.wild) or self.request.attachment.history:
            return self.request
        y = data.y.copy()
        for target, rows in enumerate(self.outcome.wild):
            y[list(rows), target] = np.nan
        return replace(self.request, data=structs.replace(data, y=y))

    @cached_property
    def model(self) -> Model:
        """Fitted on all rows."""
        data, attachment, fitted = self.tame.data, self.request.attachment, self.outcome.model
        residuals: tuple[Floats, ...] = ()
        if (estimate := self.outcome.estimate) is not None and not data.classes:
            errors = np.abs(estimate.predicted - data.y[estimate.rows])
            if attachment.history:
                residuals = steps.residuals(attachment.history.origins.of(estimate.rows), errors)
            else:
                residuals = tuple(np.sort(sizes[~np.isnan(sizes)]) for sizes in errors.T)
        infers = all(member.candidate.preprocessing.fill == "related" for member in fitted.members)
        extent = fit_training_range(data.x, fitted.features, data.categorical, infers)
        design = fit_design(data, self.relevance)
        # A forecast's errors are in proportion to its series' recent changes already.
        spreads = (
            fit_spreads(data, estimate, extent, self._shrinking(estimate))
            if estimate and residuals and not attachment.history
            else ()
        )
        return Model(
            fitted, attachment.schema, extent, residuals, attachment.flat, design=design, spreads=spreads
        )

    @cached_property
    def target_relevance(self) -> Floats:
        """(targets, features) how far each feature moves each target, in its variances."""
        data, model = self.tame.data, self.outcome.model
        with one_blas_thread():
            return relevance(model, data.x, data.categorical) / (
                1 if data.classes else Reference(data.y).deviation[:, None] ** 2
            )

    @property
    def relevance(self) -> Floats:
        """(features,) shares that add up to 1."""
        total: Floats = self.target_relevance.sum(axis=0)
        return total / (total.sum() or 1.0)

    @cached_property
    def test_answers(self) -> Answers | None:
        if (test := self.request.attachment.test) is None:
            return None
        blend, scores = self.outcome.model.blend, self.outcome.model.scores(test.x)
        return Answers(blend.predictions(scores), blend.probabilities(scores))

    @property
    def test_predictions(self) -> Floats | None:
        """(test rows, outputs) as the search sees them; codes for classes."""
        return self.test_answers.predicted if self.test_answers else None

    @cached_property
    def held_out_steps(self) -> steps.Compared | None:
        """For a forecast, the estimate's predictions in the users' units."""
        return steps.held_out(self.request, self.outcome.estimate)

    @cached_property
    def test_steps(self) -> steps.Compared | None:
        return steps.tested(self.request, self.test_predictions)

    @cached_property
    def facts(self) -> Summary:
        """What the result says, from which result.json, the terminal's lines and the report are made."""
        request, outcome, schema = self.request, self.outcome, self.request.attachment.schema
        held_out, tested, wild = outcome.estimate, self.test_answers, describing.wild_rows(request, outcome)
        estimate = self._estimate(wild)
        by_step = steps.describe_steps(request, self.held_out_steps, self.test_steps)
        unbeaten = (
            *describing.wild_notes(wild),
            *describing.without_support(request, outcome),
            *describing.unbeaten_guesses(estimate or {}),
            *steps.lost_steps(by_step),
        )
        linear_wins = describing.linear_wins(request, estimate or {})
        notes = *unbeaten, *request.attachment.left_out, *request.attachment.hints, *outcome.notes
        return Summary(
            rows=len(request.data.y),
            features=schema.features,
            targets=schema.targets,
            classes=schema.classes or None,
            model=outcome.model.members[0].candidate.model(request.job.model),
            search=request.job.search,
            metric=self.metric,
            validation=describing.describe_folds(request),
            evaluations=len(outcome.trials),
            best=describing.describe_best(request, outcome),
            last_value_score=describing.last_value_score(request),
            relevance=dict(zip(schema.features, self.relevance.tolist(), strict=True)),
            target_relevance=self._relevance_by_target(),
            wild_rows=wild,
            estimate=estimate,
            estimate_basis=describing.describe_basis(self.tame, held_out) if held_out else None,
            test=describing.describe_test(self.tame, tested, self.test_steps) if tested else None,
            linear_wins=linear_wins,
            understood=request.attachment.understood,
            notes=(*filter(None, [linear_wins]), *notes, *self.finished.notes),
            seconds=self.finished.seconds,
            work=self.finished.work,
            forecast=by_step,
        )

    @cached_property
    def summary(self) -> Json:
        """The content of result.json."""
        summary: Json = as_json(self.facts)
        return summary

    def _shrinking(self, estimate: Estimate) -> Floats:
        """How far the final model's extra rows lower each target's errors.

        The searches' own scores are optimistic, but alike in that, so their ratio tells.
        """
        metric, final = METRICS[self.metric], np.array(self.outcome.target_scores)
        if estimate.search_scores is None or fold_kind(self.request.data).forward:
            return np.ones_like(final)
        earlier, perfect = mean_of_known(estimate.search_scores.T), float(metric.higher_is_better)
        with np.errstate(all="ignore"):
            ratio = ((final - perfect) / (earlier - perfect)) ** (1 / metric.power)
        return np.asarray(np.nan_to_num(ratio, nan=1).clip(_LEAST_SHRINKING, 1))

    def _estimate(self, wild: Collection[str]) -> dict[str, Errors] | None:
        if (held_out := self.outcome.estimate) is None:
            return None
        errors = describing.describe_estimate(self.tame, held_out, self.held_out_steps)
        if self.tame is not self.request:
            whole = describing.describe_estimate(self.request, held_out, None)
            errors |= {name: structs.replace(errors[name], with_wild=whole[name].figures) for name in wild}
        return errors

    def _relevance_by_target(self) -> dict[str, dict[str, float]]:
        """A forecast's is the sum over its steps."""
        schema, found = self.request.attachment.schema, {}
        for target, outputs in schema.by_target(range(len(self.target_relevance))).items():
            own = self.target_relevance[outputs].sum(axis=0)
            found[target] = dict(zip(schema.features, (own / (own.sum() or 1.0)).tolist(), strict=True))
        return found
