"""The page's server: its fits against scikit-learn's, its files, and whom it answers."""

import io
import json
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVR

from svmfleet.ui.app import UPLOAD_BYTES

X = np.linspace(0, 9, 40)
Y = 100 + 20 * np.sin(X) + np.random.default_rng(0).normal(0, 3, 40)
BENCH = {"points": [[x, y, 0] for x, y in zip(X, Y, strict=True)], "model": "eps-svr", "kernel": "rbf"}


@pytest.fixture
def call(address):
    def send(path, body=None, **headers):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        with closing(HTTPConnection(urlsplit(address).netloc, timeout=60)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content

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


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": [[1, 1, 0]]}, "two points"),
        ({"points": [[1, 1, 0]] * 2001}, "<= 2000"),
        ({"model": "svc"}, "another class"),
        ({"kernel": "cubic"}, "no kernel 'cubic'"),
        ({"params": {"C": -1}}, "at C"),
        ({"params": {"nu": None}}, "at nu"),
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
    assert [(column["name"], column["labels"]) for column in read["classes"]] == [("kind", ["a", "b"])]
    assert "2,000 of the 3,000 rows" in read["notes"][-1]


@pytest.mark.parametrize("content", [b"", b"a\n1\n2\n", b"PK\x03\x04broken", bytes(range(256))])
def test_a_file_that_cannot_be_plotted_gets_a_message(call, content):
    status, answer = call("/load", content)
    assert status == 422 and answer["error"]


def test_an_upload_past_the_limit_is_refused_before_it_is_read(call):
    assert call("/load", b"", Content_Length=str(UPLOAD_BYTES + 1))[0] == 413


def test_saved_names_cannot_become_formulas(call):
    drawn = {"points": [[1.5, -2.25, 1]], "names": ["=1+1", "y", "c"], "classes": list("ABCDEF")}
    assert call("/save", drawn)[1].decode("utf-8-sig") == "'=1+1,y,c\n1.5,-2.25,B\n"


def test_other_hosts_and_origins_are_refused(call, address):
    port = urlsplit(address).port
    assert call("/", Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    strangers = [
        {"Host": host} for host in (f"example.test:{port}", f"localhost.example.test:{port}", "127.0.0.1")
    ]
    strangers += [
        {"Origin": origin} for origin in ("null", "http://example.test", f"http://127.0.0.1:{port + 1}")
    ]
    for headers in strangers:
        for path, body in ("/", None), ("/fleet", None), ("/static/main.js", None), ("/fit", BENCH):
            assert call(path, body, **headers)[0] == 403


def test_it_listens_on_loopback_alone(address):
    sockets = [
        c for child in psutil.Process().children() for c in child.net_connections() if c.status == "LISTEN"
    ]
    assert [c.laddr.ip for c in sockets if c.laddr.port == urlsplit(address).port] == ["127.0.0.1"]


def test_a_taken_port_or_a_missing_token_gets_a_message(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in (
            (f"--port {port}", "another --port"),
            (f"--master 127.0.0.1:{port}", "No token"),
        ):
            ran = cli("ui --no-browser", options)
            assert ran.status == 2 and message in ran.err
