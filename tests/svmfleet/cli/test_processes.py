"""What only shows in real processes: imports, pipes, Ctrl-C, and a fleet on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

import svmfleet

COMMAND = [sys.executable, "-m", "svmfleet"]
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version1"
SEARCH = "--target 5,6 --search ga --budget 40 --param C=1:30 --no-estimate"
posix = pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")


@contextmanager
def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_quick_commands_leave_heavy_libraries_alone():
    assert not imported("--help") & {"numpy", "numba", "zmq", "polars"}
    modules = imported("predict", VERSION_1, VERSION_1 / "data.csv")
    assert "numpy" in modules and not modules & {"numba", "scipy", "zmq"}


def test_a_closed_pipe_does_no_harm(reactor, tmp_path):
    reader, closed = os.pipe()
    os.close(reader)
    search = "tune", reactor, "--target", "5,6", "--effort", "quick", "--out", tmp_path
    with started(*search, stdout=closed, stderr=closed) as tune:
        assert tune.wait(120) == 0
    with started("predict", tmp_path, reactor, stdout=closed) as predict:
        assert (predict.stderr.read(), predict.wait()) == ("", 0)
    os.close(closed)


@posix
def test_ctrl_c_keeps_the_work_and_the_same_command_resumes_it(cli, reactor):
    Path("d.csv").write_text(original := reactor.read_text())
    search = "tune d.csv --target 5,6 --search random --budget 250 --param C=1:30 --no-estimate --threads 1"
    folder = Path("svmfleet-result-d")
    with started(*search.split(), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while sum(journal.stat().st_size for journal in folder.glob("*.sqlite")) < 45_000:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "again to resume" in process.stderr.read()
    Path("d.csv").write_text(original + "80,30,1,500,60,20\n")
    status, _, err = cli(search, "--out", folder)
    assert status == 2 and "data have changed" in err
    Path("d.csv").write_text(original)
    assert "resumed" in cli(search).out.lower()
    assert not list(folder.glob("*.sqlite*"))
    cli(search, "--out undisturbed")
    assert (folder / "trials.csv").read_bytes() == Path("undisturbed/trials.csv").read_bytes()


def test_a_fleet_gives_the_answer_of_tune(cli, reactor, tmp_path, monkeypatch):
    monkeypatch.setenv("SVMFLEET_TOKEN", token := "the token of this test's fleet")
    with ExitStack() as stack:
        master = stack.enter_context(started("master", "--bind", "127.0.0.1:0", "--state", "state"))
        address = master.stdout.readline().split()[-1]
        stack.enter_context(started("worker", address, "--threads", "1"))
        job = [reactor, SEARCH, "--test", reactor]
        assert cli("tune", *job, "--out here").status == 0
        assert cli("submit", *job, "--out there --master", address).status == 0
        number = cli("submit", *job, "--detach --master", address).out
        assert cli("watch", number, "--master", address).status == 0
        collected = json.loads(cli("result", number, "--out later --json --master", address).out)
        monkeypatch.setenv("SVMFLEET_TOKEN", "not the token of this test's fleet")
        status, _, err = cli("submit", *job, "--out refused --master", address)
        assert status != 0 and "token" in err.partition("Error:")[2] and not Path("refused").exists()
        svmfleet.tune(job="here/job.toml", master=address, token=token, out="python")
    assert collected["test"] == json.loads(Path("here/result.json").read_text())["test"]
    for name in ("trials.csv", "model.svmf", "job.toml"):
        assert len({Path(folder, name).read_bytes() for folder in ("here", "there", "later", "python")}) == 1


def test_an_unreachable_master_gets_one_message(cli, reactor, monkeypatch):
    monkeypatch.setenv("SVMFLEET_TOKEN", "the token of a fleet that is down")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        status, out, err = cli("submit", reactor, SEARCH, "--master", address)
    assert (status, out, err.count("Error:")) == (1, "", 1)
    assert address in err and not list(Path().iterdir())


def test_the_demo_uses_two_workers_and_stops_them(reactor, tmp_path):
    with started("demo", cwd=tmp_path) as demo:
        while "joined" not in demo.stderr.readline():
            assert demo.poll() is None
        fleet = psutil.Process(demo.pid).children()
        assert "Error to expect" in demo.communicate(timeout=300)[0]
        assert demo.returncode == 0
    assert len(fleet) == 3 and not any(process.is_running() for process in fleet)
    folder = tmp_path / "svmfleet-result-demo"
    assert len(json.loads((folder / "result.json").read_text())["work"]) == 2
    assert (folder / reactor.name).read_text() == reactor.read_text()
