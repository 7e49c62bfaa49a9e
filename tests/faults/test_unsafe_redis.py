"""A Redis that is known to lose writes gets none."""

import pytest

from pocketron.store.opening import open_store
from tests.support.cluster import QUICK_REPLICATION, has_replica
from tests.support.servers import wait_until

NO_CONFIG = "--rename-command", "CONFIG", ""
NO_INFO = "--rename-command", "INFO", ""
M = "/v1/models/m"


def learn(http):
    return http.post(f"{M}/learn", json={"x": {"a": 1}, "y": 1})


def assert_refused(reply, *causes):
    assert reply.status_code == 503
    for cause in (*causes, "POCKETRON_ACCEPT_DATA_LOSS=true"):
        assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    ("setting", "value", "cure", "options"),
    [
        ("maxmemory-policy", "volatile-lru", "noeviction", ()),
        ("appendonly", "no", "yes", ()),
        ("appendfsync", "everysec", "always", ()),
        ("no-appendfsync-on-rewrite", "yes", "no", ()),
        ("maxmemory-policy", "allkeys-lru", "noeviction", NO_CONFIG),  # as on managed services
        ("appendonly", "no", "yes", NO_CONFIG),
    ],
)
def test_each_risky_setting_is_named(start_redis, open_app, setting, value, cure, options):
    redis = start_redis(f"--{setting}", value, *options)
    http = open_app(open_store(redis.url, 30))
    for reply in (learn(http), http.put(M), http.get("/readyz")):
        assert_refused(reply, f"has {setting} {value}", f"set {setting} {cure}")
    assert redis.client.keys() == []
    assert learn(open_app(open_store(redis.url, 30, accept_data_loss=True))).status_code == 200


@pytest.mark.parametrize("options", [(), NO_CONFIG, (*NO_CONFIG, *NO_INFO)])
def test_a_redis_that_is_not_known_to_lose_writes_takes_them(start_redis, open_app, options):
    assert learn(open_app(open_store(start_redis(*options).url, 30))).status_code == 200


@pytest.mark.parametrize("kind", ["redis", "redis-6.2", "valkey"])
def test_a_change_of_its_settings_is_followed(start_redis, open_app, kind):
    redis = start_redis(kind=kind)
    http = open_app(open_store(redis.url, 30))
    learn(http).raise_for_status()
    redis.client.config_set("appendfsync", "no")
    wait_until(lambda: not http.get("/readyz").is_success)
    assert_refused(learn(http), "appendfsync no")
    assert http.post(f"{M}/predict", json={"x": {}}).json()["samples"] == 1
    redis.client.config_set("appendfsync", "always")
    wait_until(lambda: http.get("/readyz").is_success)
    assert learn(http).json()["samples"] == 2


@pytest.fixture
def start_primary(start_redis):
    def start(*options):
        primary = start_redis(*options, *QUICK_REPLICATION)
        start_redis("--replicaof", "127.0.0.1", primary.port)
        wait_until(lambda: has_replica(primary))
        return primary

    return start


def test_a_replica_does_not_make_up_for_having_no_file(start_primary, open_app):
    primary = start_primary("--appendonly", "no")
    http = open_app(open_store(primary.url, 30))
    for reply in (learn(http), http.get("/readyz")):
        assert_refused(reply, "a restart empties it", "set appendonly yes")
    assert primary.client.keys() == []
    assert learn(open_app(open_store(primary.url, 30, accept_data_loss=True))).status_code == 200


def test_a_managed_redis_needs_only_a_replica_that_is_waited_for(start_primary, open_app):
    primary = start_primary("--appendonly", "no", *NO_CONFIG)
    assert learn(open_app(open_store(primary.url, 30))).status_code == 200
    assert_refused(learn(open_app(open_store(primary.url, 30, wait_replicas=0))), "appendonly no")


def test_a_replica_that_is_waited_for_makes_up_for_syncing_the_file(start_primary, open_app):
    primary = start_primary("--appendfsync", "everysec")
    assert learn(open_app(open_store(primary.url, 30))).status_code == 200
    assert_refused(learn(open_app(open_store(primary.url, 30, wait_replicas=0))), "everysec")
    primary.client.config_set("maxmemory-policy", "allkeys-lru")
    assert_refused(learn(open_app(open_store(primary.url, 30))), "may evict")
