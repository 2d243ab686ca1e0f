"""Predicts rows of a search's scope from the others, member by member, and blends the members by that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from svmfleet.core.blend import Blend, Calibration
from svmfleet.core.candidate import TOLERANCE, Candidate, Status, Trial
from svmfleet.core.classes import class_scores
from svmfleet.core.data import Dataset, Floats, Ints
from svmfleet.core.folds import Cut, Sides, cut_rows, fold_count, fold_kind, left_out_labels
from svmfleet.core.learning.blending import handicaps, weigh_classes, weigh_values
from svmfleet.core.learning.fits import finite_values, fit_values, in_cells
from svmfleet.core.metrics import METRICS, Reference, mean_of_known
from svmfleet.core.model_kinds import MODELS, is_paired
from svmfleet.core.strategy import Strategy, gather
from svmfleet.core.tasks.types import Fit, Fitted, Study

MOST_FOLDS = 10
_ENOUGH_ROWS = 4000  # judged; further folds would hardly change the weights
_TILTS = 9  # tried for a criterion that may want rare classes favoured


@dataclass(frozen=True)
class Contender:
    trial: Trial
    outputs: Floats | None  # (judged rows, its targets or the classes); None if it failed
    freedom: float = 0.0  # about how many parameters of its kernel were learned with those rows in view
    partners: tuple[Candidate, ...] = ()  # other kernels that share its weight equally


@dataclass(frozen=True)
class Verdict:
    members: list[Trial]  # the heaviest first
    blend: Blend
    target_scores: tuple[float, ...]  # of the blend

    def among(self, kept: Sequence[bool]) -> "Verdict | None":
        """With the others' weight shared out; None if that leaves a target without a member."""
        weights = self.blend.weights[np.array(kept)]
        if not weights.any(axis=0).all():
            return None
        members = [member for member, stays in zip(self.members, kept, strict=True) if stays]
        return Verdict(
            members, structs.replace(self.blend, weights=weights / weights.sum(axis=0)), self.target_scores
        )


class Judge:
    """`closed` lets the least-squares SVM leave out each row or group in turn, where the folds allow that.

    Otherwise the last folds are used, as many as it takes, on at most `sample` of the scope's `rows`.
    """

    def __init__(self, data: Dataset, study: Study, rows: Ints, closed: bool, sample: int = 0) -> None:
        self._data, self._study, scope = data, study, study.scope
        self.scope = Sides(scope, rows, rows[:0])
        self.closed = closed and fold_kind(data).partition
        self._sample = sample if sample < len(rows) else 0
        count = fold_count(data, rows, min(study.folds, MOST_FOLDS), scope.gap)
        self.folds: list[Sides] = []
        for index in reversed(range(count)):
            if self.closed or sum(len(fold.validation) for fold in self.folds) < _ENOUGH_ROWS:
                split = scope.cut(Cut(count, index, sample=self._sample))
                self.folds.append(Sides(split, *cut_rows(data, split, rows)))
        self._full = len(self.folds) == count and not self._sample
        judged = np.concatenate([fold.validation for fold in self.folds])
        self._order = np.argsort(judged, kind="stable")
        self._rows = judged[self._order]
        self._y = study.problem.y(data, self._rows)
        self._trust = np.ones(len(judged)) if data.weight is None else data.weight[self._rows]
        self._reference = Reference(study.problem.y(data, rows), data.classes)

    def contend(
        self,
        candidate: Candidate,
        targets: tuple[int, ...],
        origin: str = "",
        freedom: float = 0.0,
        essential: bool = False,
        tolerance: float = TOLERANCE,
    ) -> Strategy[Contender | None]:
        """None if the time ran out."""
        data, problem = self._data, self._study.problem.about(targets, candidate)
        results: list[Fitted | None]
        if closed := self.closed and MODELS[problem.model].least_squares:
            results = yield [Fit(problem, self.scope.split, candidate, "left out", essential)]
        else:
            fits = (fit_values(data, problem, fold, candidate, essential, tolerance) for fold in self.folds)
            results = yield from gather(fits)
        done = [fitted for fitted in results if fitted]
        if len(done) < len(results):
            return None
        status: Status = next((fitted.status for fitted in done if fitted.status != "ok"), "ok")
        parts = [values for values in map(finite_values, done) if values is not None]
        outputs = None
        if status == "ok" and len(parts) == len(done):
            values = parts[0] if closed else np.concatenate(parts)[self._order]
            outputs = class_scores(values, data.classes, is_paired(problem.model, data.classes))
        trial = Trial(
            candidate=candidate,
            targets=targets,
            status=status,
            score=np.nan,
            loss=np.inf,
            target_scores=(np.nan,) * len(targets),
            fold_losses=(),
            steps=sum(fitted.steps for fitted in done),
            rows=self._sample or len(self.scope.train),
            tolerance=tolerance,
            full=self._full,
            origin=origin,
            folds=len(np.unique(left_out_labels(data, self._rows))) if closed else len(self.folds),
        )
        return self._scored(Contender(trial, outputs, freedom))

    def committee(self, whole: Contender, by_fold: Sequence[Contender], joined: bool) -> Contender:
        """One recipe's kernels: that of all the rows, and those of each fold's training rows.

        Each row is judged by the kernel that never saw it, so nothing flatters it. Unless they are `joined`
        in the blend, the first goes on alone.
        """
        if whole.outputs is None:
            return whole
        outputs = np.empty_like(whole.outputs)
        for fold, contender in zip(self.folds, by_fold, strict=True):
            if contender.outputs is None:
                return Contender(contender.trial, None)
            places = self._rows.searchsorted(fold.validation)
            outputs[places] = contender.outputs[places]
        return self._scored(
            Contender(whole.trial, outputs, 0, tuple(c.trial.candidate for c in by_fold) * joined)
        )

    def _scored(self, contender: Contender) -> Contender:
        trial, outputs = contender.trial, contender.outputs
        scores = (
            np.full(len(trial.targets), np.nan)
            if outputs is None
            else self._scores_alone(outputs, trial.targets)
        )
        score = float(mean_of_known(scores))
        if not np.isfinite(score):
            status = "overflow" if trial.status == "ok" else trial.status
            return Contender(structs.replace(trial, status=status, score=np.nan, loss=np.inf), None)
        loss = -score if METRICS[self._study.metric].higher_is_better else score
        return replace(
            contender,
            trial=structs.replace(trial, score=score, loss=loss, target_scores=tuple(scores.tolist())),
        )

    def blend(self, contenders: Sequence[Contender], most: int, together: bool = False) -> Verdict | None:
        """Of at most that many members a target; `together`, all targets have the same weights.

        None if some target has no contender.
        """
        able = [(c, c.outputs) for c in contenders if c.outputs is not None]
        everything = self._study.problem.targets
        if {target for contender, _ in able for target in contender.trial.targets} != set(everything):
            return None
        weights, blend = np.zeros((len(able), len(everything))), Blend.plain([everything], self._data.classes)
        if self._data.classes:
            freedom = np.array([contender.freedom for contender, _ in able])
            weights[:, 0], blend = self._for_classes(
                np.stack([outputs for _, outputs in able]), freedom, most
            )
        else:
            for some in [everything] if together else [(target,) for target in everything]:
                own = [n for n, (c, _) in enumerate(able) if set(some) <= set(c.trial.targets)]
                weights[np.ix_(own, some)] = self._for_values([able[n] for n in own], some, most)[:, None]
        kept = [n for n in np.argsort(-weights.sum(axis=1), kind="stable") if weights[n].any()]
        blend = structs.replace(blend, weights=weights[kept])
        scores = blend.scores((able[n][0].trial.targets, able[n][1]) for n in kept)
        members, shares = [], []
        for n in kept:
            trial, partners = able[n][0].trial, able[n][0].partners * (most > 1)
            members += [trial, *(structs.replace(trial, candidate=partner) for partner in partners)]
            shares += [weights[n] / (1 + len(partners))] * (1 + len(partners))
        target_scores = tuple(self._scores(blend, scores).tolist())
        return Verdict(members, structs.replace(blend, weights=np.array(shares)), target_scores)

    def calibration(
        self, candidate: Candidate, essential: bool = False, tolerance: float = TOLERANCE
    ) -> Strategy[Calibration | None]:
        """Of one member whose decisions stand as they are. None if a fit failed, or if the time ran out.

        Where a class is rare, the size of an SVC's decision values can differ widely from fit to fit.
        So each fold's are standardised by its own training rows, and the calibration by the whole scope's.
        """
        targets = self._study.problem.targets
        if in_cells(candidate, len(self.scope.train)):
            contender = yield from self.contend(candidate, targets, essential=essential, tolerance=tolerance)
            return (
                None
                if contender is None or contender.outputs is None
                else self._calibrated(contender.outputs)
            )
        problem = self._study.problem.about(targets, candidate)
        results: list[Fitted | None] = yield [
            Fit(problem, sides.split, candidate, "standard scores", essential, tolerance)
            for sides in (*self.folds, self.scope)
        ]
        whole, parts = results[-1], [finite_values(fitted) for fitted in results[:-1]]
        scores = [part for part in parts if part is not None]
        if whole is None or whole.centres is None or len(scores) < len(parts):
            return None
        standard = self._calibrated(np.concatenate(scores)[self._order])
        sharpness = standard.sharpness / whole.spread
        return Calibration(sharpness, standard.offsets - sharpness * whole.centres)

    def _calibrated(self, scores: Floats) -> Calibration:
        return weigh_classes(scores[None], self._codes, self._trust, np.zeros(1), 1)[1]

    def charged_error(self, contender: Contender) -> float:
        """Its held-out error, and more for its freedom: a smooth score among those for the same targets."""
        if contender.outputs is None:
            return np.inf
        if self._data.classes:
            blend = self._for_classes(contender.outputs[None], np.zeros(1), 1)[1]
            right = np.take_along_axis(blend.probabilities(contender.outputs), self._codes[:, None], 1)  # type: ignore[arg-type]
            error = -np.log(right + 1e-300).mean()
        else:
            errors = self._errors(contender.outputs, contender.trial.targets, contender.trial.targets)
            error = np.nanmean(errors**2)
        return float(error * np.exp(3 * self._charge(contender)))

    @property
    def _codes(self) -> Ints:
        return self._y[:, 0].astype(np.int64)

    def _charge(self, contender: Contender) -> float:
        return contender.freedom / len(self.scope.train) / math.sqrt(len(contender.trial.targets))

    def _errors(self, outputs: Floats, of: tuple[int, ...], some: tuple[int, ...]) -> Floats:
        """For some of the targets that the outputs are of, in standard deviations."""
        errors: Floats = outputs[:, [of.index(target) for target in some]] - self._y[:, some]
        return errors / self._reference.deviation[list(some)]

    def _for_values(self, able: list[tuple[Contender, Floats]], some: tuple[int, ...], most: int) -> Floats:
        known = ~np.isnan(self._y[:, some])
        errors = np.array([self._errors(outputs, c.trial.targets, some)[known] for c, outputs in able])
        trust = np.broadcast_to(self._trust[:, None], known.shape)[known]
        charges = np.array([self._charge(contender) for contender, _ in able])
        powers = np.array([contender.trial.candidate.preprocessing.target_power for contender, _ in able])
        by_target = []
        for target, rows in zip(some, known.T, strict=True):
            predicted = np.array([outputs[rows, c.trial.targets.index(target)] for c, outputs in able])
            by_target.append(handicaps(self._y[rows, target], predicted, powers, charges))
        return weigh_values(
            errors, trust, np.mean(by_target, axis=0), most, absolute=self._study.metric == "mae"
        )

    def _for_classes(self, scores: Floats, freedom: Floats, most: int) -> tuple[Floats, Blend]:
        """The weights, and the rest of the blend. The likeliest class wins, unless rare ones count more."""
        weights, calibration = weigh_classes(scores, self._codes, self._trust, freedom, most)
        rarity = -np.log(self._reference.class_sizes + 0.5) * (self._reference.class_sizes > 0)
        rarity[self._reference.class_sizes == 0] = rarity.min()

        def tilted(tilt: float) -> Blend:
            favour = (calibration.offsets + tilt * rarity) / calibration.sharpness
            return Blend(np.ones((1, 1)), self._data.classes, (), favour, calibration)

        if self._study.problem.balanced or self._study.metric == "balanced-accuracy":
            return weights, tilted(1)
        if not self._study.metric.startswith("f1"):
            return weights, tilted(0)
        total = np.tensordot(weights, scores, 1)
        return weights, max(map(tilted, np.linspace(0, 1, _TILTS)), key=lambda b: self._scores(b, total)[0])

    def _scores_alone(self, outputs: Floats, targets: tuple[int, ...]) -> Floats:
        if self._data.classes:
            return self._scores(self._for_classes(outputs[None], np.zeros(1), 1)[1], outputs)
        predicted = self._y.copy()
        predicted[:, targets] = outputs
        with np.errstate(all="ignore"):
            return METRICS[self._study.metric].of(self._y, predicted, self._reference)[list(targets)]

    def _scores(self, blend: Blend, scores: Floats) -> Floats:
        """By the job's criterion, for each target."""
        metric = METRICS[self._study.metric]
        given = blend.predictions(scores) if metric.reads == "predictions" else blend.probabilities(scores)
        assert given is not None
        with np.errstate(all="ignore"):
            return metric.of(self._y, given, self._reference)
