"""The progress bar, on standard error."""

import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from svmfleet.cli.terminal import tell

if TYPE_CHECKING:
    from svmfleet.core.strategy import Progress

_FIRST_SECONDS = 0.3  # a job that ends sooner shows no bar
_DRAW_SECONDS = 0.1
_LOG_SECONDS = 10.0  # between the lines written to a file or a pipe
_STAGES = {"search": "Searching", "finish": "Fitting and checking", "waiting": "Waiting for the fleet"}
_COMPILING = "Compiling the solver for this machine. This happens once, and takes some seconds."


class ProgressBar:
    """`with ProgressBar("nmse") as show: show(progress)`, as often as is convenient."""

    def __init__(self, metric: str = "score", time_limit: float | None = None) -> None:
        self._metric = metric
        self._time_limit = time_limit
        self._terminal = sys.stderr.isatty()
        self._start = time.monotonic()
        self._due = self._start + (_FIRST_SECONDS if self._terminal else _LOG_SECONDS)
        self._origin: tuple[float, float] | None = (
            None  # a watched or resumed job starts part of the way along
        )
        self._bar: Any = None
        self._waiting_for = ""
        self._told_of_compiling = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, progress: "Progress") -> None:
        now = time.monotonic()
        if progress.stage == "compile":
            if not self._told_of_compiling:
                if self._bar is not None:
                    self._bar.clear()
                tell(_COMPILING)
            self._told_of_compiling, self._start = True, now
            return
        if self._origin is None and progress.fraction > 0:
            self._origin = now, progress.fraction
        if now < self._due:
            return
        self._due = now + (_DRAW_SECONDS if self._terminal else _LOG_SECONDS)
        from tqdm import tqdm

        if progress.waiting_for not in ("", self._waiting_for):
            if self._bar is not None:
                self._bar.clear()
            tell(f"The job waits for {progress.waiting_for.removesuffix('.')}.")
        self._waiting_for = progress.waiting_for
        facts = [f"{progress.evaluations:,} tried"]
        if progress.best is not None:
            facts.append(f"best {self._metric} {progress.best:.4g}")
        if (left := self._seconds_left(progress, now)) is not None:
            facts.append(f"{tqdm.format_interval(left)} left")
        stage = _STAGES.get(progress.stage, "Working")
        if not self._terminal:
            tell(f"{stage}: {progress.fraction:.0%}, {', '.join(facts)}")
            return
        if self._bar is None:
            layout = "{desc} {percentage:3.0f}% |{bar}|{postfix}"
            self._bar = tqdm(desc=stage, total=1, bar_format=layout, leave=False, dynamic_ncols=True)
        self._bar.n, self._bar.desc = progress.fraction, stage
        self._bar.set_postfix_str(", ".join(facts))

    def _seconds_left(self, progress: "Progress", now: float) -> float | None:
        estimates = []
        if self._origin is not None and progress.fraction > self._origin[1]:
            then, fraction = self._origin
            estimates.append((now - then) * (1 - progress.fraction) / (progress.fraction - fraction))
        if self._time_limit is not None and progress.stage == "search":
            estimates.append(max(self._start + self._time_limit - now, 0))
        return min(estimates, default=None)
