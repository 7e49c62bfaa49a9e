"""numba's cache of compiled code, for a user or a file system that cannot write to it."""

from typing import Any

from numba.core import caching


class _NoWriting:
    def ensure_cache_path(self) -> None:
        pass


class _GivenFolder(_NoWriting, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class _BesideTheSource(_NoWriting, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class _Lookup(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_GivenFolder, _BesideTheSource)


class ReadOnlyCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Lookup

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except OSError:  # nor may it read
            return None

    def save_overload(self, *_: Any) -> None:
        pass
