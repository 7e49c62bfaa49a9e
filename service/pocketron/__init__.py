"""Online learning with the pocket perceptron, in process or as a service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pocketron.built import require_fresh_build
from pocketron.errors import InputError, InputWarning, PocketronError
from pocketron.moved import add_aliases

if TYPE_CHECKING:
    from pocketron.client import Client
    from pocketron.estimator import PocketPerceptron
    from pocketron.textbook.certificate import certify
    from pocketron.textbook.fitting import fit

__version__ = "0.3.0"
__all__ = [
    "Client",
    "InputError",
    "InputWarning",
    "PocketPerceptron",
    "PocketronError",
    "certify",
    "fit",
]

# Loaded on first use, so that importing the package does not wait for river or httpx.
_HOMES = {
    "Client": "pocketron.client",
    "PocketPerceptron": "pocketron.estimator",
    "certify": "pocketron.textbook.certificate",
    "fit": "pocketron.textbook.fitting",
}

require_fresh_build()
add_aliases()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pocketron' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
