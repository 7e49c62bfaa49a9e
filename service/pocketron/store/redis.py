"""The store on Redis or Redis Cluster. Each step that must be atomic is a script in lua/."""

import asyncio
from contextlib import suppress
from itertools import chain
from typing import Any

from pocketron import limits
from pocketron.errors import DamagedError, UnavailableError
from pocketron.store import contract, redis_set_up
from pocketron.store.contract import (
    TOKEN_BYTES,
    Entry,
    Listing,
    Page,
    Pending,
    Position,
    Remark,
    Snapshot,
    Summary,
    Waiting,
)
from pocketron.store.redis_link import AlteredKeyError, RedisLink, Reply

# In a cluster this set lives on another shard than most models, so no script can cover both.
# It is kept a superset of the models: added to before a create, and taken from after a delete.
_NAMES = "pocketron:models"
_PARTS = (
    "log",
    "snapshot",
    "summary",
    "pending",
    "expiry",
    "settled",
    "checkpoints",
    "checkpoint-data",
    "held",
    "claim",
    "lost",
)
_LONG_SNAPSHOT_BYTES = 32 * limits.MIB
_LISTED_AT_ONCE = 32
_DELETE_SECONDS = 0.5  # time for another worker's delete to take the name off the list too
_PIECES_A_LOOK = 8  # at the room that is left, which others may be taking


def _key(name: str, part: str) -> str:
    return f"pocketron:{{{name}}}:{part}"


class RedisStore:
    def __init__(self, link: RedisLink, description: str) -> None:
        self._link = link
        self._record_at_load: dict[str, redis_set_up.Record] = {}
        self.description = description

    async def _run(self, script: str, name: str, *arguments: Any, **how: bool) -> Reply:
        keys = [_key(name, part) for part in _PARTS]
        try:
            return await self._link.run(script, keys, *arguments, **how)
        except AlteredKeyError as error:
            raise contract.damaged(name, str(error)) from None

    async def _register(self, name: str, most: int = 2**31) -> bool:
        return bool((await self._link.run("register", [_NAMES], name, most)).value)

    async def create(
        self, name: str, token: bytes, snapshot: bytes, summary: Summary, replace: bool = False
    ) -> bool:
        if not await self._register(name, limits.MODELS):
            raise contract.too_many_models()
        arguments = token, snapshot, int(replace), *chain(*summary.items())
        created = await self._run("create", name, *arguments, durable=True)
        await self._register(name)  # a delete may have taken it out meanwhile
        return bool(created.value)

    async def load(self, name: str) -> Snapshot | None:
        verdict, *saved = (await self._run("load", name, _LONG_SNAPSHOT_BYTES)).value
        if verdict == b"long":
            verdict, *saved = (await self._run("load", name, 2**31, bulk=True)).value
        if verdict == b"no model":
            return None
        if verdict == b"damaged":
            raise contract.damaged(name, saved[0].decode())
        with suppress(UnavailableError):
            self._record_at_load[name] = await redis_set_up.record(self._link, _key(name, "log"))
            await self._register(name)  # mends a list that lost the name
        if verdict == b"lost":
            raise contract.lost(name)
        number, token, data = saved
        return Snapshot(Position(number, token), data)

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        arguments = *after, token, payload, contract.PAGE_BYTES, contract.PAGE_ENTRIES
        reply, resent = await self._run("exchange", name, *arguments, durable=bool(token))
        if resent and token and not (reply and reply[0]):
            # The first try may have been appended beyond what this reply shows.
            raise UnavailableError("Redis dropped the connection during a write")
        if not reply:
            return None
        entries = [Entry(Position(number, token), payload) for number, token, payload in reply[2:]]
        return Page(entries, complete=bool(reply[0]), backlog_bytes=reply[1])

    async def save_snapshot(self, name: str, snapshot: Snapshot, least_backlog_bytes: int) -> bool:
        arguments = *snapshot.position, snapshot.data, least_backlog_bytes
        return bool((await self._run("save_snapshot", name, *arguments)).value)

    async def save_summary(self, name: str, position: Position, summary: Summary) -> None:
        await self._run("save_summary", name, *position, *chain(*summary.items()))

    async def delete(self, name: str) -> bool:
        existed, resent = await self._run("delete", name, durable=True)
        await self._link.call(lambda client: client.srem(_NAMES, name))
        if await self._listing(name):  # made again meanwhile
            await self._register(name)
        return bool(existed or resent)

    async def has_lost(self, name: str, unseen_seconds: float) -> bool:
        if lost := await self._shows_loss(name, unseen_seconds):
            with suppress(UnavailableError):  # a Redis that evicts may well be full
                await self._run("mark_lost", name)
        return lost

    async def _shows_loss(self, name: str, unseen_seconds: float) -> bool:
        """A delete leaves nothing behind, so this goes by the signs that a loss would leave."""
        now = await redis_set_up.record(self._link, _key(name, "log"))
        then = self._record_at_load.get(name, now._replace(run=""))
        if now.losses > then.losses or (now.run != then.run and now.uptime < unseen_seconds):
            return True
        for pause in (0, _DELETE_SECONDS):
            await asyncio.sleep(pause)
            if not await self._link.call(lambda client: client.sismember(_NAMES, name)):
                return False
        return True

    async def listings(self, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
        members: set[bytes] = await self._link.call(lambda client: client.smembers(_NAMES))
        names = sorted(name for name in map(bytes.decode, members) if name > after)
        found: list[Listing] = []
        for start in range(0, len(names), _LISTED_AT_ONCE):
            if len(found) < limit:
                some = names[start : start + _LISTED_AT_ONCE]
                found += filter(None, await asyncio.gather(*map(self._listing, some)))
        return found[:limit]

    async def _listing(self, name: str) -> Listing | None:
        try:
            reply = (await self._run("listing", name)).value
        except DamagedError:
            return Listing(name, "", behind=True)
        return Listing(name, reply[0].decode(errors="replace"), bool(reply[1])) if reply else None

    async def remember(
        self,
        name: str,
        records: dict[str, Pending],
        lifetime_seconds: float,
        most_bytes: int,
        keep_overdue: bool = False,
    ) -> bool:
        settings = max(int(lifetime_seconds * 1000), 1), most_bytes, contract.PENDING_OVERHEAD_BYTES
        pairs = chain(*((sample_id, b"".join(record)) for sample_id, record in records.items()))
        reply = (
            await self._run("remember", name, *settings, int(keep_overdue), *pairs, durable=True)
        ).value
        if reply[0] == b"conflict":
            raise contract.id_taken(reply[1].decode())
        if reply[0] == b"full":
            raise contract.too_many_pending(most_bytes)
        return bool(reply[0] == b"ok")

    async def recall(
        self, name: str, ids: list[str], overdue_too: bool = False
    ) -> list[Pending | None]:
        ticket, header = TOKEN_BYTES, 2 * TOKEN_BYTES
        return [
            Pending(record[:ticket], record[ticket:header], record[header:]) if record else None
            for record in (await self._run("recall", name, int(overdue_too), *ids)).value
        ]

    async def settle(self, name: str, tickets: dict[str, bytes], labelled: bool = True) -> None:
        keep_ms = 0 if labelled else 1000 * contract.DEFAULTED_SECONDS
        settings = contract.PENDING_OVERHEAD_BYTES, limits.SETTLED_IDS, keep_ms, int(labelled)
        await self._run("settle", name, *settings, *chain(*tickets.items()))

    async def overdue(self, name: str, most: int) -> list[str]:
        ids = (await self._run("overdue", name, most, contract.PENDING_OVERHEAD_BYTES)).value
        return [sample_id.decode() for sample_id in ids]

    async def waiting(self, name: str) -> Waiting:
        ids, least_ms_left, unlabelled = (await self._run("waiting", name)).value
        return Waiting(ids, least_ms_left / 1000, unlabelled)

    async def save_checkpoint(
        self, name: str, position: Position, checkpoint: str, about: bytes, data: bytes
    ) -> bool:
        arguments = *position, checkpoint, about, data
        return bool((await self._run("save_checkpoint", name, *arguments, durable=True)).value)

    async def checkpoints(self, name: str) -> list[bytes]:
        return list((await self._run("checkpoints", name)).value)

    async def load_checkpoint(self, name: str, checkpoint: str) -> bytes | None:
        return (await self._run("load_checkpoint", name, checkpoint)).value or None

    async def drop_checkpoint(self, name: str, checkpoint: str) -> bool:
        return any(await self._run("drop_checkpoint", name, checkpoint))

    async def put_piece(
        self, name: str, value: str, number: int, piece: bytes, bytes_left: int
    ) -> None:
        key = _key(name, f"pieces:{value}")
        if number % _PIECES_A_LOOK == 0 and bytes_left > await redis_set_up.room(self._link, key):
            raise contract.no_room("Redis", bytes_left)
        lifetime_ms = int(1000 * contract.LOOSE_PIECES_SECONDS)
        await self._link.run("put_piece", [key], number, piece, lifetime_ms)

    async def piece(self, name: str, value: str, number: int) -> bytes | None:
        key = _key(name, f"pieces:{value}")
        piece: bytes | None = await self._link.call(lambda client: client.hget(key, number))
        return piece

    async def drop_pieces(self, name: str, value: str) -> None:
        await self._link.run("drop_pieces", [_key(name, f"pieces:{value}")])

    async def claim(self, name: str, seconds: float) -> bool:
        return bool((await self._run("claim", name, max(int(1000 * seconds), 1))).value)

    async def probe(self, name: str | None = None) -> None:
        for tag in [name] if name else await self._link.one_tag_per_shard():
            await self._link.run("probe", [_key(tag, "probe")], durable=True)

    async def warnings(self) -> list[str]:
        return await redis_set_up.warnings(self._link)

    async def remarks(self) -> list[Remark]:
        return await redis_set_up.remarks(self._link)

    async def close(self) -> None:
        await self._link.close()
