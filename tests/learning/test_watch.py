"""The watch on fields: what it names, and what it lets pass."""

import numpy as np
import pytest

from pocketron import PocketPerceptron
from pocketron.learning.reports.fields import changed_fields, fields
from pocketron.learning.reports.verdicts import verdicts
from tests.support.health import prices
from tests.support.jobs import churn, payments, queues

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.errors.InputWarning")

FAULTS = {
    "gone": ("vanished", lambda x: {name: x[name] for name in x if name != "amount"}),
    "null": ("vanished", lambda x: x | {"amount": None}),
    "cents": ("unit", lambda x: x | {"amount": round(100 * x["amount"])}),
    "thousands": ("unit", lambda x: x | {"amount": x["amount"] / 1000}),
    "words": ("kind", lambda x: x | {"amount": "high" if x["amount"] > 50 else "low"}),
}


def changes(model, samples, every=250):
    """What has changed, as the samples are learned."""
    for start in range(0, len(samples), every):
        model.learn_many(*map(list, zip(*samples[start : start + every], strict=True)))
        yield {name: field.changed for name, field in changed_fields(model._model)}


def broken(samples, fault):
    return [(FAULTS[fault][1](x), y) for x, y in samples]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", FAULTS)
def test_a_field_is_named_for_as_long_as_it_is_changed(fault, seed):
    samples, model = payments(14_000, seed, rate=0.3), PocketPerceptron()
    assert not any(changes(model, samples[:3000]))
    seen = [*changes(model, broken(samples[3000:13_000], fault))]
    assert seen[2:] == [{"amount": FAULTS[fault][0]}] * 38
    assert [*changes(model, samples[13_000:])][-1] == {}


def test_a_field_that_vanishes_and_then_comes_in_cents_is_named_both_times():
    samples, model = payments(9000, rate=0.3), PocketPerceptron()
    [*changes(model, samples[:3000] + broken(samples[3000:8000], "gone"))]
    assert "'amount' has vanished" in verdicts(model._model).trouble.reason
    [*changes(model, broken(samples[8000:], "cents"))]
    amount = fields(model._model, None)["amount"]
    assert (amount.changed, amount.usual.present, amount.recent.present) == ("unit", 1, 1)
    assert 30 < amount.recent.quartiles[1] / amount.usual.quartiles[1] < 1000
    assert "times larger" in verdicts(model._model).trouble.reason


def days(size, seed, per_day):
    """Clocks that start over, and numbers and a presence that swing widely through each day."""
    random, samples = np.random.default_rng(seed), []
    for row in range(size):
        time = (row / per_day + 0.4) % 1
        swing = float(np.sin(2 * np.pi * time))
        x = {
            "hour": int(24 * time),
            "second": 86_400 * time,
            "row": row,
            "load": float(np.exp(2 * swing + random.normal(0, 0.3))),
            "sun": max(swing, 0) * random.uniform(500, 1000),
            "warmth": 8 * swing + random.normal(),
            "desk": "abc"[row % 3] if random.random() < 0.6 + 0.3 * swing else None,
            "note": random.normal() if random.random() < 0.1 else None,
        }
        samples.append((x, bool(x["warmth"] > 8 * swing)))
    return samples


HEALTHY = {
    **{
        f"{size:,} a day": lambda size=size: days(25_000, size, size)
        for size in (250, 1000, 10_000)
    },
    "prices": lambda: prices(20_000, seed=0),
    "catalogues": lambda: churn(10_000, 50, 1000),
    "texts": lambda: [(x, y == "q0") for x, y in queues(3000, 0)],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_cycles_and_drift_are_no_change(name):
    assert not any(changes(PocketPerceptron(), HEALTHY[name]()))


def test_a_field_of_the_daytime_is_news_for_one_night_only():
    samples, model = payments(24_000, rate=0.3), PocketPerceptron()
    nights = [
        any(
            [
                *changes(
                    model, samples[day : day + 2500] + broken(samples[day + 2500 :][:1500], "gone")
                )
            ]
        )
        for day in range(0, 24_000, 4000)
    ]
    assert nights[0] and not any(nights[2:])
    assert [*changes(model, broken(samples[:5000], "gone"))][-1] == {"amount": "vanished"}


def test_common_values_follow_features_that_move():
    model = PocketPerceptron(max_features=200)
    samples = [
        ({"id": f"i{row}", "shop": "late" if row > 1000 else f"s{row % 50}"}, row % 2 == 0)
        for row in range(20_000)
    ]
    [*changes(model, samples)]
    found = fields(model._model, None)
    assert model._model.learner.evicted
    assert (found["shop"].recent.common, found["id"].recent.common) == (["late"], [])
