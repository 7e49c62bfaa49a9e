"""Redis Cluster: three primaries with replicas, a model on each shard, waiting for one replica."""

import asyncio

import pytest

from pocketron.errors import InputError, UnavailableError
from pocketron.store.opening import open_store
from tests.faults.asking import (
    answer,
    export,
    fresh_prediction,
    is_ready,
    learn,
    predict,
    samples,
    try_to_learn,
)
from tests.support.cluster import Cluster, command, shard_of, slot_of
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def cluster(needs_redis, shared, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    shared.callback(cluster.kill)
    return cluster.launch()


@pytest.fixture(scope="module")
def servers(cluster, shared_servers):
    """Each is told of the first node alone, and sees the cluster when it is only half formed."""
    cluster.give_slots(0)
    servers = shared_servers(2, store=cluster.url_of(cluster.nodes[0]), wait_replicas=1)
    assert not any(map(is_ready, servers))
    cluster.form()
    wait_until(lambda: all(map(is_ready, servers)), what="readiness")
    return servers


@pytest.fixture
def names(cluster, servers, name):
    """One on each shard, in the order of the shards, each with ten samples."""
    candidates = [f"{name}-{number}" for number in range(200)]
    names = [next(n for n in candidates if shard_of(n) == shard) for shard in range(3)]
    for each in names:
        learn(servers[0], each, samples(10))
        assert fresh_prediction(servers[1], each)["samples"] == 10
    return names


def test_models_are_spread_over_the_shards_and_listed_together(cluster, servers, names):
    for name, shard in zip(names, cluster.shards, strict=True):
        holders = [node for node in cluster.nodes if node.client.keys(f"pocketron:{{{name}}}:*")]
        assert set(holders) == set(shard)
    listed = answer(lambda: servers[1].http.get("/v1/models")).json()["models"]
    assert [model["samples"] for model in listed if model["name"] in names] == [10, 10, 10]

    for name in names:
        question = {"id": "late", "x": {"height": 1}}
        url = f"/v1/models/{name}"
        answer(lambda: servers[0].http.post(f"{url}/predict", json=question))  # noqa: B023
        assert learn(servers[1], name, {"id": "late", "y": 1})["samples"] == 11
        answer(lambda: servers[0].http.delete(url))  # noqa: B023
        assert predict(servers[1], name).status_code == 404
        left = {key.decode() for node in cluster.nodes for key in node.client.keys(f"*{name}}}*")}
        assert left == {f"pocketron:{{{name}}}:generation"}


@pytest.mark.parametrize("how", ["kill", "pause"])
def test_a_failover_of_the_node_in_the_address_loses_nothing(cluster, servers, names, how):
    if cluster.roles(names[0])[0] is not cluster.nodes[0]:
        command(cluster.nodes[0], "FAILOVER")
        wait_until(lambda: cluster.roles(names[0])[0] is cluster.nodes[0])

    with cluster.failover(cluster.roles(names[0]), how):
        for server in servers:
            assert fresh_prediction(server, names[0])["samples"] == 10
        for name in names[1:]:
            assert learn(servers[1], name, samples(5), key="during")["samples"] == 15
        # The new primary has no replica to wait for.
        assert try_to_learn(servers[0], names[0], samples(5), key="during").status_code == 503
        assert not is_ready(servers[0])

    for name in names:
        assert learn(servers[1], name, samples(5), key="during")["samples"] == 15
        assert export(servers[0], name).content == export(servers[1], name).content
    wait_until(lambda: all(map(is_ready, servers)))


def test_a_replica_starts_and_learns_while_the_first_of_its_addresses_is_down(
    cluster, names, start_server
):
    primary, replica = cluster.roles(names[0])
    with cluster.failover((primary, replica), "kill"):
        server = start_server(store=cluster.url_of(primary, cluster.nodes[1]))
        assert learn(server, names[0], samples(5))["samples"] == 15
        wait_until(lambda: is_ready(server))


def test_a_model_follows_its_slot_to_another_shard(cluster, servers, names):
    name, slot = names[1], slot_of(names[1])
    (source, _), (target, _) = cluster.roles(name), cluster.roles(names[2])
    command(target, "SETSLOT", slot, "IMPORTING", command(source, "MYID"))
    command(source, "SETSLOT", slot, "MIGRATING", command(target, "MYID"))
    for key in command(source, "GETKEYSINSLOT", slot, 100):
        source.client.migrate("127.0.0.1", target.port, key, 0, 30_000)
        # With its keys in two places, the model must look neither damaged nor absent.
        reply = try_to_learn(servers[0], name, samples(5), key="moving")
        assert reply.status_code == 503, reply.text
    for node in (target, source):
        command(node, "SETSLOT", slot, "NODE", command(target, "MYID"))

    assert learn(servers[0], name, samples(5), key="moving")["samples"] == 15
    assert fresh_prediction(servers[1], name)["samples"] == 15
    assert target.client.exists(f"pocketron:{{{name}}}:log")


def test_the_wrong_scheme_is_named(cluster, servers, start_redis):
    async def load(url):
        store = open_store(url, 30)
        try:
            await store.log.load("binary")
        finally:
            await store.close()

    with pytest.raises(UnavailableError, match=r"use redis\+cluster://"):
        asyncio.run(load(cluster.nodes[0].url))
    with pytest.raises(UnavailableError, match="use redis://"):
        asyncio.run(load(Cluster.url_of(start_redis())))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:secret@127.0.0.1:1,127.0.0.1:2",
        "redis+cluster://:secret@127.0.0.1:1,",
        "redis+cluster://:secret@127.0.0.1:1,127.0.0.1:port",
    ],
)
def test_a_bad_list_of_nodes_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="POCKETRON_STORE") as refusal:
        open_store(url)
    assert "secret" not in str(refusal.value)


def test_a_new_worker_serves_the_other_shards_while_the_first_is_dead(
    needs_redis, tmp_path, start_server
):
    name = next(name for name in map(str, range(99)) if shard_of(name) == 1)
    with Cluster(tmp_path, "--cluster-require-full-coverage", "no") as cluster:
        learn(start_server(store=cluster.url), name, samples(10))
        for node in cluster.shards[0]:
            node.kill()
        server = start_server(store=cluster.url)
        assert learn(server, name, samples(5))["samples"] == 15
        assert not fresh_prediction(server, name)["stale"]
        assert not is_ready(server)
