"""The result folder: choosing it and writing it."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from svmfleet.core.errors import InputError
from svmfleet.folder.resuming import journal_name
from svmfleet.model.file import pack_model
from svmfleet.model.model import FILE_NAME
from svmfleet.options.jobfile import job_file_text
from svmfleet.options.request import Request
from svmfleet.results.findings import Findings
from svmfleet.results.held_out import held_out_columns
from svmfleet.results.trials import trial_columns
from svmfleet.storage import InUse, check_writable, drafts
from svmfleet.tables.write import write_table

_SUMMARY = "result.json"
_REPORT = "report.html"
_HELD_OUT = "held_out.csv"
_PREFIX = "svmfleet-result"


def _summary_text(result: Findings) -> str:
    """Strict JSON: a figure that does not exist is null, never NaN."""
    return msgspec.json.format(msgspec.json.encode(result.summary)).decode()


# result.json comes last: a folder that has it is complete.
_WRITERS: dict[str, Callable[[Findings, Path], object]] = {
    FILE_NAME: lambda result, path: path.write_bytes(pack_model(result.model)),
    "trials.csv": lambda result, path: write_table(path, trial_columns(result.trials, result.model.targets)),
    _HELD_OUT: lambda result, path: write_table(path, held_out_columns(result)),
    "job.toml": lambda result, path: path.write_text(
        job_file_text(result.request.attachment.options), "utf-8"
    ),
    _SUMMARY: lambda result, path: path.write_text(_summary_text(result) + "\n", "utf-8"),
}


def write_folder(result: Findings, folder: Path, overwrite: bool) -> None:
    check_free(folder, overwrite)
    _make(folder)
    names = [name for name in _WRITERS if name != _HELD_OUT or result.outcome.estimate]
    outdated = [folder / name for name in (*_WRITERS, _REPORT) if name not in names]
    try:
        with drafts([folder / name for name in names], outdated) as paths:
            for name, path in zip(names, paths, strict=True):
                _WRITERS[name](result, path)
    except InUse as error:
        _draw_report(result, error.kept / _REPORT)
        raise
    _draw_report(result, folder / _REPORT)


def _draw_report(result: Findings, path: Path) -> None:
    """The result is on the disk by now, and no failure here may turn it into an error."""
    if not result.request.attachment.options.report:
        return
    try:
        from svmfleet.report.page import write_report

        with drafts([path]) as (draft,):
            write_report(result, draft)
    except Exception as error:
        logging.getLogger(__name__).warning(
            "The result is saved, but the report could not be drawn: %r", error
        )


def check_free(folder: str | Path | None, overwrite: bool) -> None:
    """Refuse a folder in which a result would replace any file, unless that is asked for."""
    if folder is None or overwrite:
        return
    for name in (_SUMMARY, *_WRITERS, _REPORT):
        if Path(folder, name).exists():
            raise InputError(f"{folder} already holds {name}. Choose another --out, or add --overwrite.")


@contextmanager
def claimed_folder(request: Request, out: str | Path | None, overwrite: bool) -> Iterator[Path]:
    """A folder that can take the request's result. If it is new and still empty at the end, it is removed."""
    check_free(out, overwrite)
    folder, new = _default_folder(request) if out is None else (Path(out), _make(Path(out)))
    try:
        yield folder
    finally:
        if new:
            with suppress(OSError):
                folder.rmdir()


def _default_folder(request: Request) -> tuple[Path, bool]:
    """The one where this very search was interrupted, or else a new one."""
    for journal in sorted(Path().glob(f"{_PREFIX}*/{journal_name(request)}")):
        if not (journal.parent / _SUMMARY).exists():
            return journal.parent, False
    return new_folder(Path(request.attachment.options.data or "").stem), True


def new_folder(topic: str, parent: Path = Path()) -> Path:
    """Make svmfleet-result-TOPIC, with a number after it if that is taken."""
    name = re.sub(r"\W+", "-", f"{_PREFIX}-{topic[:60]}").rstrip("-")
    folders = (parent / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists() and _make(folder))


def _make(folder: Path) -> bool:
    """See to it that the folder exists and takes files. True if this call made it."""
    try:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            check_writable(folder)
            return False
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
    return True
