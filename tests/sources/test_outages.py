"""The consumer outlasts restarts and failovers of its Redis."""

import time
from types import SimpleNamespace

import pytest
from redis import Redis

from tests.sources.feeds import RECORDS, Stream, learned
from tests.support.cluster import QUICK_REPLICATION, Cluster, has_replica, is_primary
from tests.support.servers import Process, free_port, wait_until


def test_it_follows_a_planned_sentinel_failover(
    start_redis, processes, tmp_path, follow, server, name
):
    old = start_redis(*QUICK_REPLICATION)
    new = start_redis(*QUICK_REPLICATION, "--replicaof", "127.0.0.1", old.port)
    wait_until(lambda: has_replica(old))
    port, sentinel = free_port(), Process(["redis-server", "conf", "--sentinel"], tmp_path)
    lines = "bind 127.0.0.1", f"port {port}", f"sentinel monitor main 127.0.0.1 {old.port} 1"
    (tmp_path / "conf").write_text("\n".join([*lines, "requirepass watch"]))
    processes.callback(sentinel.launch().kill)
    sentinel.client = Redis("127.0.0.1", port, password="watch")
    url = f"redis+sentinel://127.0.0.1:{port}/main?sentinel_password=watch"
    Stream(old).add(RECORDS[:10])
    process = follow(Stream(old, url=url))
    wait_until(lambda: learned(server, name) == 10, 60)

    wait_until(lambda: sentinel.client.execute_command("SENTINEL", "FAILOVER", "main"))
    wait_until(lambda: is_primary(new))
    Stream(new).add(RECORDS[10:15])
    time.sleep(0.01)
    Stream(old).add(RECORDS[15:18])  # with later ids, and soon to be dropped
    wait_until(lambda: learned(server, name) == 13)
    wait_until(lambda: sentinel.client.sentinel_master("main")["port"] == new.port)
    old.client.replicaof("127.0.0.1", new.port)  # as Sentinel would, some seconds on
    Stream(new).add(RECORDS[18:20])
    wait_until(lambda: learned(server, name) == 20 or process.poll())
    assert process.poll() is None, process.communicate()


def test_it_follows_a_clusters_failover(processes, tmp_path, follow, server, name):
    cluster = processes.enter_context(Cluster(tmp_path))
    old, new = cluster.roles("events")
    Stream(old).add(RECORDS[:10])
    process = follow(Stream(old, url=cluster.url))
    wait_until(lambda: learned(server, name) == 10, 60)
    old.kill()
    wait_until(lambda: is_primary(new) and Stream(new).add(RECORDS[10:15]), 60)
    wait_until(lambda: learned(server, name) == 15 or process.poll())
    assert process.poll() is None, process.communicate()


def test_retry_seconds_counts_each_outage_alone(start_redis, follow, server, name):
    redis = start_redis()
    Stream(redis).add(RECORDS[:10])
    process = follow(Stream(redis), "--retry-seconds", "2")
    wait_until(lambda: learned(server, name) == 10, 60)
    redis.restart()
    wait_until(lambda: redis.client.info("clients")["blocked_clients"])
    time.sleep(1.5)  # with no new record
    redis.kill()
    began = time.monotonic()
    _, err = process.communicate(timeout=30)
    assert (process.returncode, err.count("waiting: the source is away")) == (7, 2), err
    assert time.monotonic() - began >= 2


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("redis://:s3cret@{}", "refused the user name or password"),
        ("redis://blind:s3cret@{}", "who needs +@read"),
        ("redis://reader:s3cret@{}", "there is no stream"),
        ("redis://reader:s3cret@{}?tiemout=1", "not a valid Redis address"),
        ("redis+sentinel://:s3cret@{}", "not a valid Redis address"),
        ("redis+cluster://reader:s3cret@{}", "the stream 'events' cannot be read"),
    ],
)
def test_a_fault_that_waiting_will_not_mend_stops_it(start_redis, run, address, cause):
    user = "on", ">s3cret", "~*"
    redis = start_redis(
        "--requirepass", "other", "--user", "blind", *user, "--user", "reader", *user, "+@read"
    )
    url = address.format(f"127.0.0.1:{redis.port}")
    _, err, code = run(SimpleNamespace(arguments=[url, "--stream", "events"]), "--retry-seconds=0")
    assert (code, cause in err, "s3cret" in err) == (3, True, False), err
