"""What this machine can offer a pool of threads."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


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


def lower_priority() -> None:
    """Let whoever sits at this PC go first. Threads started afterwards inherit it."""
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else max(process.nice(), 10))
