"""Checkpoints and the pieces of large values, on Redis."""

from pocketron.store.contract import blobs as contract
from pocketron.store.redis import set_up
from pocketron.store.redis.keys import key_of
from pocketron.store.redis.link import RedisLink

_PIECES_A_LOOK = 8  # at the room that is left, which others may be taking


class RedisBlobs:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def save_checkpoint(
        self,
        name: str,
        generation: int,
        checkpoint: str,
        about: bytes,
        data: bytes,
        durable: bool = True,
    ) -> bool:
        arguments = "blobs/save_checkpoint", name, generation, checkpoint, about, data
        return bool(await self._link.ask(*arguments, durable=durable))

    async def checkpoints(self, name: str) -> list[bytes]:
        return list(await self._link.ask("blobs/checkpoints", name))

    async def load_checkpoint(self, name: str, checkpoint: str) -> bytes | None:
        return await self._link.ask("blobs/load_checkpoint", name, checkpoint) or None

    async def drop_checkpoint(self, name: str, checkpoint: str) -> bool:
        return any(await self._link.run_on_model("blobs/drop_checkpoint", name, checkpoint))

    async def put_piece(
        self, name: str, value: str, number: int, piece: bytes, bytes_left: int
    ) -> None:
        key = key_of(name, f"pieces:{value}")
        if number % _PIECES_A_LOOK == 0 and bytes_left > await set_up.room(self._link, key):
            raise contract.no_room("Redis", bytes_left)
        lifetime_ms = int(1000 * contract.LOOSE_PIECES_SECONDS)
        await self._link.run("blobs/put_piece", [key], number, piece, lifetime_ms)

    async def piece(self, name: str, value: str, number: int) -> bytes | None:
        key = key_of(name, f"pieces:{value}")
        piece: bytes | None = await self._link.call(lambda client: client.hget(key, number))
        return piece

    async def drop_pieces(self, name: str, value: str) -> None:
        await self._link.run("blobs/drop_pieces", [key_of(name, f"pieces:{value}")])
