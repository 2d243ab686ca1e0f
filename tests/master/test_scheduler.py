"""The scheduler, driven event by event, with its invariants checked after every step."""

import heapq
import random
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import count

import pytest

from svmfleet.master.scheduler import DEATHS, RETURN_SECONDS, SETTLE_SECONDS, Scheduler
from svmfleet.master.scheduler_state import Evict, Fail, Skip, Tell
from svmfleet.protocol.messages import LEASE_SECONDS


def check_invariants(scheduler):
    running = Counter()
    for key, task in scheduler.tasks.items():
        assert [key in task.job.ready, key in scheduler.suspects, bool(task.holders)].count(True) == 1
        assert scheduler.jobs[task.job.number] is task.job
        assert all(key in scheduler.workers[worker].held for worker in task.holders)
        assert task.holders or task.essential or not task.job.expired
        running[task.job.number] += len(task.holders)
    for job in scheduler.jobs.values():
        assert job.running == running[job.number]
        assert job.ready.keys() <= scheduler.tasks.keys()
        assert set(job.ready_without_table) == {k for k in job.ready if not scheduler.tasks[k].needs_table}
    for name, worker in scheduler.workers.items():
        assert all(name in scheduler.tasks[key].holders for key in worker.held)
        assert not worker.alone or len(worker.held) == 1
        kept = list(scheduler.kept.values()).count(name)
        withheld = worker.alone or scheduler.suspects or name in scheduler.quiet or name in scheduler.on_trial
        if len(worker.held) + kept < worker.slots and not withheld:
            assert not any(job.next_for(name) for job in scheduler.jobs.values())
    assert all(not job.running and not job.ready for job in scheduler.kept)


def step(scheduler, now=0.0, alive=True):
    for worker in scheduler.workers if alive else ():
        scheduler.heard(worker, now)
    instructions = scheduler.step(now)
    check_invariants(scheduler)
    return instructions


def fleet(tasks, **slots):
    scheduler = Scheduler()
    add_job(scheduler, 1, tasks)
    for worker, number in slots.items():
        scheduler.join(worker, number, (), 0.0)
    return scheduler


def add_job(scheduler, job, tasks):
    scheduler.add_job(job)
    for n in range(tasks):
        scheduler.add_task(job, b"%d.%d" % (job, n), False)


def test_tasks_are_dealt_out_in_the_order_asked():
    starts = step(fleet(5, a=2, b=1))
    assert [(tell.worker, tell.key) for tell in starts] == [("a", b"1.0"), ("b", b"1.1"), ("a", b"1.2")]


def test_a_silent_worker_loses_its_lease_and_its_late_answer_counts_once():
    scheduler = fleet(1, a=1)
    step(scheduler)
    assert step(scheduler, LEASE_SECONDS + 1, alive=False) == [Evict("a")]
    scheduler.join("b", 1, (), 20)
    assert step(scheduler, 20) == [Tell("start", "b", 1, b"1.0")]
    scheduler.join("a", 1, (b"1.0", b"unknown"), 21)
    assert scheduler.finish("a", b"1.0", 1.0) == 1
    assert scheduler.finish("b", b"1.0", 1.0) is None
    assert step(scheduler, 21) == [Tell("drop", "a", 0, b"unknown"), Tell("drop", "b", 1, b"1.0")]


def test_a_worker_that_misses_heartbeats_gets_no_task_until_it_is_heard():
    scheduler = fleet(1, a=1)
    assert step(scheduler, 3, alive=False) == []
    assert step(scheduler, 3.1) == [Tell("start", "a", 1, b"1.0")]


def test_a_straggler_is_copied_once_and_the_copy_gives_way_to_new_work():
    scheduler = fleet(1, a=1, b=1, c=1)
    step(scheduler)
    assert step(scheduler, 0.6) == []
    assert step(scheduler, 10) == [Tell("start", "b", 1, b"1.0")]
    assert step(scheduler, 20) == []
    add_job(scheduler, 2, 2)
    assert Counter((tell.action, tell.job) for tell in step(scheduler, 21)) == {
        ("drop", 1): 1,
        ("start", 2): 2,
    }


def test_jobs_get_equal_slots():
    scheduler = fleet(100, a=6)
    add_job(scheduler, 2, 100)
    add_job(scheduler, 3, 100)
    assert Counter(tell.job for tell in step(scheduler)) == {1: 2, 2: 2, 3: 2}


def test_jobs_on_one_slot_get_equal_time():
    scheduler, cost, used = fleet(500, a=1), {1: 10.0, 2: 1.0}, Counter()
    add_job(scheduler, 2, 500)
    for _ in range(220):
        (tell,) = step(scheduler)
        scheduler.finish("a", tell.key, cost[tell.job])
        used[tell.job] += cost[tell.job]
    assert abs(used[1] - used[2]) <= 10


@pytest.mark.parametrize(("seconds", "sent_ahead"), [(0.001, True), (1.0, False)])
def test_only_short_tasks_are_sent_ahead(seconds, sent_ahead):
    scheduler = fleet(100, a=1)
    scheduler.finish("a", step(scheduler)[0].key, seconds)
    assert (len(step(scheduler)) > 1) == sent_ahead


def test_a_deadly_task_is_retried_alone_and_fails_only_its_job():
    scheduler, names, deaths = fleet(3), (f"w{n}" for n in count()), 0
    add_job(scheduler, 2, 3)
    scheduler.join(worker := next(names), 6, (), 0.0)
    while 1 in scheduler.jobs:
        step(scheduler)
        held = list(scheduler.workers[worker].held)
        if b"1.1" in held:
            assert len(held) == (1 if deaths else 6)
            deaths += 1
            scheduler.crashed(worker, worker := next(names))
            scheduler.join(worker, 6, (), 0.0)
        else:
            scheduler.finish(worker, held[0], 1.0)
    assert deaths == DEATHS
    assert [i.job for i in step(scheduler) if isinstance(i, Fail)] == [1]


def test_a_machine_that_crashes_on_every_task_fails_no_job():
    scheduler, faulty, finished = fleet(6, sound=2, faulty0=2), "faulty0", []
    for turn in range(1, 200):
        assert not any(isinstance(told, Fail) for told in step(scheduler))
        if scheduler.workers[faulty].held:
            scheduler.crashed(faulty, faulty := f"faulty{turn}")
            scheduler.join(faulty, 2, (), 0.0)
        for key in list(scheduler.workers["sound"].held) if turn % 20 == 0 else ():  # its tasks are long
            finished.append(scheduler.finish("sound", key, 1.0))
    assert finished == [1] * 6


def test_sleep_and_disconnection_never_count_against_a_task():
    scheduler = fleet(2)
    for n in range(10):
        scheduler.join(f"w{n}", 2, (), 0.0)
        assert [tell.action for tell in step(scheduler)] == ["start", "start"]
        scheduler.leave(f"w{n}")


def test_an_error_moves_the_job_to_other_workers_and_fails_it_when_none_is_left():
    scheduler = fleet(1, small=1, large=1)
    step(scheduler)
    scheduler.error("small", b"1.0", "too little memory")
    assert step(scheduler) == [Tell("start", "large", 1, b"1.0")]
    scheduler.error("large", b"1.0", "too little memory")
    assert step(scheduler) == []  # a larger one may be about to join
    assert step(scheduler, SETTLE_SECONDS) == [Fail(1, "too little memory")]


def too_small_a_worker(scheduler, now):
    scheduler.join("small", 1, (), now, memory=1)
    (tell,) = step(scheduler, now)
    scheduler.error("small", tell.key, "It needs 4G.", too_large=True)


def test_a_job_waits_for_the_only_worker_that_is_large_enough_and_says_so():
    scheduler = fleet(2)
    scheduler.join("large", 1, (), 0.0, memory=4)
    step(scheduler)
    too_small_a_worker(scheduler, 0.0)
    scheduler.leave("large")
    assert step(scheduler, 10**5) == []
    assert scheduler.jobs[1].waiting_for == "a worker with more memory. It needs 4G."
    scheduler.join("restarted", 1, (), 10**5, memory=4)
    assert [tell.worker for tell in step(scheduler, 10**5)] == ["restarted"]
    assert not scheduler.jobs[1].waiting_for


@pytest.mark.parametrize("resumed", [False, True])
def test_with_no_larger_worker_known_a_job_fails_unless_the_master_has_restarted(resumed):
    scheduler = Scheduler()
    scheduler.add_job(1, resumed=resumed)
    scheduler.add_task(1, b"task", False)
    too_small_a_worker(scheduler, 0.0)
    assert step(scheduler, 10**5) == ([] if resumed else [Fail(1, "It needs 4G.")])


def test_after_any_other_error_a_job_waits_a_while_for_a_worker_that_left():
    scheduler = fleet(2, broken=1, sound=1)
    step(scheduler)
    scheduler.error("broken", b"1.0", "no library")
    scheduler.leave("sound")
    assert step(scheduler, RETURN_SECONDS - 1) == []
    assert step(scheduler, RETURN_SECONDS) == [Fail(1, "no library")]


def test_a_worker_too_small_for_the_table_still_runs_the_tasks_that_need_none():
    scheduler = fleet(2)
    scheduler.add_task(1, b"cell", False, needs_table=False)
    too_small_a_worker(scheduler, 0.0)
    assert step(scheduler) == [Tell("start", "small", 1, b"cell")]


def test_the_time_limit_spares_essential_tasks():
    scheduler = fleet(2, a=1)
    scheduler.add_task(1, b"final", True)
    step(scheduler)
    scheduler.expire(1)
    assert step(scheduler) == [Tell("expire", "a", 1, b"1.0"), Skip(1, b"1.1")]
    scheduler.join("a", 1, (), 0.0)
    assert step(scheduler) == [Skip(1, b"1.0"), Tell("start", "a", 1, b"final")]


@pytest.mark.parametrize("seed", range(30))
def test_invariants_hold_under_any_order_of_events(seed):
    rng, scheduler, ids = random.Random(seed), Scheduler(), count(1)
    for tick in range(400):
        now, worker = tick * 0.7, rng.choice("abcde")
        job, key = rng.choice([*scheduler.jobs, 0]), rng.choice([*scheduler.tasks, b"gone"])
        event = rng.choices(range(9), (3, 30, 8, 3, 3, 25, 3, 1, 1))[0]
        if event == 0:
            scheduler.add_job(next(ids))
        elif event == 1:
            scheduler.add_task(job, b"%d" % next(ids), rng.random() < 0.3, rng.random() < 0.7)
        elif event == 2:
            holding = rng.sample(list(scheduler.tasks), min(rng.randrange(3), len(scheduler.tasks)))
            scheduler.join(worker, rng.randint(1, 3), tuple(holding), now)
        elif event == 3:
            scheduler.leave(worker)
        elif event == 4:
            scheduler.crashed(worker, rng.choice("abcde"))
        elif event == 5:
            scheduler.finish(worker, key, rng.choice([0.001, 1.0]))
        elif event == 6 and worker in scheduler.workers:
            scheduler.error(worker, key, "no", rng.random() < 0.5)
        elif event in (7, 8):
            (scheduler.expire if event == 7 else scheduler.remove_job)(job)
        if rng.random() < 0.6:
            for told in step(scheduler, now, alive=rng.random() < 0.9):
                if isinstance(told, Tell) and told.action == "start":
                    assert told.key in scheduler.workers[told.worker].held


@dataclass
class Machine:
    slots: int
    speed: float
    queue: deque = field(default_factory=deque)
    running: dict = field(default_factory=dict)


def test_a_thousand_uneven_workers_that_come_and_go_stay_busy(record_property):
    """Messages take a tick each way. Only time on a task whose result is the first counts as used."""
    rng, scheduler, names, tick = random.Random(1), Scheduler(), count(), 0.02
    machines, ends, orders, reports, finished = {}, [], [], [], Counter()
    offered = used = loaded = 0  # loaded: the ticks so far with two tasks a slot ready
    for job in (1, 2, 3):
        add_job(scheduler, job, 12_000)
    for turn in count():
        now = turn * tick
        if machines and rng.random() < 0.15:
            name = rng.choice(list(machines))
            del machines[name]
            if rng.random() < 0.5:  # the others vanish without a word
                scheduler.leave(name)
        while len(machines) < 1000:
            name = f"w{next(names)}"
            machines[name] = Machine(rng.choice([1, 1, 2, 4]), rng.lognormvariate(0, 0.6))
            scheduler.join(name, machines[name].slots, (), now)
        for name, key, seconds, ticks in reports:
            if scheduler.finish(name, key, seconds) is not None:
                finished[key] += 1
                used += ticks
        reports, touched = [], set()
        while ends and ends[0][0] <= now:
            _, name, key, seconds = heapq.heappop(ends)
            if name in machines and key in machines[name].running:
                reports.append((name, key, seconds, loaded - machines[name].running.pop(key)))
                touched.add(name)
        for tell in orders:
            if machine := machines.get(tell.worker):
                touched.add(tell.worker)
                if tell.action == "start":
                    machine.queue.append(tell.key)
                elif machine.running.pop(tell.key, None) is None and tell.key in machine.queue:
                    machine.queue.remove(tell.key)
        for name in sorted(touched):
            machine = machines[name]
            while machine.queue and len(machine.running) < machine.slots:
                key, seconds = machine.queue.popleft(), rng.lognormvariate(0.3, 0.7) / machine.speed
                machine.running[key] = loaded
                heapq.heappush(ends, (now + seconds, name, key, seconds))
        for name in machines if turn % 25 == 0 else ():
            scheduler.heard(name, now)
        orders = [told for told in scheduler.step(now) if isinstance(told, Tell)]
        if turn % 200 == 0:
            check_invariants(scheduler)
        slots = sum(machine.slots for machine in machines.values())
        if sum(len(job.ready) for job in scheduler.jobs.values()) >= 2 * slots:
            loaded += 1
            offered += slots
        if not scheduler.tasks:
            break
    assert len(finished) == 36_000
    assert set(finished.values()) == {1}
    record_property("utilisation", used / offered)
    assert 0.9 <= used / offered <= 1
