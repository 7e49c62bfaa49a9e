"""Whether Redis would keep a write, and how many replicas must have it first.

A primary whose replica was just promoted goes on taking writes, which will be thrown away. To the
primary, that replica has merely left. So one that leaves still counts, until Sentinel or the
cluster calls it down or, with neither to ask, for `GRACE_SECONDS`. One that is known to be
fetching or loading its data does not count, since it can acknowledge nothing.
"""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from redis import exceptions
from redis.asyncio import RedisCluster
from redis.asyncio.sentinel import SentinelConnectionPool

from pocketron.errors import UnavailableError
from pocketron.store.redis.address import Client

GRACE_SECONDS = 10.0
SETTINGS = {
    "maxmemory-policy": "noeviction",
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
}
_FRESH_SECONDS = 0.5

Facts = dict[str, Any]


@dataclass
class Server:
    """What was last seen of a primary."""

    facts: Facts = field(default_factory=dict)  # from INFO and CONFIG, as far as they are allowed
    replicas: int | None = None  # to wait for
    fresh_until: float = 0
    grace_until: float = math.inf
    left_at: float = -math.inf  # when a replica was last missed
    counted: set[str] = field(default_factory=set)  # replicas that were online, with nobody to ask
    joining: set[str] = field(default_factory=set)  # replicas that are fetching or loading a copy
    silent_since: dict[str, float] = field(default_factory=dict)  # those that may be
    looking: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def hazard(self) -> str:
        """How it is known to lose writes, if it is."""
        wrong = [name for name, value in SETTINGS.items() if self.facts.get(name, value) != value]
        if wrong and wrong[0] == "maxmemory-policy":
            wrong, risk = wrong[:1], "it may evict a model"
        elif wrong and not self.replicas:
            risk = "with no replica to wait for, a crash can lose acknowledged samples"
        elif "appendonly" in wrong and "appendfsync" in self.facts:
            # One that hides its configuration is managed, and so is failed over, not restarted.
            risk = "a restart empties it, and its replicas copy that"
        else:
            return ""
        has = " and ".join(f"{name} {self.facts[name]}" for name in wrong)
        needs = " and ".join(f"{name} {SETTINGS[name]}" for name in wrong)
        return f"Redis has {has}, so {risk}; set {needs}"

    def note_replicas(self, facts: Facts, now: float) -> None:
        """Add to the facts which replicas can acknowledge a write.

        One that is loading shows as online at offset 0. So does one that has just reconnected,
        and could be promoted. Only the first gives signs of life that acknowledge nothing.
        """
        connected, joining, silent_since = [], set(), {}
        for number in range(facts["connected_slaves"]):
            replica = facts.get(f"slave{number}", {})
            address = f"{replica.get('ip')}:{replica.get('port', number)}"
            connected.append(address)
            if replica.get("state", "online") != "online":
                joining.add(address)
            elif replica.get("offset") == 0 and facts.get("master_repl_offset"):
                silent_since[address] = self.silent_since.get(address, now)
                heard_after = now - replica.get("lag", math.inf) - 1  # `lag` is in whole seconds
                if address in self.joining or heard_after > silent_since[address]:
                    joining.add(address)
        self.joining = joining
        self.silent_since = silent_since
        facts["online"] = [address for address in connected if address not in joining]
        if len(facts["online"]) < len(self.facts.get("online", ())):
            self.left_at = now


class Durability:
    def __init__(self, wait_replicas: int | None = None, accept_data_loss: bool = False) -> None:
        self.wait_replicas = wait_replicas
        self.accept_data_loss = accept_data_loss
        self._servers: defaultdict[str, Server] = defaultdict(Server)

    async def admit(self, client: Client, key: str) -> int:
        """Refuse a write that could not be kept. Gives the number of replicas to wait for."""
        server = await self.server_of(client, key)
        if not self.accept_data_loss and (hazard := server.hazard):
            raise UnavailableError(f"{hazard}, or POCKETRON_ACCEPT_DATA_LOSS=true")
        wanted = server.replicas or 0
        if "online" in server.facts:
            await self.require(client, len(server.facts["online"]), wanted)
        return wanted

    async def require(self, client: Client, reached: int, wanted: int) -> None:
        if reached < wanted:
            await reconnect(client)
            raise UnavailableError(
                f"Redis reached only {reached} of the {wanted} replicas to wait for; "
                "bring the others back, or set POCKETRON_WAIT_REPLICAS"
            )

    async def server_of(self, client: Client, key: str) -> Server:
        clustered = isinstance(client, RedisCluster)
        if clustered:
            await client.initialize()
        server = self._servers[client.get_node_from_key(key).name if clustered else ""]
        async with server.looking:
            if time.monotonic() >= server.fresh_until:
                await self._look(server, client, key)
        return server

    async def _look(self, server: Server, client: Client, key: str) -> None:
        now, where, known = time.monotonic(), {}, None
        restarted: list[float] = []
        if isinstance(client, RedisCluster):
            await client.exists(key)  # follows any redirection
            where = {"target_nodes": client.get_node_from_key(key)}
            shards: Any = await client.cluster_slots(**where)
            slot = client.keyslot(key)
            known = sum(len(it["replicas"]) for (a, b), it in shards.items() if a <= slot <= b)
        elif isinstance(client.connection_pool, SentinelConnectionPool):
            known, restarted = await _ask_sentinel(client.connection_pool, server.replicas)
        facts = await _facts(client, **where)
        if facts.get("run_id") != server.facts.get("run_id"):
            server.replicas = None
            server.joining, server.silent_since = set(), {}
            await reconnect(client)
        if "connected_slaves" in facts:
            server.note_replicas(facts, now)
        online = len(facts.get("online", ()))
        accounted_for = online + len(server.joining & server.counted)
        # Sentinel's word counts only if it is newer than the last sight of the replica.
        starting = sum(now - age > server.left_at for age in restarted)
        syncing = max(len(server.joining), starting)

        if self.wait_replicas is not None:
            server.replicas = self.wait_replicas
        elif known is not None:
            server.replicas = max(online, known - syncing)
        elif accounted_for < (server.replicas or 0) and now < server.grace_until:
            server.grace_until = min(server.grace_until, now + GRACE_SECONDS)
        else:
            server.replicas, server.grace_until = online, math.inf
            server.counted = {*facts.get("online", ())}
        # A replica that is syncing could be online, and promoted, at any moment.
        server.facts, server.fresh_until = facts, 0 if syncing else now + _FRESH_SECONDS


async def reconnect(client: Client) -> None:
    """After a failover, the same address leads to the new primary."""
    if not isinstance(client, RedisCluster):
        await client.connection_pool.disconnect(inuse_connections=False)


async def info(client: Client, *section: str, **where: Any) -> Facts:
    return await _if_allowed(client.info(*section, **where))


async def _if_allowed(reply: Any) -> Facts:
    try:
        return dict(await reply)
    except exceptions.ResponseError as error:
        if str(error).startswith("BUSY"):
            raise
        return {}


async def _facts(client: Client, **where: Any) -> Facts:
    if facts := await info(client, **where):  # managed services forbid CONFIG, not INFO
        facts["maxmemory-policy"] = facts.get("maxmemory_policy", "noeviction")
        facts["appendonly"] = "yes" if facts.get("aof_enabled", 1) else "no"
    for name in SETTINGS:
        if name not in facts:  # Redis 6.2 takes one at a time
            facts |= await _if_allowed(client.config_get(name, **where))
    return facts


async def _ask_sentinel(pool: Any, last: int | None) -> tuple[int, list[float]]:
    """Follow it to the primary, and count the replicas that it could promote.

    Also, for each that has not reached the primary since it started, how old that news is.
    """
    try:
        primary = await pool.get_master_address()
        replicas = await pool.sentinel_manager.sentinels[0].sentinel_slaves(pool.service_name)
    except exceptions.RedisError:
        if last is None:
            raise
        return last, []
    if primary in [(it["ip"], it["port"]) for it in replicas]:
        raise UnavailableError("Redis Sentinel is changing the primary")
    alive = {it["runid"] or it["name"]: it for it in replicas if not it["is_sdown"]}
    starting = (replica for replica in alive.values() if replica["master-link-down-time"] < 0)
    return len(alive), [replica["info-refresh"] / 1000 for replica in starting]
