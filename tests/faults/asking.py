"""Requests for tests of faults. A busy machine can cause a 503 at any time, so most retry."""

import uuid

from tests.support.servers import wait_until

QUICK = {"store_timeout_seconds": 2}


def samples(count, start=0):
    return [
        {"x": {"height": n % 7, "width": n % 3}, "y": n % 2} for n in range(start, start + count)
    ]


def try_to_learn(server, name, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return server.http.post(f"/v1/models/{name}/learn", json=body, headers=headers)


def answer(ask):
    """The first reply that is not a 503."""
    return wait_until(lambda: (reply := ask()).status_code != 503 and reply, 60, "an answer")


def learn(server, name, body, key=None):
    key = key or uuid.uuid4().hex
    return answer(lambda: try_to_learn(server, name, body, key)).raise_for_status().json()


def predict(server, name):
    return server.http.get(f"/v1/models/{name}/predict?x.height=3")


def fresh_prediction(server, name):
    def fresh():
        prediction = answer(lambda: predict(server, name)).raise_for_status().json()
        return not prediction["stale"] and prediction

    return wait_until(fresh, what="a fresh prediction")


def export(server, name):
    return answer(lambda: server.http.get(f"/v1/models/{name}/export"))


def checkpoints(server, name):
    reply = answer(lambda: server.http.get(f"/v1/models/{name}/checkpoints"))
    return [each["name"] for each in reply.raise_for_status().json()["checkpoints"]]


def is_ready(server):
    return server.http.get("/readyz").status_code == 200


def assert_unavailable(reply, cause):
    assert reply.status_code == 503, reply.text
    assert reply.headers["retry-after"] == "1"
    assert cause in reply.json()["detail"]
