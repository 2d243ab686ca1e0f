"""Has numba compile the solver, or load it from its cache, and tells when it is compiling."""

import threading
from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec import structs
from numba.core import event

from svmfleet.core.candidate import Candidate, Problem, Recipe
from svmfleet.core.data import Dataset
from svmfleet.core.folds import Cut, Split
from svmfleet.core.solver.nearest import nearest
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Fit, Learn, Learned, Score
from svmfleet.core.workspace import Control, Workspace

_PATIENCE = 0.1  # seconds


class _Compilations(event.Listener):  # type: ignore[misc]
    under_way = 0  # numba holds its lock while it tells of them

    def on_start(self, _: object) -> None:
        self.under_way += 1

    def on_end(self, _: object) -> None:
        self.under_way -= 1


_compilations = _Compilations()
event.register("numba:compile", _compilations)


def is_compiling() -> bool:
    return _compilations.under_way > 0


def warm_up(
    on_compiling: Callable[[], None] = lambda: None, *, float64: bool = True, learning: bool = True
) -> None:
    """`on_compiling` is called again and again meanwhile, on this thread, which stays free to hear Ctrl-C.

    Most jobs never need the float64 solver. If it is left out, the first task that does compiles it.
    The same holds for the `learning` of kernels, which a named search never needs.
    """
    failures: list[Exception] = []

    def compile_or_fail() -> None:
        try:
            _solve_a_little(float64)
            if learning:
                _learn_a_little()
        except Exception as error:
            failures.append(error)

    compiler = threading.Thread(target=compile_or_fail, daemon=True)  # an executor would delay the exit
    compiler.start()
    while compiler.is_alive():
        if is_compiling():
            on_compiling()
        compiler.join(_PATIENCE)
    if failures:
        raise failures[0]


def _solve_a_little(float64: bool) -> None:
    x = np.arange(4.0)[:, None]
    for c in [1.0, 1e9] if float64 else [1.0]:
        task = Score(Problem(), Split().cut(Cut(2, 0)), (Candidate(C=c),), "mse")
        execute(task, Dataset(x, x), Workspace(2**26, 1), Control())


def _learn_a_little() -> None:
    """A table without noise leads from float32 to float64."""
    x, problem = np.arange(8.0)[:, None], Problem("ls-svm")
    run = partial(execute, data=Dataset(x, x), workspace=Workspace(2**26, 1), control=Control())
    learned = run(Learn(problem, Split(), Candidate(recipe=Recipe(rough=True))))
    assert isinstance(learned, Learned)
    for c in 1e-3, 1e9:
        run(Fit(problem, Split(), structs.replace(learned.candidate, C=c), "left out"))
    for dtype in np.float32, np.float64:
        nearest(x, x, 1, dtype)
