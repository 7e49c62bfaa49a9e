"""The latest digests, each with a value of fixed size, by which a repeat is known."""

import struct
from collections import OrderedDict

from pocketron import limits
from pocketron.errors import InputError
from pocketron.runtime.sealing import DIGEST_BYTES


class Receipts(OrderedDict[bytes, bytes]):
    def __init__(self, packed: bytes, value_bytes: int) -> None:
        size = DIGEST_BYTES + value_bytes
        if len(packed) % size or len(packed) > size * limits.REMEMBERED_KEYS:
            raise InputError("the export is inconsistent: its 'receipts' have the wrong length")
        super().__init__(struct.iter_unpack(f"{DIGEST_BYTES}s{value_bytes}s", packed))

    def pack(self) -> bytes:
        return b"".join(map(bytes.__add__, self, self.values()))

    def add(self, digest: bytes, value: bytes) -> None:
        self.pop(digest, None)
        self[digest] = value
        if len(self) > limits.REMEMBERED_KEYS:
            self.popitem(last=False)
