"""What Redis lets us see of itself: its version, durability, room and record."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from redis.exceptions import ResponseError

from pocketron.store.contract import Remark
from pocketron.store.redis.address import Client
from pocketron.store.redis.errors import PERMISSIONS_TO_CHECK
from pocketron.store.redis.link import RedisLink

OLDEST_VERSION = (6, 2)
_USABLE_SHARE = 0.9  # of `maxmemory`, by large values; the rest is left for learning
_DURABLE_SETTINGS = {
    "maxmemory-policy": ("noeviction", "it may evict a model's log"),
    "appendonly": ("yes", "a crash loses all since its last dump"),
    "appendfsync": ("always", "a power cut or a full disk can lose acknowledged samples"),
    "no-appendfsync-on-rewrite": ("no", "a power cut can lose acknowledged samples"),
}


class Record(NamedTuple):
    run: str  # another after each start
    uptime: float  # in seconds
    losses: int  # evictions and flushes since it started


async def warnings(link: RedisLink) -> list[str]:
    servers = await link.on_servers(_facts)
    found = {
        f"Redis has {name} {facts[name]}, so {risk}; set it to {value}"
        for facts in servers
        for name, (value, risk) in _DURABLE_SETTINGS.items()
        if facts.get(name, value) != value
    }
    if not link.wait_replicas and any(facts.get("connected_slaves") for facts in servers):
        found.add(
            "Redis has replicas that nothing waits for, so a failover can lose acknowledged "
            "samples; set POCKETRON_WAIT_REPLICAS"
        )
    return sorted(found)


async def remarks(link: RedisLink) -> list[Remark]:
    found = set()
    for facts in await link.on_servers(_facts):
        version, oldest = str(facts.get("redis_version", "")), ".".join(map(str, OLDEST_VERSION))
        if version and tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
            detail = f"Redis is {version}, which cannot trim a log; upgrade to {oldest} or newer"
            found.add(Remark("store is too old", detail))
        unseen = [f"{n} {value}" for n, (value, _) in _DURABLE_SETTINGS.items() if n not in facts]
        if unseen:
            detail = (
                f"Redis does not show this user whether it has {', '.join(unseen)}; "
                f"check that yourself, or allow {PERMISSIONS_TO_CHECK}"
            )
            found.add(Remark("store was not checked", detail))
    return sorted(found)


async def room(link: RedisLink, key: str) -> float:
    """The bytes that a large value may take on the server of this key."""
    [memory] = await link.on_servers(lambda client, **where: _info(client, "memory", **where), key)
    if not memory.get("maxmemory"):
        return math.inf
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    return float(_USABLE_SHARE * memory["maxmemory"] - used)


async def record(link: RedisLink, key: str) -> Record:
    [facts] = await link.on_servers(lambda client, **where: _info(client, "all", **where), key)
    flushes = (facts.get(f"cmdstat_flush{it}", {}).get("calls", 0) for it in ("all", "db"))
    losses = facts.get("evicted_keys", 0) + sum(flushes)
    # It counts whole seconds of the clock, so it may be nearly one ahead.
    return Record(facts.get("run_id", ""), facts.get("uptime_in_seconds", math.inf) - 1, losses)


async def _info(client: Client, *section: str, **where: Any) -> dict[str, Any]:
    with suppress(ResponseError):
        return dict(await client.info(*section, **where))
    return {}


async def _facts(client: Client, **where: Any) -> dict[str, Any]:
    if facts := await _info(client, **where):  # managed services forbid CONFIG, not INFO
        facts["maxmemory-policy"] = facts.get("maxmemory_policy", "noeviction")
        facts["appendonly"] = "yes" if facts.get("aof_enabled", 1) else "no"
    with suppress(ResponseError):
        for name in _DURABLE_SETTINGS:  # Redis 6.2 takes one at a time
            facts |= await client.config_get(name, **where)
    return facts
