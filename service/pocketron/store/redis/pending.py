"""Samples that wait for their labels, on Redis. The scripts are in lua/pending/."""

from typing import Any

from pocketron import limits
from pocketron.store.contract.log import TOKEN_BYTES
from pocketron.store.contract.pending import (
    PENDING_OVERHEAD_BYTES,
    TICKET_PREFIX,
    Pending,
    Room,
    Version,
    Waiting,
)
from pocketron.store.redis import set_up
from pocketron.store.redis.keys import key_of
from pocketron.store.redis.link import RedisLink

_AT_ONCE = 500  # a managed Redis may take no more than 3,999 arguments in a command


class RedisPending:
    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def put(self, name: str, versions: list[Version], keep_overdue: bool) -> None:
        for start in range(0, max(len(versions), 1), _AT_ONCE):
            arguments: list[Any] = [PENDING_OVERHEAD_BYTES, limits.SETTLED_IDS, int(keep_overdue)]
            for sample_id, record, stage, seconds in versions[start : start + _AT_ONCE]:
                arguments += sample_id, b"".join(record), int(stage), int(1000 * seconds)
            await self._link.ask("pending/put", name, *arguments, durable=True)

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool, durable: bool = True
    ) -> list[Pending | None]:
        ticket, header, found = TOKEN_BYTES, 2 * TOKEN_BYTES, []
        for start in range(0, len(ids), _AT_ONCE):
            arguments = int(overdue_too), int(durable), *ids[start : start + _AT_ONCE]
            found += await self._link.ask("pending/recall", name, *arguments, durable=durable)
        return [
            Pending(it[:ticket], it[ticket:header], it[header:]) if it else None for it in found
        ]

    async def overdue(self, name: str, most: int) -> list[str]:
        return [each.decode() for each in await self._link.ask("pending/overdue", name, most)]

    async def room(self, name: str) -> Room:
        key = key_of(name, "pending")
        used = await self._link.call(lambda client: client.hget(key, ""))
        return Room(int(used or 0), await set_up.room(self._link, key))

    async def waiting(self, name: str) -> Waiting:
        ids, oldest, first, ms_left, unlabelled = await self._link.ask("pending/waiting", name)
        is_random = first and not first.startswith(TICKET_PREFIX)
        return Waiting(ids, oldest, ms_left / 1000 if is_random else None, unlabelled)
