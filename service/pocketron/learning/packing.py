"""MessagePack that copies large bytes a little at a time, so that other threads can run."""

import struct
from collections.abc import Iterator
from typing import Any

import msgspec

_STEP_BYTES = 1 << 20
_HEADER = struct.Struct(">BI")
_BYTES, _ARRAY, _MAP = 0xC6, 0xDD, 0xDF

Bytes = bytes | memoryview


def pack(value: Any) -> bytes:
    """Looks for large bytes in maps and tuples. Lists are taken to hold small things."""
    return joined(*_parts(value))


def pack_list(packed_items: list[bytes]) -> bytes:
    return b"".join([_HEADER.pack(_ARRAY, len(packed_items)), *packed_items])


def joined(*parts: Bytes) -> bytes:
    """`bytes.join` lets go of the interpreter, unless one of its parts is a view."""
    return b"".join([step for part in parts for step in _steps(part)])


def _steps(part: Bytes) -> list[bytes]:
    if isinstance(part, bytes):
        return [part]
    return [bytes(part[at : at + _STEP_BYTES]) for at in range(0, len(part), _STEP_BYTES)]


def _parts(value: Any) -> Iterator[Bytes]:
    if isinstance(value, dict):
        yield _HEADER.pack(_MAP, len(value))
        for key, item in value.items():
            yield msgspec.msgpack.encode(key)
            yield from _parts(item)
    elif isinstance(value, tuple):
        yield _HEADER.pack(_ARRAY, len(value))
        for item in value:
            yield from _parts(item)
    elif isinstance(value, bytes | memoryview) and len(value) > _STEP_BYTES:
        yield from (_HEADER.pack(_BYTES, len(value)), value)
    else:
        yield msgspec.msgpack.encode(value)
