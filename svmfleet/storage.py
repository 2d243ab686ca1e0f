"""Files that are whole or absent whenever the power fails, and are replaced together or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from svmfleet.core.errors import InputError, SvmfleetError
from svmfleet.protocol.disk import sync_file, sync_names


class InUse(SvmfleetError):
    """An old file cannot be replaced, as on Windows while Excel has it open. The new ones are in `kept`."""

    def __init__(self, path: Path, kept: Path) -> None:
        super().__init__(
            f"Cannot replace {path}: it is open in another program, or protected. Close it to overwrite it."
            f" Nothing old was changed, and what is new is kept in {kept}"
        )
        self.kept = kept


@contextmanager
def drafts(paths: Sequence[Path], outdated: Sequence[Path] = ()) -> Iterator[list[Path]]:
    """Yields a path to write for each of `paths`. Once all are on the disk, they move there in order.

    The old files go first, last one first, and those in `outdated` with them.
    """
    paths = [path.resolve() for path in paths]
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it exists and is not a file.")
    temporary = [_hidden("draft", path) for path in paths]
    try:
        yield temporary
        for draft in temporary:
            sync_file(draft)
        _move_in(dict(zip(temporary, paths, strict=True)), outdated)
        for folder in {path.parent for path in paths}:
            sync_names(folder)
    except OSError as error:
        place = paths[0] if len(paths) == 1 else paths[0].parent
        raise SvmfleetError(f"Cannot write {place}: {error.strerror}.") from None
    finally:
        for draft in temporary:
            if draft.exists():
                draft.unlink()


def check_writable(folder: Path) -> None:
    """Raises OSError. On Windows, `tempfile` would try names almost for ever."""
    probe = _hidden("draft", folder / "probe")
    probe.touch(exist_ok=False)
    probe.unlink()


def _hidden(role: str, path: Path) -> Path:
    return path.with_name(f".{role}-{os.urandom(4).hex()}-{path.name}")


def _move_in(new: dict[Path, Path], outdated: Sequence[Path]) -> None:
    """`new` maps drafts to their places. A lone file replaces its old self in one step."""
    old = [*reversed(new.values()), *outdated]
    aside = {path: _hidden("old", path) for path in old if len(old) > 1 and path.is_file()}
    moved: list[tuple[Path, Path]] = []
    try:
        for source, target in (aside | new).items():
            source.replace(target)
            moved.append((source, target))
    except BaseException as error:
        for origin, place in reversed(moved):
            place.replace(origin)
        if isinstance(error, PermissionError):
            raise InUse(new.get(source, source), _keep_beside(new)) from None
        raise
    for path in aside.values():
        with suppress(OSError):  # the new files are in place, which is what counts
            path.unlink()


def _keep_beside(new: dict[Path, Path]) -> Path:
    """A lone file gets another name, and several get a folder."""
    (draft, path), *others = new.items()
    stem, suffix = ("new", "") if others else (f"{path.stem}-new", path.suffix)
    names = (f"{stem}{suffix}" if number == 1 else f"{stem}-{number}{suffix}" for number in count(1))
    kept = next(free for name in names if not (free := path.with_name(name)).exists())
    if others:
        kept.mkdir()
    for draft, path in new.items():
        draft.replace(kept / path.name if others else kept)
    return kept
