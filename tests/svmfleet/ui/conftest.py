"""Fixtures for the tests of the web page."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from browser import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def served():
    """Runs `svmfleet ui` as a process, and gives its address."""

    @contextmanager
    def serve(*options):
        command = [sys.executable, "-m", "svmfleet", "ui", "--no-browser", *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.terminate()

    return serve


@pytest.fixture(scope="module")
def address(served):
    with served() as address:
        yield address
