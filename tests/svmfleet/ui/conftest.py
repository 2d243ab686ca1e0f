"""Fixtures for the tests of the web page."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from browser import browser, page  # noqa: F401
from lab import until


class Served:
    """A running `svmfleet ui`, and requests to it as its scripts make them."""

    def __init__(self, address, folder, process):
        self.address, self.folder, self.process = address, folder, process

    def call(self, path, body=None, **headers):
        """The status and the content. A path that starts with / is without the secret."""
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        own = urlsplit(self.address)
        with closing(HTTPConnection(own.netloc, timeout=120)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            path = path if path.startswith("/") else own.path + path
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content

    def ask(self, path, body=None):
        status, answer = self.call(path, body)
        assert status == 200, answer
        return answer

    def upload(self, content, name="table.csv"):
        return self.ask(
            f"uploads?name={quote(name)}", content.encode() if isinstance(content, str) else content
        )

    def start(self, table, on_fleet=False, **options):
        upload = self.upload(table.read_bytes(), table.name)
        return self.ask("results", {"upload": upload, "options": options, "on_fleet": on_fleet})

    def ended(self, name):
        until(lambda: self.ask(f"results/{quote(name)}")["state"] != "running", 180)
        return self.ask(f"results/{quote(name)}")


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Runs `svmfleet ui` as a process."""

    @contextmanager
    def serve(*options, folder=None, lab=None):
        folder = folder or tmp_path_factory.mktemp("page") / "results"
        options += ("--master", lab.address, "--token-file", lab.token_file) if lab else ()
        command = [sys.executable, "-m", "svmfleet", "ui", "--no-browser", "--threads=1", "--folder", folder]
        with subprocess.Popen([*command, *map(str, options)], stdout=subprocess.PIPE, text=True) as process:
            try:
                yield Served(process.stdout.readline().strip(), folder, process)
            finally:
                process.terminate()

    return serve


@pytest.fixture(scope="module")
def ui(served):
    with served() as ui:
        yield ui
