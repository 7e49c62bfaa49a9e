"""A replica that is loading can acknowledge nothing, so nothing waits for it."""

import pytest

from pocketron.store.opening import open_store
from pocketron.store.redis.durability import Server
from tests.faults.asking import samples
from tests.support.cluster import QUICK_REPLICATION, has_replica
from tests.support.sentinel import Watched
from tests.support.servers import wait_until

# A minute for the keys of `fill`. It attends to its sockets meanwhile, as it does every 2 MB.
SLOW_LOADING = "--key-load-delay", "20000", "--loading-process-events-interval-bytes", "1024"


def fill(redis):
    redis.client.config_set("rdbcompression", "no")
    redis.client.mset({f"other:{number}": "x" * 500 for number in range(3000)})


def learns(http):
    return http.post("/v1/models/m/learn", json=samples(1)).is_success


def is_loading(redis):
    return redis.client.info("persistence")["loading"]


@pytest.mark.parametrize("kind", ["redis", "valkey"])
def test_learning_goes_on_while_a_new_replica_loads(start_redis, open_app, monkeypatch, kind):
    monkeypatch.setattr("pocketron.store.redis.durability.GRACE_SECONDS", 600)
    primary = start_redis(*QUICK_REPLICATION, kind=kind)
    replica = start_redis(*SLOW_LOADING, kind=kind)
    fill(primary)
    replica.client.replicaof("127.0.0.1", primary.port)
    wait_until(lambda: is_loading(replica))
    http = open_app(open_store(primary.url))
    wait_until(lambda: learns(http), 20)
    assert all(learns(http) for _ in range(5))
    assert is_loading(replica)

    replica.client.config_set("key-load-delay", 0)
    wait_until(lambda: has_replica(primary))
    wait_until(lambda: learns(http))
    replica.kill()
    assert not learns(http)


def test_under_sentinel_learning_goes_on_while_a_restarted_replica_loads_its_file(
    needs_redis, open_app, tmp_path
):
    with Watched(tmp_path, replicas=1, sentinels=1, quick=True) as watched:
        primary, replica = watched.nodes
        fill(primary)
        http = open_app(open_store(watched.url))
        wait_until(lambda: learns(http))
        replica.client.config_set("rdbcompression", "no", "appendonly", "no", "save", "")
        replica.client.save()
        replica.kill()
        replica.command += [*SLOW_LOADING, "--appendonly", "no"]
        replica.launch()
        wait_until(lambda: is_loading(replica))
        wait_until(lambda: not watched.sentinels[0].client.sentinel_slaves("main")[0]["is_sdown"])
        wait_until(lambda: learns(http), 20)
        assert is_loading(replica)


@pytest.mark.parametrize(
    ("sights", "online"),
    [
        ([("online", 0, 0)], 1),  # it may have just reconnected
        ([("online", 0, lag) for lag in range(9)], 1),  # and then have been cut off, and promoted
        ([("online", 0, 0)] * 3, 0),
        ([("send_bulk", 0, 0), ("online", 0, 0), ("online", 0, 5)], 0),
        ([("send_bulk", 0, 0), ("online", 0, 0), ("online", 7, 0)], 1),
    ],
)
def test_only_a_replica_that_is_known_to_be_loading_is_passed_over(sights, online):
    server = Server()
    for second, (state, offset, lag) in enumerate(sights):
        replica = {"ip": "127.0.0.1", "port": 1, "state": state, "offset": offset, "lag": lag}
        facts = {"connected_slaves": 1, "master_repl_offset": 7, "slave0": replica}
        server.note_replicas(facts, second)
    assert len(facts["online"]) == online
