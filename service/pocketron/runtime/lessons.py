"""A lesson is one request's samples. A log entry holds the lessons that were appended together.

Entries hold names and raw values, never slots, so they mean the same on every worker.
"""

import struct
import zlib
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Raw, Struct

from pocketron.learning.batch import Batch, Inputs, Matrix
from pocketron.learning.labels import Label

FORMAT = 1
DIGEST_BYTES = 16
_HEADER = struct.Struct("<BI")  # the format, and a checksum of the rest


class LateLabel(NamedTuple):
    """A row that completes a remembered prediction. With no ticket, the row is to be left out."""

    row: int
    id: str
    ticket: bytes
    given: Label | None


class Lesson(NamedTuple):
    batch: Batch
    key: bytes = b""  # a digest of the idempotency key
    fingerprint: bytes = b""  # a digest of the body that came with the key
    late: list[LateLabel] = []  # noqa: RUF012


class _Stored(Struct, array_like=True, gc=False):
    names: list[str] | None  # if given, `xs` is a matrix of little-endian doubles; else JSON
    xs: bytes
    labels: list[Label]
    weights: list[float] | None
    key: bytes
    fingerprint: bytes
    late: list[LateLabel]


_decode_entry = msgspec.msgpack.Decoder(list[_Stored]).decode


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()


def encode_lesson(lesson: Lesson) -> bytes:
    xs, labels, weights, _ = lesson.batch
    if isinstance(xs, Matrix):
        names, data = xs.names, xs.values.astype("<f8", copy=False).tobytes()
    else:
        names, data = None, msgspec.json.encode(xs)
    return msgspec.msgpack.encode((names, data, labels, weights, *lesson[1:]))


def encode_entry(encoded_lessons: list[bytes]) -> bytes:
    return seal(msgspec.msgpack.encode([Raw(lesson) for lesson in encoded_lessons]))


def decode_entry(payload: bytes) -> list[Lesson]:
    lessons = []
    for stored in _decode_entry(unseal(payload)):
        xs: Inputs
        if stored.names is None:
            xs = msgspec.json.decode(stored.xs)
        else:
            xs = Matrix(
                stored.names, np.frombuffer(stored.xs, "<f8").reshape(-1, len(stored.names))
            )
        batch = Batch(xs, stored.labels, stored.weights)
        lessons.append(Lesson(batch, stored.key, stored.fingerprint, stored.late))
    return lessons


def seal(data: bytes) -> bytes:
    return _HEADER.pack(FORMAT, zlib.crc32(data)) + data


def unseal(sealed: bytes) -> bytes:
    """Raises ValueError, which says what is wrong with it."""
    data = sealed[_HEADER.size :]
    if not data or _HEADER.unpack_from(sealed)[1] != zlib.crc32(data):
        raise ValueError("fails its checksum")
    if sealed[0] != FORMAT:
        raise ValueError(f"has format {sealed[0]}, and this release reads format {FORMAT}")
    return data
