"""Each model and kernel against LIBSVM, through scikit-learn, or against a general QP solver."""

import numpy as np
import pytest
from inline import fit, table
from scipy.optimize import LinearConstraint, minimize
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, NuSVR

from svmfleet.core.candidate import TOLERANCE
from svmfleet.core.data import Dataset
from svmfleet.core.model import Predictor

CLOSE = 10 * TOLERANCE
KERNELS = ["rbf", "poly", "linear", "matern"]
EXACT = {"tol": 1e-5}


def draw(seed, features):
    rng = np.random.default_rng(seed)
    shape = {
        "gamma": 2 ** rng.uniform(-3, 1) / features,
        "degree": int(rng.integers(2, 5)),
        "coef0": rng.uniform(0, 1),
    }
    return 2 ** rng.uniform(-2, 4), shape, {"epsilon": rng.uniform(0.01, 0.4)}, {"nu": rng.uniform(0.1, 0.9)}


def gram(kernel, shape, a, b):
    if kernel == "matern":
        return Matern(length_scale=shape["gamma"] ** -0.5, nu=1.5)(a, b)
    return pairwise_kernels(a, b, metric=kernel, filter_params=True, **shape)


def peer_kernel(kernel, shape):
    return {"kernel": (lambda a, b: gram(kernel, shape, a, b)) if kernel == "matern" else kernel} | shape


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", ["eps-svr", "nu-svr"])
def test_regression_agrees_with_libsvm(model, kernel, seed):
    x, y = table(seed, 30 + 35 * seed, 2 + seed, targets=2)
    c, shape, tube, nu = draw(seed, x.shape[1])
    peer, own = (SVR, tube) if model == "eps-svr" else (NuSVR, nu)
    weight = np.random.default_rng(seed).uniform(0.2, 2, len(x)) if seed % 2 else None
    ours = fit(Dataset(x, y, weight=weight), model, kernel=kernel, C=c, **shape, **own).values(0.9 * x)
    for target in range(2):
        oracle = peer(C=c, **own, **peer_kernel(kernel, shape), **EXACT).fit(x, y[:, target], weight)
        assert ours[:, target] == pytest.approx(oracle.predict(0.9 * x), abs=CLOSE)


@pytest.mark.parametrize("c", [0.25, 16, 256])
@pytest.mark.parametrize("gamma", [2**-8, 2**-4, 1])
def test_real_data_agrees_with_libsvm(c, gamma):
    x, y = map(scale, load_diabetes(return_X_y=True))
    ours = fit(Dataset(x, y[:, None]), C=c, gamma=gamma).values(x)[:, 0]
    assert ours == pytest.approx(SVR(C=c, gamma=gamma).fit(x, y).predict(x), abs=CLOSE)


@pytest.mark.parametrize(("seed", "rows"), [(0, 30), (1, 60), (2, 110), (3, 720)])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("model", ["eps-svr", "nu-svr"])
def test_shared_bias_is_one_svr_on_the_block_diagonal_kernel(model, kernel, seed, rows):
    x, y = table(seed, rows, targets=3)
    y += [0, 0.5, -1]
    y[::7, 1] = np.nan
    c, shape, tube, nu = draw(seed, 4)
    peer, own = (SVR, tube) if model == "eps-svr" else (NuSVR, nu)
    blocks, known = np.kron(np.eye(3), gram(kernel, shape, x, x)), ~np.isnan(y.T.ravel())
    oracle = peer(C=c, kernel="precomputed", **own, tol=1e-4).fit(blocks[known][:, known], y.T.ravel()[known])
    ours = fit(Dataset(x, y), model, shared_bias=True, kernel=kernel, C=c, **shape, **own)
    assert ours.values(x).T.ravel() == pytest.approx(oracle.predict(blocks[:, known]), abs=CLOSE)
    assert len(set(ours.bias)) == 1


def test_nu_svr_reports_the_tube_that_makes_it_an_epsilon_svr():
    data = Dataset(*table(0, 120))
    by_nu = fit(data, "nu-svr", nu=0.3, gamma=0.2)
    assert by_nu.values(data.x) == pytest.approx(
        fit(data, epsilon=by_nu.tube[0], gamma=0.2).values(data.x), abs=CLOSE
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_classes_agree_with_libsvm(load, kernel, seed):
    x, y = load(return_X_y=True)
    x, classes, balanced = scale(x), y.max() + 1, seed == 1
    c, shape, _, _ = draw(seed, x.shape[1])
    oracle = SVC(C=c, class_weight="balanced" if balanced else None, decision_function_shape="ovo", **EXACT)
    oracle.set_params(**peer_kernel(kernel, shape)).fit(x[::2], y[::2])
    data = Dataset(x[::2], y[::2, None] * 1.0, classes=classes)
    ours = fit(data, "svc", balanced=balanced, kernel=kernel, C=c, **shape)
    expected = oracle.decision_function(x).reshape(len(x), -1) * (-1 if classes == 2 else 1)
    assert ours.values(x) == pytest.approx(expected, abs=CLOSE, rel=2e-3)
    clear = (np.abs(expected) > CLOSE).all(axis=1)
    assert (Predictor.of((ours,), classes).predict(x)[:, 0] == oracle.predict(x))[clear].all()


@pytest.mark.parametrize("seed", range(4))
def test_recency_weights_agree_with_a_general_qp_solver(seed):
    rows, rng = 24, np.random.default_rng(seed)
    x, y = table(seed, rows, 2)
    oldest, p, q = rng.uniform(0, 0.5), rng.uniform(0.5, 3), rng.uniform(0.5, 3)
    time = rng.permutation(rows)
    u, kernel = time / (rows - 1), pairwise_kernels(x, metric="rbf", gamma=1.0)
    bound, tube = 3 * (oldest + (1 - oldest) * u**p), 0.4 * (1 - u**q)
    signs = np.hstack([np.eye(rows), -np.eye(rows)])  # β = α − α*
    quadratic, linear = signs.T @ kernel @ signs, np.tile(tube, 2) - y[:, 0] @ signs
    oracle = minimize(
        lambda a: (a @ quadratic @ a / 2 + linear @ a, quadratic @ a + linear),
        np.zeros(2 * rows),
        jac=True,
        method="SLSQP",
        bounds=[(0, high) for high in np.tile(bound, 2)],
        constraints=LinearConstraint(signs.sum(axis=0), 0, 0),
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    ours = fit(Dataset(x, y, time=time), C=3, epsilon=0.4, oldest_weight=oldest, weight_power=p, tube_power=q)
    assert (ours.values(x) - ours.bias)[:, 0] == pytest.approx(kernel @ signs @ oracle.x, abs=CLOSE)


def test_widths_divide_the_features():
    x, y = table(0, features=3)
    ours = fit(Dataset(x, y), widths=(0.5, 1.0, 4.0), dropped=(1,)).values(x)[:, 0]
    divided = x[:, ::2] / [0.5, 4]
    assert ours == pytest.approx(SVR(gamma=1).fit(divided, y[:, 0]).predict(divided), abs=CLOSE)
