import numba
import pytest

from svmfleet.core.tasks import warm_up as compiling


def test_a_compilation_is_told_and_a_ready_solver_is_not(monkeypatch):
    told = []
    compiling.warm_up()
    compiling.warm_up(lambda: told.append("ready"))
    monkeypatch.setattr(compiling, "_PATIENCE", 0.001)
    monkeypatch.setattr(compiling, "_solve_a_little", lambda float64: numba.njit(lambda x: x + 1)(1))
    compiling.warm_up(lambda: told.append("compiling"))
    assert set(told) == {"compiling"} and not compiling.is_compiling()


def test_a_failure_to_compile_is_raised(monkeypatch):
    monkeypatch.setattr(compiling, "_solve_a_little", lambda float64: numba.njit(lambda x: x.absent)(1))
    with pytest.raises(numba.TypingError, match="absent"):
        compiling.warm_up()
    assert not compiling.is_compiling()
