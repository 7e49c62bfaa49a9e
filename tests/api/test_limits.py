"""Each limit just under and far over, on a server whose memory is capped."""

import asyncio
import gzip
import json
import random
import resource
import socket
import threading
import time
import tracemalloc

import httpx
import pytest

from pocketron import PocketPerceptron, limits
from pocketron.learning.model import Model
from tests.support.servers import Server, wait_until

MIB = limits.MIB
GZIP = {"Content-Encoding": "gzip"}
CHINESE = [*map(chr, range(0x4E00, 0x9FA5))]
ONE = b'{"x":{"a":1},"y":1}'


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """It may take 600 MiB more than it has at rest."""
    with Server(tmp_path_factory.mktemp("capped"), store_timeout_seconds=30) as server:
        if hasattr(resource, "prlimit"):
            with open(f"/proc/{server.process.pid}/statm") as sizes:  # noqa: PTH123
                at_rest = int(sizes.read().split()[5]) * resource.getpagesize()
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (at_rest + 600 * MIB,) * 2)
        yield server


def sample(x, y=1):
    return json.dumps({"x": x, "y": y}, separators=(",", ":")).encode()


def array(item, count):
    return b"[" + b",".join([item] * count) + b"]"


CASES = {
    "bytes": (lambda: ONE.ljust(16 * MIB), lambda: ONE.ljust(200 * MIB), "16 MiB"),
    "bytes, unannounced": (
        lambda: iter([ONE, b" " * (15 * MIB)]),
        lambda: (b" " * MIB for _ in range(800)),
        "16 MiB",
    ),
    "samples": (lambda: array(ONE, 50_000), lambda: array(ONE, 400_000), "50,000"),
    "numbers": (
        lambda: array(sample([1] * 10_000), 400),
        lambda: array(sample([1] * 10_000), 10_000),
        "16 MiB",
    ),
    "containers": (
        lambda: sample({"a": "{[" * MIB}),
        lambda: b'{"y":1,"x":%s}' % array(b"{}", 5_000_000),
        "1,000,000",
    ),
    "features": (lambda: sample([1] * 10_000), lambda: sample([0.5] * 4_000_000), "10,000"),
    "categories": (
        lambda: sample({"a": [*map(str, range(10_000))]}),
        lambda: sample({"a": [*map(str, range(1_500_000))]}),
        "10,000",
    ),
    "words": (
        lambda: sample({"text": "to be or not " * MIB}),
        lambda: sample({"text": " ".join(map("w{}".format, range(1_800_000)))}),
        "100,000",
    ),
    "characters": (
        lambda: sample({"text": "ﷺ" * 500_000}),
        lambda: json.dumps(
            {"x": {"text": "".join(random.Random(0).choices(CHINESE, k=5_000_000))}, "y": 1},
            ensure_ascii=False,
        ).encode(),
        "100,000",
    ),
    "nesting": (
        lambda: sample([[[[[[[[1]]]]]]]]),
        lambda: b'{"y":1,"x":%s}' % (b"[" * 900_000),
        "limit of 8",
    ),
    "magnitude": (lambda: sample({"a": 1e30}), lambda: sample({"a": 1e300}), "1e30"),
    "field name": (lambda: sample({"a" * 256: 1}), lambda: sample({"a" * 9 * MIB: 1}), "256 bytes"),
    "label": (lambda: sample({}, "a" * 256), lambda: sample({}, "a" * 9 * MIB), "256 bytes"),
    "classes": (
        lambda: b"[%s]" % b",".join(sample({"a": 1}, y) for y in range(256)),
        lambda: b"[%s]" % b",".join(sample({"a": 1}, y) for y in range(50_000)),
        "256 classes",
    ),
}


@pytest.mark.parametrize(("under", "over", "stated"), CASES.values(), ids=CASES)
def test_each_limit(capped, name, under, over, stated):
    model = f"/v1/models/{name}"
    capped.http.put(model, json={"multiclass": True, "fields": {"text": "text"}})
    assert capped.http.post(f"{model}/learn", content=under()).status_code == 200
    refusal = capped.http.post(f"{model}/learn", content=over())
    assert refusal.status_code in (413, 422)
    assert stated in refusal.json()["detail"]
    assert len(refusal.content) < 1000
    assert capped.http.delete(model).status_code == 204


@pytest.mark.parametrize(
    ("method", "route", "mebibytes", "stated"),
    [
        ("PUT", "import", 1000, "100 times its size; send it without gzip"),
        ("PUT", "import", 2000, "100 times its size; send it without gzip"),
        ("POST", "learn", 1000, "16 MiB"),
        ("POST", "predict", 1000, "16 MiB"),
    ],
)
def test_a_small_body_that_unpacks_to_a_huge_one_takes_little_memory(
    open_app, method, route, mebibytes, stated
):
    http, packed = open_app(), gzip.compress(b" " * MIB) * mebibytes
    tracemalloc.start()
    try:
        refusal = http.request(method, f"/v1/models/m/{route}", content=packed, headers=GZIP)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert refusal.status_code == 413 and stated in refusal.json()["detail"]
    assert peak < 64 * MIB


def test_a_gzipped_import_may_be_larger_than_a_request(open_app, monkeypatch):
    http, export = open_app(), PocketPerceptron().export()
    packed = gzip.compress(export, compresslevel=0)
    monkeypatch.setattr(limits, "REQUEST_BYTES", 100)
    assert http.put("/v1/models/m/import", content=packed, headers=GZIP).status_code == 201
    assert http.get("/v1/models/m/export").content == export
    monkeypatch.setattr(limits, "IMPORT_BYTES", len(export) - 1)
    refusal = http.put("/v1/models/n/import", content=gzip.compress(export), headers=GZIP)
    assert refusal.status_code == 413


def test_a_reply_is_limited(capped, name):
    model = f"/v1/models/{name}"
    capped.http.put(model, json={"multiclass": True, "classes": [*range(250)]})
    under, over = (
        capped.http.post(f"{model}/predict", content=array(b'{"x":{}}', count))
        for count in (4000, 50_000)
    )
    assert (under.status_code, over.status_code) == (200, 413)
    assert "1,000,000" in over.json()["detail"]


def test_keys_and_ids_are_limited(capped, name):
    def statuses(size):
        key, model = "k" * size, f"/v1/models/{name}"
        learned = capped.http.post(f"{model}/learn", content=ONE, headers={"Idempotency-Key": key})
        asked = capped.http.post(f"{model}/predict", json={"x": {}, "id": key})
        return learned.status_code, asked.status_code

    assert (statuses(256), statuses(5000)) == ((200, 200), (422, 422))


def test_bodies_in_flight_are_bounded(capped, name):
    head = f"POST /v1/models/{name}/learn HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Length: {16 * MIB}\r\n\r\n"
    stalled = []

    def stall_one_more():
        stalled.append(socket.create_connection(("127.0.0.1", capped.port)))
        stalled[-1].sendall(head.encode() + b" " * (15 * MIB))
        time.sleep(0.5)  # or the next body might overtake its end, and have it refused

    def post(size):
        return capped.http.post(f"/v1/models/{name}/learn", content=ONE.ljust(size))

    while (refusal := post(8 * MIB)).status_code != 429:
        assert len(stalled) < 6
        stall_one_more()
    assert (refusal.headers["retry-after"], post(100).status_code) == ("1", 200)
    for connection in stalled:
        connection.close()
    wait_until(lambda: post(8 * MIB).status_code == 200)


def test_requests_in_flight_are_bounded(open_app, monkeypatch):
    monkeypatch.setattr(limits, "QUEUE_REQUESTS", 5)
    client = open_app()

    async def burst():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(client.app)) as http:
            posts = [http.post("http://localhost/v1/models/m/learn", content=ONE) for _ in range(8)]
            return await asyncio.gather(*posts, http.get("http://localhost/healthz"))

    assert [reply.status_code for reply in client.portal.call(burst)] == [200] * 5 + [429] * 3 + [
        200
    ]


def test_a_big_batch_does_not_starve_health_checks(open_app, monkeypatch):
    http, started, checked = open_app(), threading.Event(), threading.Event()
    http.put("/v1/models/m")
    learn = Model.learn

    def learn_once_checked(model, batch):
        started.set()
        assert checked.wait(30)
        return learn(model, batch)

    monkeypatch.setattr(Model, "learn", learn_once_checked)
    threading.Thread(
        target=lambda: started.wait() and http.get("/healthz") and checked.set()
    ).start()
    assert http.post("/v1/models/m/learn", content=array(ONE, 50_000)).json()["learned"] == 50_000
