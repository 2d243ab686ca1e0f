"""A number that changes with any change to `core`, and so with any change that could move a task's result.

A journal replays only results of the same number, and a master takes only workers and jobs that share it.
"""

import zlib
from pathlib import Path


def fingerprint_of(folder: Path) -> int:
    """Of the modules under a folder. The same on every system, whatever its separators and line ends."""
    modules = sorted(
        (path.relative_to(folder).parts, path.read_text("utf-8"))
        for path in folder.rglob("*.py")
        if path.stem.isidentifier()  # editors and macOS leave other files beside them
    )
    return zlib.crc32("".join(f"{'/'.join(parts)}\0{source}\0" for parts, source in modules).encode())


NUMERICS = fingerprint_of(Path(__file__).parent)
