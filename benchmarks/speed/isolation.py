"""While one model does something large, how a small one on the same worker and store fares."""

import asyncio
import json
import socket
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import count, product
from multiprocessing import get_context

import numpy as np

from benchmarks.speed.growth import resident_mb
from pocketron import PocketPerceptron
from tests.support.servers import RedisServer, Server, wait_until

HEADER = ["Store", "Job", "Seconds", "Refused or stale", "p99, ms", "Times the usual", "Worst, ms"]
RATE = 200  # requests a second to the small model, whether or not the last has been answered
LARGE, SMALL = "/v1/models/large", "/v1/models/small"
CLASSES, FEATURES, IDS = 32, 130_000, 900_000


def rows(folder, data):
    (folder / "export").write_bytes(_large_model().export())
    for kind in ("Redis", "SQLite"):
        with ExitStack() as stack:
            redis = stack.enter_context(RedisServer(folder / "redis")) if kind == "Redis" else None
            settings = {"checkpoint_bytes": 2**30, "checkpoints": 0, "pending_bytes": 2**30}
            settings |= {"log_level": "debug"} | ({"store": redis.url} if redis else {})
            server = stack.enter_context(Server(folder / kind, **settings))
            # Another process, so that this one's large requests do not delay its clock.
            pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            jobs, usual = Jobs(server, redis, (folder / "export").read_bytes()), None
            for name, job in jobs.all():
                seconds, faults, delays = _during(job, pool, server.port, folder / "done")
                p99 = np.percentile(delays, 99)
                usual = usual or p99
                figures = f"{p99:.1f}", f"{p99 / usual:.1f}", f"{max(delays):.0f}"
                yield kind, name, f"{seconds:.0f}", f"{faults} of {len(delays):,}", *figures


def _large_model():
    model = PocketPerceptron(multiclass=True, classes=[*range(CLASSES)], max_features=FEATURES)
    with warnings.catch_warnings(action="ignore"):  # that it is full, which is the point
        for start in range(0, FEATURES, 100):
            tags = [f"t{n}" for n in range(start, start + 100)]
            model.learn_one({"tag": tags}, start // 100 % CLASSES)
    return model


class Jobs:
    def __init__(self, server, redis, export):
        self._server, self._redis, self._export = server, redis, export
        self._http = server.http
        self._ask("POST", f"{SMALL}/learn", json={"x": {"a": 1}, "y": 1})

    def all(self):
        """Code between the jobs prepares the next, and is not measured."""
        yield "none: the usual", lambda: time.sleep(20)
        yield f"import {len(self._export) / 1e6:.0f} MB", self._import
        size = self._ask("PUT", f"{LARGE}/checkpoints/first").json()["bytes"] / 1e6
        yield f"checkpoint of {size:.0f} MB", lambda: self._ask("PUT", f"{LARGE}/checkpoints/first")
        yield "snapshot", lambda: self._swell_until("snapshot saved")
        yield (
            "rollback",
            lambda: self._ask("POST", f"{LARGE}/rollback", json={"checkpoint": "first"}),
        )
        yield "export", lambda: self._ask("GET", f"{LARGE}/export")
        yield "8 stalled readers of the export", self._stall_readers
        if self._redis:
            yield "snapshot that does not fit", self._fail_to_snapshot
            self._redis.client.config_set("maxmemory", 0)
        self._ask("DELETE", LARGE)
        self._ask("PUT", LARGE, json={"use": "blend", "multiclass": True})
        self._learn_many_labels(1)
        yield "small bodies to a blend of 200 labels", self._learn_many_labels
        yield "4,096 requests with no body", self._send_no_bodies
        self._ask("DELETE", LARGE)
        self._ask("PUT", LARGE)
        for start in range(0, IDS, 5000):
            asked = [{"id": f"{hash(str(n)):x}", "x": {"a": n}} for n in range(start, start + 5000)]
            self._ask("POST", f"{LARGE}/predict", json=asked)
        yield f"delete with {IDS:,} pending ids", self._delete

    def _ask(self, method, path, **request):
        return self._http.request(method, path, timeout=300, **request).raise_for_status()

    def _import(self):
        self._ask("PUT", f"{LARGE}/import", content=self._export)
        self._ask("PATCH", LARGE, json={"fields": {"padding": "ignore"}})  # which loads it

    def _swell_until(self, event, before_each=lambda: None):
        event += '  model="large"'
        before, body = self._server.output.count(event), {"x": {"padding": " " * 500_000}, "y": 0}
        while self._server.output.count(event) == before:
            before_each()
            self._ask("POST", f"{LARGE}/learn", json=body)
            time.sleep(0.02)

    def _fail_to_snapshot(self):
        def leave_room_for_the_log_only():
            redis = self._redis.client
            redis.config_set("maxmemory", redis.info()["used_memory"] + 2**27)

        self._swell_until("snapshot failed", leave_room_for_the_log_only)
        time.sleep(12)

    def _stall_readers(self):
        before = resident_mb(self._server)
        with self._connections(8, f"GET {LARGE}/export HTTP/1.1\r\nHost: localhost\r\n\r\n"):
            time.sleep(20)
            print(f"(they hold {resident_mb(self._server) - before:.0f} MB)")
        self._ask("GET", f"{LARGE}/export")

    def _send_no_bodies(self):
        head = f"POST {LARGE}/learn HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        with self._connections(4096, head):
            time.sleep(10)

    def _connections(self, number, head):
        stack = ExitStack()
        for _ in range(number):
            place = "127.0.0.1", self._server.port
            stack.enter_context(socket.create_connection(place)).sendall(head.encode())
            time.sleep(0.001)
        return stack

    def _learn_many_labels(self, requests=40):
        body = [
            {"x": [a, b], "y": 20 * a + b} for a, b, _ in product(range(10), range(20), range(5))
        ]
        for _ in range(requests):
            self._ask("POST", f"{LARGE}/learn", json=body)

    def _delete(self):
        self._ask("DELETE", LARGE)
        time.sleep(10)
        self._ask("PUT", LARGE)


def _during(job, pool, port, done):
    done.touch()
    measured = pool.submit(_measure, port, done)
    wait_until(lambda: not done.exists())
    started = time.monotonic()
    job()
    seconds = time.monotonic() - started
    done.touch()
    return seconds, *measured.result()


def _measure(port, done):
    return asyncio.run(_steady_traffic(port, done))


async def _steady_traffic(port, done):
    """Learns and predictions by turns. Each is timed from when it was due."""
    sample = json.dumps({"x": {"a": 1}, "y": 1})
    requests = [
        f"POST {SMALL}/learn HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {len(sample)}\r\n\r\n{sample}",
        f"GET {SMALL}/predict?x.a=1 HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ]
    idle, delays, faults = [], [], 0

    async def ask(request, due):
        nonlocal faults
        reader, writer = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        writer.write(request.encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        delays.append(1000 * (time.monotonic() - due))
        faults += not head.startswith(b"HTTP/1.1 200") or b'"stale":true' in body
        idle.append((reader, writer))

    done.unlink()
    started = time.monotonic()
    async with asyncio.TaskGroup() as group:
        for number in count():
            due = started + number / RATE
            await asyncio.sleep(due - time.monotonic())
            if done.exists():
                break
            group.create_task(ask(requests[number % 2], due))
    for _, writer in idle:
        writer.close()
    return faults, delays
