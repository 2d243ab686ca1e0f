"""The driver, with numbers standing in for tasks."""

import random

from msgspec import Struct

from svmfleet.core.strategy import Driver, Note, drive, gather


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


def test_the_order_of_results_does_not_matter():
    for seed in range(20):
        driver, pending, rng = Driver(tree()), [], random.Random(seed)
        while not driver.done:
            pending += driver.take()
            task_id, task = pending.pop(rng.randrange(len(pending)))
            driver.finish(task_id, task.value)
        assert driver.value == drive(tree(), lambda task: task.value) == [7, [0, 9], []]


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
