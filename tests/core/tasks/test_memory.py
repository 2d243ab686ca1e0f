"""The memory budget changes speed, never an answer."""

import threading
import tracemalloc

import numpy as np
import pytest
from inline import fit, table

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError
from svmfleet.core.folds import Cut, Split
from svmfleet.core.solver.kernel_tiles import KernelTiles
from svmfleet.core.tasks.execute import execute
from svmfleet.core.tasks.types import Score
from svmfleet.core.workspace import Cancelled, Control, Workspace

MB = 2**20


@pytest.mark.parametrize(("model", "kernel"), [("eps-svr", "rbf"), ("nu-svr", "matern"), ("eps-svr", "poly")])
def test_rows_made_on_demand_give_the_same_bits(model, kernel):
    data = Dataset(*table(0, 6000, 5))
    params = {"kernel": kernel, "C": 2, "gamma": 0.1, "degree": 2, "coef0": 1}
    roomy, tight = (
        fit(data, model, **params),
        fit(data, model, memory=110 * MB, **params),
    )  # the kernel: 137 MB
    assert np.array_equal(roomy.coefficients, tight.coefficients)
    assert np.array_equal(roomy.bias, tight.bias)


def test_a_budget_too_small_is_refused_with_one_that_works():
    data = Dataset(*table(0, 3000))
    with pytest.raises(InputError, match="times the memory") as refusal:
        fit(data, memory=10 * MB)
    needed = round(10 * float(str(refusal.value).split()[3]))
    tracemalloc.start()
    fit(data, memory=needed * MB)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (needed + 8) * MB


@pytest.mark.parametrize("features", [4, 70])
def test_searches_of_different_targets_share_a_kernel(monkeypatch, features):
    data, workspace, filled = Dataset(*table(0, 100, features, targets=3)), Workspace(2**28, 1), []
    fill = KernelTiles.fill
    monkeypatch.setattr(
        KernelTiles, "fill", lambda self, *args: (filled.append(self.width), fill(self, *args))
    )
    tasks = [
        Score(Problem(targets=(t,)), Split().cut(Cut(5, 0)), (Candidate(gamma=0.1),), "mse") for t in range(3)
    ]
    shared = [execute(task, data, workspace, Control()).sums for task in tasks]
    assert filled.count(max(filled)) == 1
    assert np.array_equal(
        shared, [execute(task, data, Workspace(2**28, 1), Control()).sums for task in tasks]
    )


def hold(workspace, key, size, poll=lambda: None):
    return workspace.hold(key, size, lambda buffer: object(), 0, 0, poll)


def test_holders_of_one_key_share_what_would_not_fit_twice():
    workspace = Workspace(80 * MB, 2)
    with hold(workspace, "kernel", 50 * MB) as (first, _), hold(workspace, "kernel", 50 * MB) as (second, _):
        assert first is second


def test_a_failed_allocation_leaves_nothing_reserved(monkeypatch):
    workspace, sizes = Workspace(80 * MB, 1), iter([50 * MB, 2**62])
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("svmfleet.core.workspace.new_buffer", lambda size: np.empty(next(sizes), np.uint8))
        hold(workspace, None, 50 * MB).__enter__()
    with hold(workspace, None, 60 * MB, lambda: pytest.fail("had to wait")):
        pass


def test_a_task_waits_for_room_and_can_be_cancelled_meanwhile():
    workspace, entered = Workspace(80 * MB, 2), threading.Event()

    def second():
        with hold(workspace, None, 50 * MB):
            entered.set()

    waiter = threading.Thread(target=second)
    with hold(workspace, None, 50 * MB):
        waiter.start()
        with (
            pytest.raises(Cancelled),
            hold(workspace, None, 50 * MB, lambda: Control(cancelled=True).poll(True)),
        ):
            pass
        assert not entered.is_set()
    waiter.join(5)
    assert entered.is_set()
