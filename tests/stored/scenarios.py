"""The models that a release leaves in tests/stored/. Between them they use every rule of replay."""

import random
from typing import NamedTuple

from tests.support.jobs import payments
from tests.support.logins import FIELDS, logins

TEXTS = [
    "Call 87121 NOW! Only $5",
    "Grüße aus Oslo, STRASSE 12",
    "免费领取 vip会员",
    "Привет, МИР ₽100",
    "नमस्ते दुनिया १२३",
    "ฟรี \uff26\uff32\uff25\uff25 fr\u200bee 🎉",
    "مرحبا cafe\u0301 ﷺ",
]


class Scenario(NamedTuple):
    settings: dict
    snapshot: list  # samples that the snapshot holds
    log: list  # requests that only the log holds, refused ones too
    later: list  # requests for after it is opened


def _record(chance, i):
    amount, city = round(chance.lognormvariate(3, 1), 2), chance.randrange(4)
    x = {
        "amount": amount if i != 1 else 1e12,
        "device": {"age": round(chance.gauss(0, 1), 3) if i % 7 else None, "new": i % 5 == 0},
        "city": ["Oslo", " Oslo", "Malmo\u0308", "Malmö"][city],
        "at": f"2026-01-{1 + i % 3:02}T0{i % 4}:00:00Z",
        "url": "x" * 120 + str(i % 3),
        "tags": chance.sample(["new", "old", "sale"], i % 3),
        "code": i % 4,
        "note": chance.choice(TEXTS),
    }
    if i % 9 == 0:
        x["rare"] = str(i % 11) if i else 3
    is_fraud = (amount > 25) ^ (city == 0) ^ (chance.random() < 0.05)
    return {"x": x, "y": "fraud" if is_fraud else "fine", "w": 40 if i % 50 == 49 else 1}


def _numbers(chance, i, flipped):
    x = [round(chance.gauss(0, 1), 3) for _ in range(3)]
    y = int(x[0] + x[1] > 0) ^ flipped ^ (chance.random() < 0.03)
    return {"x": [*x, -9999 if 4300 <= i < 4310 else x[2] + 1], "y": y}


def _at_the_limits(y):
    """A request just within each limit on a sample, and one just past it."""
    nested = {"a": {"a": {"a": {"a": {"a": {"a": {"a": {"a": 1}}}}}}}}
    within = [{"big": 1e30}, {"k" * 256: 1}, nested, {"url": "y" * 100}, {"url": "y" * 101}]
    past = [{"big": 1e31}, {"k" * 257: 1}, {"a": nested}, {"wide": [0] * 10_001}]
    return [{"x": x, "y": y} for x in within + past]


def scenarios():
    chance = random.Random(0)
    records = [_record(chance, i) for i in range(400)]
    numbers = [_numbers(chance, i, flipped=4400 <= i < 4900) for i in range(5300)]
    ids = [
        {"x": {"id": f"u{i}", f"f{i % 40}": i % 3, "side": "ab"[i % 2]}, "y": i % 2 == 0}
        for i in range(300)
    ]
    queues = [{"x": {"word": f"w{y % 9}", "size": y % 5}, "y": f"q{y}"} for y in range(257)]
    few = [queues[chance.randrange(6)] for _ in range(200)]
    sides = [
        {"x": {"a": i % 4, "b": "xy"[i % 2]}, "y": "spam" if i % 2 else "ham"} for i in range(60)
    ]
    rare = [{"x": x, "y": y} for x, y in payments(2000, rate=0.03)]
    for row in range(700, 730):
        rare[row]["x"]["amount"] = 1e9
    rare[900]["w"] = 1e6
    visits = [{"x": x, "y": y} for x, y in logins(500, users=20)]
    misfits = [{"x": {"amount": "lots"}, "y": "fine"}, [records[0], {"x": {}, "y": "third"}]]
    return {
        "records": Scenario(
            {"class_weight": "balanced", "fields": {"note": "text", "code": "category"}},
            records[:40],
            [*records[40:45], *misfits, *_at_the_limits("fine"), records[45:300]],
            [*misfits, *_at_the_limits("fraud"), records[300:]],
        ),
        "numbers": Scenario(
            {},
            numbers[:3900],
            [numbers[3900:3910], numbers[3910:4800], [numbers[0], {"x": [1e31, 0, 0, 0], "y": 1}]],
            [numbers[4800:]],
        ),
        "hashed": Scenario(
            {"max_features": 30, "rule": "passive-aggressive"}, ids[:10], [ids[10:200]], [ids[200:]]
        ),
        "queues": Scenario(
            {"multiclass": True},
            few[:100],
            [few[100:150], queues[:40], few[150:]],
            [queues[:256], queues[256], few],
        ),
        "blended": Scenario(
            {"use": "blend", "neighbors": 50, "threshold": 0.3, "fields": {"note": "text"}}
            | {"classes": ["fine", "fraud"]},
            records[:40],
            [*records[40:45], records[45:300]],
            [records[300:]],
        ),
        "logins": Scenario(
            {"fields": FIELDS, "default_label": False, "flag_share": 0.05},
            visits[:200],
            [visits[200:400]],
            [visits[400:]],
        ),
        "rare": Scenario({}, rare[:300], [rare[300:1500]], [rare[1500:]]),
        "sides": Scenario(
            {"scale": False, "use": "pocket", "initial_weights": {"a": 0.5, "b=x": -1}},
            sides[1:9:2],
            [sides[9], sides[10:40]],
            [sides[40:]],
        ),
    }
