"""What the tests of stores share. fakeredis stands in for Redis on a machine that has none."""

import fakeredis

from pocketron.store.contract.log import Position
from pocketron.store.redis import RedisStore
from pocketron.store.redis.link import RedisLink


def fake_redis_store():
    server = fakeredis.FakeServer()
    link = RedisLink(lambda _: fakeredis.FakeAsyncRedis(server=server), 30)
    return RedisStore(link, "fakeredis")


def token(letter):
    return letter.encode() * 16


START = Position(1, token("0"))
A, B, C = (Position(number, token(letter)) for number, letter in enumerate("abc", start=2))


async def append(store, *positions):
    for position in positions:
        await store.log.exchange("m", START, position.token, b"\x00\xff%d" % position.number)
