"""The commands that run a fleet and look after its jobs."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from lab import Lab

from svmfleet.cli import run
from svmfleet.master.startup import join_lines


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), stubs=True) as lab:
        yield lab.start_fleet(workers=1)


@pytest.fixture
def command(lab, capsys, monkeypatch):
    monkeypatch.setenv("SVMFLEET_MASTER", lab.address)
    monkeypatch.setenv("SVMFLEET_TOKEN", lab.token)
    return lambda *arguments: (run(list(map(str, arguments))), "".join(capsys.readouterr()))


def test_a_job_from_listing_to_deletion(lab, command, tmp_path):
    job = lab.submit_stub(name="evil\x1b[2J\nname", until=tmp_path / "go")
    assert r"evil\x1b[2J\nname" in command("jobs")[1]
    assert "w0" in command("workers")[1]
    assert command("result", job) == (2, f"Error: Job {job} has no result: its state is 'running'.\n")
    assert command("cancel", job)[0] == 0
    assert command("watch", job) == (1, f"Error: Job {job} was cancelled.\n")
    (tmp_path / "go").touch()
    assert (command("resume", job)[0], command("watch", job)[0], command("cancel", job)[0]) == (0, 0, 2)
    assert json.loads(command("jobs", "--json")[1])[-1]["state"] == "done"
    assert (command("delete", job)[0], command("watch", job)[0]) == (0, 2)
    assert "\x1b" not in lab.log("master")


@pytest.mark.parametrize(
    ("token", "status", "message"),
    [
        ("", 2, "No token"),
        ("short", 2, "The token must be"),
        ("long enough, but the wrong one", 1, "refused the token"),
    ],
)
def test_a_missing_short_or_wrong_token(command, monkeypatch, token, status, message):
    monkeypatch.setenv("SVMFLEET_TOKEN", token)
    got, text = command("jobs")
    worker = subprocess.run(
        [sys.executable, "-m", "svmfleet", "worker"], capture_output=True, text=True, timeout=60
    )
    assert (got, text) == (worker.returncode, worker.stderr)
    assert got == status and message in text and text.count("\n") == 1


def test_a_port_in_use_gets_one_message(lab, tmp_path):
    assert lab.start("taken", "master", "--bind", lab.address, "--state", tmp_path).wait(60) == 1
    assert lab.log("taken").startswith(f"Error: Cannot listen on {lab.address}")


def test_listing_jobs_needs_no_numpy(command):
    code = "import sys, svmfleet.cli; sys.exit(svmfleet.cli.run(['jobs']) or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_join_lines_quote_the_token_and_omit_it_from_logs():
    _, sh, powershell = join_lines("10.0.0.1", 80, "it's $HOME", None)
    assert shlex.split(sh)[1:] == ["SVMFLEET_TOKEN=it's $HOME", "svmfleet", "worker", "10.0.0.1:80"]
    assert powershell.endswith("$env:SVMFLEET_TOKEN = 'it''s $HOME'; svmfleet worker '10.0.0.1:80'")
    assert shlex.split(join_lines("10.0.0.1", 80, None, Path("a b"))[1])[-1] == str(Path("a b").resolve())
