"""A value's history, through the class."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from pocketron import PocketPerceptron
from pocketron.errors import InputError
from pocketron.sklearn import PocketPerceptronClassifier
from tests.support.logins import FIELDS, START, at, logins

HOUR, DAY = 3600, 86400
SHARES = {"latest_share": 0.5, "recent_share": 0.85, "longer_share": 0.97, "share": 1}


def after(*xs, **settings):
    model = PocketPerceptron(**{"fields": {"card": "entity"}} | settings)
    for x in xs:
        model.learn_one(x, False)
    return model


def value_of(field):
    if field.reading is None:
        return field.number
    return field.value or [*field.reading.categories]


def described(model, x):
    model._model.read(model._described([x])[0])
    return {field.name: value_of(field) for field in model._model.features.reader.fields}


def features(model, **x):
    """Of the card, with the logarithms undone."""
    found = {k[5:]: v for k, v in described(model, x).items() if k.startswith("card.")}
    logarithms = "seen", "last_hour", "last_day", "known", "gap"
    return {k: math.expm1(v) if k in logarithms else v for k, v in found.items() if v == v}


def shown(share):
    return pytest.approx(math.sqrt(share) - math.sqrt(1 - share), abs=1e-3)


def test_the_features_are_what_the_manual_says():
    xs = ({"card": "a", "at": at(t), "amount": n} for t, n in [(0, 10), (HOUR, 30)])
    model = after(*xs, fields={"card": "entity", "amount": "number"})
    found = features(model, card="a", at=at(2 * HOUR), amount=500)
    assert found.pop("id") == "n1"
    for name, fade in SHARES.items():
        assert found.pop(name) == shown(0.5 / 3 / (2 + fade))
    assert found == pytest.approx(
        {
            "new": 0,
            "seen": 2,
            "last_hour": math.exp(-1) + math.exp(-2),
            "last_day": math.exp(-1 / 24) + math.exp(-2 / 24),
            "known": 2,
            "gap": HOUR,
            "amount_vs_usual": math.asinh(500) - (math.asinh(10) + math.asinh(30)) / 2,
            "positive_lately": 0,
        },
        rel=1e-5,
    )
    fresh = dict.fromkeys(["seen", "last_hour", "last_day", "known", "positive_lately"], 0)
    assert features(model, card="b", at=at(2 * HOUR), amount=5) == fresh | {"new": 1}


def test_each_memory_weighs_a_positive_by_the_events_since():
    model = after()
    xs = [{"card": 1, "at": at(DAY * day)} for day in range(10)]
    model.learn_many(xs, [day == 7 for day in range(10)])
    found = features(model, card=1, at=at(14 * DAY))
    for name, fade in SHARES.items():
        assert found[name] == shown((fade**2 + 1.5 / 11) / (sum(fade**n for n in range(10)) + 1))
    assert found["positive_lately"] == pytest.approx(math.exp(-0.5))


@pytest.mark.parametrize("at_once", [True, False])
def test_no_sample_sees_its_own_label_or_a_later_one(at_once):
    random = np.random.default_rng(0)
    xs = [{"user": user, "device": device} for user, device in random.integers(0, 900, (6000, 2))]
    ys = random.random(6000) < 0.3
    model = PocketPerceptron(fields=FIELDS)
    for start in range(0, 6000, size := 6000 if at_once else 1):
        model.learn_many(xs[start : start + size], ys[start : start + size])
    assert model.metrics["served"]["auc"] == pytest.approx(0.5, abs=0.025)


def test_a_compromised_terminal_is_known_by_its_labels():
    random = np.random.default_rng(0)
    terminals = random.integers(0, 100, 12_000)
    ys = terminals == np.arange(12_000) // 1500  # another one every so often
    found = {}
    for kind in "category", "entity":
        model, chances = PocketPerceptron(fields={"terminal": kind}, classes=[False, True]), []
        for terminal, y in zip(terminals.tolist(), ys.tolist(), strict=True):
            chances.append(model.predict_proba_one({"terminal": terminal})[True])
            model.learn_one({"terminal": terminal}, y)
        found[kind] = average_precision_score(ys[6000:], chances[6000:])
    assert found["entity"] > found["category"] + 0.05


def test_a_rare_burst_is_not_taken_for_a_wild_value():
    cards = np.random.default_rng(0).integers(0, 40, 3000).tolist()
    xs = [{"card": card, "at": at(HOUR * row)} for row, card in enumerate(cards)]
    model = after(*xs)
    assert model.ranges["card.last_hour"][1] > 0.3
    assert not any("beyond" in name for name in model.weights if name.startswith("card."))


def test_values_that_come_twice_bring_no_warning_about_ids():
    model = after()
    model.learn_many(
        [{"card": row // 2} for row in range(8000)], [row % 3 == 0 for row in range(8000)]
    )
    assert model.state()["warnings"] == []


def test_a_pair_has_a_history_that_neither_of_its_values_shows():
    pairs = np.random.default_rng(0).integers(0, 10, (3000, 2))
    xs, ys = [{"user": a, "device": b} for a, b in pairs.tolist()], pairs.sum(axis=1) % 2
    model = PocketPerceptron(fields=FIELDS)
    model.learn_many(xs[:2500], ys[:2500])
    assert roc_auc_score(ys[2500:], model.predict_proba_many(xs[2500:])[:, 1]) > 0.99


def test_with_many_labels_a_value_tells_its_last():
    model = PocketPerceptron(fields={"card": "entity"}, multiclass=True)
    cards = np.random.default_rng(0).integers(0, 400, 3000).tolist()
    model.learn_many([{"card": card} for card in cards], [f"queue {card % 7}" for card in cards])
    model.learn_one({"card": "unheard of"}, "queue 3")
    assert features(model, card="unheard of")["last_label"] == ["queue 3"]
    assert model.predict_one({"card": "unheard of"}) == "queue 3"


def test_a_backfill_can_hold_its_labels_back():
    xs = [{"card": row % 3, "at": at(DAY * row)} for row in range(30)]
    ys = [row == 21 for row in range(30)]
    one, many = (after(history_delay=7 * DAY) for _ in range(2))
    for row in range(30):
        has_heard = features(one, card=0, at=at(DAY * row))["positive_lately"] > 0
        assert has_heard == (row == 29)  # a day after the traffic has reached its time
        one.learn_one(xs[row], ys[row])
        one = PocketPerceptron.from_export(one.export()) if row % 4 else one
        if row == 28:
            one.learn_one({"card": 9, "at": at(DAY * row)}, False)
    many.learn_many([*xs[:29], {"card": 9, "at": at(DAY * 28)}, xs[29]], [*ys[:29], False, False])
    assert many.weights == one.weights


def test_a_mistyped_first_label_does_not_turn_the_shares():
    model = PocketPerceptron(fields={"card": "entity"})
    model.learn_many([{"card": 1}, {"card": 2}], ["fien", "fraud"])
    model.drop_label("fien", into="fine")
    model.learn_many([{"card": 1}, {"card": 2}] * 5, ["fine", "fraud"] * 5)
    assert features(model, card=1)["share"] < -0.4 < 0.4 < features(model, card=2)["share"]


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_takeovers_show_only_against_a_history(use):
    def precision(fields):
        model, chances = PocketPerceptron(fields=fields, use=use), []
        for start in range(0, len(stream), 20):
            xs, ys = zip(*stream[start : start + 20], strict=True)
            chances += [*model.predict_proba_many(xs)[:, -1]]
            model.learn_many(xs, ys)
        return average_precision_score([y for _, y in stream[4000:]], chances[4000:])

    stream = logins(8000)
    assert precision(FIELDS) > 0.7 > 0.15 > precision(dict.fromkeys(FIELDS, "ignore"))


def test_every_road_builds_the_same_history():
    xs, ys = zip(*logins(600), strict=True)
    one, many, frame, texts = (PocketPerceptron(fields=FIELDS) for _ in range(4))
    for x, y in zip(xs, ys, strict=True):
        one.predict_one(x)
        one.learn_one(x, y)
    many.learn_many(xs, ys)
    frame.learn_many(pd.DataFrame(xs).astype({"user": float, "at": "datetime64[ns, UTC]"}), ys)
    texts.learn_many([{k: str(v) for k, v in reversed(x.items())} for x in xs], ys)
    copies = pickle.loads(pickle.dumps(one)), PocketPerceptron.from_export(one.export())
    for model in many, frame, texts, *copies:
        assert model.explain_one(xs[-1]) == one.explain_one(xs[-1])
    assert all(copy.export() == one.export() for copy in copies)
    fitted = PocketPerceptronClassifier(fields=FIELDS).fit(pd.DataFrame(xs), ys).model_
    assert described(fitted, xs[-1]) == described(one, xs[-1])  # five passes, and one history


def test_gaps_are_no_value_and_odd_values_are_values():
    long = "x" * 1_000_000
    model = after({"card": None}, {"card": " N/A"}, {"card": math.nan}, {"a": 1}, {"card": long})
    assert model.state()["entities"]["held"] == 1
    assert features(model, card="") == features(model, a=2) == {"missing": 1}
    assert [features(model, card=it)["new"] for it in (long, long + "y", 10**40)] == [0, 1, 1]
    assert b"xxxx" not in model.export()


def test_nested_fields_and_lists_can_be_entities():
    model = after({"card": {"id": 7, "age": 30}}, fields={"card.id": "entity"})
    assert features(model, card={"id": "7", "age": 30})["id.new"] == 0
    model = after(["a", 1.5], ["a", 2.5], ["b", 2.5], fields={0: "entity"})
    assert model.state()["entities"]["fields"] == {"0": 2}


def test_a_refusal_changes_nothing():
    model = after({"card": "a"}, classes=[False, True])
    before = model.export()
    with pytest.raises(InputError, match="maybe"):
        model.learn_many([{"card": "b", "n": 1, "at": at(5)}, {"card": "a"}], [True, "maybe"])
    with pytest.raises(InputError, match="of kind 'entity', and an object"):
        model.learn_one({"card": {"id": 1}}, True)
    with pytest.raises(InputError, match="over the limit"):
        model.learn_one({"card": "a", "n": 10**400}, True)
    assert model.export() == before


def test_order_does_not_matter_to_the_counts():
    def seen(*times):
        return features(after(*({"card": 1, "at": at(t)} for t in times)), card=1, at=at(40 * DAY))

    times = 0, 39 * DAY, 40 * DAY - 900, 40 * DAY - 60
    assert seen(*times[2:], *times[:2]) == pytest.approx(seen(*times))


def test_an_old_event_does_not_make_its_value_young():
    model = after(*({"card": 1, "at": at(DAY * day)} for day in range(3)))
    assert features(model, card=1, at=at(0))["known"] == pytest.approx(48)


@pytest.mark.parametrize("place", [0, 3])
def test_a_time_far_ahead_does_not_stop_the_clock(place):
    xs = [{"card": 1, "at": at(HOUR * row)} for row in range(8)]
    xs.insert(place, {"card": 1, "at": "2999-01-01T00:00:00Z"})
    found = features(after(*xs), card=1, at=at(8 * HOUR))
    assert (found["seen"], found["gap"]) == pytest.approx((9, HOUR), rel=1e-5)
    assert found["last_hour"] == pytest.approx(0.58, abs=0.05)


def test_the_time_is_the_field_that_moves_with_the_traffic():
    days = np.random.default_rng(0).integers(100, 9000, 60) * DAY
    others = [{"card": 1, "born": at(-it), "expires": at(it)} for it in days]
    model = after(*(x | {"paid": at(60 * row)} for row, x in enumerate(others)))
    assert model.state()["entities"]["time_field"] == "paid"
    assert after(*others).state()["entities"]["time_field"] is None


@pytest.mark.parametrize(
    "text",
    ["2026-01-01T00:01:30Z", "2026-01-01 05:31:30.0+05:30", "2026-1-1 0:01:30", "1767225690"],
)
def test_a_time_may_be_spelled_in_any_way(text):
    model = after({"card": 1, "t": START}, fields={"card": "entity", "t": "time"})
    assert features(model, card=1, t=text)["gap"] == pytest.approx(90)


def test_without_a_time_a_sample_takes_a_second():
    model = after({"card": 1}, {"card": 2}, {"card": 2})
    assert features(model, card=1)["gap"] == pytest.approx(3)


def test_the_longest_unseen_go_and_a_busy_value_stays():
    xs = [{"card": "busy" if row % 2 else row} for row in range(4000)]
    model = after(max_entities=100)
    model.learn_many(xs, [False] * 4000)
    assert 90 < model.state()["entities"]["held"] <= 100
    assert model._entities.table.held["count"].max() == 2000
    assert [features(model, card=it)["new"] for it in (0, 3790, 3830, 3998)] == [1, 1, 0, 0]
    model.max_entities = 2
    assert [features(model, card=it)["new"] for it in (3996, 3998, "busy")] == [1, 0, 0]


def test_declared_numbers_come_first_then_fractions_and_strays_never():
    x = {"card": 1, "z": 3, "y": 0.5, "off": 0.5} | dict.fromkeys("abcdefghij", 1)
    stray = {"card": 1} | dict.fromkeys("mnopqrst", 0.5)
    model = after(stray, *[x] * 8, fields={"card": "entity", "z": "number", "off": "ignore"})
    assert model.state()["entities"]["numbers"] == [*"zyabcdef"]


@pytest.mark.parametrize(
    "part", [{"histories": "AAAA"}, {"histories": "/" * 128}, {"entities": ""}]
)
def test_a_damaged_export_is_refused(part):
    export = json.loads(after({"card": 1}).export())
    export["receipts"] |= part
    with pytest.raises(InputError, match="inconsistent: of its entities"):
        PocketPerceptron.from_export(export)


@pytest.mark.parametrize(
    ("field", "unit", "gap"),
    [("at", 1, HOUR), ("createdAt", 1, HOUR), ("event_time_ms", 1000, HOUR), ("order", 1, 1)],
)
def test_a_unix_time_is_known_by_its_name(field, unit, gap):
    model = after({"card": "a", field: 1_767_225_600 * unit})
    found = features(model, card="a", **{field: (1_767_225_600 + HOUR) * unit})
    assert found["gap"] == pytest.approx(gap, rel=1e-4)
