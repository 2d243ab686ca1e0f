"""Starts masters and workers as real processes, and does to them what a lab does."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import psutil

from svmfleet.core.data import Dataset
from svmfleet.core.jobs.job import Job
from svmfleet.master.client import Client
from svmfleet.protocol.codec import encode
from svmfleet.protocol.keys import given_token

TINY = Dataset(np.zeros((2, 1)), np.zeros((2, 1)))


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def each_process(process, action):
    """Kill, suspend or resume a process with all its children, as happens to a whole machine."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        family = [*parent.children(recursive=True), parent]
        for step in ("suspend", "kill") if action == "kill" else (action,):  # so that none sees another die
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    getattr(member, step)()
    if action == "kill":
        process.wait()


class Lab:
    """With `stubs`, jobs do what their settings say (see stubs.py). `host` prefixes a command."""

    def __init__(self, folder, *, stubs=False, address="127.0.0.1:0"):
        self.folder = Path(folder)
        self.address = address
        self.state = self.folder / "state"
        self.token_file = self.folder / "token"
        self.token_file.write_text("a token that is long enough\n")
        self.token = given_token(self.token_file)
        self.processes = []
        self.workers = []
        self._program = [str(Path(__file__).with_name("stubs.py"))] if stubs else ["-m", "svmfleet"]
        self._client = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            if process.poll() is None:
                each_process(process, "kill")
        if self._client:
            self._client.close()

    @property
    def client(self):
        self._client = self._client or Client(self.address, self.token)
        return self._client

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self, name, *arguments, host=(), python=(sys.executable,), **options):
        command = [*host, *python, *self._program, *map(str, arguments), "--token-file", self.token_file]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes.append(subprocess.Popen(command, stderr=log, text=True, **options))
        return self.processes[-1]

    def start_master(self, host=()):
        arguments = "master", "--bind", self.address, "--state", self.state
        self.master = self.start("master", *arguments, host=host, stdout=subprocess.PIPE)
        with self.master.stdout as lines:
            first = lines.readline()
        assert first, self.log("master")
        self.address = first.split()[-1]

    def start_worker(self, *options, threads=1, **how):
        name = f"w{len(self.workers)}"
        arguments = "worker", self.address, "--threads", threads, "--name", name, "--priority", "normal"
        self.workers.append(self.start(name, *arguments, *options, **how))
        return self.workers[-1]

    def start_fleet(self, workers=2, threads=1):
        self.start_master()
        for _ in range(workers):
            self.start_worker(threads=threads)
        self.await_workers(workers)
        return self

    def await_workers(self, count):
        until(lambda: len(self.client.workers()) == count, 180)  # the solver may have to be compiled

    @property
    def living(self):
        return [worker for worker in self.workers if worker.poll() is None]

    def command(self, *arguments, **options):
        """Run a command that talks to the master, to its end."""
        command = [sys.executable, "-m", "svmfleet", *map(str, arguments)]
        command += ["--master", self.address, "--token-file", self.token_file]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    def submit_stub(self, data=TINY, time_limit=None, name="stub", **settings):
        settings = {key: str(value) if isinstance(value, Path) else value for key, value in settings.items()}
        job = Job(settings=settings, time_limit=time_limit)
        return self.client.submit(name, encode(job), encode(data)).number

    def stub_result(self, job):
        """Waits for it. The outcome is a sum for each task."""
        deadline = time.monotonic() + 120
        for info in self.client.watch(job):
            assert time.monotonic() < deadline, info
        return msgspec.msgpack.decode(self.client.download(self.client.parts(job).finished))
