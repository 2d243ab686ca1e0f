"""SVR, NuSVR and SVC, with the parameters and the fitted attributes of scikit-learn's."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from svmfleet.core.classes import class_scores, decide
from svmfleet.core.data import Dataset, Floats
from svmfleet.core.errors import InputError
from svmfleet.core.model import Expansion
from svmfleet.core.model_kinds import ModelName
from svmfleet.estimators.decisions import decision
from svmfleet.estimators.inputs import (
    read_amounts,
    read_features,
    read_labels,
    read_weights,
    weigh_classes,
)
from svmfleet.estimators.solving import calibrate, solve
from svmfleet.export.class_pairs import by_class


@dataclass(kw_only=True, eq=False, repr=False)
class _Machine(BaseEstimator):  # type: ignore[misc]
    _model: ClassVar[ModelName]

    kernel: str = "rbf"
    C: float = 1.0
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1
    shrinking: bool = True  # this and `verbose` are taken for the sake of existing code, and change nothing
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_expansion")

    @property
    def coef_(self) -> Floats:
        """The linear kernel's weights: a row for each value of `intercept_`."""
        expansion = self._expansion
        if expansion.candidate.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._sign * expansion.coefficients.T @ expansion.vectors

    def _solve(self, data: Dataset) -> Expansion:
        expansion, status, self.n_iter_ = solve(self._model, vars(self), data)
        self._expansion: Expansion = expansion
        self._sign = (
            -1.0 if data.classes == 2 else 1.0
        )  # scikit-learn is positive for the second of two classes
        self.intercept_ = self._sign * expansion.bias
        self.fit_status_, self.shape_fit_ = int(status != "ok"), data.x.shape
        return expansion

    def _values(self, X: Any) -> Floats:
        x = read_features(self, X, reset=False)
        return self._expansion.values(x)


class _Regressor(MultiOutputMixin, RegressorMixin, _Machine):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`y` may have several targets, which share the parameters and the kernel matrix."""
        x = read_features(self, X, reset=True)
        expansion = self._solve(
            Dataset(x, read_amounts(y, len(x)), weight=read_weights(sample_weight, len(x)))
        )
        self.support_ = expansion.support.astype(np.int32)
        self.support_vectors_, self.dual_coef_ = expansion.vectors, expansion.coefficients.T
        self.n_support_ = np.array([len(self.support_)], np.int32)
        return self

    def predict(self, X: Any) -> Floats:
        """A vector for one target, else a column for each."""
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(_Regressor):
    """ε-support-vector regression of one target or several, as `sklearn.svm.SVR`. Nothing is scaled."""

    _model = "eps-svr"

    epsilon: float = 0.1


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(_Regressor):
    """ν-support-vector regression of one target or several, as `sklearn.svm.NuSVR`. Nothing is scaled."""

    _model = "nu-svr"

    nu: float = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(ClassifierMixin, _Machine):  # type: ignore[misc]
    """Support-vector classification, one against one, as `sklearn.svm.SVC`. Nothing is scaled."""

    _model = "svc"

    class_weight: dict[Any, float] | str | None = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: bool | str = False
    random_state: Any = None  # changes nothing: the fit has no random step, and its folds are fixed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        x = read_features(self, X, reset=True)
        classes, codes = read_labels(y, len(x))
        class_weight, weight = weigh_classes(self.class_weight, sample_weight, classes, codes)
        data = Dataset(x, codes[:, None].astype(float), classes=len(classes), weight=weight)
        expansion, self._calibration = self._solve(data), None
        if self._has_probabilities():  # of the classes as they occur, whatever class_weight does to the fit
            unweighed = weight / np.where(class_weight > 0, class_weight, 1)[codes]
            self._calibration = calibrate(vars(self), data, unweighed)
        order, counts, coefficients = by_class(expansion.coefficients, len(classes))
        self.classes_, self.class_weight_ = classes, class_weight
        self.support_, self.n_support_ = expansion.support[order].astype(np.int32), counts.astype(np.int32)
        self.support_vectors_, self.dual_coef_ = expansion.vectors[order], self._sign * coefficients.T
        return self

    def decision_function(self, X: Any) -> Floats:
        """For two classes, a vector that is positive for the second. For more, a column a class or a pair."""
        values, classes = self._values(X), len(self.classes_)
        return values if classes > 2 and self.decision_function_shape == "ovo" else decision(values, classes)

    def predict(self, X: Any) -> NDArray[Any]:
        values, classes = self._values(X), len(self.classes_)
        if self.break_ties and classes > 2:
            codes = decision(values, classes).argmax(axis=1)
        else:
            codes = decide(values, classes)[:, 0].astype(np.intp)
        labels: NDArray[Any] = self.classes_[codes]
        return labels

    def _has_probabilities(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"  # which is scikit-learn's default

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`, calibrated on held-out decision values."""
        scores = class_scores(self._values(X), len(self.classes_))
        if self._calibration is None:
            raise NotFittedError("predict_proba needs a fit with probability=True.")
        return self._calibration(scores)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms
