"""One primary and a replica: failing over by Sentinel, or behind one address."""

import asyncio
import signal
import time
from itertools import count

import pytest

from pocketron.errors import UnavailableError
from pocketron.store.opening import open_store
from tests.faults.asking import QUICK, fresh_prediction, learn, samples
from tests.support.cluster import QUICK_REPLICATION, has_replica, is_primary
from tests.support.proxy import Proxy
from tests.support.sentinel import Sentinel, Watched
from tests.support.servers import free_port, wait_until


@pytest.fixture
def start_pair(start_redis):
    def start(kind="redis"):
        primary = start_redis(*QUICK_REPLICATION, kind=kind)
        replica = start_redis(
            *QUICK_REPLICATION, "--replicaof", "127.0.0.1", primary.port, kind=kind
        )
        wait_until(lambda: has_replica(primary))
        return primary, replica

    return start


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_sentinel_fails_over_and_nothing_is_lost(
    start_pair, start_server, processes, tmp_path, how
):
    primary, replica = start_pair()
    sentinel = processes.enter_context(Sentinel(tmp_path, primary, password="watch"))
    places = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"  # the first is down
    url = f"redis+sentinel://{places}/main/3?sentinel_password=watch"
    server = start_server(store=url, **QUICK)
    assert learn(server, "m", samples(10), key="before")["samples"] == 10
    assert f"Redis Sentinel at {places}/main/3\n" in server.output

    primary.signal(how)
    wait_until(lambda: is_primary(replica), 90, "the failover")
    assert fresh_prediction(server, "m")["samples"] == 10
    primary.restart().client.replicaof("127.0.0.1", replica.port)
    assert learn(server, "m", samples(10), key="before")["duplicate"]
    assert learn(server, "m", samples(5))["samples"] == 15
    assert [*replica.client.info("keyspace")] == ["db3"]


def try_to_learn(http):
    return http.post("/v1/models/m/learn", json=samples(1))


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_planned_failover_loses_nothing(needs_redis, open_app, tmp_path, replicas):
    """The old primary takes writes for some seconds more, also from a worker that starts then."""
    with Watched(tmp_path, replicas, sentinels=1, quick=True) as watched:
        old, workers = watched.roles()[0], [open_app(open_store(watched.url))]
        acknowledged = [try_to_learn(workers[0]).raise_for_status().json()["samples"]]
        watched.fail_over()
        workers.insert(0, open_app(open_store(watched.url)))
        for turn in count():
            if (reply := try_to_learn(workers[turn % 2])).is_success:
                acknowledged.append(reply.json()["samples"])
            if len(acknowledged) > 10 and not is_primary(old):
                break
        assert acknowledged == sorted(set(acknowledged))
        assert workers[0].get("/v1/models/m").json()["counters"]["samples"] == acknowledged[-1]


def test_learning_goes_on_once_sentinel_calls_a_replica_down(needs_redis, open_app, tmp_path):
    with Watched(tmp_path, replicas=1, sentinels=1) as watched:
        http = open_app(open_store(watched.url))
        try_to_learn(http).raise_for_status()
        watched.nodes[1].kill()
        assert "0 of the 1 replicas" in try_to_learn(http).json()["detail"]
        wait_until(lambda: try_to_learn(http).is_success)
        watched.sentinels[0].kill()
        time.sleep(0.6)  # until it asks again
        assert try_to_learn(http).is_success


def test_with_nobody_to_ask_a_replica_that_leaves_counts_for_a_while(
    start_pair, open_app, monkeypatch
):
    monkeypatch.setattr("pocketron.store.redis.durability.GRACE_SECONDS", 2)
    primary, replica = start_pair()
    http = open_app(open_store(primary.url, 1))
    wait_until(lambda: try_to_learn(http).is_success)
    promoted_at = time.monotonic()
    replica.client.replicaof("NO", "ONE")
    wait_until(lambda: try_to_learn(http).is_success)
    assert time.monotonic() - promoted_at > 2


def test_what_sentinel_refuses_is_named(start_pair, processes, tmp_path):
    sentinel = processes.enter_context(Sentinel(tmp_path, start_pair()[0], password="watch"))
    for rest, cause in [("main", "sentinel_password"), ("other?sentinel_password=watch", "name")]:
        store = open_store(f"redis+sentinel://127.0.0.1:{sentinel.port}/{rest}", 30)
        with pytest.raises(UnavailableError, match=f"Sentinel.*{cause}"):
            asyncio.run(store.probe())


@pytest.mark.parametrize("kind", ["redis", "redis-6.2", "valkey"])
def test_a_failover_behind_one_address(start_pair, start_server, processes, kind):
    """The old primary stays up as a replica, and keeps the connections that it has."""
    primary, replica = start_pair(kind)
    address = processes.enter_context(Proxy(primary.port))
    server = start_server(store=f"redis://127.0.0.1:{address.port}", **QUICK)
    learn(server, "m", samples(10))

    replica.client.replicaof("NO", "ONE")
    primary.client.replicaof("127.0.0.1", replica.port)
    address.target_port = replica.port
    assert learn(server, "m", samples(5))["samples"] == 15
    assert fresh_prediction(server, "m")["samples"] == 15
    assert "store may lose data" not in server.output
