"""A store on fakeredis, which stands in for Redis on a machine that has none."""

import fakeredis

from pocketron.store.redis import RedisStore
from pocketron.store.redis_link import RedisLink


def fake_redis_store():
    server = fakeredis.FakeServer()
    link = RedisLink(lambda _: fakeredis.FakeAsyncRedis(server=server), 30, wait_replicas=0)
    return RedisStore(link, "fakeredis")
