"""Producers that retry with keys, and the record of what they were told."""

import json
import random
import threading
import time
from collections import Counter
from functools import partial
from itertools import count
from typing import NamedTuple

import httpx

# With these names, a cluster of three shards holds one model on each.
MODELS = {
    "binary": {"fields": {"padding": "ignore"}},
    "words": {"use": "blend", "multiclass": True, "fields": {"padding": "ignore", "note": "text"}},
    "numbers": {"rule": "passive-aggressive", "fields": {"padding": "ignore"}},
}
MARKER = b"height"  # every sample has this field, so a proxy can tell a request that holds one
_WORDS = [f"word{number}" for number in range(60)]
_PATIENCE_SECONDS = 120


class Request(NamedTuple):
    """Its samples follow from its key, so that a long run need not keep them."""

    model: str
    key: str
    size: int

    def samples(self):
        rng = random.Random(self.key)
        return [_sample(self.model, rng) for _ in range(self.size)]

    def body(self, padding=0):
        samples = self.samples()
        if padding:
            samples[0]["x"]["padding"] = " " * padding
        return json.dumps(samples).encode()


def _sample(model, rng):
    """Labels are noisy, so that learning never settles and the order always matters."""
    x = {"height": rng.gauss(170, 10), "width": rng.gauss(0, 1)}
    score = (x["height"] - 170) / 10 + x["width"] + rng.gauss(0, 0.7)
    if model == "words":
        x["note"] = " ".join(rng.sample(_WORDS, 3))
        return {"x": x, "y": "low" if score < -1 else "high" if score > 1 else "middle"}
    if model == "binary" and rng.random() < 0.8:
        x["colour"] = rng.choice(_WORDS)
    return {"x": x, "y": score > 0}


class Traffic:
    def __init__(self, urls, seed, check_reads):
        self.acknowledged = []  # each request with the `samples` of its reply
        self.counts = Counter()
        self.problems = []
        self._urls = urls
        self._seed = seed
        self._check_reads = check_reads
        self._keys = count()
        self._lock = threading.Lock()
        self._ending = threading.Event()
        self._http = httpx.Client(timeout=10, trust_env=False)
        self._producers = []

    def start(self, producers, others=()):
        """Each of the `others` has its `step` called again and again."""
        self.others = others
        rngs = (random.Random(f"{self._seed}-producer-{number}") for number in range(producers))
        for step in [*(partial(self._produce, rng) for rng in rngs), *(it.step for it in others)]:
            self._producers.append(threading.Thread(target=self._repeat, args=[step], daemon=True))
            self._producers[-1].start()

    def finish(self):
        """Each producer sees its last request through, so that no outcome stays unknown."""
        self._ending.set()
        for producer in self._producers:
            producer.join()
        self._http.close()

    def abandon(self):
        self._ending.set()
        self._http.close()

    def new_request(self, rng):
        size = rng.choice([1, 1, 1, 2, 5, 20, 60])
        return Request(rng.choice(list(MODELS)), f"{self._seed}-{next(self._keys)}", size)

    def deliver(self, request, rng, padding=0):
        """Send it to one replica after another, with the same key, until one answers 200."""
        body, headers = request.body(padding), {"Idempotency-Key": request.key}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            url = f"{rng.choice(self._urls)}/v1/models/{request.model}/learn"
            try:
                reply = self._http.post(url, content=body, headers=headers)
            except httpx.TransportError:
                self._count(unanswered=1)
            else:
                if reply.status_code == 200:
                    return self._record(request, reply.json())
                assert reply.status_code in (429, 503), f"learn gave {reply.text}"
                self._count(refused=1)
            time.sleep(0.05)
        raise AssertionError(f"no replica took a request within {_PATIENCE_SECONDS} s")

    def _record(self, request, reply):
        assert reply["learned"] == (0 if reply["duplicate"] else request.size), reply
        self.acknowledged.append((request, reply["samples"]))
        self._count(requests=1, samples=request.size, duplicates=reply["duplicate"])
        return reply["samples"]

    def _count(self, **amounts):
        with self._lock:
            self.counts.update(amounts)

    def _repeat(self, step):
        try:
            while not self._ending.is_set():
                step()
        except Exception as error:
            self.problems.append(f"a producer stopped: {error!r}")

    def _produce(self, rng):
        request = self.new_request(rng)
        samples = self.deliver(request, rng)
        if rng.random() < 0.2:
            self._predict(request.model, samples, rng)

    def _predict(self, model, acknowledged, rng):
        url = f"{rng.choice(self._urls)}/v1/models/{model}/predict?x.width=1"
        try:
            reply = self._http.get(url)
        except httpx.TransportError:
            return
        if reply.status_code != 503:  # a worker that has just started has nothing in memory
            assert reply.status_code == 200, f"predict gave {reply.text}"
            prediction = reply.json()
            self._count(predictions=1, stale=prediction["stale"])
            if self._check_reads and not prediction["stale"]:
                assert prediction["samples"] >= acknowledged, "a fresh prediction lacks samples"
