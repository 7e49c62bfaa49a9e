"""Predictions with ids: their rate, the cost of a choice, and what millions of waiting ids take."""

import time
from itertools import count

import msgspec

from benchmarks.speed.growth import MB, resident_mb
from benchmarks.speed.over_http import MODEL, durable_server
from benchmarks.speed.racing import medians, rate_of
from pocketron.runtime.feedback.choosing import FIRST_SETTINGS
from tests.support.jobs import payments, visits
from tests.support.servers import Server

HEADER = ["Store", "Waiting", "With ids, a second", "Labels, a second", "Worker, MB", "Store, MB"]
COSTS = ["Request", "Predictions with ids, a second", "Choices among ten, a second", "Ratio"]
BATCH = 5000
SIZES = 500_000, 5_000_000


def _post(server, route, body):
    server.http.post(f"{MODEL}/{route}", content=msgspec.json.encode(body)).raise_for_status()


def rows(folder, data):
    with durable_server(folder / "redis") as (server, redis):
        yield from _fill("Redis", server, lambda: redis.client.info("memory")["used_memory"])
    with Server(folder / "sqlite") as server:
        files = (folder / "sqlite" / "pocketron-data").iterdir
        yield from _fill("SQLite", server, lambda: sum(it.stat().st_size for it in files()))


def _fill(store, server, stored_bytes):
    settings = {"default_label": False, "pending_seconds": 30 * 86_400}
    server.http.put(MODEL, json=settings).raise_for_status()
    xs, sent = [x for x, _ in payments(BATCH)], 0
    for size in SIZES:
        while sent < size:
            if sent == size - 100_000:
                started = time.perf_counter()
            _post(server, "predict", [{"id": f"tx-{i}", "x": x} for i, x in enumerate(xs, sent)])
            sent += BATCH
        asked = 100_000 / (time.perf_counter() - started)
        labels = [
            {"id": f"tx-{i}", "y": True} for i in range(size // BATCH - 1, size, size // BATCH)
        ]
        told = rate_of(lambda: _post(server, "learn", labels), BATCH)()  # noqa: B023
        figures = size, asked, told, resident_mb(server), stored_bytes() / MB
        yield store, *(f"{each:,.0f}" for each in figures)


def costs(folder, data):
    stream, ids = visits(500), count()

    def asking(route, size):
        def work():
            for start in range(0, len(stream), size):
                body = [
                    {"id": next(ids), "x": x, "options": options}
                    if route == "choose"
                    else {"id": next(ids), "x": x | options[0]}
                    for x, options, _ in stream[start : start + size]
                ]
                _post(server, route, body)

        return rate_of(work, len(stream))

    with durable_server(folder) as (server, _):
        server.http.put(MODEL, json=FIRST_SETTINGS).raise_for_status()
        for size in (1, 100):
            plain, chosen = medians(asking("predict", size), asking("choose", size), rounds=5)
            yield f"{size} at a time", f"{plain:,.0f}", f"{chosen:,.0f}", f"{plain / chosen:.1f}"
