"""SVRSearchCV and SVCSearchCV: `svmfleet.tune` behind scikit-learn's interface."""

import warnings
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from msgspec import structs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

import svmfleet
from svmfleet.core.candidate import Preprocessing
from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.core.preprocessing import fit_transform
from svmfleet.estimators.decisions import decision, led_by
from svmfleet.estimators.grids import gamma_named, runs
from svmfleet.estimators.inputs import (
    read_amounts,
    read_features,
    read_labels,
    read_weights,
    weigh_classes,
)
from svmfleet.estimators.results import cv_results
from svmfleet.model.model import Model
from svmfleet.options.definitions import make_options
from svmfleet.options.request import request_from_table
from svmfleet.options.units import parse_duration
from svmfleet.results.describing import without_support
from svmfleet.tables.dataset.encode import encode
from svmfleet.tables.read.arrays import from_arrays

# These estimators' parameters that `tune` does not take under the same name.
_TRANSLATED = ("params", "kernel", "cv", "scoring", "n_jobs", "random_state", "class_weight")


@dataclass(eq=False, repr=False)
class _Search(BaseEstimator):  # type: ignore[misc]
    _metrics: ClassVar[dict[str, str]]  # by scikit-learn's name for the score; the first is the default
    __metadata_request__fit: ClassVar = {"sample_weight": None, "groups": None}

    params: dict[str, Any] | list[dict[str, Any]] | None = None
    _: KW_ONLY
    search: str = "auto"
    kernel: str | list[str] | None = None
    cv: Any = 5
    scoring: str | None = None
    scale_x: str | None = None
    pca: float | None = None
    select_features: bool = False
    effort: str = "normal"
    budget: int | None = None
    time_limit: str | float | None = None
    settings: dict[str, Any] | None = None
    estimate: bool = False
    random_state: Any = 0
    n_jobs: int | None = -1
    memory: str | int | None = None
    master: str | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score that `scoring` names. Higher is better."""
        return float(get_scorer(self._scoring())(self, X, y, sample_weight=sample_weight))

    def _scoring(self) -> str:
        if self.scoring is None:
            return next(iter(self._metrics))
        if not isinstance(self.scoring, str) or self.scoring not in self._metrics:
            raise InputError(f"scoring must be one of {', '.join(self._metrics)}, not {self.scoring!r}.")
        return self.scoring

    def _features(self, X: Any, *, reset: bool) -> Any:
        """A frame stays one, so that the model knows its names, its text and its categories."""
        if not hasattr(X, "columns"):
            return read_features(self, X, reset=reset, blanks=True)
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _tune(self, x: Any, y: NDArray[Any], metric: str, per_row: dict[str, Any], **options: Any) -> Model:
        for name in per_row.keys() - {"sample_weight", "groups"}:
            raise TypeError(f"fit() takes sample_weight and groups, not {name!r}")
        if len(y) < 2:
            raise InputError(f"Cross-validation needs at least two rows, and X has {len(y)} sample.")
        seed = self.random_state
        options |= {
            name: value for name, value in self.get_params(deep=False).items() if name not in _TRANSLATED
        }
        options |= _folds(self.cv, x, y, per_row.get("groups")) | {
            "features": f"1-{self.n_features_in_}",  # so that none is left out as a row number
            "weight": read_weights(per_row.get("sample_weight"), len(y)),
            "metric": metric,
            "threads": effective_n_jobs(self.n_jobs),
            "seed": seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1),
        }
        scaled = cache(lambda: _scaled_features(x, y, options))
        parts = runs(self.params, self.kernel, lambda name: gamma_named(name, scaled()))
        if len(parts) > 1 and self.estimate:
            raise InputError("estimate=True takes one grid and one kernel. For more, use cross_val_score.")
        if len(parts) > 1 and self.time_limit is not None:
            options["time_limit"] = parse_duration(self.time_limit) / len(parts)
        results = [svmfleet.tune(x, y, **options, **part) for part in parts]
        result = min(results, key=lambda run: (not run.outcome.best[0].full, run.outcome.best[0].loss))
        for note in without_support(result.request, result.outcome):
            # With every row inside every tube, the solver had nothing to do for any candidate.
            if not any(trial.steps for run in results for trial in run.outcome.trials):
                raise InputError(note)
            warnings.warn(note, stacklevel=3)
        self.cv_results_, self.best_index_ = cv_results(results, result)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.n_splits_ = sum(key.startswith("split") for key in self.cv_results_)
        self.estimate_, self.notes_ = result.estimate, result.notes
        return result.model


@dataclass(kw_only=True, eq=False, repr=False)
class SVRSearchCV(MultiOutputMixin, RegressorMixin, _Search):  # type: ignore[misc]
    """Tunes support-vector regression of one target or several, then fits the winner on all rows.

    `cv`, `scoring`, `n_jobs` and `random_state` are as in scikit-learn, and the other parameters as in
    `svmfleet.tune`. Features and targets are standardised unless `scale_x` and `scale_y` say otherwise.
    A higher `best_score_` is better, so errors are negated.
    """

    _metrics: ClassVar = {
        "r2": "r2",
        "neg_mean_squared_error": "mse",
        "neg_root_mean_squared_error": "rmse",
        "neg_mean_absolute_error": "mae",
    }

    model: str = "eps-svr"
    outputs: str = "shared-params"
    scale_y: str | None = None

    score = _Search.score

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """As in GridSearchCV, `params` are `sample_weight` and `groups`."""
        if self.model not in ("eps-svr", "nu-svr"):
            raise InputError("model must be eps-svr or nu-svr. For classes, use SVCSearchCV.")
        if self.outputs not in ("shared-params", "shared-bias"):
            raise InputError(
                "outputs must be shared-params or shared-bias. For a search a target, use"
                " MultiOutputRegressor(SVRSearchCV())."
            )
        x = self._features(X, reset=True)
        amounts = read_amounts(y, len(x), blanks=True)
        metric = self._metrics[self._scoring()]
        self.model_ = self._tune(x, amounts[:, 0] if amounts.shape[1] == 1 else amounts, metric, params)
        return self

    def predict(self, X: Any) -> Floats:
        """A vector for one target, else a column for each."""
        x = self._features(X, reset=False)
        return self.model_.predict(x)


@dataclass(kw_only=True, eq=False, repr=False)
class SVCSearchCV(ClassifierMixin, _Search):  # type: ignore[misc]
    """Tunes support-vector classification, then fits the winner on all rows.

    `cv`, `scoring`, `n_jobs` and `random_state` are as in scikit-learn, and the other parameters as in
    `svmfleet.tune`. Features are standardised unless `scale_x` says otherwise.
    A higher `best_score_` is better.
    """

    _metrics: ClassVar = {
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced-accuracy",
        "roc_auc": "auc",
        "roc_auc_ovr": "auc",
        "neg_log_loss": "log-loss",
        "f1": "f1",
        "f1_macro": "f1-macro",
    }

    class_weight: dict[Any, float] | str | None = None

    score = _Search.score

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """As in GridSearchCV, `params` are `sample_weight` and `groups`."""
        x = self._features(X, reset=True)
        classes, codes = read_labels(y, len(x))
        balanced = "balanced" if self.class_weight == "balanced" else None  # `tune` balances each fold itself
        fixed = None if balanced else self.class_weight
        _, weight = weigh_classes(fixed, params.get("sample_weight"), classes, codes)
        # Codes, because a table's reader would take a class named "NA" for a blank.
        model = self._tune(
            x,
            codes,
            self._metric(classes),
            params | {"sample_weight": weight},
            model="svc",
            class_weight=balanced,
        )
        self.classes_ = classes[np.array(model.schema.classes)]
        schema = structs.replace(model.schema, classes=tuple(self.classes_.tolist()))
        self.model_ = structs.replace(model, schema=schema)
        return self

    def _scoring(self) -> str:
        return (
            "balanced_accuracy"
            if self.scoring is None and self.class_weight == "balanced"
            else super()._scoring()
        )

    def _metric(self, classes: NDArray[Any]) -> str:
        """scikit-learn's f1 is that of the class 1, however common it is."""
        if self._scoring() == "roc_auc" and len(classes) > 2:
            raise InputError('scoring="roc_auc" needs two classes. Use "roc_auc_ovr".')
        if self._scoring() != "f1":
            return self._metrics[self._scoring()]
        if len(classes) > 2 or 1 not in classes.tolist():
            raise InputError('scoring="f1" needs two classes, of which one is 1. Use "f1_macro".')
        return "f1-first" if classes[0] == 1 else "f1-second"

    def decision_function(self, X: Any) -> Floats:
        """For two classes, a vector that is positive for the second. For more, a column a class."""
        x = self._features(X, reset=False)
        fitted, rows = self.model_.fitted, encode(x, self.model_.schema).x
        return decision(fitted.values(fitted.members[0], rows), len(self.classes_))

    def predict(self, X: Any) -> NDArray[Any]:
        x = self._features(X, reset=False)
        return self.model_.predict(x).astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`, calibrated on held-out decision values."""
        x = self._features(X, reset=False)
        scores = self.model_.fitted.scores(encode(x, self.model_.schema).x)
        shares = self.model_.probabilities(scores)
        # Class weights are meant to choose other classes than the likeliest.
        return shares if self.class_weight else led_by(scores.argmax(axis=1), shares)


def _scaled_features(x: Any, y: NDArray[Any], options: dict[str, Any]) -> Floats:
    """As the kernel sees them."""
    chosen = make_options({name: options.get(name) for name in ("features", "model", "scale_x", "pca")})
    request = request_from_table(from_arrays(x, y, options=chosen), chosen)
    data, how = request.data, request.job.preprocessing or Preprocessing()
    return fit_transform(data.x, data.categorical, (), how)(data.x)


def _folds(cv: Any, x: Any, y: NDArray[Any], groups: Any) -> dict[str, Any]:
    """The options of `tune` for a count, a splitter or a list of splits."""
    if cv is None or isinstance(cv, Integral):
        return {"folds": cv, "group": None if groups is None else np.asarray(groups)}
    splits = list(check_cv(cv).split(x, y, groups))
    if not splits:
        raise InputError("cv gave no splits. A generator is used up by one fit: make it a list.")
    rows = np.arange(len(y))
    held_out = np.concatenate([test for _, test in splits])
    if not (
        np.array_equal(np.sort(held_out), rows)
        and all(np.array_equal(np.sort(np.concatenate(split)), rows) for split in splits)
    ):
        return {"folds": splits}
    # As labels, a partition can be nested for the estimate.
    labels = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return {"folds": labels[np.argsort(held_out)]}
