"""The driver, with numbers standing in for tasks."""

import random

import numpy as np
import pytest
from msgspec import Struct

from svmfleet.core import strategy
from svmfleet.core.strategy import Driver, Note, drive, gather
from svmfleet.core.tasks.self_contained import SelfContained


class Echo(Struct):
    value: int
    essential: bool = False


def count(start, rounds):
    total = 0
    for _ in range(rounds):
        total += sum((yield [Echo(start), Echo(total)]))
    return total


def tree():
    return (yield from gather([count(1, 3), gather([count(2, 0), count(3, 2)]), gather([])]))


@pytest.mark.parametrize("most", [1, 3, 100])
def test_the_order_of_results_and_the_bound_on_tasks_do_not_matter(most, monkeypatch):
    monkeypatch.setattr(strategy, "MOST_TASKS", most)
    for seed in range(20):
        driver, pending, rng = Driver(tree()), [], random.Random(seed)
        while not driver.done:
            pending += driver.take()
            assert len(pending) <= most
            task_id, task = pending.pop(rng.randrange(len(pending)))
            driver.finish(task_id, task.value)
        assert driver.value == drive(tree(), lambda task: task.value) == [7, [0, 9], []]


def test_tasks_that_carry_rows_are_made_only_as_there_is_room(monkeypatch):
    class Cell(SelfContained, frozen=True):
        rows: tuple[np.ndarray, ...]
        essential: bool = True

    def cell(number):
        made.append(number)
        return (yield [Cell((np.zeros(100), np.zeros(25)))])[0]

    monkeypatch.setattr(strategy, "MOST_BYTES", 5000)
    made = []
    driver = Driver(gather(cell(number) for number in range(100)))
    assert len(driver.take()) == len(made) == 5
    driver.finish(0, 1)
    assert len(driver.take()) == 1 and len(made) == 6


def test_a_child_goes_on_while_its_sibling_waits():
    driver = Driver(gather([count(1, 2), count(5, 2)]))
    for task_id, task in driver.take()[2:]:
        driver.finish(task_id, task.value)
    assert [task.value for _, task in driver.take()] == [5, 5]


def test_after_the_time_limit_only_essential_tasks_come_out():
    def strategy():
        yield [Echo(0)]
        return (yield [Echo(1), Echo(2, essential=True)])

    driver = Driver(strategy())
    driver.expire()
    driver.finish(driver.take()[0][0], None)
    ((task_id, task),) = driver.take()
    driver.finish(task_id, task.value)
    assert driver.value == [None, 2]


def test_the_best_so_far_covers_every_target():
    def notes(*pairs):
        for targets, loss in pairs:
            yield Note(best=(loss, loss), targets=targets, all_targets=2)
        yield [Echo(0)]

    assert Driver(notes(((0, 1), 0.5), ((0,), 0.1))).progress.best == 0.5
    assert Driver(notes(((0, 1), 0.5), ((0,), 0.25), ((1,), 0.5))).progress.best == 0.375
