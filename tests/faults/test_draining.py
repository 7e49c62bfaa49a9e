import json
import socket

import pytest

from tests.faults.asking import fresh_prediction, learn, samples
from tests.support.servers import wait_until


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_requests_in_flight(start_redis, start_server, workers):
    redis = start_redis()
    server = start_server(store=redis.url, workers=workers, store_timeout_seconds=30)
    server.wait_for_workers()
    learn(server, "drained", samples(10))
    body = json.dumps(samples(5)).encode()
    head = (
        "POST /v1/models/drained/learn HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )

    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)  # so a worker has taken it on
        server.process.terminate()
        wait_until(lambda: server.output.count("worker stopped") == workers - 1)
        wait_until(lambda: workers > 1 or _refuses_connections(server))
        client.sendall(body)
        reply = client.makefile("rb").read()

    assert reply.startswith(b"HTTP/1.1 200")
    assert b'"samples":15' in reply
    assert server.process.wait(60) == 0
    assert redis.client.hget("pocketron:{drained}:snapshot", "backlog") == b"0"
    assert redis.client.hget("pocketron:{drained}:summary", "samples") == b"15"
    if workers == 1:
        assert fresh_prediction(server.start(), "drained")["samples"] == 15


def _refuses_connections(server):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", server.port)) != 0
