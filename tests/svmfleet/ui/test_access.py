"""Whom the page answers, and which files a request can reach."""

import os
import socket
import stat
import sys
import time
from urllib.parse import quote, urlsplit

import psutil
import pytest

from svmfleet.ui.folder import UPLOAD_BYTES, Missing, PageFolder

TABLE = "x,y\n" + "".join(f"{n / 7},{n * n / 9}\n" for n in range(20))
REQUESTS = ("", None), ("results", None), ("static/main.js", None), ("uploads?name=a.csv", b"x")


def test_a_request_without_this_launchs_secret_is_refused(ui, served):
    own = urlsplit(ui.address).path
    with served() as other:
        starts = "/", urlsplit(other.address).path, own[:-2] + "/", "/%C3%A9/", f"/x{own}"
    for path, body in REQUESTS:
        assert ui.call(path, body)[0] == 200
        for start in starts:
            status, text = ui.call(start + path, body)
            assert status == 403 and own.strip("/") not in text.decode()


def test_a_browser_without_the_secret_is_told_why_and_the_private_file_lets_it_in(ui, page):
    assert page.goto(ui.address.rsplit("/", 2)[0]).status == 403
    assert "the whole address" in page.inner_text("body")
    opener = ui.folder / "open-svmfleet.html"
    assert sys.platform == "win32" or [stat.S_IMODE(p.stat().st_mode) for p in (ui.folder, opener)] == [
        0o700,
        0o600,
    ]
    page.goto(opener.as_uri(), wait_until="commit")
    page.get_by_text("Load a table").wait_for()
    assert page.context.cookies() == []  # every port of 127.0.0.1 would get one


def test_other_hosts_and_origins_are_refused_even_with_the_secret(ui):
    port = urlsplit(ui.address).port
    assert ui.call("", Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    hosts = f"example.test:{port}", f"localhost.example.test:{port}", "127.0.0.1"
    origins = "null", "http://example.test", f"http://127.0.0.1:{port + 1}"
    for headers in *({"Host": host} for host in hosts), *({"Origin": origin} for origin in origins):
        for path, body in REQUESTS:
            assert ui.call(path, body, **headers)[0] == 403


def test_it_listens_on_loopback_alone(ui):
    sockets = psutil.Process(ui.process.pid).net_connections()
    assert [own.laddr.ip for own in sockets if own.status == "LISTEN"] == ["127.0.0.1"]


def test_a_body_past_the_limit_is_refused_before_it_is_read(ui):
    assert ui.call("uploads", b"", Content_Length=str(UPLOAD_BYTES + 1))[0] == 413
    assert ui.call("outline", b" " * 2**23)[0] == 413


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../t.csv", "t.csv"),
        ("C:\\a\\t.csv", "t.csv"),
        ("..", "table"),
        ("--out=x\0.csv", "out_x_.csv"),
        ("con.csv", "_con.csv"),
        ("温度 (2).xlsx", "温度 (2).xlsx"),
        ("数" * 300 + ".csv", "数" * 56 + ".csv"),
    ],
)
def test_an_upload_stays_in_the_folder_whatever_its_name(ui, given, kept):
    key = ui.upload(TABLE, given)
    assert (ui.folder / ".uploads" / key / kept).read_text() == TABLE


def test_no_name_leads_out_of_the_folder(ui, cli):
    outside = ui.folder.parent / "outside"
    (table := ui.folder.parent / "t.csv").write_text(TABLE)
    for out in outside, ui.folder / "inside":
        assert cli("tune", table, "--target y --search random --budget 2 --no-report --out", out).status == 0
    (ui.folder / "link").symlink_to(outside)
    (ui.folder / "inside" / "link.csv").symlink_to(table)
    assert ui.call("results/inside/files/result.json")[0] == 200
    assert [entry["name"] for entry in ui.ask("results")] == ["inside"]
    for name in "link", "..", "../outside", "..\\outside", str(outside):
        for path, body in ("", None), ("/about", None), ("/files/result.json", None), ("/delete", {}):
            assert ui.call(f"results/{quote(name, safe='')}{path}", body)[0] in (308, 404)
        assert ui.call("outline", {"upload": name})[0] == 404
    for file in "link.csv", "..", "../../t.csv", str(table):
        assert ui.call(f"results/inside/files/{quote(file, safe='')}")[0] in (308, 404)
    for option in "data", "test", "out", "dask":
        status, answer = ui.call("results", {"upload": ui.upload(TABLE), "options": {option: str(table)}})
        assert (status, answer["error"]) == (422, f"The page cannot set the option {option!r}.")
    assert "only the folders that it made" in ui.call("results/inside/delete", {})[1]["error"]
    assert (outside / "result.json").exists() and (ui.folder / "inside" / "result.json").exists()


def test_an_upload_is_forgotten_after_a_day(tmp_path):
    (source := tmp_path / "t.csv").write_text(TABLE)
    with source.open("rb") as content:
        key = PageFolder(tmp_path).keep_upload("t.csv", content)
    path = PageFolder(tmp_path).upload(key)
    os.utime(path.parent, (time.time() - 25 * 3600,) * 2)
    with pytest.raises(Missing, match="Load it again"):
        PageFolder(tmp_path).upload(key)
    assert not path.exists()


def test_a_bad_start_gets_a_message(cli, tmp_path):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for options, message in (
            (f"--port {port}", "another --port"),
            (f"--master 127.0.0.1:{port}", "No token"),
            ("--folder file/under", "another --folder"),
        ):
            ran = cli("ui --no-browser --folder page", options)
            assert ran.status == 2 and message in ran.err
