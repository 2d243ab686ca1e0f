"""Checks of what estimators are given, with scikit-learn's own rules and messages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from svmfleet.core.data import Floats, Ints
from svmfleet.core.errors import InputError
from svmfleet.tables import limits


def read_features(estimator: Any, X: Any, *, reset: bool, blanks: bool = False) -> Floats:
    """A dense matrix. With `reset`, the estimator notes its columns; without, they must be the noted ones."""
    if not reset:
        if _is_ready(estimator, X):
            ready: Floats = X
            return ready
        check_is_fitted(estimator)
    finite = "allow-nan" if blanks else True
    x = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite
    )
    if issparse(x):
        limits.check("X, which is made dense,", x.shape[0] * x.shape[1], "cells")
        x = x.toarray()
    return np.asarray(x)


def read_amounts(y: Any, rows: int, *, blanks: bool = False) -> Floats:
    """(rows, targets)."""
    finite = "allow-nan" if blanks else True
    amounts = check_array(
        _given(y), ensure_2d=False, dtype=np.float64, ensure_all_finite=finite, input_name="y"
    )
    return _one_a_row(amounts, rows, "y").reshape(rows, -1)


def read_labels(y: Any, rows: int) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's position among them."""
    labels = check_array(column_or_1d(_given(y), warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(labels)
    return np.unique(_one_a_row(labels, rows, "y"), return_inverse=True)


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weight = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.ndim != 1 or (weight < 0).any() or not weight.any():
        raise InputError("sample_weight must be one number a row, none negative and not all zero.")
    return _one_a_row(weight, rows, "sample_weight")


def weigh_classes(
    class_weight: Any, sample_weight: Any, classes: NDArray[Any], codes: Ints
) -> tuple[Floats, Floats]:
    """Each class's weight, and each row's weight times its class's."""
    of_class = np.ones(len(classes))
    if class_weight is not None:
        of_class = compute_class_weight(class_weight, classes=classes, y=classes[codes])
    if not (np.isfinite(of_class) & (of_class >= 0)).all():
        raise InputError("class_weight must hold finite numbers, none negative.")
    given = read_weights(sample_weight, len(codes))
    of_row = of_class[codes] * (1.0 if given is None else given)
    if len(np.unique(codes[of_row > 0])) < 2:
        raise InputError("y needs more than one class whose class_weight and sample_weight are above zero.")
    return of_class, of_row


def _is_ready(estimator: Any, X: Any) -> bool:
    """Whether `validate_data`, which takes longer than a row's prediction, would have nothing to say."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.size > 0
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and estimator.__sklearn_is_fitted__()
        and not hasattr(estimator, "feature_names_in_")
        and bool(np.isfinite(X).all())
    )


def _given(y: Any) -> Any:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    return y


def _one_a_row(values: NDArray[Any], rows: int, name: str) -> NDArray[Any]:
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows, but {name} has {len(values):,}.")
    return values
