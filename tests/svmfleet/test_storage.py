"""Files that cannot be replaced, folders that cannot be written, and a local journal that is damaged."""

import os
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import svmfleet
from svmfleet.master.journal import Journal
from svmfleet.storage import InUse, drafts

SEARCH = "--target 5 --search grid --param gamma=0.1 --param epsilon=0.1 --no-estimate --threads 1 --out out"


@pytest.fixture
def open_in_excel(monkeypatch):
    """Windows can neither rename nor replace a file that is open. Elsewhere, that is imitated."""

    @contextmanager
    def opened(path):
        def replace(source, target, real=os.replace):
            if path.resolve() in (Path(source).resolve(), Path(target).resolve()):
                raise PermissionError(13, "Access is denied")
            real(source, target)

        with path.open(), monkeypatch.context() as patch:
            if not psutil.WINDOWS:
                patch.setattr(os, "replace", replace)
            yield

    return opened


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize("held", ["a", "b", "c", "report"])
def test_files_are_replaced_together_or_not_at_all(tmp_path, open_in_excel, held):
    def write():
        with drafts([tmp_path / name for name in "abc"], outdated=[tmp_path / "report"]) as paths:
            for path in paths:
                path.write_bytes(b"new")

    for name in "a", "b", "c", "report":
        (tmp_path / name).write_bytes(b"old")
    old, new = contents(tmp_path), dict.fromkeys("abc", b"new")
    with open_in_excel(tmp_path / held), pytest.raises(InUse, match=f"{held}: it is open"):
        write()
    assert (contents(tmp_path), contents(tmp_path / "new")) == (old, new)
    write()
    assert contents(tmp_path) == new


def test_a_lone_file_that_is_open_gets_a_neighbour(tmp_path, open_in_excel):
    (path := tmp_path / "p.csv").write_bytes(b"old")
    for content in b"first", b"second":
        with open_in_excel(path), pytest.raises(InUse), drafts([path]) as (draft,):
            draft.write_bytes(content)
    assert contents(tmp_path) == {"p.csv": b"old", "p-new.csv": b"first", "p-new-2.csv": b"second"}


def test_overwrite_with_trials_open_leaves_the_old_result_and_keeps_the_new(cli, reactor, open_in_excel):
    assert cli("tune", reactor, SEARCH, "--param C=1").status == 0
    old = contents(Path("out"))
    with open_in_excel(Path("out/trials.csv")):
        status, _, err = cli("tune", reactor, SEARCH, "--param C=7 --overwrite")
    assert status == 1 and "trials.csv: it is open" in err and str(Path("out/new")) in err
    assert contents(Path("out")).items() >= old.items()
    assert contents(Path("out/new")).keys() == old.keys()
    assert svmfleet.load("out/new").predict(reactor)[0] != svmfleet.load("out").predict(reactor)[0]


def test_a_folder_that_takes_no_files_is_refused_after_one_try(cli, reactor, monkeypatch):
    def refuse(path, *arguments, real=os.open, **options):
        if "out" not in Path(path).parts:
            return real(path, *arguments, **options)
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    tries = []
    Path("out").mkdir()
    monkeypatch.setattr(os, "open", refuse)
    status, _, err = cli("tune", reactor, SEARCH)
    assert (status, len(tries)) == (2, 1) and "Cannot write to the folder out" in err


@pytest.mark.parametrize("start", [0, 4096 * 2], ids=["its header", "its tables"])
def test_overwrite_gets_past_a_damaged_journal(cli, reactor, monkeypatch, start):
    def interrupted(job, data, where, *_):
        with Journal(where.journal) as journal:
            journal.add_results(0, (data.digest, 0), [(b"key", b"result")])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("svmfleet.api.run_job", interrupted)
        assert cli("tune", reactor, SEARCH, "--no-report").status == 130
    (journal,) = Path("out").iterdir()
    with journal.open("r+b") as stream:
        stream.seek(start)
        stream.write(b"\xff" * 20_000)
    status, _, err = cli("tune", reactor, SEARCH, "--no-report")
    assert status == 2 and "is damaged" in err and "--overwrite" in err
    assert cli("tune", reactor, SEARCH, "--no-report --overwrite").status == 0
