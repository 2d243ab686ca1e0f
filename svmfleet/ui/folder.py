"""The page's own folder. Every name that a request gives becomes a path here, and nowhere else."""

import re
import secrets
import shutil
import time
from pathlib import Path, PureWindowsPath
from typing import IO

from svmfleet.core.errors import InputError

UPLOAD_BYTES = 200 * 2**20
_UPLOAD_SECONDS = 24 * 3600  # an upload is kept this long
_NAME_LENGTH = 60  # characters of up to four bytes, where file systems allow 255 bytes


class Missing(InputError):
    """A request names something that the folder does not hold."""


class PageFolder:
    """Holds a folder for each result, and recent uploads under .uploads."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._uploads = self.root / ".uploads"
        try:
            for folder in self.root, self._uploads:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {root}: {error.strerror}. Choose another --folder.") from None
        self._forget_old_uploads()

    def keep_upload(self, name: str, content: IO[bytes]) -> str:
        """Returns the key that `upload` takes."""
        self._forget_old_uploads()
        folder = self._uploads / secrets.token_hex(8)
        folder.mkdir()
        with (folder / _harmless(name)).open("wb") as file:
            shutil.copyfileobj(content, file)
            if not file.tell():
                raise InputError("The file is empty.")
        return folder.name

    def upload(self, key: str) -> Path:
        try:
            return only_file(inside(self._uploads, key))
        except Missing:
            raise Missing("The page no longer has this file. Load it again.") from None

    def results(self) -> list[Path]:
        """The folders that may hold a result."""
        return [path for path in self.root.iterdir() if path.is_dir() and not path.is_symlink()]

    def result(self, name: str) -> Path:
        return inside(self.root, name)

    def _forget_old_uploads(self) -> None:
        for folder in self._uploads.iterdir():
            if folder.stat().st_mtime < time.time() - _UPLOAD_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def inside(folder: Path, name: str) -> Path:
    """The entry with this name. It is found in a listing, so that no name or link can lead elsewhere."""
    for path in _entries(folder):
        if path.name == name:
            return path
    raise Missing(f"There is no {name} in {folder}.")


def only_file(folder: Path) -> Path:
    for path in _entries(folder):
        if not path.name.startswith("."):  # such as .DS_Store
            return path
    raise Missing(f"There is no table in {folder}.")


def _entries(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.is_symlink()] if folder.is_dir() else []


def _harmless(name: str) -> str:
    """A file's name as near to this one as every system allows, and that no command takes for a flag."""
    plain = re.sub(r"[^\w .,()+&-]", "_", PureWindowsPath(name).name)[-_NAME_LENGTH:].strip(" .-")
    return f"_{plain}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)\b", plain) else plain or "table"
