"""One worker on a Redis that syncs every write, under load from wrk."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
from river import linear_model

from benchmarks import streams
from benchmarks.speed.racing import (
    RIVER_ON_RECORDS,
    medians,
    one_by_one,
    race,
    river_on_records,
    row,
    samples,
)
from tests.support.servers import Process, RedisServer, Server, free_port

HERE = Path(__file__).parent
MODEL = "/v1/models/m"
SECONDS = 3
BATCH = 1000
IDLE = "a FastAPI route that parses the body with Pydantic and does nothing"


class IdleRoute(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        options = ["--app-dir", HERE, "--port", port, "--no-access-log", "--no-proxy-headers"]
        super().__init__([sys.executable, "-m", "uvicorn", "idle_route:app", *options], folder)

    def answers(self):
        return httpx.get(f"{self.url}/docs", trust_env=False).is_success


@contextmanager
def durable_server(folder):
    with RedisServer(folder / "redis") as redis, Server(folder, store=redis.url) as server:
        yield server, redis


def _write(path, requests):
    path.write_text("".join("\t".join(request) + "\0" for request in requests))
    return path


def _write_lines(path, stream):
    lines = [json.dumps({"x": x, "y": y}) for x, y in stream]
    batches = ("\n".join(lines[at : at + BATCH]) for at in range(0, 20 * BATCH, BATCH))
    address = f"/v1/models/{path.name}/learn"
    return _write(path, [("POST", address, "application/x-ndjson", body) for body in batches])


def _write_requests(folder):
    stream, kind = samples(20 * BATCH), "application/json"
    bodies = [json.dumps({"x": x, "y": y}) for x, y in stream]
    queries = [quote(json.dumps(x, separators=(",", ":"))) for x, _ in stream[:BATCH]]
    return (
        _write(folder / "learn", [("POST", f"{MODEL}/learn", kind, body) for body in bodies]),
        _write(folder / "predict", [("GET", f"{MODEL}/predict?x={x}", kind, "") for x in queries]),
        _write_lines(folder / "lines", stream),
    )


def _load(server, requests, connections):
    options = ["-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", HERE / "requests.lua"]
    output = subprocess.check_output(["wrk", *options, server.url, "--", requests], text=True)
    result = json.loads(output.splitlines()[-1])
    assert not result["errors"], output
    return result


def rows(folder, data):
    learn, predict, lines = _write_requests(folder)
    with durable_server(folder) as (server, _), IdleRoute(folder / "idle") as idle:
        server.http.put(f"{MODEL}-blend", json={"use": "blend"}).raise_for_status()
        to_blend = folder / "blend"
        to_blend.write_text(learn.read_text().replace(MODEL, f"{MODEL}-blend"))
        blended, learned, predicted, parsed = medians(
            lambda: _load(server, to_blend, 64)["rate"],
            lambda: _load(server, learn, 64)["rate"],
            lambda: _load(server, predict, 64)["rate"],
            lambda: _load(idle, learn, 64)["rate"],
            rounds=5,
        )
        yield row("durable single-sample `learn`, 64 connections", IDLE, learned, parsed)
        yield row("`GET predict`, 64 connections", "the same", predicted, parsed)
        yield row("durable single-sample `learn` by a blend", "the plain model", blended, learned)
        *ours, peer = medians(
            lambda: _load(server, lines, 4)["rate"] * BATCH,
            lambda: _load(server, lines, 1)["rate"] * BATCH,
            one_by_one(linear_model.Perceptron, samples(50_000)),
            rounds=5,
        )
        work, beside = "durable NDJSON, 1,000 samples a request", "river's Perceptron, in process"
        yield row(f"{work}, 4 connections", beside, ours[0], peer)
        yield row("the same, 1 connection", "the same", ours[1], peer)
        if data:
            records = _write_lines(folder / "adult", adult := streams.adult(data))
            yield race(
                "adult as durable NDJSON, 1 connection",
                f"{RIVER_ON_RECORDS}, in process",
                lambda: _load(server, records, 1)["rate"] * BATCH,
                one_by_one(river_on_records, adult),
                rounds=3,
            )


def latencies(folder, data):
    learn, predict, _ = _write_requests(folder)
    with durable_server(folder) as (server, _):
        _load(server, learn, 64)
        for name, requests in (("durable `learn`", learn), ("`GET predict`", predict)):
            for connections in (1, 64):
                result = _load(server, requests, connections)
                yield name, connections, f"{result['p50']:.2f}", f"{result['p99']:.2f}"


def starts(folder, data):
    server = Server(folder)
    server.environment["NUMBA_CACHE_DIR"] = str(folder / "kernel")

    def seconds():
        started = time.perf_counter()
        server.start().http.post(f"{MODEL}/learn", json={"x": [1], "y": 1}).raise_for_status()
        elapsed = time.perf_counter() - started
        server.stop()
        return elapsed

    yield "cold: the kernel is compiled, once after installing", f"{seconds():.1f}"
    yield "warm", f"{medians(seconds, rounds=5, warm_up=False)[0]:.1f}"
