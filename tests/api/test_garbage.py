"""A refused request is freed at once. A worker seldom collects cycles, so they would pile up."""

import gc
import json
from types import FrameType

import pytest

from pocketron.store.opening import open_store


def frames_left_in_cycles(send):
    """Our functions whose variables, the request's body among them, only a collection frees."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        send()
        gc.collect()
        frames = [each for each in gc.garbage if isinstance(each, FrameType)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    return {f.f_code.co_qualname for f in frames if f.f_globals["__name__"].startswith("pocketron")}


REFUSALS = {
    "malformed": ("POST", "m/learn", {"x": {"a": float("nan")}, "y": 1}, 400),
    "misfit": ("POST", "m/learn", {"x": {"a": "many"}, "y": 1}, 422),
    "third label": ("POST", "m/learn", [{"x": {}, "y": y} for y in (0, 1, 2)], 422),
    "first lesson": ("POST", "new/learn", [{"x": {}, "y": y} for y in (0, 1, 2)], 422),
    "unknown id": ("POST", "m/learn", {"id": "nobody", "y": 1}, 404),
    "question": ("POST", "m/predict", {"x": {"a": "many"}}, 422),
    "unknown model": ("POST", "other/predict", {"x": {}}, 404),
    "settings": ("PUT", "new", {"rule": "mine"}, 422),
    "import": ("PUT", "new/import", {"format": "pocketron-model", "version": 1}, 422),
}


@pytest.mark.parametrize("size", [0, 2_000_000], ids=["on the loop", "on a thread"])
@pytest.mark.parametrize(("method", "path", "content", "status"), REFUSALS.values(), ids=REFUSALS)
def test_a_refused_request_leaves_no_cycle(open_app, method, path, content, status, size):
    http = open_app()
    http.put("/v1/models/m", json={"fields": {"a": "number"}})
    http.post("/v1/models/m/learn", json={"x": {"a": 1}, "y": 1})
    body = json.dumps(content).replace('"x": {"', f'"x": {{"b": "{"b" * size}", "').ljust(size)

    def send():
        assert http.request(method, f"/v1/models/{path}", content=body).status_code == status

    assert frames_left_in_cycles(send) == set()


@pytest.mark.parametrize("outage", ["down", "full", "paused"])
def test_nor_does_one_that_the_store_fails(open_app, start_redis, outage):
    redis = start_redis()
    http = open_app(open_store(redis.url, 0.5, 0))
    http.post("/v1/models/m/learn", json={"x": {"a": 1}, "y": 1})
    {
        "down": redis.kill,
        "full": lambda: redis.client.config_set("maxmemory", 1),
        "paused": lambda: redis.client.client_pause(5000),
    }[outage]()

    def send():
        for _ in range(2):  # the latest error is still in use
            assert http.post("/v1/models/m/learn", json={"x": {}, "y": 1}).status_code == 503
            assert http.post("/v1/models/m/predict", json={"x": {}}).json()["stale"]

    assert frames_left_in_cycles(send) == set()
    redis.kill()
