"""What the owner of a Redis should know of its set-up, and how much room it has."""

import math
from collections.abc import Iterator

from pocketron.store.contract import Remark
from pocketron.store.redis.durability import SETTINGS, Server
from pocketron.store.redis.errors import PERMISSIONS_TO_CHECK
from pocketron.store.redis.link import RedisLink

OLDEST_VERSION = (6, 2)
_USABLE_SHARE = 0.9  # of `maxmemory`, by large values; the rest is left for learning


async def remarks(link: RedisLink) -> list[Remark]:
    found: set[Remark] = set()
    for tag in await link.one_tag_per_shard():
        found.update(_remarks_on(await link.server_of(tag), link.durability.wait_replicas))
    return sorted(found)


def _remarks_on(server: Server, wait_replicas: int | None) -> Iterator[Remark]:
    facts = server.facts
    if server.hazard:
        yield Remark("store may lose data", server.hazard)
    if wait_replicas == 0 and facts.get("online"):
        detail = (
            "Redis has replicas that nothing waits for, so a failover can lose acknowledged "
            "samples; unset POCKETRON_WAIT_REPLICAS"
        )
        yield Remark("store may lose data", detail)
    version, oldest = str(facts.get("redis_version", "")), ".".join(map(str, OLDEST_VERSION))
    if version and tuple(map(int, version.split(".")[:2])) < OLDEST_VERSION:
        detail = f"Redis is {version}, which cannot trim a log; upgrade to {oldest} or newer"
        yield Remark("store is too old", detail)
    unseen = [f"{name} {value}" for name, value in SETTINGS.items() if name not in facts]
    if unseen := unseen + ["replicas"] * ("online" not in facts):
        detail = (
            f"Redis does not show this user whether it has {', '.join(unseen)}; "
            f"check that yourself, or allow {PERMISSIONS_TO_CHECK}"
        )
        yield Remark("store was not checked", detail)


async def room(link: RedisLink, key: str) -> float:
    """The bytes that a large value may take on the server of this key."""
    memory = await link.info(key, "memory")
    if not memory.get("maxmemory"):
        return math.inf
    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
    return float(_USABLE_SHARE * memory["maxmemory"] - used)
