"""Cholesky factors and what follows from them, in place, in either precision.

A symmetric matrix is held in its lower triangle alone. LAPACK is called through the pointers that scipy
exports, because its Python wrappers hold the GIL, which would stall other threads and a worker's heartbeat.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from svmfleet.core.kernels import Tile


def factor(matrix: Tile) -> None:
    """A becomes L, with A = L·Lᵀ. Raises LinAlgError if rounding has left A not positive definite."""
    _call("potrf", matrix, len(matrix), matrix, len(matrix))
    if not np.isfinite(matrix.diagonal()).all():
        raise np.linalg.LinAlgError("the matrix is not finite")


def solve(lower: Tile, rows: Tile) -> Tile:
    """A⁻¹ times each of the rows."""
    solved = np.array(rows, lower.dtype, order="C")
    _call("potrs", lower, len(lower), len(solved), lower, len(lower), solved, len(lower))
    return solved


def invert_factor(lower: Tile) -> None:
    """L becomes L⁻¹."""
    _call("trtri", lower, b"N", len(lower), lower, len(lower))


def invert(lower: Tile) -> None:
    """L becomes A⁻¹."""
    _call("potri", lower, len(lower), lower, len(lower))


def _call(name: str, like: Tile, *arguments: Tile | int | bytes) -> None:
    """To Fortran, the lower triangle of a C matrix is the upper one."""
    assert like.flags.c_contiguous
    status = ctypes.c_int()
    pointers = [_pointer(value) for value in (b"U", *arguments)]
    _routine(("s" if like.dtype == np.float32 else "d") + name)(*pointers, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(f"{name} stopped at row {status.value}")


def _pointer(value: Tile | int | bytes) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return value if isinstance(value, bytes) else ctypes.byref(ctypes.c_int(value))


@cache
def _routine(name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address("scipy.linalg.cython_lapack", name))
