"""Compiling, on first use and without `fastmath`, so that every machine gets the same bits."""

import inspect
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler
from numba.core.compiler_lock import global_compiler_lock

from pocketron.learning.compiled.arrays import Arrays
from pocketron.learning.compiled.pointers import Pointer

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing here allocates, so it can do without numba's reference counts and their locks.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
_entries: dict[Callable[..., Any], Any] = {}


def compiled(function: Function, **options: bool) -> Function:
    """A helper of other compiled functions."""
    dispatcher = numba.njit(pipeline_class=_HelperCompiler, **options, **_INTERNAL)(function)
    template = dispatcher.get_call_template
    # numba would compile it again for each constant that it is called with.
    dispatcher.get_call_template = lambda kinds, named: template(
        tuple(map(numba.types.unliteral, kinds)), named
    )
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """A helper so small that a call would cost more than its work."""
    return compiled(function, forceinline=True)


def in_python(function: Function) -> Function:
    return cast(Function, cast(Any, function).py_func)


def entry_point(function: Callable[..., Any], *examples: object, nogil: bool = False) -> Any:
    """For Python to call, with an `Arrays` given by its `address`.

    It skips numba's check of argument types, which costs more than learning a sample. Callers must
    pass contiguous arrays of exactly the types of the `examples`.
    """
    return _compile(function, examples, nogil=nogil, no_cfunc_wrapper=True).entry_point


def address_of(function: Callable[..., Any], *kinds: type[Arrays]) -> int:
    """For compiled code to `call`."""
    result = _compile(function, kinds, no_cpython_wrapper=True)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name))


def is_compiled(function: Callable[..., Any]) -> bool:
    return function in _entries


def cached(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher


def _compile(function: Callable[..., Any], examples: tuple[object, ...], **options: bool) -> Any:
    if function not in _entries:
        with global_compiler_lock:
            if function not in _entries:
                # numba notices edits to this function's file only; the name makes it notice more.
                function.__qualname__ += f"_{sum(map(_digest, _imported(function.__module__))):x}"
                kinds = tuple(
                    Pointer(it) if isinstance(it, type) else numba.typeof(it) for it in examples
                )
                dispatcher = cached(function, **options, **_OPTIONS)
                dispatcher.compile(kinds)
                _entries[function] = dispatcher.overloads[kinds]
    return _entries[function]


@cache
def _imported(module: str) -> frozenset[str]:
    """It, and all of ours that it imports, however indirectly."""
    lines = re.findall(r"^from (pocketron\S*) import (\([^)]*|.*)", _source(module), re.MULTILINE)
    found = {module}
    for parent, names in lines:
        modules = {f"{parent}.{name}" for name in re.findall(r"\w+", names)} & sys.modules.keys()
        found.update(*map(_imported, modules or [parent]))
    return frozenset(found)


def _source(module: str) -> str:
    return inspect.getsource(sys.modules[module])


@cache
def _digest(module: str) -> int:
    return zlib.crc32(_source(module).encode())


class _HelperCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    """It only runs as a part of its callers. numba would optimise and emit it at each level."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: None, *others: Any) -> None:
        super().__init__(typing, target, _HelperCode(target.codegen(), "helper"), *others)


class _ReadOnlyFolder(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """numba would not even read a folder that it cannot write to, such as a container's."""

    def ensure_cache_path(self) -> None:
        pass


class _Lookup(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_ReadOnlyFolder, *caching.CompileResultCacheImpl._locator_classes)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Lookup

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            caching.os.makedirs(self.cache_path, exist_ok=True)
            super().save_overload(*arguments)
