"""The LIBSVM export, run through LIBSVM's own programs."""

import ctypes
import json
import os
import shutil
import subprocess
from ctypes.util import find_library

import numpy as np
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.candidate import Candidate, Preprocessing
from svmfleet.export import to_libsvm

UNSCALED = Preprocessing(scale_x="none")


def sparse_text(X, first=1, labels=None):
    """Zeros are left out, as LIBSVM's users leave them."""
    labels = np.zeros(len(X)) if labels is None else labels
    return "".join(
        f"{label} " + " ".join(f"{index}:{v!r}" for index, v in enumerate(row, first) if v) + "\n"
        for label, row in zip(labels, X.tolist(), strict=True)
    )


def need(found):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LIBSVM is missing (on Debian: libsvm-tools)")
    return found


def library_values(path, rows, pairs):
    """The decision values that LIBSVM's C library gives from a model file."""
    library = ctypes.CDLL(need(find_library("svm")))
    library.svm_load_model.restype = ctypes.c_void_p
    model = ctypes.c_void_p(library.svm_load_model(bytes(path)))
    assert model, "LIBSVM cannot read the file"
    node = np.dtype([("index", np.intc), ("value", np.float64)], align=True)
    values = np.empty((len(rows), pairs))
    for row, out in zip(rows, values, strict=True):
        nodes = np.array([*enumerate(row, 1), (-1, 0)], node)
        library.svm_predict_values(model, nodes.ctypes, out.ctypes)
    return values


@pytest.fixture
def libsvm(tmp_path):
    """`libsvm(model, X)` gives (rows, targets) from svm-scale and svm-predict."""
    need(shutil.which("svm-scale") and shutil.which("svm-predict"))

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    def predict(model, X):
        for name, text in (to_libsvm(model) | {"rows": sparse_text(X)}).items():
            (tmp_path / name).write_text(text)
        columns = []
        for stem in json.loads((tmp_path / "key.json").read_text())["targets"]:
            (tmp_path / "scaled").write_text(run("svm-scale", "-r", f"{stem}.range", "rows"))
            run("svm-predict", "scaled", f"{stem}.model", "out")
            columns.append(np.loadtxt(tmp_path / "out", ndmin=1))
        return np.column_stack(columns)

    return predict


def assert_close(found, expected):
    expected = expected.reshape(found.shape)
    assert (np.abs(found - expected) <= 2e-5 * np.ptp(expected, axis=0) + 1e-14 * np.abs(expected)).all()


@pytest.mark.parametrize(
    "scaling", [Preprocessing(), Preprocessing("minmax", 0.1, 0.9)], ids=lambda s: s.scale_x
)
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "linear"])
@pytest.mark.parametrize("name", ["eps-svr", "nu-svr", "svc"])
def test_every_model_and_kernel(libsvm, fitted, plant, name, kernel, scaling):
    (X, y), (new, _) = plant(80), plant(200, seed=1)
    candidate = Candidate(kernel, C=30, gamma=0.2, degree=2, coef0=0.3, preprocessing=scaling)
    model = fitted(X, y[name], candidate, model=name)
    assert len(np.unique(model.predict(new))) > 1
    assert_close(libsvm(model, new), model.predict(new))


def test_widths_and_dropped_features_fold_into_each_target_s_range_file(libsvm, fitted, plant):
    (X, y), (new, _) = plant(80), plant(50, seed=1)
    first = Candidate(widths=(0.5, 1, 2, 1e3), dropped=(2,), preprocessing=Preprocessing("minmax"))
    model = fitted(X, y["eps-svr"], first, Candidate("poly", gamma=0.1, coef0=1, dropped=(3,)))
    assert_close(libsvm(model, new), model.predict(new))
    assert libsvm(model, new[:1]) == pytest.approx(model.predict(new[:1]), rel=1e-4)


def test_a_row_of_zeros_and_a_model_without_support_vectors(libsvm, fitted, waves):
    X, Y = waves(40)
    X[:3] = 0
    for candidate in (Candidate(C=0.1, epsilon=0, preprocessing=UNSCALED), Candidate(epsilon=100)):
        model = fitted(X, Y, candidate)
        assert_close(libsvm(model, X), model.predict(X))
    assert "total_sv 0\n" in to_libsvm(model)["target1.model"]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_unscaled_features_far_from_zero_survive_six_digits(libsvm, fitted, waves, kernel):
    X, Y = waves(60)
    X += [1e4, 0, -3e3]
    model = fitted(X, Y, Candidate(kernel, preprocessing=UNSCALED))
    assert_close(libsvm(model, X), model.predict(X))


@pytest.mark.parametrize("classes", [("no", "yes"), (0.5, 2, 2**40), (False, True), (-1.0, 1.0)], ids=str)
def test_the_key_turns_labels_into_classes(libsvm, fitted, waves, classes):
    X, Y = waves(60)
    model = fitted(X, np.array(classes)[Y[:, 0].argsort().argsort() * len(classes) // 60], model="svc")
    labels = json.loads(to_libsvm(model)["key.json"])["labels"]
    assert [labels[f"{label:.0f}"] for label in libsvm(model, X)[:, 0]] == model.predict(X).tolist()


def test_indices_count_the_columns_that_are_not_targets(libsvm, fitted, waves, tmp_path):
    X, Y = waves(40)
    frame = pd.DataFrame({"a": X[:, 0], "y": Y[:, 0], "unused": X[:, 2], "b": X[:, 1]})
    model = fitted(frame, None, target="y", ignore="unused")
    assert_close(libsvm(model, X[:, [0, 2, 1]]), model.predict(frame))
    assert model.predict(tmp_path / "rows") == pytest.approx(model.predict(frame))
    indices = json.loads(to_libsvm(model)["key.json"])["indices"]
    assert {index: feature["name"] for index, feature in indices.items()} == {"1": "a", "3": "b"}
    with pytest.warns(UserWarning, match="Blank"):
        blank = model.predict(frame.assign(b=np.nan))
    assert_close(libsvm(model, X * [1, 1, 0] + [0, 0, indices["3"]["fill"]]), blank)


def test_a_forecast_on_its_own_level_and_scale_is_refused(fitted):
    model = fitted(pd.DataFrame({"a": np.sin(np.arange(50.0))}), None, lags="1-2")
    with pytest.raises(svmfleet.InputError, match=r"level and scale.*--format json"):
        to_libsvm(model)


def test_libsvm_s_library_reads_every_digit(fitted, plant, tmp_path):
    X, y = plant(80)
    model = fitted(X, y["svc"], Candidate(C=10, gamma=1 / 3), model="svc")
    (tmp_path / "model").write_text(to_libsvm(model)["target1.model"])
    (part,) = model.fitted.members
    values = library_values(tmp_path / "model", part.transform(X), pairs=len(part.bias))
    assert values == pytest.approx(part.values(X), abs=1e-11)


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (Candidate("matern"), "no matern kernel"),
        (Candidate(preprocessing=Preprocessing(pca=2)), "PCA"),
        (Candidate(preprocessing=Preprocessing(unskew=True)), "long tail of 'x4'"),
        (Candidate("poly", degree=1, preprocessing=Preprocessing("minmax", 1e4, 1e4 + 1)), "six digits"),
    ],
)
def test_a_refusal_names_its_cause(fitted, plant, candidate, cause):
    X, y = plant(60)
    model = fitted(X, y["eps-svr"], candidate)
    with pytest.raises(svmfleet.InputError, match=f"{cause}.*--format json"):
        to_libsvm(model)


def test_categories_are_refused_unless_dropped(fitted, waves):
    X, Y = waves(40)
    frame = pd.DataFrame({"a": X[:, 0], "kind": np.where(X[:, 1] > 0, "p", "q")})
    with pytest.raises(svmfleet.InputError, match="categories of 'kind'"):
        to_libsvm(fitted(frame, Y[:, 0]))
    assert to_libsvm(fitted(frame, Y[:, 0], Candidate(dropped=(1,))))["target1.range"].endswith("2 0.0 0.0\n")


def test_a_libsvm_file_keeps_its_indices_unless_they_start_at_zero(libsvm, fitted, waves, tmp_path):
    X, Y = waves(40)
    X[:, 0] = 0
    (tmp_path / "train").write_text(sparse_text(X, 1, Y[:, 0]))
    model = fitted(tmp_path / "train", None)
    assert_close(libsvm(model, X), model.predict(tmp_path / "train"))
    (tmp_path / "train").write_text(sparse_text(X[:, 1:], 0, Y[:, 0]))
    with pytest.raises(svmfleet.InputError, match="start at 0"):
        to_libsvm(fitted(tmp_path / "train", None))
