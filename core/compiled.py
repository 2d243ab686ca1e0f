"""How a function is declared for numba: `@compiled` if Python calls it, `@inner` if only compiled code does.

Such functions release the GIL, may call each other across files, and give the same bits in the process that
compiles them as in those that load them from the cache.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite.binding import Linkage
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic

from svmfleet.core.compile_cache import CompileCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"nsz", "arcp", "contract", "reassoc"},
    "no_cfunc_wrapper": True,
}


def compiled(function: F) -> F:
    """For a function that Python calls. It is compiled on its first call, and kept for later runs."""
    dispatcher = njit(pipeline_class=_SelfContainedCompiler, **_OPTIONS)(function)
    dispatcher._cache = CompileCache(function, __name__)
    return cast(F, dispatcher)


def inner(function: F) -> F:
    """For one that only compiled code may call. Without wrappers it compiles much sooner."""
    return cast(F, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _SelfContainedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls its own copies of the functions that it uses.

    numba links a copy of each callee into its caller and optimises it again, which reorders its sums.
    The copy is a weak symbol, so a process that has compiled the original would call that instead, and
    round differently.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class _SelfContainedCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SelfContainedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


@intrinsic  # type: ignore[untyped-decorator]
def larger(_: Any, a: Any, b: Any) -> Any:
    """`max` of two floats of one type, neither NaN. Unlike numba's own, it lets a loop vectorise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        smaller = builder.fcmp_ordered("<", *values, flags=("nnan", "nsz"))
        return builder.select(smaller, values[1], values[0], flags=("nnan", "nsz"))

    return a(a, a), emit
