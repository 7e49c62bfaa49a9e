"""How the kernel is compiled: without `fastmath`, so that every machine gets the same bits."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from pocketron.learning.kernel.columns import Column
from pocketron.learning.kernel.read_only_cache import ReadOnlyCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The kernel allocates nothing, so it can do without numba's reference counts and their locks.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_source_digests: dict[str, int] = {}


def _note_source(function: Callable[..., Any]) -> None:
    if function.__module__ not in _source_digests:
        source = inspect.getsource(inspect.getmodule(function) or function)
        _source_digests[function.__module__] = zlib.crc32(source.encode())


def inlined(function: Function) -> Function:
    """Compile a part of the kernel into its callers."""
    _note_source(function)
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def compiled(function: Function) -> Function:
    """Compile a larger part once, for its callers to share."""
    _note_source(function)
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def cached(function: Callable[..., Any], **options: Any) -> Any:
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written to, without which numba will not even read
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError):
            dispatcher._cache = ReadOnlyCache(function)
        return dispatcher


def entry_point(*examples: object, nogil: bool = False) -> Callable[[Function], Function]:
    """Compile for arguments typed like `examples`, or load the result from the disk cache.

    The result skips numba's check of argument types, which costs more than learning a sample.
    Callers must pass contiguous arrays of exactly those types.
    """

    def compile_now(function: Function) -> Function:
        _note_source(function)
        _note_source(Column)  # for the constants beside it
        # numba notices edits to this function's file only; the name makes it notice the parts'.
        packages = __package__ or "", function.__module__.rpartition(".")[0]
        digests = (it for module, it in _source_digests.items() if module.startswith(packages))
        function.__qualname__ += f"_{sum(digests):x}"
        dispatcher = cached(function, nogil=nogil, **_OPTIONS)
        return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))

    return compile_now
