"""Files that are either whole or absent, whenever the power fails."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from svmfleet.core.errors import InputError, SvmfleetError


@contextmanager
def drafts(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yields a path to write for each of `paths`. Once all are on the disk, they move there in order."""
    paths = [path.resolve() for path in paths]
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it exists and is not a file.")
    temporary = [path.with_name(f".draft-{os.urandom(4).hex()}-{path.name}") for path in paths]
    try:
        yield temporary
        for draft in temporary:
            with draft.open("rb+") as stream:
                os.fsync(stream.fileno())
        for draft, path in zip(temporary, paths, strict=True):
            draft.replace(path)
        for folder in {path.parent for path in paths}:
            _sync_names(folder)
    except OSError as error:
        place = paths[0] if len(paths) == 1 else paths[0].parent
        raise SvmfleetError(f"Cannot write {place}: {error.strerror}.") from None
    finally:
        for draft in temporary:
            if draft.exists():
                draft.unlink()


def _sync_names(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
