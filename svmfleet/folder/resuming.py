"""The journal in a result folder, from which an interrupted local search resumes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.master.journal import Damaged, Journal, remove_journal
from svmfleet.options.request import Request
from svmfleet.protocol.codec import fingerprint


@contextmanager
def kept_journal(request: Request, folder: Path, overwrite: bool) -> Iterator[Path]:
    """The place of the request's journal, which stays only if the search is cut off with work done."""
    journal = folder / journal_name(request)
    for other in folder.glob("unfinished-*-*.sqlite"):
        if not other.name.startswith(journal.name.rpartition("-")[0]):
            if not overwrite:
                raise InputError(
                    f"{folder} holds an interrupted search, and the data have changed since. Restore them to"
                    " resume it, choose another --out, or add --overwrite to discard it."
                )
            with suppress(Damaged), Journal(other):  # refuses one that a running search holds
                pass
            remove_journal(other)
    if journal.exists():
        _check(journal, request.data.digest, overwrite)
    try:
        yield journal
    except SvmfleetError:
        if _is_empty(journal):
            remove_journal(journal)
        raise
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"What was finished is kept in {folder}: run the same search again to resume.")
        raise
    remove_journal(journal)


def _check(journal: Path, data: str, overwrite: bool) -> None:
    """Damage to a task's result is not found here, and costs only that task."""
    try:
        with Journal(journal) as opened:
            opened.check(data)
    except Damaged as error:
        if not overwrite:
            raise InputError(f"{error} Add --overwrite to discard it and start the search again.") from None
        remove_journal(journal)


def _is_empty(journal: Path) -> bool:
    """False, too, for one that another process is using or that cannot be read."""
    with suppress(SvmfleetError), Journal(journal) as opened:
        return not opened.keys(0)
    return False


def journal_name(request: Request) -> str:
    job = fingerprint(request.job).hex()
    return f"unfinished-{request.data.digest[:12]}-{job[:12]}.sqlite"
