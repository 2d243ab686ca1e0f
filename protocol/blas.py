"""What the last digits of a result depend on: the kind of machine, and BLAS's number of threads."""

import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy
import scipy.linalg.cython_lapack  # noqa: F401  (scipy has a BLAS of its own, and only a loaded one can be limited)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first to enter sets it and the last to leave lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def machine_kind() -> str:
    """Machines of two kinds may round differently."""
    from importlib import metadata

    extensions = numpy.show_config(mode="dicts")["SIMD Extensions"]
    vectors = [*extensions.get("baseline", ()), *extensions.get("found", ())][-1:]
    kernels = {library.get("architecture") or library["internal_api"] for library in _blas().info()}
    versions = (f"{name} {metadata.version(name)}" for name in ("numpy", "scipy", "numba"))
    processor = " ".join([platform.system(), platform.machine(), *vectors])
    return ", ".join([processor, *(f"BLAS {name}" for name in sorted(kernels)), *versions])


def _blas() -> Any:
    return _libraries(len(sys.modules)).select(user_api="blas")


@lru_cache(1)
def _libraries(modules: int) -> Any:
    """Finding them takes longer than a small fit, so it is repeated only after an import."""
    return ThreadpoolController()
