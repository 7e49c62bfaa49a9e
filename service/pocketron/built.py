"""Refuses a checkout whose compiled modules are not those of its sources."""

from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path


def require_fresh_build(package: Path = Path(__file__).parent) -> None:
    """An installed package has no .pxd files, so its timestamps are never read."""
    for types in package.rglob("*.pxd"):
        source = types.with_suffix(".py")
        built = types.with_suffix(EXTENSION_SUFFIXES[0])
        changed = int(max(types.stat().st_mtime, source.stat().st_mtime))  # as copying rounds it
        if not built.exists() or built.stat().st_mtime < changed:
            raise ImportError(
                f"{source} has not been compiled since it changed. In {package.parents[1]}, "
                "run `make build`, or `pip install --editable .` if you do not use make."
            )
