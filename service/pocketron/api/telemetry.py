"""Prometheus metrics. Under several workers, each writes to files that a scrape adds up."""

import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, cast

from msgspec.structs import asdict
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from pocketron.api import metrics_folder
from pocketron.errors import UnavailableError
from pocketron.runtime.events import log_event
from pocketron.runtime.feedback.late_labels import PendingIds
from pocketron.runtime.summaries import Overview
from pocketron.store.contract import Store

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_QUIET_SECONDS = 5.0  # a store that has not failed for this long is called back
_MODEL_FIGURES = (
    ("up", GaugeMetricFamily, "Whether the model can be read and described."),
    ("samples", CounterMetricFamily, "Samples learned."),
    ("mistakes", CounterMetricFamily, "Mistakes of the current weights."),
    ("errors", CounterMetricFamily, "Wrong labels served."),
    ("recent_accuracy", GaugeMetricFamily, "Served accuracy, last 500 samples or so."),
    ("recent_baseline", GaugeMetricFamily, "The same for the better baseline."),
    ("log_loss", GaugeMetricFamily, "Of the probabilities served."),
    ("recent_log_loss", GaugeMetricFamily, "The same, last 5,000 samples or so."),
    ("auc", GaugeMetricFamily, "Area under the ROC curve, for two labels."),
    ("average_precision", GaugeMetricFamily, "For two labels."),
    ("recent_flagged", GaugeMetricFamily, "Of the last 2,000 or so, labelled or not."),
    ("choices", CounterMetricFamily, "Choices made."),
    ("choice_rate", GaugeMetricFamily, "Of the positive label, among those chosen."),
    ("choice_rate_at_random", GaugeMetricFamily, "The same, estimated for random ones."),
    ("choice_explored", GaugeMetricFamily, "The share that was not the best option."),
    ("pending_ids", GaugeMetricFamily, "Ids that wait for their labels."),
    ("pending_oldest_seconds", GaugeMetricFamily, "The longest wait."),
    ("pending_bytes", GaugeMetricFamily, "The room that they take."),
    ("pending_room_bytes", GaugeMetricFamily, "The room that they have."),
    ("expired_ids", CounterMetricFamily, "Ids whose label did not come in time."),
)


class Telemetry:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        named: dict[str, Any] = {"namespace": "pocketron", "registry": registry}
        timed: dict[str, Any] = {"buckets": _BUCKETS, **named}
        live: dict[str, Any] = {"multiprocess_mode": "livesum", **named}
        self._requests = Counter("requests", "Requests.", ["method", "route", "status"], **named)
        self._latency = Histogram("request_seconds", "Time to reply.", ["method", "route"], **timed)
        self._learned = Counter("samples_learned", "Samples acknowledged as learned.", **named)
        self.store_latency = Histogram("store_seconds", "Time in the store.", ["call"], **timed)
        self.store_errors = Counter("store_errors", "Calls that the store failed.", **named)
        self.queue_depth = Gauge("queue_depth", "Requests waiting for their model's turn.", **live)
        self.models_in_memory = Gauge("models_in_memory", "Summed over the workers.", **live)
        self._by_outcome: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}

    def note_request(self, method: str, route: str, status: int, seconds: float) -> None:
        if (series := self._by_outcome.get((method, route, status))) is None:
            series = (
                self._requests.labels(method, route, status),
                self._latency.labels(method, route),
            )
            self._by_outcome[method, route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def note_learned(self, samples: int) -> None:
        self._learned.inc(samples)

    def render(self, models: list[Overview] | None, pending: dict[str, PendingIds]) -> bytes:
        """`models` is None if the store is away."""
        registry = CollectorRegistry()
        if folder := os.environ.get(metrics_folder.VARIABLE):
            metrics_folder.forget_dead_workers(Path(folder))
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(self._registry)
        registry.register(_ModelCollector(models, pending))
        return generate_latest(registry)


class _ModelCollector(Collector):
    """Read from the store at each scrape, so the figures are the same on every worker."""

    def __init__(self, models: list[Overview] | None, pending: dict[str, PendingIds]) -> None:
        self._is_up = models is not None
        self._figures = {it.name: _figures(it, pending.get(it.name)) for it in models or ()}

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("pocketron_store_up", "Whether the store can be read.", self._is_up)
        for figure, kind, meaning in _MODEL_FIGURES:
            family = kind(f"pocketron_model_{figure}", meaning, labels=["model"])
            for model, own in self._figures.items():
                if (value := own.get(figure)) is not None:
                    family.add_metric([model], value)
            yield family


def _figures(model: Overview, ids: PendingIds | None) -> dict[str, Any]:
    if model.error and not model.totals:  # its counters are unknown, which is not zero
        return {"up": False}
    figures = asdict(model) | {"up": not model.error}
    figures.update(zip(("samples", "mistakes", "errors"), model.totals, strict=False))
    if model.choices:
        figures |= {f"choice_{name}": it for name, it in asdict(model.choices).items()}
        figures["choices"] = model.choices.count
    if ids:
        figures |= {f"pending_{name}": it or 0 for name, it in asdict(ids).items()}
        figures |= {"pending_ids": ids.waiting, "expired_ids": ids.expired}
    return figures


class _Meter:
    """Times calls to a store, and logs when it goes away and when it is back."""

    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        self._failed_at: float | None = None

    def wrap(self, method: Callable[..., Awaitable[Any]], name: str) -> Any:
        latency = self._telemetry.store_latency.labels(name)

        async def metered(*arguments: Any, **options: Any) -> Any:
            started = time.perf_counter()
            try:
                result = await method(*arguments, **options)
            except UnavailableError as error:
                self._telemetry.store_errors.inc()
                if self._failed_at is None:
                    log_event("store unavailable", logging.ERROR, detail=error.detail)
                self._failed_at = time.perf_counter()
                raise
            finally:
                latency.observe(time.perf_counter() - started)
            if self._failed_at is not None and started - self._failed_at > _QUIET_SECONDS:
                self._failed_at = None
                log_event("store is back")
            return result

        return metered


class _Metered:
    """Stands for a store, or for one of its parts."""

    def __init__(self, inner: object, meter: _Meter) -> None:
        self._inner = inner
        self._meter = meter

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._inner, name)
        if callable(found):
            found = self._meter.wrap(found, name)
        elif not isinstance(found, str):
            found = _Metered(found, self._meter)
        setattr(self, name, found)
        return found


def metered(store: Store, telemetry: Telemetry) -> Store:
    return cast(Store, _Metered(store, _Meter(telemetry)))
