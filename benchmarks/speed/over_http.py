"""One worker on a Redis that syncs every write, under load from wrk."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import pandas as pd
from river import linear_model

from benchmarks import streams
from benchmarks.speed.racing import (
    NAMES,
    RIVER_ON_RECORDS,
    medians,
    numbers,
    one_by_one,
    rate_of,
    river_on_records,
    row,
    samples,
)
from pocketron import Client
from tests.support.servers import Process, RedisServer, Server, free_port

HERE = Path(__file__).parent
MODEL = "/v1/models/m"
SECONDS = 2
BATCH = 1000
IDLE = "a FastAPI route that only parses"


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


def _variant(requests, name, old, new):
    (path := requests.with_name(name)).write_text(requests.read_text().replace(old, new))
    return path


def rows(folder, data):
    learn, predict, lines = _write_requests(folder)
    to_blend = _variant(learn, "blend", MODEL, f"{MODEL}-blend")
    with_use = _variant(predict, "use", "?x=", "?use=average&x=")
    explained = _variant(predict, "explain", "?x=", "?explain=true&x=")
    with durable_server(folder) as (server, _), IdleRoute(folder / "idle") as idle:

        def load(requests, connections=64, to=server):
            return lambda: _load(to, requests, connections)["rate"]

        def load_lines(requests, connections):
            """A model that is sent the same samples run after run learns their values as codes."""

            def rate():
                server.http.delete(f"/v1/models/{requests.name}")
                return _load(server, requests, connections)["rate"] * BATCH

            return rate

        def send(name, frame):
            return rate_of(lambda: client.learn(name, frame, label="y"), len(frame))

        server.http.put(f"{MODEL}-blend", json={"use": "blend"}).raise_for_status()
        for model in MODEL, f"{MODEL}-blend":
            server.http.post(f"{model}/learn", json={"x": {}, "y": True}).raise_for_status()
        loads = *map(load, (to_blend, learn, predict, with_use, explained)), load(learn, to=idle)
        blended, learned, predicted, used, reasoned, parsed = medians(*loads, rounds=3)
        yield row("single `learn`, 64 connections", IDLE, learned, parsed)
        yield row("the same, by a blend", "the default model", blended, learned)
        yield row("`GET predict`, 64 connections", IDLE, predicted, parsed)
        yield row("the same with `use`", "no option", used, predicted)
        yield row("the same with `explain`", "no option", reasoned, predicted)

        with Client(server.url) as client:
            X, y = numbers(200_000)
            *ours, peer = medians(
                send("frame", pd.DataFrame(X, columns=NAMES).assign(y=y)),
                load_lines(lines, 1),
                load_lines(lines, 4),
                one_by_one(linear_model.Perceptron, samples(50_000)),
                rounds=3,
            )
            yield row("`Client.learn` of a frame", "river's Perceptron, in process", ours[0], peer)
            yield row("NDJSON, 1,000 samples a request", "the same", ours[1], peer)
            yield row("the same, 4 connections", "the same", ours[2], peer)
            if data:
                adult = streams.adult(data)
                *ours, peer = medians(
                    send("census", pd.DataFrame([x | {"y": y} for x, y in adult])),
                    load_lines(_write_lines(folder / "adult", adult), 1),
                    one_by_one(river_on_records, adult),
                    rounds=3,
                )
                yield row("adult as a frame", f"{RIVER_ON_RECORDS}, in process", ours[0], peer)
                yield row("adult as NDJSON", "the same", ours[1], peer)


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

    def first_answers():
        """Seconds until the default answers, and from then until a blend does."""
        started = time.perf_counter()
        server.start().http.post(f"{MODEL}/learn", json={"x": [1], "y": 1}).raise_for_status()
        answered = time.perf_counter()
        server.http.put(f"{MODEL}-blend", json={"use": "blend"}).raise_for_status()
        server.http.post(f"{MODEL}-blend/learn", json={"x": [1], "y": 1}).raise_for_status()
        ended = time.perf_counter()
        for name in MODEL, f"{MODEL}-blend":
            server.http.delete(name).raise_for_status()
        server.stop()
        return f"{answered - started:.1f}", f"{ended - answered:.1f}"

    yield "first start", *first_answers()
    yield "restart", *first_answers()
