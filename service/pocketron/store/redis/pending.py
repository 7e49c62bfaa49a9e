"""Samples that wait for their labels, on Redis. The scripts are in lua/pending/."""

from itertools import chain
from typing import Any

from pocketron import limits
from pocketron.store.contract.log import TOKEN_BYTES
from pocketron.store.contract.pending import (
    KEY_BYTES,
    PENDING_OVERHEAD_BYTES,
    QUEUED_BYTES,
    SEARCHED_AT_ONCE,
    TICKET_PREFIX,
    Pending,
    Queued,
    Room,
    Stage,
    Upcoming,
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
            some = versions[start : start + _AT_ONCE]
            for sample_id, record, stage, seconds, predicted, keys in some:
                place = predicted if stage == Stage.REPORTED else int(1000 * seconds)
                arguments += sample_id, b"".join(record), int(stage), place, keys
            await self._link.ask("pending/put", name, *arguments, durable=True)

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool, durable: bool = True
    ) -> list[Pending | None]:
        found = []
        for start in range(0, len(ids), _AT_ONCE):
            arguments = int(overdue_too), int(durable), *ids[start : start + _AT_ONCE]
            found += await self._link.ask("pending/recall", name, *arguments, durable=durable)
        return [_record(stored) if stored else None for stored in found]

    async def overdue(self, name: str, most: int) -> list[str]:
        return [each.decode() for each in await self._link.ask("pending/overdue", name, most)]

    async def queued(self, name: str, start: int, end: int, most: int, late_share: float) -> Queued:
        arguments = start, end, most, late_share, QUEUED_BYTES
        in_turn, late, reached = await self._link.ask("pending/queued", name, *arguments)
        return Queued(_with_ids(in_turn), _with_ids(late), reached)

    async def listed(self, name: str, starts: list[bytes], most: int) -> list[tuple[bytes, str]]:
        lists = await self._link.ask("pending/listed", name, most, *starts)
        return [(member[:KEY_BYTES], member[KEY_BYTES:].decode()) for member in chain(*lists)]

    async def search(
        self, name: str, needles: list[bytes], cursor: str
    ) -> tuple[list[tuple[str, Pending]], str]:
        arguments = cursor or "0", SEARCHED_AT_ONCE, *needles
        found, reached = await self._link.ask("pending/search", name, *arguments)
        return _with_ids(found), "" if reached == b"0" else reached.decode()

    async def erase(self, name: str, tickets: list[tuple[str, bytes]], floor: int) -> None:
        for start in range(0, len(tickets), _AT_ONCE):
            arguments = PENDING_OVERHEAD_BYTES, floor, *chain(*tickets[start : start + _AT_ONCE])
            await self._link.ask("pending/erase", name, *arguments, durable=True)

    async def upcoming(self, name: str) -> Upcoming:
        ms_left, predicted = await self._link.ask("pending/upcoming", name)
        return Upcoming(None if ms_left == b"" else ms_left / 1000, predicted or None)

    async def forget_labelled(self, name: str) -> bool:
        return bool(await self._link.ask("pending/forget_labelled", name))

    async def room(self, name: str) -> Room:
        key = key_of(name, "pending")
        used = await self._link.call(lambda client: client.hget(key, ""))
        return Room(int(used or 0), await set_up.room(self._link, key))

    async def waiting(self, name: str) -> Waiting:
        ids, oldest, first, ms_left, unlabelled = await self._link.ask("pending/waiting", name)
        is_random = first and not first.startswith(TICKET_PREFIX)
        return Waiting(ids, oldest, ms_left / 1000 if is_random else None, unlabelled)


def _record(stored: bytes) -> Pending:
    header = 2 * TOKEN_BYTES
    return Pending(stored[:TOKEN_BYTES], stored[TOKEN_BYTES:header], stored[header:])


def _with_ids(reply: list[bytes]) -> list[tuple[str, Pending]]:
    return [*zip(map(bytes.decode, reply[::2]), map(_record, reply[1::2]), strict=True)]
