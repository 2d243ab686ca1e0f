"""What this machine can offer a pool of threads."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from svmfleet.core.errors import InputError

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
_OPEN_FILES = 10_240  # the most that macOS grants


def default_threads() -> int:
    """One for each core that this process may use."""
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def default_memory() -> int:
    """Half of the machine's, or of a container's limit."""
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(_CONTAINER_MEMORY.read_text()))
    return total // 2


def start_threads(bodies: Sequence[Callable[[], None]]) -> list[threading.Thread]:
    """Either all of them run or none does."""
    threads: list[threading.Thread] = []
    decided = threading.Event()

    def run(body: Callable[[], None]) -> None:
        decided.wait()
        if len(threads) == len(bodies):
            body()

    try:
        for body in bodies:
            thread = threading.Thread(target=run, args=(body,), daemon=True)
            thread.start()
            threads.append(thread)
    except (RuntimeError, MemoryError):
        raise InputError(
            f"This machine's limits on memory or processes allow only {len(threads)} of the {len(bodies)}"
            " threads. Ask for far fewer with --threads."
        ) from None
    finally:
        decided.set()
    return threads


def allow_many_connections() -> None:
    """Each is an open file, of which macOS allows 256 and Linux 1,024 unless a process asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def lower_priority() -> None:
    """Let whoever sits at this PC go first. Threads started afterwards inherit it."""
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else max(process.nice(), 10))
