"""What a model keeps beside its log: checkpoints, and the pieces of large values."""

import re
from typing import NamedTuple, Protocol, Self

from pocketron.errors import UnavailableError

LOOSE_PIECES_SECONDS = 120  # how long pieces that nothing holds last, from the latest that was put
PIECE_LOST = "lost a piece of a large value before the last one came"

_match_reference = re.compile(rb"pieces:([0-9a-f]+):([0-9]{1,9}):([0-9]{1,15})").fullmatch


class Reference(NamedTuple):
    """Stands for a large value, as a snapshot, a checkpoint or a payload. See pieces.py.

    A write that brings one fails, with nothing written, unless all of its pieces are there.
    """

    value: str
    pieces: int
    size: int

    def encode(self) -> bytes:
        return f"pieces:{self.value}:{self.pieces}:{self.size}".encode()

    @classmethod
    def decode(cls, data: bytes) -> Self | None:
        found = _match_reference(data)
        return cls(found[1].decode(), int(found[2]), int(found[3])) if found else None


def size_of(data: bytes) -> int:
    reference = Reference.decode(data)
    return reference.size if reference else len(data)


class Blobs(Protocol):
    async def save_checkpoint(
        self,
        name: str,
        generation: int,
        checkpoint: str,
        about: bytes,
        data: bytes,
        durable: bool = True,
    ) -> bool:
        """Add or replace one. False, with nothing written, if the model's generation is later."""

    async def checkpoints(self, name: str) -> list[bytes]:
        """The `about` of each."""

    async def load_checkpoint(self, name: str, checkpoint: str) -> bytes | None: ...

    async def drop_checkpoint(self, name: str, checkpoint: str) -> bool:
        """False if there was none."""

    async def put_piece(
        self, name: str, value: str, number: int, piece: bytes, bytes_left: int
    ) -> None:
        """Refused if what is left of the value, this piece included, would fill the store."""

    async def piece(self, name: str, value: str, number: int) -> bytes | None: ...

    async def drop_pieces(self, name: str, value: str) -> None:
        """Unless something holds them."""


def no_room(store: str, size: int) -> UnavailableError:
    return UnavailableError(f"{store} is too full to take {size:,} more bytes")
