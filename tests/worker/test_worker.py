"""A worker as its owner sees it: stopping, priority, refusals, and the bound on its data."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from lab import TINY, Lab, each_process, until

from svmfleet.core.candidate import Candidate, Problem
from svmfleet.core.data import Dataset
from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.core.folds import Cut, Split
from svmfleet.core.search.space import Space
from svmfleet.core.tasks.types import Fit, Run, Score, Study
from svmfleet.protocol.blobs import describe, serve
from svmfleet.protocol.codec import encode
from svmfleet.protocol.keys import derive_keys
from svmfleet.protocol.messages import Blob, Fetch, Hello, Order, Orders, Refused, Reports, ToMaster, unpack
from svmfleet.protocol.sockets import Listener, Mailbox
from svmfleet.worker.cache import DATA_SHARE, CachedData, DataCache
from svmfleet.worker.pool import Assignment, Pool
from svmfleet.worker.session import Worker

LARGE = Dataset(np.zeros((2, 1_100_000)), np.zeros((2, 1)))  # for a worker with 64M


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), stubs=True) as lab:
        lab.start_master()
        yield lab


@pytest.fixture
def lab(master):
    yield master
    for worker in master.workers:
        each_process(worker, "kill")
    master.await_workers(0)


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("signal", ["terminate", "kill"])
def test_a_stopped_worker_hands_its_task_back_and_leaves_no_process(lab, tmp_path, signal):
    job, worker = lab.submit_stub(until=tmp_path / "never"), lab.start_worker("--priority", "low")
    until(lambda: lab.client.status(job).running)
    children = psutil.Process(worker.pid).children()
    assert psutil.WINDOWS or all(child.nice() >= 10 for child in children)
    getattr(worker, signal)()
    assert worker.wait(30) == 0 or signal == "kill" or psutil.WINDOWS
    until(lambda: not alive(children) and not lab.client.status(job).running)
    assert f"'w{len(lab.workers) - 1}' left" in lab.log("master")
    lab.client.cancel(job)


def test_a_table_beyond_every_workers_memory_fails_with_what_it_needs(tmp_path):
    with Lab(tmp_path, stubs=True) as lab:
        lab.start_master()
        lab.start_worker("--memory", "64M")
        with pytest.raises(SvmfleetError, match=r"needs --memory \d\dM"):
            lab.stub_result(lab.submit_stub(LARGE))


def test_a_job_waits_while_the_only_worker_large_enough_restarts(lab, tmp_path):
    lab.start_worker("--memory", "64M")
    large = lab.start_worker("--memory", "1G")
    lab.await_workers(2)
    job = lab.submit_stub(LARGE, tasks=3, until=tmp_path / "go")
    until(lambda: "needs --memory" in lab.log("master"))
    each_process(large, "kill")
    assert "more memory" in until(lambda: lab.client.status(job).waiting_for)
    assert "needs --memory" in lab.command("jobs").stderr
    (tmp_path / "go").touch()
    lab.start_worker("--memory", "1G")
    assert lab.stub_result(job)["outcome"] == [0, 1, 2]


def test_tasks_that_carry_their_rows_run_on_a_worker_that_could_not_hold_the_table(lab):
    lab.start_worker("--memory", "64M", threads=2)
    assert lab.stub_result(lab.submit_stub(LARGE, cells=50, size=40_000))["outcome"] == [
        40_000 * n for n in range(50)
    ]


def test_tables_take_turns_in_a_small_memory(lab):
    lab.start_worker("--memory", "64M", threads=2)
    tables = [Dataset(np.full((2, 600_000), float(n)), np.zeros((2, 1))) for n in (1, 2)]  # only one fits
    jobs = [lab.submit_stub(table, tasks=3, seconds=0.05) for table in tables]
    assert [lab.stub_result(job)["outcome"] for job in jobs] == [[1, 2, 3], [2, 3, 4]]


def test_only_a_refusal_to_let_it_join_ends_a_worker():
    keys, mailbox = derive_keys("x" * 20), Mailbox()
    listener = Listener("127.0.0.1:0", keys, print)
    worker = Worker(f"127.0.0.1:{listener.port}", keys, Hello("", "id", "name", 1, 2**26), lambda: None)

    def greeting_peers():
        received = listener.receive(0.01, mailbox)
        return [peer for peer, frame in received if isinstance(unpack(frame, ToMaster), Hello)]

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(worker.run)
        try:
            for replies in [Orders(), Refused("disk I/O error")], [Refused("another release")]:
                (peer,) = until(greeting_peers)
                for reply in replies:
                    listener.send(peer, reply)
            assert str(running.exception(30)) == "another release"
        finally:
            worker.stop(), listener.close(), mailbox.close()


def test_a_table_that_arrives_damaged_fails_its_task_and_keeps_the_connection():
    keys, mailbox = derive_keys("x" * 20), Mailbox()
    listener = Listener("127.0.0.1:0", keys, print)
    worker = Worker(f"127.0.0.1:{listener.port}", keys, Hello("", "id", "name", 1, 2**26), lambda: None)
    table, peers = describe(b"sound"), set()

    def reports():
        for peer, frame in listener.receive(0.01, mailbox):
            peers.add(peer)
            match unpack(frame, ToMaster):
                case Hello():
                    listener.send(peer, Orders((Order(b"key", table, b"task"),)))
                case Fetch() as fetch:
                    listener.send(peer, serve(fetch, {table.digest: b"found"}))
                case Reports(reports) if reports:
                    return reports
        return None

    with ThreadPoolExecutor(1) as pool:
        pool.submit(worker.run)
        try:
            assert "copy of the table is damaged" in until(reports)[0].error
            assert len(peers) == 1
        finally:
            worker.stop(), listener.close(), mailbox.close()


def test_the_cache_evicts_the_least_recently_used_table_that_is_not_in_use():
    cache = DataCache(100 * DATA_SHARE)
    a, b, c, d = (Blob(bytes([n]) * 32, 40) for n in range(4))
    cache.admit(a, ()), cache.admit(b, ()), cache.get(a.digest), cache.admit(c, ())
    assert list(cache.tables) == [a.digest, c.digest]
    assert cache.admit(d, {a.digest, c.digest}) is None
    assert cache.admit(d, {a.digest}) and list(cache.tables) == [a.digest, d.digest]
    with pytest.raises(InputError, match="needs --memory"):
        cache.admit(Blob(bytes(32), 101), ())


@pytest.mark.parametrize(
    "task",
    [
        "not a task",
        Run("os.system", Study(Problem(), Space(Candidate(), ()))),
        Score(Problem(), Split().cut(Cut(2, 0)), (Candidate(),), "no such metric"),
        Score(Problem(targets=(7,)), Split().cut(Cut(2, 0)), (Candidate(),), "mse"),
        Score(Problem(), Split(seed=-1).cut(Cut(2, 0)), (Candidate(),), "mse"),
        Fit(Problem(), Split(), Candidate(kernel="no such kernel")),
    ],
)
def test_a_nonsense_task_is_reported_as_an_error(task):
    from svmfleet.core.tasks.execute import execute

    content, ended = encode(TINY), []
    table = CachedData(describe(content))
    table.download.add(serve(table.download.requests()[0], {table.blob.digest: content}))
    Pool(1, 2**26, execute, ended.append).add(Assignment(Order(b"key", table.blob, encode(task))), table)
    ((_, report),) = until(lambda: ended)
    assert report.error and report.result is None
