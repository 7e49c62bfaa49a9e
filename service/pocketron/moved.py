"""Module paths that released pickles name, kept as aliases of where the code is now."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_HOMES = {
    f"pocketron.learning.{module}": f"pocketron.textbook.{module}"
    for module in ("certificate", "dataset", "fit_result", "fitting")
}


class _Alias(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # tools that look through every module must not load it
            raise AttributeError(name)
        return getattr(import_module(_HOMES[self.__name__]), name)


def add_aliases() -> None:
    sys.modules.update({old: _Alias(old) for old in _HOMES})
