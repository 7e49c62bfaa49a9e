"""What must not grow: time with features, and memory, store and restart time with samples."""

import random
import subprocess
import time
from statistics import fmean

import msgspec

from benchmarks.speed.over_http import MODEL, durable_server
from benchmarks.speed.racing import WIDTH, medians, rate_of, samples
from pocketron import PocketPerceptron

MB = 1e6
BATCH = 2000


def rows(folder, data):
    yield _compare(
        "µs a sample, with 2,000 and 200,000 features known",
        *(1e6 / rate for rate in medians(_sparse(2000), _sparse(200_000), rounds=9)),
    )
    stream = samples(20 * BATCH)
    bodies = [_body(stream[start : start + BATCH]) for start in range(0, len(stream), BATCH)]
    yield from _ten_times_the_samples(folder / "numbers", "samples", lambda n: bodies[n % 20])
    yield from _ten_times_the_samples(folder / "ids", "ever-new categories", _new_categories)
    yield _many_models(folder / "models", bodies[0])


def _compare(what, small, large):
    return what, f"{small:,.1f}", f"{large:,.1f}", f"{large / small:.2f}"


def _sparse(features):
    """Each sample has words drawn evenly from all those known, the worst case for caches."""
    rng, model = random.Random(0), PocketPerceptron(fields={"text": "text"})
    words = [f"w{number:06}" for number in range(features)]
    for start in range(0, features, 100):
        model.learn_one({"text": " ".join(words[start : start + 100])}, rng.random() < 0.5)
    texts = [" ".join(rng.choices(words, k=WIDTH)) for _ in range(20_000)]
    stream = [({"text": text}, rng.random() < 0.5) for text in texts]

    def work():
        for x, y in stream:
            model.predict_one(x)
            model.learn_one(x, y)

    return rate_of(work, len(stream))


def _body(stream):
    return msgspec.json.encode([{"x": x, "y": y} for x, y in stream])


def _new_categories(number):
    ids = range(number * BATCH, (number + 1) * BATCH)
    return _body(({"id": f"user-{each:08}"}, each % 3 == 0) for each in ids)


def resident_mb(server):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(server.process.pid)])) / 977


def _stored_mb(redis):
    return (
        sum(redis.client.memory_usage(key, samples=0) or 0 for key in redis.client.keys("*")) / MB
    )


def _learn(server, body):
    server.http.post(f"{MODEL}/learn", content=body).raise_for_status()


def _ten_times_the_samples(folder, what, body):
    """All rise and fall with snapshots: sizes are recent peaks, and restarts a mean over time."""
    with durable_server(folder) as (server, redis):
        found, sent = [], 0
        for goal in (1_000_000, 10_000_000):
            memory, store, restarts = 0, 0, []
            while sent < goal:
                _learn(server, body(sent // BATCH))
                sent += BATCH
                if sent > goal - 500_000:
                    memory = max(memory, resident_mb(server))
                    store = max(store, _stored_mb(redis))
            for _ in range(7):
                restarts.append(_restart_seconds(server, sent))
                for _ in range(25):
                    _learn(server, body(sent // BATCH))
                    sent += BATCH
            found.append((memory, store, fmean(restarts)))
    measures = (
        "service's memory, MB",
        "its keys in Redis, MB",
        "seconds to restart after `kill -9`",
    )
    for measure, small, large in zip(measures, *found, strict=True):
        yield _compare(f"{measure}, at 1 and 10 million {what}", small, large)


def _restart_seconds(server, expected):
    started = time.perf_counter()
    assert server.restart().http.get(MODEL).json()["counters"]["samples"] == expected
    return time.perf_counter() - started


def _many_models(folder, body):
    with durable_server(folder) as (server, _):
        sizes = []
        for number in range(1000):
            server.http.post(f"{MODEL}{number}/learn", content=body).raise_for_status()
            if number in (0, 999):
                sizes.append(resident_mb(server))
        return _compare("service's memory, MB, with 1 and 1,000 live models", *sizes)
