"""The store on Redis or Redis Cluster. Each step that must be atomic is a script in lua/."""

from pocketron.store.contract import Remark, Store
from pocketron.store.redis import set_up
from pocketron.store.redis.blobs import RedisBlobs
from pocketron.store.redis.keys import key_of
from pocketron.store.redis.link import RedisLink
from pocketron.store.redis.log import RedisLog
from pocketron.store.redis.pending import RedisPending
from pocketron.store.redis.rewriting import Rewriter


class RedisStore(Store):
    def __init__(self, link: RedisLink, description: str) -> None:
        self._link = link
        self.description = description
        self._rewriter = Rewriter(link)
        self.log = RedisLog(link, self._rewriter)
        self.blobs = RedisBlobs(link)
        self.pending = RedisPending(link)

    async def probe(self, name: str | None = None) -> None:
        for tag in [name] if name else await self._link.one_tag_per_shard():
            await self._link.run("probe", [key_of(tag, "probe")], durable=True)

    async def remarks(self) -> list[Remark]:
        return await set_up.remarks(self._link) + self._rewriter.remarks

    async def flush(self) -> None:
        pass  # Redis rewrites its file in its own time

    async def close(self) -> None:
        await self._rewriter.close()
        await self._link.close()
