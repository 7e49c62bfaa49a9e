"""What the service says at start about a Redis that can lose acknowledged samples."""

import asyncio

import pytest

from pocketron.store.opening import open_store
from tests.support.servers import wait_until

NO_CONFIG = "--rename-command", "CONFIG", ""
NO_INFO = "--rename-command", "INFO", ""


def warnings_of(redis, wait_replicas=0):
    async def ask():
        store = open_store(redis.url, 30, wait_replicas)
        try:
            return await store.warnings()
        finally:
            await store.close()

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("maxmemory-policy", "volatile-lru"),
        ("appendonly", "no"),
        ("appendfsync", "everysec"),
        ("no-appendfsync-on-rewrite", "yes"),
    ],
)
def test_each_risky_setting_is_named(start_redis, setting, value):
    (warning,) = warnings_of(start_redis(f"--{setting}", value))
    assert f"{setting} {value}" in warning


@pytest.mark.parametrize("options", [(), NO_CONFIG, (*NO_CONFIG, *NO_INFO)])
def test_a_durable_redis_gets_no_warning(start_redis, options):
    assert warnings_of(start_redis(*options)) == []


def test_it_warns_where_config_is_forbidden_as_on_managed_services(start_redis):
    redis = start_redis(*NO_CONFIG, "--maxmemory-policy", "volatile-lru", "--appendonly", "no")
    persisting, evicting = warnings_of(redis)
    assert "appendonly no" in persisting
    assert "maxmemory-policy volatile-lru" in evicting


def test_it_warns_of_replicas_that_nothing_waits_for(start_redis):
    primary = start_redis()
    start_redis("--replicaof", "127.0.0.1", primary.port)
    wait_until(lambda: primary.client.info("replication")["connected_slaves"])
    (warning,) = warnings_of(primary)
    assert "POCKETRON_WAIT_REPLICAS" in warning
    assert warnings_of(primary, wait_replicas=1) == []
