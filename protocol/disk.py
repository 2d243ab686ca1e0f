"""Gets files and their names onto the disk itself, where a power cut cannot undo them."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def sync_file(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())
        if sys.platform == "darwin":  # there, fsync stops at the drive's own cache
            import fcntl

            with suppress(OSError):  # network drives do not offer it
                fcntl.fcntl(stream, fcntl.F_FULLFSYNC)


def sync_names(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network drives cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """With any parents that are missing."""
    missing = [one for one in (folder, *folder.parents) if not one.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for made in missing:
        sync_names(made.parent)
