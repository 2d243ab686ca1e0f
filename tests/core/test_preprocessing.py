"""Transforms against scikit-learn's, and on awkward columns."""

import numpy as np
import pytest
from scipy.stats import skew
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.decomposition._factor_analysis import _ortho_rotation
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmfleet.core.candidate import Preprocessing
from svmfleet.core.preprocessing import fit_transform, varimax_loadings

WINE = load_wine().data
TRAIN, NEW = WINE[::2], WINE[1::2]


def fitted(x, categorical=(), **how):
    return fit_transform(np.array(x, float), categorical, (), Preprocessing(**how))


@pytest.mark.parametrize(
    ("how", "oracle"),
    [({}, StandardScaler()), ({"scale_x": "minmax", "low": 0.1, "high": 0.9}, MinMaxScaler((0.1, 0.9)))],
)
def test_scaling(how, oracle):
    assert fitted(TRAIN, **how)(NEW) == pytest.approx(oracle.fit(TRAIN).transform(NEW))


@pytest.mark.parametrize("wanted", [0.9, 4])
def test_pca(wanted):
    scaler = StandardScaler().fit(TRAIN)
    expected = PCA(wanted).fit(scaler.transform(TRAIN)).transform(scaler.transform(NEW))
    assert np.abs(fitted(TRAIN, pca=wanted)(NEW)) == pytest.approx(np.abs(expected))


def test_varimax():
    transform = fitted(TRAIN, pca=3)
    oracle = _ortho_rotation(transform.components * np.sqrt(transform.variances), tol=1e-14, max_iter=500)
    ours = varimax_loadings(transform).T
    assert np.sort(np.abs(ours), axis=0) == pytest.approx(np.sort(np.abs(oracle), axis=0), abs=1e-5)


def test_blanks_and_categories_are_learned_from_the_training_rows():
    transform = fitted([[1, 0], [2, 2], [9, 2], [np.nan, np.nan]], categorical=(1,), scale_x="none")
    new = np.array([[np.nan, 2], [5, 1], [5, np.nan]])
    assert transform(new).tolist() == [[2, 0, 1], [5, 0, 0], [5, 0, 0]]


@pytest.mark.parametrize("scale_x", ["standard", "minmax"])
@pytest.mark.parametrize("value", [0.1, 1e9 + 0.1, np.nan])
def test_a_column_that_was_constant_has_no_effect(value, scale_x):
    assert not fitted(np.full((7, 1), value), scale_x=scale_x, unskew=True)(np.array([[value], [3.0]])).any()


def test_unskew_bends_long_tails_alone_in_any_units():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=500), -rng.lognormal(size=500), rng.normal(size=500)])
    bent = fitted(x, unskew=True)(x)
    assert (np.abs(skew(bent)) < 0.7).all()
    assert bent[:, 2] == pytest.approx(fitted(x)(x)[:, 2])
    assert fitted(1e3 * x + 5, unskew=True)(1e3 * x + 5) == pytest.approx(bent)
