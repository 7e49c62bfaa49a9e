"""Several workers on one store, and what survives `kill -9`."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.samples import mixed, trained
from tests.support.servers import patched, wait_until

M = "/v1/models/m"


def scrape(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}


def test_four_workers_and_sixteen_producers_agree(start_server, store_url):
    server = start_server(store=store_url, workers=4, store_timeout_seconds=30).wait_for_workers()
    # Each request takes a new connection, and so any of the workers.
    http = httpx.Client(base_url=server.url, timeout=60, headers={"connection": "close"})

    def produce(seed):
        placed = []
        for start, end in zip(range(0, 60, 4), range(4, 61, 4), strict=True):
            batch = mixed(60, seed)[start:end]
            acknowledged = http.post(f"{M}/learn", json=batch).json()["samples"]
            assert http.get(f"{M}/predict?x.amount=1").json()["samples"] >= acknowledged
            placed.append((acknowledged, batch))
        return placed

    with http, ThreadPoolExecutor(16) as pool:
        placed = sorted(each for batches in pool.map(produce, range(16)) for each in batches)
        exports = set(pool.map(lambda _: http.get(f"{M}/export").content, range(64)))
        scrapes = list(pool.map(lambda _: scrape(http), range(8)))

    assert [acknowledged for acknowledged, _ in placed] == list(range(4, 961, 4))
    model = trained(sample for _, batch in placed for sample in batch)
    assert exports == {model.export()}
    learn = "/v1/models/{name}/learn"
    for metrics in scrapes:
        assert metrics["pocketron_requests_total", learn, "200", "POST"] == 240
        assert metrics["pocketron_request_seconds_count", learn, "POST"] == 240
        assert metrics["pocketron_samples_learned_total",] == 960
        assert metrics["pocketron_model_samples_total", "m"] == 960
        assert metrics["pocketron_model_mistakes_total", "m"] == model.counters["mistakes"]
    assert server.stop() == 0


def test_learning_goes_on_after_the_service_is_killed(start_server, store_url):
    server, samples = start_server(store=store_url, store_timeout_seconds=30), mixed(24_000)
    for start in range(0, 24_000, 2000):  # enough for a few snapshots
        server.http.post(f"{M}/learn", json=samples[start : start + 2000]).raise_for_status()
        if start in (2000, 16_000):
            server.restart()
    assert server.http.get(f"{M}/export").content == trained(samples).export()


def test_learning_goes_on_after_redis_is_killed_and_redis_cli_shows_it(start_server, start_redis):
    redis, samples = start_redis(), mixed(200)
    server = start_server(store=redis.url)
    server.http.post(f"{M}/learn", json=samples[:100])
    server.kill()
    redis.restart()
    server.start()
    server.http.post(f"{M}/learn", json=samples[100:])
    model = trained(samples)
    assert server.http.get(f"{M}/export").content == model.export()

    wait_until(lambda: redis.client.hget("pocketron:{m}:summary", "samples") == b"200")
    page = (Path(__file__).parents[2] / "docs" / "formats.md").read_text()
    commands = re.findall(r"^redis-cli (HM?GET .*)$", page.replace("{mail}", "{m}"), re.MULTILINE)
    shown = "".join(
        subprocess.check_output(f"redis-cli -p {redis.port} {command}", shell=True, text=True)
        for command in commands
    )
    expected = [*model.counters.values(), model.pocket_bias, model.pocket_weights]
    assert list(map(json.loads, shown.splitlines())) == expected
    ranges = json.loads(redis.client.hget("pocketron:{m}:summary", "ranges"))
    assert ranges == {name: [*ends] for name, ends in model.ranges.items()} != {}


def test_a_deleted_model_leaves_only_a_mark_that_expires(start_server, start_redis):
    redis = start_redis()
    server = start_server(store=redis.url)
    server.http.post(f"{M}/learn", json=mixed(9), headers={"Idempotency-Key": "k"})
    server.http.post(f"{M}/predict", json={"id": "i", "x": {}})
    assert len(redis.client.keys()) == 7
    server.http.delete(M)
    server.http.get("/readyz")
    server.stop()
    assert redis.client.keys() == [mark := b"pocketron:{m}:generation"]
    assert 0 < redis.client.ttl(mark) <= 30 * 86_400


def test_a_worker_stops_even_if_a_chore_misses_its_cancellation(start_server):
    deaf = """
import asyncio, contextlib
from pocketron.runtime.feedback.expiry import Expiry
async def run(_):
    for _ in range(3):
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(1000)
    await asyncio.sleep(1000)
Expiry.run = run
"""
    assert start_server(command=patched(deaf)).stop() == 0
