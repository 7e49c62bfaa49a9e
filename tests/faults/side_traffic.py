"""More traffic, each kind with a model of its own: changes, late labels, choices and a stream."""

import copy
import json
import math
import random
import time
from contextlib import suppress
from itertools import count

import httpx

from pocketron import PocketPerceptron
from pocketron.runtime.feedback.choosing import FIRST_SETTINGS
from tests.faults.checker import as_in_the_class
from tests.faults.traffic import Request
from tests.support.servers import POCKETRON, Process, RedisServer, clean_environment, wait_until


class _Caller:
    def __init__(self, urls, seed):
        self._urls, self.rng = urls, random.Random(f"{seed}-{self.model}")
        self._http = httpx.Client(timeout=10, trust_env=False)

    def start(self, deployment):
        """For processes of its own."""

    def once(self, method, path="", **request):
        """The reply, or None if it is not known what came of the request."""
        url = f"{self.rng.choice(self._urls)}/v1/models/{self.model}{path}"
        try:
            reply = self._http.request(method, url, **request)
        except httpx.TransportError:
            return None
        assert reply.status_code != 500, reply.text
        return None if reply.status_code in (429, 503) else reply

    def insist(self, method, path="", **request):
        return wait_until(lambda: self.once(method, path, **request), 120).raise_for_status().json()

    def take_all_turns(self):
        """Once one id's wait ends, so does that of every id which is as old."""
        self.insist("PATCH", json={"pending_seconds": 1})
        self.step()
        with suppress(AssertionError):  # its counts will show it
            wait_until(lambda: not self.insist("GET", "/pending")["before_turn"], 60)
        time.sleep(1)  # for any that would be learned again


class Changer(_Caller):
    """Sends samples one request at a time, so that their order is known, and changes between.

    A change is never repeated. The model's history says whether and where it took effect.
    """

    model, settings = "changing", {}

    def __init__(self, urls, seed):
        super().__init__(urls, seed)
        self._requests, self._checkpoints, self._changes, self._numbers = [], [], {}, count()
        self._unsure, self._undone = set(), 0

    def step(self):
        request = Request("binary", f"changing-{next(self._numbers)}", self.rng.choice([1, 30]))
        self.insist(
            "POST", "/learn", content=request.body(), headers={"Idempotency-Key": request.key}
        )
        self._requests.append(request)
        reply = None
        match self.rng.randrange(8):
            case 0:
                reply = self.once("PATCH", json={"learning_rate": self.rng.choice([0.5, 2.0])})
            case 1:
                reply = self.once("PUT", f"/checkpoints/{request.key}")
                self._checkpoints += [request.key] if reply and reply.is_success else []
                if len(self._checkpoints) > 3:
                    self.once("DELETE", f"/checkpoints/{self._checkpoints.pop(0)}")
            case 2 if self._checkpoints:
                reply = self.once(
                    "POST", "/rollback", json={"checkpoint": self.rng.choice(self._checkpoints)}
                )
            case 3:
                reply = self.once("PUT", "/challenger", json={"use": "blend"})
            case 4:
                promote = "POST", "/challenger/promote?force=true"
                reply = self.once(*self.rng.choice([promote, ("DELETE", "/challenger")]))
        self._read_changes(acknowledged=bool(reply and reply.is_success))

    def _read_changes(self, acknowledged=False):
        """A change that was never acknowledged may be seen, and then go with its primary."""
        listed = {json.dumps(it): it for it in self.insist("GET", "/history")["changes"]}
        since = min((it["time"] for it in listed.values()), default="")
        for key in self._unsure - listed.keys():
            if self._changes[key]["time"] > since:
                del self._changes[key]
                self._undone += 1
        self._unsure |= listed.keys() - self._changes.keys()
        self._unsure &= set() if acknowledged else listed.keys()
        self._changes |= listed

    def check(self, exports):
        self._read_changes()
        model, rival, saved, changes = PocketPerceptron(), None, {}, [*self._changes.values()]
        for request in [*self._requests, None]:
            while changes and changes[0]["samples"] == model.counters["samples"]:
                _, _, kind, detail, *_ = changes.pop(0).values()
                if kind == "settings":
                    model.learning_rate = float(detail.partition("=")[2])
                elif kind == "checkpoint":
                    saved[detail] = copy.deepcopy(model)
                elif kind == "rollback":
                    model = copy.deepcopy(saved[detail])
                elif kind == "promotion":
                    model, rival = rival, model
                else:
                    rival = (
                        (rival or PocketPerceptron(use="blend")) if kind == "challenger" else None
                    )
            for sample in request.samples() if request else ():
                for each in filter(None, (model, rival)):
                    each.learn_one(**sample)
        expected = as_in_the_class(model.export())
        same = not changes and all(as_in_the_class(it) == expected for it in exports().values())
        return (
            [] if same else ["changing: a worker differs from the model rebuilt with its changes"]
        )

    @property
    def counts(self):
        return {"changes": len(self._changes), "unacknowledged changes undone": self._undone}


class Labeller(_Caller):
    """Predicts with ids, labels some just as their time runs out, and takes some labels back."""

    model = "expiring"
    settings = {  # noqa: RUF012
        "pending_seconds": 0.3,
        "classes": [0, 1],
        "default_label": 0,
        "fields": {"id": "category"},
    }

    def __init__(self, urls, seed):
        super().__init__(urls, seed)
        self._ids = self._turned_away = 0

    def start(self, deployment):
        self._deployment = deployment

    def step(self):
        ids, began = range(self._ids, self._ids + 20), time.monotonic()
        self.insist("POST", "/predict", json=[{"id": i, "x": {"id": i}} for i in ids])
        self._ids = ids.stop
        time.sleep(self.rng.uniform(0.2, 0.6))
        self.insist("POST", "/learn", json=[{"id": i, "y": 1} for i in ids[:15]])
        corrections = [{"id": i, "y": 0, "correct": True} for i in ids[:9]]
        unknown = self.insist("POST", "/learn", json=corrections).get("unknown_ids", ())
        if self._deployment.full_until > began:  # a full store forgets labelled ids, and says so
            self._turned_away += len(unknown)

    def check(self, exports):
        with suppress(AssertionError):  # reported below, beside the other problems
            wait_until(lambda: self.insist("GET")["counters"]["samples"] >= self._ids, 60)
        time.sleep(1)  # for any that would be learned again
        export, *others = {*exports().values()}
        state = self.insist("GET")
        negatives, positives = _by_label(state)
        # An earlier try of a correction that was turned away may have been learned.
        is_whole = 0 <= positives - self._ids // 20 * 6 <= self._turned_away
        most = [1 + (number % 20 < 15) + (number % 20 < 9) for number in range(self._ids)]
        found = {
            "the workers disagree": others,
            "an id was lost, or learned too often": not _is_learned_within(export, most),
            "an id was not counted exactly once": state["counters"]["samples"] != self._ids,
            "a label was lost or doubled": not is_whole or negatives + positives != self._ids,
        }
        return [f"expiring: {problem}" for problem, is_so in found.items() if is_so]

    @property
    def counts(self):
        return {"ids": self._ids, "corrections that a full store turned away": self._turned_away}


class Reporter(_Caller):
    """Predicts with ids whose turns come with the traffic, and reports some, soon or too late."""

    model = "turns"
    settings = {"classes": [0, 1], "default_label": 0, "fields": {"id": "category"}}  # noqa: RUF012

    def __init__(self, urls, seed):
        super().__init__(urls, seed)
        self._ids = self._turns = 0
        self._reported = set()

    def step(self):
        ids = range(self._ids, self._ids + 20)
        self.insist("POST", "/predict", json=[{"id": i, "x": {"id": i}} for i in ids])
        self._ids = ids.stop
        reports = self.rng.sample(range(self._ids)[-100:], 5)
        self.insist("POST", "/learn", json=[{"id": i, "y": 1} for i in reports])
        self._reported.update(reports)
        time.sleep(0.1)

    def check(self, exports):
        self._turns = self._ids - self.insist("GET", "/pending")["before_turn"]
        self.take_all_turns()
        export, *others = {*exports().values()}
        most = [1 + (number in self._reported) for number in range(self._ids)]
        labels = [self._ids - len(self._reported), len(self._reported)]
        found = {
            "the workers disagree": others,
            "a turn was lost or taken twice": not _is_learned_within(export, most),
            "a report was lost or doubled": _by_label(self.insist("GET")) != labels,
        }
        return [f"turns: {problem}" for problem, is_so in found.items() if is_so]

    @property
    def counts(self):
        return {"turns": self._turns}


def _is_learned_within(export, most):
    """Whether each id was learned, and no more than so often. A correction is one more sample."""
    document = json.loads(export)
    names, counts = document["features"]["names"], document["arrays"]["scaler"]["count"]
    sightings = dict(zip(names, counts[1:], strict=True))
    return all(1 <= sightings.get(f"id={number}", 0) <= limit for number, limit in enumerate(most))


def _by_label(state):
    return [each["samples"] for each in state["metrics"]["served"]["classes"]]


class Chooser(_Caller):
    """Asks for each choice twice, and reports a click on some. Each user comes three times."""

    model, settings = "choosing", FIRST_SETTINGS | {"fields": {"user": "entity"}}

    def __init__(self, urls, seed):
        super().__init__(urls, seed)
        self._visits = self._changed = 0

    def step(self):
        ids, options = range(self._visits, self._visits + 10), [{"offer": it} for it in "abcde"]
        visits = [{"id": i, "x": {"user": i // 3, "age": i % 7}, "options": options} for i in ids]
        chosen, self._visits = self.insist("POST", "/choose", json=visits), ids.stop
        self.insist("POST", "/learn", json=[{"id": i, "y": True} for i in ids[:2]])
        time.sleep(0.2)
        self._changed += self.insist("POST", "/choose", json=visits) != chosen

    def check(self, exports):
        self.take_all_turns()
        state, clicks = self.insist("GET"), self._visits // 5
        found = {
            "the workers disagree": len({*exports().values()}) > 1,
            "a choice changed on a retry": self._changed,
            "a choice was lost or doubled": state["choices"]["count"] != self._visits,
            "an event was lost or doubled": self._events() != [3] * min(self._visits // 3, 50),
            "a click was lost or doubled": _by_label(state) != [self._visits - clicks, clicks],
        }
        return [f"choosing: {problem}" for problem, is_so in found.items() if is_so]

    def _events(self):
        """In the histories of the latest users."""
        users = range(self._visits // 3)[-50:]
        model = PocketPerceptron.from_export(json.dumps(self.insist("GET", "/export")))
        seen = []
        for x in model._described([{"user": user} for user in users]):
            model._model.read(x)
            seen.append(model._model.features.reader.field("user.seen").number)
        return [round(math.expm1(logarithm)) for logarithm in seen]

    @property
    def counts(self):
        return {"choices": self._visits}


class Streamer(_Caller):
    """Adds records to a Redis Stream, which two consumers teach to one model."""

    model = "streamed"
    settings = {"use": "blend", "neighbors": 50}  # noqa: RUF012

    def start(self, deployment):
        self._watched = deployment.watched  # then the stream fails over with the store
        self._source = self._watched or deployment.enter_context(
            RedisServer(deployment.folder / "source")
        )
        self._samples, self._consumers = [], []
        for number, url in enumerate((self._urls * 2)[:2]):
            source = self._source.url, "--stream", "events", "--label", "y", "--url", url
            command = [*POCKETRON, "consume", self.model, *source]
            consumer = Process(
                command, deployment.folder / f"consumer-{number}", clean_environment()
            )
            deployment.callback(consumer.launch().kill)
            self._consumers.append(consumer)

    def kill_one(self, rng):
        consumer = rng.choice(self._consumers)
        assert consumer.process.poll() is None, f"a consumer ended:\n{consumer.output[-2000:]}"
        consumer.kill()
        consumer.launch()

    def step(self):
        for sample in Request("numbers", f"streamed-{len(self._samples)}", 10).samples():
            sample["y"] = "high" if sample["y"] else "low"
            self._add(sample["x"] | {"y": sample["y"]})
            self._samples.append(sample)
        time.sleep(0.2)

    def _add(self, record):
        if self._watched is None:
            self._source.client.xadd("events", record)
            return
        number = f"{len(self._samples) + 1}-0"

        def is_on_every_node():
            primary, *replicas = self._watched.in_step()
            if not primary.client.xrange("events", number):
                primary.client.xadd("events", record, number)
            return all(each.client.xrange("events", number) for each in replicas)

        with self._watched.steady:  # so that no failover takes a record from the stream itself
            wait_until(is_on_every_node, 120, "a record to be added")

    def check(self, exports):
        size = len(self._samples)
        wait_until(lambda: self.insist("GET")["counters"]["samples"] >= size, 120, "the consumers")
        time.sleep(1)  # for any that would be learned again
        model = PocketPerceptron(**self.settings)
        for sample in self._samples:
            model.learn_one(**sample)
        expected = as_in_the_class(model.export())
        found = {*exports().values()}
        same = len(found) == 1 and as_in_the_class(found.pop()) == expected
        return [] if same else ["streamed: a worker differs from the model rebuilt from the stream"]

    @property
    def counts(self):
        return {"records": len(self._samples)}
