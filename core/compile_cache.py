"""Keeps compiled functions on disk. A stale, damaged or unwritable file costs only a compilation.

numba's own cache raises on such files, and misses a change to a callee or a constant in another module.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import is_jitted
from numba.misc.appdirs import user_cache_dir

_SEAL_BYTES = hashlib.sha256().digest_size


class CompileCache(NullCache):  # type: ignore[misc]
    """A file for each signature and kind of machine: a seal, then the code. Newer code replaces older."""

    def __init__(self, function: Callable[..., Any], compiler: str) -> None:
        """`compiler` names the module that says how the function is compiled."""
        self._function = function
        self._modules = sys.modules[function.__module__], sys.modules[compiler]
        self._source = Path(inspect.getfile(function)).resolve()
        # Read now, because an upgrade may replace the files under a running process.
        for module in self._modules:
            _source_of(module)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context):
            with suppress(OSError):
                content = path.read_bytes()
                seal, code = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
                if seal == self._seal(path, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that are valid in this process alone
            return
        code = dumps(result._reduce())
        for path in self._paths(signature, result.target_context):
            # Not `tempfile`, which on Windows retries almost for ever in a folder that it may not write.
            draft = path.with_suffix(f".{os.urandom(4).hex()}")
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    draft.write_bytes(self._seal(path, code) + code)
                    draft.replace(path)
                    return
                finally:
                    draft.unlink(missing_ok=True)

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """Where the file may be, best place first."""
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        fields = [getattr(kind, "fields", None) for kind in signature]  # a named tuple's type omits them
        kind = repr((self._source, signature, fields, versions, context.codegen().magic_tuple()))
        name = f"{self._function.__name__}-{hashlib.sha256(kind.encode()).hexdigest()[:16]}.compiled"
        if numba.config.CACHE_DIR:
            return [Path(numba.config.CACHE_DIR, name)]
        return [self._source.parent / "__pycache__" / name, Path(user_cache_dir("svmfleet", False), name)]

    def _seal(self, path: Path, code: bytes) -> bytes:
        """Matches only for whole code that was made for this file from today's source."""
        digest = hashlib.sha256(path.name.encode() + code)
        seen: set[ModuleType] = set()
        for module in self._modules:
            for ingredient in _ingredients(module, seen):
                digest.update(ingredient)
        return digest.digest()


def _ingredients(module: ModuleType, seen: set[ModuleType]) -> Iterator[bytes]:
    """A module's source and constants, and those of the modules whose compiled functions it can call."""
    if module in seen:
        return
    seen.add(module)
    yield _source_of(module)
    for name, value in sorted(vars(module).items()):
        if constant := _constant(value):
            yield name.encode() + constant
        elif is_jitted(value):
            yield from _ingredients(sys.modules[value.py_func.__module__], seen)
        elif isinstance(value, ModuleType) and value.__name__.startswith("svmfleet."):
            yield from _ingredients(value, seen)


def _constant(value: object) -> bytes:
    """What numba could bake into machine code. Nothing of other objects, whose text may hold an address."""
    if isinstance(value, tuple):
        return b",".join(map(_constant, value))
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.dtype != object else b""
    return repr(value).encode() if isinstance(value, int | float | np.generic | np.dtype) else b""


@cache
def _source_of(module: ModuleType) -> bytes:
    return Path(inspect.getfile(module)).read_bytes()
