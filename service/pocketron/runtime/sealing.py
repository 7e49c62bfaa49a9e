"""The envelope of all that is stored: a format number and a checksum."""

import struct
import zlib
from hashlib import blake2b

DIGEST_BYTES = 16
_HEADER = struct.Struct("<BI")


class NewerFormatError(ValueError):
    """It is whole, but only a newer release can read it."""


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()


def seal(data: bytes, number: int = 1) -> bytes:
    return b"".join([_HEADER.pack(number, zlib.crc32(data)), data])


def unseal(sealed: bytes, latest: int = 1) -> memoryview:
    """Raises ValueError, which says what is wrong with it. The format is the first byte."""
    data = memoryview(sealed)[_HEADER.size :]
    if not data or _HEADER.unpack_from(sealed)[1] != zlib.crc32(data):
        raise ValueError("fails its checksum")
    if not 1 <= sealed[0] <= latest:
        raise NewerFormatError(
            f"has format {sealed[0]}, which needs a newer release; upgrade this worker"
        )
    return data
