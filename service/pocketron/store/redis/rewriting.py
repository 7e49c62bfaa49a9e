"""Having Redis rewrite its append-only file, which holds all that was deleted until then."""

import asyncio
import math
import time
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial

from redis import exceptions
from redis.asyncio import RedisCluster
from redis.asyncio.sentinel import SentinelConnectionPool

from pocketron.errors import UnavailableError
from pocketron.store.contract import Remark
from pocketron.store.redis.address import Client, connect_to_replica
from pocketron.store.redis.durability import info
from pocketron.store.redis.keys import key_of
from pocketron.store.redis.link import RedisLink

Address = tuple[str, int] | None  # None for wherever the client's own address leads

_PAUSE_SECONDS = 1.0
_REST = 10  # times as long as the last rewrite took, so that many deletes do not keep Redis busy
_PATIENCE_SECONDS = 3600.0  # with a server that cannot be reached
_NOT_REWRITTEN = Remark(
    "store was not rewritten",
    "Redis's append-only file still holds samples that were deleted; run BGREWRITEAOF on each "
    "node, or allow +info +bgrewriteaof",
)


class Rewriter:
    def __init__(self, link: RedisLink) -> None:
        self.remarks: list[Remark] = []
        self._link = link
        self._models: set[str] = set()  # whose servers have yet to be looked up
        self._due: dict[Address, float] = {}  # since when
        self._asked_at: dict[Address, float] = {}
        self._task: asyncio.Task[None] | None = None

    def start(self, name: str) -> None:
        """On each server of this model that we can reach, soon."""
        self._models.add(name)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._keep_asking())

    async def close(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._asked_at.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ask_all(), _PAUSE_SECONDS)

    async def _keep_asking(self) -> None:
        while self._models or self._due:
            await self._ask_all()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _ask_all(self) -> None:
        now = time.monotonic()
        for name in [*self._models]:
            with suppress(UnavailableError):
                self._due |= dict.fromkeys(await self._link.call(partial(_servers, name)), now)
                self._models.discard(name)
        for address, since in [*self._due.items()]:
            try:
                is_over = await self._link.call(partial(self._ask, address))
            except UnavailableError:
                if is_over := now - since > _PATIENCE_SECONDS:
                    self.remarks = [_NOT_REWRITTEN]
            if is_over:
                self._due.pop(address, None)

    async def _ask(self, address: Address, client: Client) -> bool:
        """False if it must be asked again: a rewrite that is under way began too early."""
        where = {}
        connection: AbstractAsyncContextManager[Client] = nullcontext(client)
        if address and isinstance(client, RedisCluster):
            if (node := client.get_node(*address)) is None:
                return True  # it has left the cluster
            where = {"target_nodes": node}
        elif address:
            connection = connect_to_replica(client, *address)
        async with connection as server:
            facts = await info(server, "persistence", **where)
            if not facts.get("aof_enabled"):  # asking would make a file where there was none
                self.remarks = self.remarks if facts else [_NOT_REWRITTEN]
                return True
            rested = time.monotonic() - self._asked_at.get(address, -math.inf)
            if rested < _REST * facts.get("aof_last_rewrite_time_sec", 0):
                return False
            try:
                await server.execute_command("BGREWRITEAOF", **where)
            except exceptions.ResponseError as error:
                if "in progress" in str(error) or str(error).startswith("BUSY"):
                    return False
                self.remarks = [_NOT_REWRITTEN]
        self._asked_at[address] = time.monotonic()
        return True


async def _servers(name: str, client: Client) -> list[Address]:
    """Each replica keeps a file of its own. Behind one address, only the primary can be reached."""
    if isinstance(client, RedisCluster):
        await client.initialize()
        nodes = client.nodes_manager.slots_cache.get(client.keyslot(key_of(name, "log")), ())
        return [(node.host, int(node.port)) for node in nodes]
    if isinstance(pool := client.connection_pool, SentinelConnectionPool):
        return [None, *await pool.sentinel_manager.discover_slaves(pool.service_name)]
    return [None]
