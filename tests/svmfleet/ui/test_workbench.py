"""The workbench's fits against scikit-learn's, its tuning and its files."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVR

X = np.linspace(0, 9, 40)
Y = 100 + 20 * np.sin(X) + np.random.default_rng(0).normal(0, 3, 40)
BENCH = {"points": [[x, y, 0] for x, y in zip(X, Y, strict=True)], "model": "eps-svr", "kernel": "rbf"}


@pytest.fixture
def call(ui):
    def send(path, body):
        return ui.call(f"workbench{path}", {"upload": ui.upload(body)} if isinstance(body, bytes) else body)

    return send


@pytest.mark.parametrize(
    ("model", "oracle", "kernel", "params"),
    [
        ("eps-svr", SVR, "rbf", {"C": 10, "gamma": 2, "epsilon": 0.2}),
        ("eps-svr", SVR, "poly", {"C": 1, "gamma": 1, "degree": 4, "coef0": 1, "epsilon": 0.1}),
        ("nu-svr", NuSVR, "rbf", {"C": 10, "gamma": 2, "nu": 0.3}),
    ],
)
def test_the_curve_the_tube_and_the_support_vectors_are_libsvms(call, model, oracle, kernel, params):
    _, fit = call("/fit", BENCH | {"model": model, "kernel": kernel, "params": params, "view": [0, 9, 0, 1]})
    scaled = (Y - Y.mean()) / Y.std()
    theirs = make_pipeline(StandardScaler(), oracle(kernel=kernel, **params)).fit(X[:, None], scaled)
    assert fit["y"] == pytest.approx(theirs.predict(np.c_[fit["x"]]) * Y.std() + Y.mean(), abs=0.2)
    assert fit["support"] == theirs[-1].support_.tolist()
    assert fit["quality"]["r2"] == pytest.approx(theirs.score(X[:, None], scaled), abs=1e-3)
    assert fit["held_out"] < fit["quality"]["r2"]
    misses = np.abs(theirs.predict(X[:, None]) - scaled) * Y.std()
    assert fit["tube"] == pytest.approx(misses[fit["support"]].min(), abs=0.05)


def test_the_least_squares_curve_solves_its_linear_system(call):
    _, fit = call("/fit", BENCH | {"model": "ls-svm", "params": {"C": 10, "gamma": 2}, "view": [0, 9, 0, 1]})

    def kernel(x):
        return np.c_[np.exp(-2 * np.subtract.outer(x, X) ** 2 / X.var()), np.ones(len(x))]

    system = np.r_[kernel(X) + np.eye(40, 41) / 10, [[*np.ones(40), 0]]]
    assert fit["y"] == pytest.approx(kernel(fit["x"]) @ np.linalg.solve(system, [*Y, 0]), abs=0.01)


def test_the_regions_are_libsvms_and_keep_the_points_own_classes(call):
    kinds = np.where(Y > 105, 1, np.where(X > 5, 4, 5))
    points = [[x, y, kind] for x, y, kind in zip(X, Y, kinds.tolist(), strict=True)]
    _, fit = call("/fit", BENCH | {"model": "svc", "points": points, "view": [0, 9, 70, 130]})
    theirs = make_pipeline(StandardScaler(), SVC(gamma=1)).fit(np.c_[X, Y], kinds)
    grid = [[x, y] for y in fit["y"] for x in fit["x"]]
    assert np.mean(np.ravel(fit["regions"]) == theirs.predict(grid)) > 0.995


def test_tuning_beats_a_poor_start(call):
    _, tuned = call("/tune", BENCH)
    before, after = (call("/fit", BENCH | {"params": p})[1] for p in ({"gamma": 0.01}, tuned["params"]))
    assert before["held_out"] < 0.5 and after["held_out"] > 0.9


def test_tuning_keeps_a_setting_that_the_search_cannot_beat(call):
    """Two far stretches of a wave need a gamma beyond the search's range."""
    points = [[x + far, np.sin(x), None] for x in X for far in (0, 10_000)]
    bench = BENCH | {"points": points, "params": {"C": 10, "gamma": 1e7, "epsilon": 0.05}}
    _, tuned = call("/tune", bench)
    assert not tuned["better"] and tuned["score"] == call("/fit", bench)[1]["held_out"] > 0.9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": [[1, 1, 0]]}, "two points"),
        ({"points": [[1, 1, 0]] * 2001}, "<= 2000"),
        ({"model": "svc"}, "another class"),
        ({"params": {"degree": 2.5}}, "Degree needs a whole number"),
        ({"model": "svc", "points": [[1, 1, 0], [2, 2, 1], [3, 3, None]]}, "needs a class"),
        ({"kernel": "cubic"}, "no kernel 'cubic'"),
        ({"params": {"C": -1}}, "C needs a number from 1e-12 to 1e+12."),
        ({"params": {"nu": None}}, "ν (nu) needs a number"),
        ({"kernel": "poly", "params": {"gamma": 1e9, "degree": 20}}, "did not converge"),
    ],
)
def test_a_bad_request_gets_a_message(call, changes, message):
    status, answer = call("/fit", BENCH | changes)
    assert status == 422 and message in answer["error"]


def test_a_workbook_gives_its_numbers_and_classes(call):
    table = pd.DataFrame(
        {"温度": np.arange(3000) / 2, "id": [f"r{n}" for n in range(3000)], "kind": ["a", "b"] * 1500}
    )
    table.assign(y=table["温度"].where(table.index > 0)).to_excel(book := io.BytesIO(), index=False)
    _, read = call("/load", book.getvalue())
    x, y = read["numbers"]
    assert (x["name"], len(x["values"]), x["values"][-1], y["values"][0]) == ("温度", 2000, 1499.5, None)
    assert [(own["name"], own["labels"]) for own in read["classes"]] == [("id", []), ("kind", ["a", "b"])]
    assert "2,000 of the 3,000 rows" in read["notes"][-1]


@pytest.mark.parametrize("content", [b"a\n1\n2\n", b"PK\x03\x04broken", bytes(range(256))])
def test_a_file_that_cannot_be_plotted_gets_a_message(call, content):
    status, answer = call("/load", content)
    assert status == 422 and answer["error"]


@pytest.mark.parametrize(
    ("header", "row", "chosen"),
    [
        ("x,y,class", "{0}.5,{1}.5,{2}", ["x", "y", "class"]),
        ("a,b,c", "{0}.5,{1}.5,{1}.25", ["a", "c", None]),
        ("dose,count", "{0}.5,{2}", ["dose", "count", None]),
        ("price,day", "{1}.5,2024-01-1{0}", ["day", "price", None]),
    ],
)
def test_the_first_choice_of_columns_uses_none_twice(call, header, row, chosen):
    _, read = call("/load", "\n".join([header, *(row.format(n, n * n, n % 2) for n in range(10))]).encode())
    x, y, kind = read["chosen"]
    names = [
        read["numbers"][x]["name"],
        read["numbers"][y]["name"],
        read["classes"][kind]["name"] if kind >= 0 else None,
    ]
    assert names == chosen


def test_saved_names_cannot_become_formulas(call):
    drawn = {"points": [[1.5, -2.25, 1]], "names": ["=1+1", "y", "c"], "classes": list("ABCDEF")}
    assert call("/save", drawn)[1].decode("utf-8-sig") == "'=1+1,y,c\n1.5,-2.25,B\n"
