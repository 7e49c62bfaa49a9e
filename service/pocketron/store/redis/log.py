"""Logs on Redis, and the list of models."""

import asyncio
from contextlib import suppress
from itertools import chain
from typing import Any

from pocketron import limits
from pocketron.errors import DamagedError, UnavailableError
from pocketron.store.contract import log as contract
from pocketron.store.contract.log import (
    Entry,
    Extent,
    Job,
    Listing,
    Page,
    Position,
    Snapshot,
    Summary,
)
from pocketron.store.redis.keys import NAMES
from pocketron.store.redis.link import RedisLink
from pocketron.store.redis.rewriting import Rewriter

_LONG_SNAPSHOT_BYTES = 32 * limits.MIB
_LISTED_AT_ONCE = 32


class RedisLog:
    def __init__(self, link: RedisLink, rewriter: Rewriter) -> None:
        self._link = link
        self._rewriter = rewriter
        self._listed: dict[str, int] = {}  # the generation in which each model was last seen

    async def _register(self, name: str, most: int = 2**31, durable: bool = False) -> bool:
        reply = await self._link.run("log/register", [NAMES], name, most, durable=durable)
        return bool(reply.value)

    async def _mend_names(self, name: str, listed: bool) -> None:
        """Each change is checked afterwards, since a create or a delete may have come between."""
        while (exists := await self._listing(name) is not None) != listed:
            await (self._register(name) if exists else self._unregister(name))
            listed = exists

    async def _unregister(self, name: str) -> None:
        await self._link.call(lambda client: client.srem(NAMES, name))

    async def _mark_if_vanished(self, name: str) -> bool:
        """A Redis that has lost everything cannot tell so, but a worker that saw the model can."""
        if (generation := self._listed.get(name)) is None:
            return False
        if vanished := await self._link.ask("log/mark_lost", name, generation, "no copy"):
            await self._register(name)
        return bool(vanished)

    async def create(
        self, name: str, token: bytes, snapshot: bytes, summary: Summary, replace: bool = False
    ) -> bool:
        if not await self._register(name, limits.MODELS, durable=True):
            raise contract.too_many_models()
        if not replace:
            await self._mark_if_vanished(name)
        arguments = token, snapshot, int(replace), *chain(*summary.items())
        created = await self._link.ask("log/create", name, *arguments, durable=True)
        await self._mend_names(name, listed=False)  # a delete may have taken it out meanwhile
        return bool(created)

    async def load(self, name: str) -> Snapshot | None:
        verdict, *saved = await self._link.ask("log/load", name, _LONG_SNAPSHOT_BYTES)
        if verdict == b"long":
            verdict, *saved = await self._link.ask("log/load", name, 2**31, bulk=True)
        if verdict == b"no model":
            if await self._mark_if_vanished(name):
                raise contract.lost(name)
            return None
        if verdict == b"damaged":
            raise contract.damaged(name, saved[0].decode())
        with suppress(UnavailableError):
            if not await self._link.call(lambda client: client.sismember(NAMES, name)):
                await self._mend_names(name, listed=False)
        if verdict == b"lost":
            raise contract.lost(name)
        number, token, data = saved
        return Snapshot(Position(number, token), data)

    async def last_snapshot(self, name: str) -> Snapshot | None:
        saved = await self._link.ask("log/last_snapshot", name, bulk=True)
        return Snapshot(Position(*saved[:2]), saved[2]) if saved else None

    async def entries(self, name: str, after: int) -> list[Entry]:
        page = contract.PAGE_BYTES, contract.PAGE_ENTRIES
        return _entries(await self._link.ask("log/entries", name, after, *page))

    async def exchange(
        self, name: str, after: Position, token: bytes = b"", payload: bytes = b""
    ) -> Page | None:
        arguments = *after, token, payload, contract.PAGE_BYTES, contract.PAGE_ENTRIES
        reply, resent = await self._link.run_on_model(
            "log/exchange", name, *arguments, durable=bool(token)
        )
        if resent and token and not (reply and reply[0]):
            # The first try may have been appended beyond what this reply shows.
            raise UnavailableError("Redis dropped the connection during a write")
        if not reply:
            return None
        return Page(_entries(reply[2:]), complete=bool(reply[0]), backlog_bytes=reply[1])

    async def save_snapshot(
        self, name: str, snapshot: Snapshot, least_backlog_bytes: int, erase: Summary | None = None
    ) -> bool:
        summary = chain(*(erase or {}).items())
        arguments = *snapshot.position, snapshot.data, least_backlog_bytes, *summary
        try:  # replicas must have dropped the entries before their files are rewritten
            saved = await self._link.ask("log/save_snapshot", name, *arguments, durable=bool(erase))
            return bool(saved)
        finally:
            if erase:  # it may have happened even if the call failed
                self._rewriter.start(name)

    async def save_summary(self, name: str, position: Position, summary: Summary) -> None:
        await self._link.ask("log/save_summary", name, *position, *chain(*summary.items()))

    async def delete(self, name: str) -> bool:
        existed, resent = await self._link.run_on_model("log/delete", name, durable=True)
        if existed or resent:
            self._rewriter.start(name)
        self._listed.pop(name, None)
        await self._mend_names(name, listed=True)
        return bool(existed or resent)

    async def extent(self, name: str) -> Extent:
        return Extent(*await self._link.ask("log/extent", name))

    async def mark_lost(self, name: str, generation: int) -> bool:
        if marked := await self._link.ask("log/mark_lost", name, generation):
            await self._mend_names(name, listed=False)
        return bool(marked)

    async def listings(self, after: str = "", limit: int = limits.MODELS) -> list[Listing]:
        members: set[bytes] = await self._link.call(lambda client: client.smembers(NAMES))
        names = sorted(
            name for name in {*map(bytes.decode, members), *self._listed} if name > after
        )
        found: list[Listing] = []
        for start in range(0, len(names), _LISTED_AT_ONCE):
            if len(found) < limit:
                some = names[start : start + _LISTED_AT_ONCE]
                found += filter(None, await asyncio.gather(*map(self._listing, some)))
        return found[:limit]

    async def _listing(self, name: str) -> Listing | None:
        try:
            reply = await self._link.ask("log/listing", name)
        except DamagedError:
            return Listing(name, "", behind=True)
        if not reply:
            with suppress(UnavailableError):  # a full store is still listed
                if await self._mark_if_vanished(name):
                    return Listing(name, "", behind=True)
                self._listed.pop(name, None)
            return None
        overview, behind, generation = reply
        if generation >= 0:
            self._listed[name] = generation
        return Listing(name, overview.decode(errors="replace"), bool(behind))

    async def claim(self, name: str, seconds: float, job: Job = "save") -> bool:
        return bool(await self._link.ask("log/claim", name, max(int(1000 * seconds), 1), job))


def _entries(rows: list[Any]) -> list[Entry]:
    return [Entry(Position(number, token), payload) for number, token, payload in rows]
