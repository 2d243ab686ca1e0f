"""The progress bar, on a clock that the test sets."""

import io
from types import SimpleNamespace

import pytest

from svmfleet.cli.progress import ProgressBar
from svmfleet.core.strategy import Progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, stream, time_limit=None):
    """What a steady job of 100 s has written after 25 s, if the solver was compiled first."""
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("svmfleet.cli.progress.time", clock)
    monkeypatch.setattr("sys.stderr", stream)
    with ProgressBar("nmse", time_limit) as show:
        show(Progress("compile"))
        show(Progress("search"))
        show(Progress("compile"))
        for second in range(1, 26):
            clock.monotonic = lambda second=second: second
            show(Progress("search", second / 100, second * 100, 0.5 / second))
    return stream.getvalue()


@pytest.mark.parametrize(("time_limit", "left"), [(None, "01:20"), (50, "00:30")])
def test_a_log_gets_a_plain_line_now_and_then(monkeypatch, time_limit, left):
    compiling, _, last = shown(monkeypatch, io.StringIO(), time_limit).removesuffix("\n").split("\n")
    assert compiling.startswith("Compiling")
    assert last == f"Searching: 20%, 2,000 tried, best nmse 0.025, {left} left"


def test_a_terminal_gets_one_line_that_is_redrawn(monkeypatch):
    _, bar = shown(monkeypatch, Terminal()).split("\n")
    assert any("25%" in frame and "best nmse 0.02, 01:15 left" in frame for frame in bar.split("\r"))


def test_what_a_job_waits_for_is_said_once(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("svmfleet.cli.progress.time", clock)
    with ProgressBar() as show:
        for second in range(60):
            clock.monotonic = lambda second=second: second
            show(Progress("waiting", waiting_for="a worker with more memory. It needs 4G."))
    assert capsys.readouterr().err.count("waits for a worker with more memory. It needs 4G.\n") == 1
