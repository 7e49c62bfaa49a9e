"""Waiting for the one replica of a primary, and replies that go missing."""

import signal

import pytest

from tests.faults.asking import (
    assert_unavailable,
    fresh_prediction,
    is_ready,
    learn,
    predict,
    samples,
    try_to_learn,
)
from tests.support.cluster import QUICK_REPLICATION, has_replica
from tests.support.proxy import Proxy
from tests.support.servers import wait_until


@pytest.fixture(scope="module")
def primary(shared_redis):
    return shared_redis(*QUICK_REPLICATION)


@pytest.fixture(scope="module")
def replica(shared_redis, primary):
    replica = shared_redis("--replicaof", "127.0.0.1", primary.port)
    wait_until(lambda: has_replica(primary))
    return replica


@pytest.fixture(scope="module")
def proxy(shared, primary):
    return shared.enter_context(Proxy(primary.port))


@pytest.fixture(scope="module")
def waiting(shared_servers, replica, proxy):
    store = f"redis://127.0.0.1:{proxy.port}"
    return shared_servers(1, store=store)[0]


@pytest.fixture
def taught(waiting, primary, name):
    """A model whose summary is written, so that the next write with its name in it is an append."""
    learn(waiting, name, samples(10))
    wait_until(lambda: primary.client.hget(f"pocketron:{{{name}}}:summary", "samples") == b"10")
    return name


def test_nothing_is_acknowledged_that_the_replica_lacks(waiting, replica, proxy, taught):
    replica.signal(signal.SIGSTOP)
    try:
        # The primary has the entry from the first try on, which must not excuse the later ones.
        for dropped_replies in (0, 1, 0):
            proxy.drop_replies(taught.encode(), dropped_replies)
            reply = try_to_learn(waiting, taught, samples(5), key="in-doubt")
            assert_unavailable(reply, "Redis")
        assert_unavailable(waiting.http.get("/readyz"), "0 of the 1 replicas")
        assert predict(waiting, taught).json()["stale"]
    finally:
        replica.signal(signal.SIGCONT)

    wait_until(lambda: is_ready(waiting))
    reply = learn(waiting, taught, samples(5), key="in-doubt")
    assert (reply["duplicate"], reply["samples"]) == (True, 15)


def test_nor_is_a_reply_about_an_id_that_rests_on_the_primary_alone(waiting, replica, taught):
    url, asked = f"/v1/models/{taught}", {"id": "a", "x": {"f0": 1}}
    waiting.http.post(f"{url}/predict", json=asked).raise_for_status()
    replica.signal(signal.SIGSTOP)
    try:  # as a deposed primary, it might have an id that its successor lacks, or lack one
        assert_unavailable(waiting.http.post(f"{url}/predict", json=asked), "Redis")
        assert_unavailable(waiting.http.post(f"{url}/learn", json={"id": "b", "y": 1}), "Redis")
    finally:
        replica.signal(signal.SIGCONT)
    wait_until(lambda: waiting.http.post(f"{url}/predict", json=asked).is_success)
    assert waiting.http.get(f"{url}/pending").json()["waiting"] == 1


def test_the_replica_has_each_sample_when_it_is_acknowledged(waiting, replica, taught):
    for number in range(20):
        learn(waiting, taught, {"x": {"sign": f"<{number}>"}, "y": 1})
        entries = replica.client.xrange(f"pocketron:{{{taught}}}:log")
        assert any(b"<%d>" % number in fields[b"payload"] for _, fields in entries)


def test_a_resent_append_is_learned_once_even_without_a_key(waiting, proxy, taught):
    before = proxy.dropped
    proxy.drop_replies(b"<resent>")
    reply = try_to_learn(waiting, taught, [{"x": {"sign": "<resent>"}, "y": 1}] * 5)
    assert proxy.dropped == before + 1
    assert (reply.json()["learned"], reply.json()["samples"]) == (5, 15)
    assert fresh_prediction(waiting, taught)["samples"] == 15
