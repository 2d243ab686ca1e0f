"""A client whose master restarts, freezes or is restored from a copy, and what it is told of workers."""

import shutil
from functools import partial

import numpy as np
import psutil
import pytest
from lab import TINY, Lab, each_process, until

from svmfleet.core.data import Dataset
from svmfleet.core.errors import SvmfleetError
from svmfleet.core.jobs.job import Job
from svmfleet.master import client as client_module
from svmfleet.master.client import Client
from svmfleet.protocol.codec import encode
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.messages import CHUNK, Jobs
from svmfleet.protocol.sockets import Link, Unreachable

LARGE = Dataset(np.arange(CHUNK * 1.0).reshape(2, -1), np.zeros((2, 1)))  # eight chunks


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path, stubs=True) as lab:
        lab.start_master()
        yield lab


def restart(lab):
    each_process(lab.master, "kill")
    lab.start_master()


def on_message(monkeypatch, wanted, action):
    """The first message that is wanted never reaches the client, and `action` happens instead."""

    def receive(link, *arguments, real=Link.receive):
        message = real(link, *arguments)
        if wanted(message) and not acted:
            acted.append(action())
            return None
        return message

    acted = []
    monkeypatch.setattr(Link, "receive", receive)
    return acted


def test_a_client_never_takes_another_job_that_got_its_number(lab, tmp_path):
    each_process(lab.master, "kill")
    shutil.copytree(lab.state, tmp_path / "older")
    lab.start_master()
    with Client(lab.address, lab.token) as sleeper:
        mine = sleeper.submit("mine", encode(Job()), encode(TINY))
        by_number = sleeper.watch(mine.number)
        next(by_number)
        lab.state = tmp_path / "older"
        restart(lab)
        lab.start_worker()
        assert lab.submit_stub(tasks=2) == mine.number
        lab.stub_result(mine.number)
        for use in (
            lambda: list(by_number),
            lambda: list(sleeper.watch(mine)),
            partial(sleeper.parts, mine),
            partial(sleeper.delete, mine),
        ):
            with pytest.raises(SvmfleetError, match="no longer has the job that was number 1"):
                use()


@pytest.mark.parametrize(
    "moment",
    [lambda message: getattr(message, "place", 0) == 6, lambda message: isinstance(message, Jobs)],
    ids=["during the upload", "before the answer arrives"],
)
def test_a_restart_during_a_submission_gives_one_job(lab, monkeypatch, moment):
    restarted = on_message(monkeypatch, moment, partial(restart, lab))
    job = lab.submit_stub(LARGE)
    assert restarted and [info.number for info in lab.client.jobs()] == [job]


def test_a_download_goes_on_after_a_restart(lab, monkeypatch):
    lab.start_worker()
    lab.stub_result(job := lab.submit_stub(LARGE))
    restarted = on_message(monkeypatch, lambda m: getattr(m, "place", 0) == 2, partial(restart, lab))
    assert lab.client.download(lab.client.parts(job).data) == encode(LARGE)
    assert restarted


def test_a_master_that_was_never_reached_is_not_waited_for(lab):
    each_process(lab.master, "kill")
    with pytest.raises(Unreachable, match="Cannot reach"):
        lab.submit_stub()


def test_a_frozen_master_is_noticed_after_seconds_of_waiting(lab, monkeypatch):
    def receive(link, seconds, real=Link.receive):
        waited.append(seconds)
        return real(link, 0)

    lab.client.jobs()
    each_process(lab.master, "suspend")
    waited = []
    monkeypatch.setattr(Link, "receive", receive)
    with pytest.raises(Unreachable, match="stopped answering"):
        lab.client.jobs()
    assert client_module.SILENCE_SECONDS <= sum(waited) < 5


def test_a_lost_worker_is_listed_until_it_is_back(lab):
    lab.start_worker()
    lab.await_workers(1)
    each_process(lab.workers.pop(), "kill")
    lab.await_workers(0)
    assert [(info.name, info.state) for info in lab.client.workers(absent=True)] == [("w0", "lost")]
    assert "lost" in lab.command("workers").stdout
    lab.start_worker()
    lab.await_workers(1)
    assert [info.state for info in lab.client.workers(absent=True)] == ["ready"]


def test_a_pc_that_keeps_crashing_is_shown_as_resting_and_fails_no_job(lab, monkeypatch):
    lab.start_worker()
    monkeypatch.setenv("STUB_CRASHES", "1")
    lab.start_worker()
    lab.await_workers(2)
    job = lab.submit_stub(tasks=10_000, seconds=0.02)
    until(lambda: "resting" in [info.state for info in lab.client.workers()])
    assert "times in a row" in until(lambda: lab.client.workers(absent=True)[1].note)
    assert lab.client.status(job).state == "running"


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
def test_a_master_raises_its_limit_on_open_files_and_says_when_it_is_reached(tmp_path):
    with Lab(tmp_path, stubs=True) as lab:
        lab.start_master(host=("sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh"))
        lab.client.jobs()
        master = psutil.Process(lab.master.pid)
        soft, hard = master.rlimit(psutil.RLIMIT_NOFILE)
        assert soft == hard
        master.rlimit(psutil.RLIMIT_NOFILE, (min(master.num_fds(), 12), hard))  # those that never close
        with pytest.raises(Unreachable):
            Link(lab.address, derive_keys(lab.token), seconds=0.3)
        until(lambda: "too many files are open" in lab.log("master"))
        master.rlimit(psutil.RLIMIT_NOFILE, (soft, hard))
        assert lab.client.jobs() == ()
