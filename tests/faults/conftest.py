from contextlib import ExitStack

import pytest

from tests.faults.asking import QUICK
from tests.support.servers import HAS_REDIS, RedisServer, Server


def _skip_without_redis():
    if not HAS_REDIS:
        pytest.skip("redis-server is not on PATH")


@pytest.fixture(scope="session")
def needs_redis():
    _skip_without_redis()


@pytest.fixture(scope="module")
def shared():
    """Ends the processes that a module's tests share. A start takes seconds, so most do."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def shared_redis(shared, tmp_path_factory):
    def start(*options):
        _skip_without_redis()
        return shared.enter_context(RedisServer(tmp_path_factory.mktemp("redis"), *options))

    return start


@pytest.fixture(scope="module")
def shared_servers(shared, tmp_path_factory):
    """Starts this many replicas of the service at once."""

    def start(count, **settings):
        folders = [tmp_path_factory.mktemp("server") for _ in range(count)]
        servers = [Server(folder, **QUICK | settings) for folder in folders]
        for server in servers:
            shared.push(server.launch())
        return [server.wait_until_up() for server in servers]

    return start
