"""A field that is not declared is read value by value."""

import math
import random
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from pocketron import InputError, PocketPerceptron, limits
from tests.support.jobs import churn

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")


def taught(xs, **settings):
    model = PocketPerceptron(**settings)
    model.learn_many(xs, [row % 2 for row in range(len(xs))])
    return model


def features(x, after=(), **settings):
    """What `x` gives a model that has learned the samples `after`."""
    model = taught(list(after), **settings)._model
    model.learn_one(x, 0)
    sample = model.learner.sample
    pairs = zip(sample.slots[: sample.size], sample.values, strict=False)
    return {model.features.names[slot]: value for slot, value in pairs}


def of(*values):
    return [{"f": value} for value in values]


def ones(*names):
    return dict.fromkeys(names, 1)


CODES = of(*[3, 39, 7] * 3)
GAPPY = 0.5, None, 1.5, "?", 0.5, math.nan, 1.5, ""


@pytest.mark.parametrize(
    ("value", "after", "expected"),
    [
        ("39.5", [], {"f": 39.5}),
        (" TRUE", [], {"f": 1}),
        ("$1,200.50", [], {"f": 1200.5}),
        (39, of("", "unknown", 1.5, 2.5), {"f": 39}),
        ("39", CODES, {"f": 39, "f=39": 1}),
        (40.0, CODES, {"f": 40, "f=40": 1}),
        (2**60 + 1, CODES, {"f": 2**60, f"f={2**60 + 1}": 1}),
        (39, of(*[3, 39, 7, 0.5] * 3), {"f": 39}),
        (39, of(*range(40, 1000)), {"f": 39}),
        (1, of(*[0, 1] * 20), {"f": 1}),
        ("01234", CODES, ones("f=01234")),
        ("N/A", CODES, {}),
        ("lots", CODES, ones("f=lots")),
        ("NA", of("NO", "NZ"), ones("f=NA")),
        ("", of("NO", "NZ"), {}),
        (2.5, of(*GAPPY, *GAPPY[2:], 1.5), {"f": 2.5}),
        (2.5, of(*GAPPY, *GAPPY, 1.5), {"f": 2.5, "f.present=yes": 1}),
        (1, [*of(1), *[{}] * 9], {"f": 1}),
        ("New York", [], ones("f=new", "f=york", "f=New York")),
        ("so " * 20 + "long", [], ones("f=so", "f=long")),
        ("Thanks", of("see you at noon"), ones("f=thanks", "f=Thanks")),
        ("a.example/in", [], ones("f=a", "f=example", "f=in", "f=a.example/in")),
        ("很好", [], ones("f=很", "f=好", "f=很好")),
        ("Self-employed", [], ones("f=Self-employed")),
        ([7, 8], of([1, 2]), {"f.0": 7, "f.1": 8}),
        ([7, 8], of([1, 2], [3]), ones("f=7", "f=8")),
        ([7], of(*[[1, 2]] * 20), {"f.0": 7}),
        ([7], of([0.5, 2]), {"f.0": 7}),
        ("2026-3-1 9:30", [], {"f": 1772357400} | ones("f.hour=9", "f.weekday=Sun")),
        (date(2026, 3, 1), [], {"f": 1772323200} | ones("f.weekday=Sun")),
        (timedelta(minutes=1.5), [], {"f": 90}),
        (pd.Timedelta(1.5, "s"), [], {"f": 1.5}),
        (np.timedelta64(1500, "ms"), [], {"f": 1.5}),
    ],
    ids=lambda value: "" if isinstance(value, list | dict) else str(value)[:12],
)
def test_what_a_value_gives(value, after, expected):
    assert features({"f": value}, after) == expected


def test_a_second_time_gives_its_distance_from_the_first():
    x = {"shipped": "2026-03-02T01:00:30+01:00", "paid": "2026-03-01"}
    assert features(x)["shipped - paid"] == 86_430


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["", "unknown", 1, "2.5", 3], "number"),
        ([7, "Oslo", "New York", "Rio de Janeiro"], "category"),
        (["Hi", "see you at noon", "call me right now"], "text"),
        ([0.5] * 300 + ["2026-03-01"] * 400, "time"),
    ],
)
def test_a_fields_kind_is_what_most_of_its_values_were(values, kind):
    assert taught(of(*values)).state()["fields"]["f"]["kind"] == kind


def test_declared_fields_are_read_by_their_kind_alone():
    number = {"fields": {"f": "number"}}
    assert features({"f": 39}, [*CODES, *[{}] * 20], **number) == {"f": 39}
    assert features({"f": "N/A"}, **number) == {}
    assert features({"f": "New York"}, fields={"f": "category"}) == ones("f=New York")


def test_a_field_may_be_given_another_kind():
    chance = random.Random(0)
    shops = [chance.randrange(20) for _ in range(1000)]
    model = PocketPerceptron(fields={"f": "number"})
    for kind, least, most in ("number", 0, 0.7), ("category", 0.99, 1):
        model.fields = {"f": kind}
        model.learn_many(of(*shops), labels := [shop % 2 for shop in shops])
        assert least <= (model.predict_many(of(*shops)) == labels).mean() <= most


@pytest.mark.parametrize("junk", [lambda n: f"row-{n}", lambda n: f"w{n}a w{n}b w{n}c", int])
def test_ever_new_values_leave_room_for_those_that_repeat(junk):
    samples = churn(10_000, live=100, lifetime=10**6)
    xs, ys = [x | {"junk": junk(n)} for n, (x, _) in enumerate(samples)], [y for _, y in samples]
    model = PocketPerceptron(max_features=4000)
    model.learn_many(xs, ys)
    assert {f"item={x['item']}" for x in xs[-1000:]} <= model.weights.keys()
    assert len([name for name in model.weights if not name.startswith("(hashed")]) <= 4000
    assert len(model.weights) <= 4000 + 8192


@pytest.mark.parametrize("fields", [None, {"f": "text"}])
def test_a_text_of_any_length_is_predicted_and_a_long_one_learned(fields):
    padding = [f"w{n}x" for n in range(limits.SAMPLE_WORDS + 1)]
    model = taught(of("see you at lunch", "win a free prize") * 5, fields=fields)
    padded = {"f": " ".join([*padding, "free prize"])}
    assert model.predict_proba_one(padded) == model.predict_proba_one({"f": "free x y prize"})
    model.learn_one({"f": " ".join(padding[:12_000])}, 1)
    with pytest.raises(InputError, match=f"limit of {limits.SAMPLE_WORDS:,} distinct words"):
        model.learn_one(padded, 1)


@pytest.mark.parametrize("kind", ["category", "text", None])
@pytest.mark.parametrize("marks", ["\u0301\u0316", "\uff9e\u0301", "\u0f73"])
def test_no_long_run_of_marks_is_normalized_at_once(kind, marks, monkeypatch):
    """That would take a time which grows as the square of the run."""
    from pocketron.learning.features import kinds, text

    lengths = []
    for module, name in (kinds, "_normalize"), (text, "_fold"):
        change = getattr(module, name)
        monkeypatch.setattr(module, name, lambda it, f=change: lengths.append(len(it)) or f(it))
    taught(of("a b c" + marks * 50_000), fields=kind and {"f": kind})
    assert 0 < max(lengths) < 300


@pytest.mark.parametrize("spell", [float, str])
@pytest.mark.parametrize(("commas", "worth"), [(1, 1.234), (9, 1234)])
def test_a_fraction_votes_for_the_decimal_point_however_it_is_sent(spell, commas, worth):
    earlier = [{"n": spell(1.5)}] * 30 + [{"n": "2,5"}] * commas
    assert features({"n": "1.234"}, earlier)["n"] == worth
