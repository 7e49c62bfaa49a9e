"""No order of ordinary requests breaks a model of any kind.

For a long run, set STATEFUL_RUNS to the number of runs for each kind, and STATEFUL_SEED to any
number. A failure prints its steps.
"""

import json
import os
import random

import pytest
from hypothesis import Phase, assume, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.workers import M, Workers

RUNS = int(os.environ.get("STATEFUL_RUNS", "1"))
SEED = os.environ.get("STATEFUL_SEED", "0")
STEPS = 14 if RUNS == 1 else 50

BOOLEANS, WORDS, MANY = [False, True], ["ok", "fraud"], ["ok", "fraud", "spam", "abuse"]
CARD = {"fields": {"card": "entity"}}
TEXTBOOK = {"scale": False, "use": "current", "initial_weights": {"amount": 0.5}}
KINDS = {
    "default": ({}, WORDS),
    "blend": ({"use": "blend", "neighbors": 20}, BOOLEANS),
    "textbook": (TEXTBOOK, [-1, 1]),
    "multiclass": ({"multiclass": True}, MANY),
    "default label": ({"default_label": "ok"}, WORDS),
    "entities": (CARD | {"default_label": False, "max_entities": 8}, BOOLEANS),
    "balanced": ({"class_weight": "balanced", "rule": "passive-aggressive"}, [0, 1]),
    "flag share": ({"flag_share": 0.1, "classes": WORDS, "default_label": "ok"}, WORDS),
    "few features": ({"max_features": 16, "use": "pocket", "fit_bias": False}, BOOLEANS),
    "multiclass blend": (CARD | {"multiclass": True, "use": "blend", "default_label": "ok"}, MANY),
}
CHANGES = [
    *({"use": use} for use in ("auto", "linear", "blend", "current", "pocket", "average")),
    *({"fields": {"card": kind}} for kind in ("entity", "category", "ignore")),
    *({"fields": {"amount": kind}} for kind in ("number", "category", "text")),
    {"multiclass": True},
    {"rule": "passive-aggressive"},
    {"learning_rate": 100},
    {"class_weight": "balanced"},
    {"class_weight": None},
    {"threshold": 0.3, "flag_share": None},
    {"threshold": None, "flag_share": 0.2},
    {"threshold": None, "flag_share": None},
    {"min_probability": 0.9},
    {"neighbors": 0},
    {"neighbors": 5},
    {"max_features": 1000},
    {"max_entities": 2},
    {"pending_seconds": 600},
    {"default_label": None},
    {"classes": None},
]

counts = st.sampled_from([30, 1, 3, 150])
places = st.integers(0, len(MANY))  # among a kind's labels; any past their end is a mistyped one
checkpoints = st.sampled_from(["first", "second"])


def assert_probabilities(answer):
    chances = [entry["probability"] for entry in answer["probabilities"]]
    assert answer["score"] is not None
    assert sum(chances) == pytest.approx(1 if chances else 0)


class Requests(RuleBasedStateMachine):
    def __init__(self, kind):
        super().__init__()
        self.first_settings, self.labels = KINDS[kind]
        self.workers = Workers()
        self.ids = []
        self.exports = []

    def teardown(self):
        self.workers.close()

    def send(self, method, path="", body=None, **options):
        return self.workers.send(method, M + path, body, self.random.randrange(2), **options)

    def label(self, place):
        return self.labels[place] if place < len(self.labels) else "typo"

    def some_labels(self, count, most):
        """A model that has two labels would refuse a whole batch for a third."""
        state = self.send("GET").json()
        is_full = len(state["labels"]) == 2 and not state["config"]["multiclass"]
        labels = state["labels"] if is_full else self.labels
        return self.random.choices([labels[0], *labels[:most]], k=count)

    def x(self):
        pick = self.random.choice
        x = {
            "amount": pick([self.random.lognormvariate(3, 1)] * 20 + [0, -999, 1e30, "n/a"]),
            "card": f"c{self.random.randrange(12)}",
            "note": " ".join(self.random.sample(["pay", "now", "for", "the", "gift", "card"], 4)),
            "at": f"2026-01-{self.random.randint(10, 28)}T10:00:00Z",
            "tags": pick([[], ["new"], ["new", "gift"]]),
        }
        return {field: value for field, value in x.items() if self.random.random() < 0.85}

    def new_ids(self, count):
        self.ids += [f"id{number}" for number in range(len(self.ids), len(self.ids) + count)]
        return self.ids[-count:]

    @initialize(data_seed=st.integers(), count=st.sampled_from([40, 0, 2]), most=st.integers(1, 4))
    def create(self, data_seed, count, most):
        assume(data_seed)  # the run that hypothesis tries first only repeats one step
        self.random = random.Random(data_seed)
        assert self.send("PUT", body=self.first_settings).status_code == 201
        self.save("first")
        if count:
            self.learn(count, most, 1)
            self.predict_with_ids(count, False)
        self.save("second")

    @rule(count=counts, most=st.integers(1, 4), weight=st.sampled_from([1, 1, 1e-6, 1e30]))
    def learn(self, count, most, weight):
        samples = [{"x": self.x(), "y": y} for y in self.some_labels(count, most)]
        samples[0]["w"] = weight
        self.send("POST", "/learn", samples)

    @rule(place=places)
    def learn_label(self, place):
        self.send("POST", "/learn", {"x": self.x(), "y": self.label(place)})

    @rule(count=counts, explain=st.booleans())
    def predict_with_ids(self, count, explain):
        repeated = self.ids[-1:] if self.random.random() < 0.1 else []
        asked = [{"id": name, "x": self.x()} for name in repeated + self.new_ids(count)]
        reply = self.send("POST", "/predict", asked, params={"explain": explain})
        for answer in reply.json() if reply.is_success else ():
            assert_probabilities(answer)
            if answer.get("unsure") and answer["id"] not in repeated:
                assert self.send("GET", f"/decisions/{answer['id']}").json()["unsure"]

    @precondition(lambda self: self.ids)
    @rule(place=places, then=st.sampled_from(["reviews", "decisions", None]))
    def review(self, place, then):
        name = self.random.choice(self.ids[-20:])
        body = {"y": self.label(place), "undo_seconds": 600 if then else 0}
        self.send("PUT", f"/reviews/{name}", body)
        if then:
            self.send("DELETE", f"/{then}/{name}")

    @rule(count=counts)
    def choose(self, count):
        options = [{"offer": "a"}, {"offer": "b"}]
        visits = [{"id": name, "x": self.x(), "options": options} for name in self.new_ids(count)]
        self.send("POST", "/choose", visits)

    @precondition(lambda self: self.ids)
    @rule(count=counts, place=places, correct=st.booleans())
    def report(self, count, place, correct):
        names = self.random.choices(self.ids, k=count)
        labels = [{"id": name, "y": self.label(place), "correct": correct} for name in names]
        self.send("POST", "/learn", labels)

    @rule(rounds=st.integers(1, 4))
    def traffic(self, rounds):
        """Reports that follow their predictions closely, so that turns come."""
        for _ in range(rounds):
            self.predict_with_ids(10, False)
            names = self.random.sample(self.ids[-20:], 4)
            reports = zip(names, self.some_labels(4, 4), strict=True)
            self.send("POST", "/learn", [{"id": name, "y": y} for name, y in reports])

    @rule(seconds=st.sampled_from([90_000, 1000]))
    def wait(self, seconds):
        self.workers.wait(seconds)

    @rule(change=st.sampled_from(CHANGES))
    def change_settings(self, change):
        self.send("PATCH", body=change)

    @rule(place=places)
    def change_default_label(self, place):
        self.send("PATCH", body={"default_label": self.label(place)})

    @rule(step=st.sampled_from([1, -1]))
    def declare_classes(self, step):
        self.send("PATCH", body={"classes": self.labels[::step]})

    @rule(place=places, into=st.none() | places)
    def drop_label(self, place, into):
        merging = {} if into is None else {"into": str(self.label(into)).lower()}
        self.send("DELETE", f"/labels/{str(self.label(place)).lower()}", params=merging)

    @rule()
    def forget_card(self):
        self.send("DELETE", f"/entities/card/c{self.random.randrange(12)}")

    @rule(name=checkpoints)
    def save(self, name):
        assert self.send("PUT", f"/checkpoints/{name}").status_code == 201
        self.exports.append(self.send("GET", "/export").content)

    @rule(name=checkpoints)
    def roll_back(self, name):
        self.send("GET", "/preview", params={"checkpoint": name})
        self.send("POST", "/rollback", {"checkpoint": name})

    @rule(change=st.sampled_from([{}, TEXTBOOK, *CHANGES]))
    def challenge(self, change):
        self.send("DELETE", "/challenger")
        self.send("PUT", "/challenger", change)

    @rule()
    def promote(self):
        self.send("PUT", "/challenger", {})
        self.send("POST", "/challenger/promote?force=true")

    @rule()
    def import_over(self):
        export = self.random.choice([*self.exports, self.send("GET", "/export").content])
        assert self.send("PUT", "/import?replace=true", content=export).status_code == 201

    @rule()
    def restart(self):
        self.workers.restart()

    @invariant()
    def is_sound(self):
        self.workers.assert_sound()
        pages = [self.workers.send("GET", f"{M}/decisions", None, worker) for worker in (0, 1)]
        assert pages[0].is_success and pages[0].text == pages[1].text
        query = {"x": json.dumps(self.x()), "explain": True}
        stayed, other = (
            self.workers.send("GET", f"{M}/predict", None, worker, params=query)
            for worker in (0, 1)
        )
        assert stayed.text == other.text
        if stayed.is_success:
            assert_probabilities(stayed.json())


@pytest.mark.parametrize("kind", KINDS)
def test_any_order_of_requests_leaves_a_sound_model(kind):
    run_state_machine_as_test(
        seed(f"{kind} {SEED}")(lambda: Requests(kind)),
        settings=settings(
            max_examples=RUNS, stateful_step_count=STEPS, phases=[Phase.generate], print_blob=False
        ),
    )
