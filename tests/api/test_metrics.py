"""What `/metrics` says. test_workers.py checks its totals under several workers."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.samples import mixed
from tests.support.servers import wait_until

M = "/v1/models/m"


def scrape(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {
        (sample.name.removeprefix("pocketron_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_requests_count_by_route_pattern_so_that_callers_cannot_add_series(open_app):
    http = open_app()
    for path in ("/v1/models/stray-1", "/v1/models/stray-2?fields=1", "/stray"):
        http.get(path)
    metrics = scrape(http)
    assert metrics["requests_total", "/v1/models/{name}", "404", "GET"] == 2
    assert metrics["request_seconds_count", "/v1/models/{name}", "GET"] == 2
    assert "stray" not in str(metrics)


def test_a_models_figures_equal_its_state_and_go_with_it(http):
    http.post(f"{M}/learn", json=mixed(200))
    state, metrics = http.get(M).json(), scrape(http)
    served, baselines = state["metrics"]["served"], state["metrics"]["baselines"].values()
    assert {key[0]: value for key, value in metrics.items() if key[1:] == ("m",)} == {
        "model_up": 1,
        "model_samples_total": 200,
        "model_mistakes_total": state["counters"]["mistakes"],
        "model_errors_total": served["errors"],
        "model_recent_accuracy": served["recent_accuracy"],
        "model_recent_baseline": max(each["recent_accuracy"] for each in baselines),
        **{f"model_{name}": served[name] for name in ("log_loss", "recent_log_loss", "auc")},
        "model_average_precision": served["average_precision"],
        "model_recent_flagged": served["recent_flagged"],
        "model_pending_ids": 0,
        "model_pending_bytes": 0,
        "model_pending_room_bytes": http.get(f"{M}/pending").json()["room_bytes"],
        "model_pending_oldest_seconds": 0,
        "model_expired_ids_total": 0,
    }
    http.delete(M)
    assert [key for key in scrape(http) if "m" in key] == []


def test_a_paused_store_shows_as_a_queue_and_a_dead_one_as_errors(start_server, start_redis):
    redis = start_redis()
    server = start_server(store=redis.url, store_timeout_seconds=1)
    wait_until(lambda: server.http.post(f"{M}/learn", json=mixed(5)).is_success)
    metrics = scrape(server.http)
    assert metrics["store_seconds_count", "exchange"] > 0
    assert metrics["store_seconds_sum", "exchange"] > 0

    def is_queueing():
        for _ in range(4):
            pool.submit(server.http.post, f"{M}/learn", json=mixed(1))
        return scrape(server.http)["queue_depth",] > 0

    redis.signal(signal.SIGSTOP)
    with ThreadPoolExecutor(16) as pool:
        wait_until(is_queueing, what="a queue")
        redis.kill()
    metrics = scrape(server.http)
    assert metrics["store_up",] == 0
    assert metrics["store_errors_total",] > 0

    redis.start()
    wait_until(lambda: scrape(server.http)["store_up",] == 1)
    wait_until(lambda: scrape(server.http)["queue_depth",] == 0)


def test_the_manual_and_its_alerts_name_exactly_the_metrics_served(open_app):
    http = open_app()
    http.post(f"{M}/learn", json=mixed(5))
    served = re.findall(r"^# TYPE (\w+)(?<!_created) ", http.get("/metrics").text, re.MULTILINE)
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    assert set(re.findall(r"pocketron_\w+", manual)) == set(served)
