"""Large values move in pieces, so that no one call holds up the store for other models.

The pieces are put first. The snapshot, checkpoint or entry then holds a reference in place of its
bytes, and the store keeps the pieces for as long as it does. Those that nothing holds lapse.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from secrets import token_hex

from pocketron import limits
from pocketron.errors import UnavailableError
from pocketron.store.contract import TOKEN_BYTES, Store
from pocketron.store.contract.blobs import Reference

WHOLE_BYTES = limits.MIB  # the most that moves in one piece
PIECE_BYTES = 256 * 1024 - 64  # with Redis's header, this just fills a block of its allocator


@asynccontextmanager
async def stored(store: Store, name: str, data: bytes) -> AsyncIterator[bytes]:
    """What to give the store for these bytes, within the block."""
    if len(data) <= WHOLE_BYTES:
        yield data
        return
    starts = range(0, len(data), PIECE_BYTES)
    reference = Reference(token_hex(TOKEN_BYTES), len(starts), len(data))
    try:
        for number, start in enumerate(starts):
            piece = data[start : start + PIECE_BYTES]
            await store.blobs.put_piece(name, reference.value, number, piece, len(data) - start)
        yield reference.encode()
    finally:
        with suppress(UnavailableError):
            await store.blobs.drop_pieces(name, reference.value)


async def read(store: Store, name: str, data: bytes) -> bytes | None:
    """The bytes that were stored as `data`. None if a piece is gone."""
    if (reference := Reference.decode(data)) is None:
        return data
    pieces = []
    for number in range(reference.pieces):
        if (piece := await store.blobs.piece(name, reference.value, number)) is None:
            return None
        pieces.append(piece)
    return await asyncio.to_thread(b"".join, pieces)
