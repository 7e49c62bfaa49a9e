"""What the queue of decisions costs predictions, and what a million waiting ids cost its reader."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median

import msgspec

from benchmarks.speed.over_http import durable_server
from benchmarks.speed.racing import medians
from tests.support.jobs import payments
from tests.support.servers import Server

COSTS = ["Store", "Model", "Listed", "µs of CPU with none listed", "With those", "Speed lost"]
SCALE = ["Store", "Waiting", "A page, ms", "Speed lost", "Forget, s"]
SCALE += ["Slowest other request meanwhile, ms", "In as long a time after"]
BATCH = 1000
SIZES = 1000, 1_000_000
FRAUD = {"classes": [False, True], "pending_seconds": 86_400}
_ids = count()


def tickets(size, kinds=77):
    """Ten words each, of which some tell its kind."""
    draw = random.Random(0)
    found = []
    for _ in range(size):
        kind = draw.randrange(kinds)
        telling = [f"kind{kind}word{draw.randrange(8)}" for _ in range(draw.choice((0, 2, 3, 4)))]
        words = telling + [f"word{draw.randrange(300)}" for _ in range(10 - len(telling))]
        found.append(({"text": " ".join(words)}, f"kind {kind}"))
    return found


def _servers(folder):
    with durable_server(folder / "redis") as (server, redis):
        yield "Redis", server, [server, redis]
    with Server(folder / "sqlite") as server:
        yield "SQLite", server, [server]


def _cpu_seconds(processes):
    stats = (Path(f"/proc/{own.process.pid}/stat").read_text().split() for own in processes)
    return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def _send(server, method, path, body=None):
    content = msgspec.json.encode(body)
    return server.http.request(method, f"/v1/models/{path}", content=content).raise_for_status()


def _teach(server, name, settings, stream):
    _send(server, "PUT", name, settings)
    _send(server, "POST", f"{name}/learn", [{"x": x, "y": y} for x, y in stream])


def _ask(server, name, xs):
    for start in range(0, len(xs), BATCH):
        body = [{"id": f"tx-{next(_ids)}", "x": x} for x in xs[start : start + BATCH]]
        _send(server, "POST", f"{name}/predict?top=3", body)


def _race(server, processes, name, xs, listing, not_listing):
    """The CPU time of the worker and the store for a prediction, as one model changes settings."""

    def contestant(settings):
        def microseconds():
            _send(server, "PATCH", name, settings)
            started = _cpu_seconds(processes)
            _ask(server, name, xs)
            return 1e6 * (_cpu_seconds(processes) - started) / len(xs)

        return microseconds

    return medians(contestant(not_listing), contestant(listing), rounds=7)


def _flagging(share):
    return {"threshold": None, "flag_share": share}, {"threshold": 1, "flag_share": None}


def costs(folder, data):
    fraud, support = payments(20_000), tickets(20_000)
    unsure = {"min_probability": 0.9}, {"min_probability": None}
    with_cards = [(x | {"card": row % 997}, y) for row, (x, y) in enumerate(fraud)]
    blend = FRAUD | {"use": "blend", "fields": {"card": "entity", "shop": "entity"}}
    jobs = [
        ("payments", FRAUD, fraud, _flagging(0.01)),
        ("payments, by a blend with two entities", blend, with_cards, _flagging(0.02)),
        ("payments", FRAUD, fraud, _flagging(0.5)),
        ("tickets of 77 kinds", {"multiclass": True}, support, unsure),
    ]
    for store, server, processes in _servers(folder):
        for title, settings, stream, ways in jobs:
            _teach(server, "m", settings, stream[:10_000])
            xs = [x for x, _ in stream[10_000:]]
            plain, listing = _race(server, processes, "m", xs, *ways)
            said = _send(server, "POST", "m/predict", [{"x": x} for x in xs]).json()
            share = sum(reply.get("unsure", reply["label"]) for reply in said) / len(said)
            figures = f"{share:.0%}", f"{plain:.0f}", f"{listing:.0f}", f"{1 - plain / listing:.0%}"
            yield store, title, *figures
            _send(server, "DELETE", "m")


def scale(folder, data):
    """A tenth of the ids are flagged, and each card has about a hundred of the million."""
    stream = [(x | {"card": f"c{row}x"}, y) for row, (x, y) in enumerate(payments(10_000))]
    xs = [x for x, _ in stream]
    for store, server, processes in _servers(folder):
        _teach(server, "other", {}, stream[:10])
        _teach(server, "m", FRAUD | {"fields": {"card": "entity"}, "flag_share": 0.1}, stream)
        waiting = 0
        for size in SIZES:
            while waiting < size:
                _ask(server, "m", xs[: size - waiting])
                waiting += len(xs[: size - waiting])
            page = median(_seconds(server, "m/decisions?waiting=true&limit=50") for _ in range(99))
            lost = "-"
            if size == SIZES[-1]:
                plain, listing = _race(server, processes, "m", xs, *_flagging(0.01))
                lost = f"{1 - plain / listing:.0%}"
            card = f"m/entities/card/c{size % 999}x"
            forget, during = _beside_others(server, _seconds, server, card, "DELETE")
            _, after = _beside_others(server, time.sleep, forget)
            slowest = f"{1e3 * during:.0f}", f"{1e3 * after:.0f}"
            yield store, f"{size:,}", f"{1e3 * page:.1f}", lost, f"{forget:.1f}", *slowest


def _seconds(server, path, method="GET", body=None):
    started = time.perf_counter()
    _send(server, method, path, body)
    return time.perf_counter() - started


def _beside_others(server, *work):
    slowest = 0.0
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(*work)
        while not job.done():
            for name in "m", "other":
                body = {"id": f"tx-{next(_ids)}", "x": {"amount": 1}}
                slowest = max(slowest, _seconds(server, f"{name}/predict", "POST", body))
    return job.result(), slowest
