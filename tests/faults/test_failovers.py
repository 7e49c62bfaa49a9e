"""One primary and a replica: failing over by Sentinel, or behind one address."""

import asyncio
import signal

import pytest
import redis

from pocketron.errors import UnavailableError
from pocketron.store.opening import open_store
from tests.faults.asking import QUICK, export, fresh_prediction, learn, samples
from tests.support.cluster import QUICK_REPLICATION, has_replica, is_primary
from tests.support.proxy import Proxy
from tests.support.servers import Process, free_port, wait_until


class Sentinel(Process):
    def __init__(self, folder, primary):
        self.port = free_port()
        self.client = redis.Redis(port=self.port, password="watch", socket_timeout=5)
        super().__init__(["redis-server", "sentinel.conf", "--sentinel"], folder)
        (folder / "sentinel.conf").write_text(
            f"bind 127.0.0.1\nport {self.port}\nrequirepass watch\n"
            f"sentinel monitor main 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 5000\n"
        )

    def answers(self):
        return self.client.sentinel_slaves("main")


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
    sentinel = processes.enter_context(Sentinel(tmp_path, primary))
    places = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"  # the first is down
    url = f"redis+sentinel://{places}/main/3?sentinel_password=watch"
    server = start_server(store=url, wait_replicas=1, **QUICK)
    assert learn(server, "m", samples(10), key="before")["samples"] == 10
    assert f"Redis Sentinel at {places}/main/3\n" in server.output

    primary.signal(how)
    wait_until(lambda: is_primary(replica), 90, "the failover")
    assert fresh_prediction(server, "m")["samples"] == 10
    primary.restart().client.replicaof("127.0.0.1", replica.port)
    assert learn(server, "m", samples(10), key="before")["duplicate"]
    assert learn(server, "m", samples(5))["samples"] == 15
    assert [*replica.client.info("keyspace")] == ["db3"]


def test_what_sentinel_refuses_is_named(start_pair, processes, tmp_path):
    sentinel = processes.enter_context(Sentinel(tmp_path, start_pair()[0]))
    for rest, cause in [("main", "sentinel_password"), ("other?sentinel_password=watch", "name")]:
        store = open_store(f"redis+sentinel://127.0.0.1:{sentinel.port}/{rest}", 30)
        with pytest.raises(UnavailableError, match=f"Sentinel.*{cause}"):
            asyncio.run(store.probe())


@pytest.mark.parametrize("kind", ["redis", "redis-6.2", "valkey"])
def test_a_failover_behind_one_address(start_pair, start_server, processes, kind):
    """The old primary stays up as a replica, and keeps the connections that it has."""
    primary, replica = start_pair(kind)
    address = processes.enter_context(Proxy(primary.port))
    server = start_server(store=f"redis://127.0.0.1:{address.port}", wait_replicas=1, **QUICK)
    learn(server, "m", samples(10))

    replica.client.replicaof("NO", "ONE")
    primary.client.replicaof("127.0.0.1", replica.port)
    address.target_port = replica.port
    assert learn(server, "m", samples(5))["samples"] == 15
    assert export(server, "m").json()["progress"]["samples"] == [15]
    assert "store may lose data" not in server.output
