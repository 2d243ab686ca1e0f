"""The dispatcher and a job's thread, with a list in place of the socket."""

from queue import SimpleQueue

import pytest
from lab import TINY, stubs

from svmfleet.core.jobs.job import Job
from svmfleet.master.catalogue import Catalogue
from svmfleet.master.dispatcher import Dispatcher
from svmfleet.master.job_thread import JobThread
from svmfleet.master.journal import Journal
from svmfleet.protocol.blobs import describe
from svmfleet.protocol.codec import encode
from svmfleet.protocol.messages import Hello, Parts, Report, Reports, Submit


@pytest.mark.parametrize("early", [1, 3])
def test_results_that_a_failed_job_never_read_are_acknowledged(tmp_path, early):
    """Otherwise their worker would keep them for as long as it stays connected."""
    contents = encode(Job(settings={"tasks": 3})), encode(TINY), b""
    sent, updates = [], SimpleQueue()
    with Journal(tmp_path / "journal") as journal:
        catalogue = Catalogue(journal)
        submit = Submit("", "", Parts(*map(describe, contents)), "id")
        info = catalogue.add(submit, {describe(c).digest: [c] for c in contents})
        dispatcher = Dispatcher(lambda _, orders: sent.append(orders) or True, lambda *_: None)
        dispatcher.start_job(
            job_thread := JobThread(catalogue.get(info.number), journal, stubs.plan, updates.put)
        )
        dispatcher.update(updates.get(timeout=30))
        dispatcher.hello(b"peer", Hello("", "id", "name", 3, 2**30))
        dispatcher.step()
        damaged = tuple(Report(order.key, b"\xc1") for order in sent[-1].start)
        dispatcher.hear(b"peer", Reports(damaged[:early]))
        job_thread.thread.join(30)
        dispatcher.hear(b"peer", Reports(damaged[early:]))
        dispatcher.update(updates.get(timeout=30))
        dispatcher._beat = 0.0
        dispatcher.step()
    assert len(damaged) == 3
    assert set(sent[-1].stored) == {report.key for report in damaged}
