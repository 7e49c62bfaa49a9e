import pytest

from pocketron.store.opening import open_store
from tests.support.stores import START, fake_redis_store


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["sqlite", "fakeredis", "redis", "redis-6.2", "valkey"])
async def store(request, tmp_path):
    if request.param == "fakeredis":
        store = fake_redis_store()
    elif request.param == "sqlite":
        store = open_store(f"sqlite://{tmp_path}/store.db", 30)
    else:
        store = open_store(request.getfixturevalue("start_redis")(kind=request.param).url, 30)
    assert await store.log.create("m", START.token, b"first", {"overview": "new"})
    yield store
    await store.close()
