"""The verdicts of a served model, and what its owner does about them."""

import random

import pytest

from tests.support.health import flipped
from tests.support.jobs import payments, plane, queues

M = "/v1/models/m"


def teach(http, samples):
    http.post(f"{M}/learn", json=[{"x": x, "y": y} for x, y in samples]).raise_for_status()


def ask(http, xs, first=0):
    questions = [{"id": row, "x": x} for row, x in enumerate(xs, first)]
    return http.post(f"{M}/predict", json=questions).raise_for_status().json()


def said(http, question):
    verdict = http.get(M).json()["verdicts"][question]
    return verdict["tone"], verdict["answer"]


@pytest.mark.parametrize("cure", ["accept", "rollback"])
def test_a_finding_stays_on_every_worker_until_the_owner_acts(open_app, cure):
    http, other = open_app(), open_app()
    teach(http, plane(1000))
    http.put(f"{M}/checkpoints/good")
    teach(http, flipped(plane(4000, seed=1)))
    http.patch(M, json={"threshold": 0.4}).raise_for_status()
    assert said(other, "trouble") == ("bad", "The labels changed")
    assert other.get(M).json()["verdicts"]["can_accept"]
    http.post(f"{M}/{cure}", json={"checkpoint": "good"}).raise_for_status()
    assert said(other, "trouble") == ("good", "Nothing found")
    teach(http, plane(500, seed=2) if cure == "accept" else flipped(plane(500, seed=2)))
    assert said(open_app(), "trouble") == ("bad", "The labels changed")


def test_a_model_that_chooses_is_judged_by_its_gain(open_app):
    http, chance, seen = open_app(), random.Random(0), []
    offers = [{"offer": name} for name in ("boots", "books", "bread")]
    for start in range(0, 8000, 50):
        segments = [chance.randrange(2) for _ in range(50)]
        visits = [
            {"id": start + row, "x": {"segment": f"s{segment}"}, "options": offers}
            for row, segment in enumerate(segments)
        ]
        clicks = [
            {"id": reply["id"], "y": True}
            for reply, liked in zip(
                http.post(f"{M}/choose", json=visits).json(), segments, strict=True
            )
            if chance.random() < (0.4 if reply["choice"] == liked else 0.05)
        ]
        http.post(f"{M}/learn", json=clicks)
        seen.append(http.get(M).json()["verdicts"])
    assert {found[part]["tone"] for found in seen for part in ("quality", "trouble")} == {
        "neutral",
        "good",
    }
    assert {found["advice"]["about"] for found in seen} == {None}
    assert seen[-1]["quality"]["answer"].startswith("Gains")


@pytest.mark.parametrize("settings", [{}, {"classes": ["ok", "fraud"]}, {"multiclass": True}])
def test_chargebacks_alone_raise_an_alarm_that_a_default_label_ends(open_app, settings):
    http, stream = open_app(), payments(9000, rate=0.02)
    xs, frauds = [x for x, _ in stream], [row for row, (_, y) in enumerate(stream) if y]
    http.put(M, json=settings)
    ask(http, xs[:1000])
    http.post(f"{M}/learn", json=[{"id": row, "y": "fraud"} for row in frauds[:2]])
    assert sum(reply["label"] == "fraud" for reply in ask(http, xs[1000:1300], 1000)) > 250
    tone, answer = said(http, "trouble")
    assert (tone, answer[:5], said(http, "advice")[1]) == ("bad", "Flags", "Set a default label")

    http.patch(M, json={"default_label": "ok"}).raise_for_status()
    for start in range(2000, 9000, 500):
        replies = ask(http, xs[start : start + 500], start)
        late = [
            {"id": row, "y": "fraud"}
            for row in frauds
            if row >= 2000 and start - 500 <= row < start
        ]
        http.post(f"{M}/learn", json=late)
        assert "bad" not in (said(http, "quality")[0], said(http, "trouble")[0])
    assert sum(reply["label"] == "fraud" for reply in replies) < 10


def test_both_outcomes_in_sorted_batches_are_judged_as_well(open_app):
    http, stream, seen = open_app(), plane(9000, noise=0.1), []
    http.put(M)
    for start in range(0, 9000, 500):
        day = stream[start : start + 500]
        ask(http, [x for x, _ in day], start)
        labels = [{"id": row, "y": y ^ (start >= 7000)} for row, (_, y) in enumerate(day, start)]
        http.post(f"{M}/learn", json=sorted(labels, key=lambda label: label["y"]))
        seen.append(said(http, "trouble"))
    assert {*seen[4:14]} == {("good", "Nothing found")}
    assert {*seen[14:]} == {("bad", "The labels changed")}


def test_after_trying_the_blend_the_advice_is_to_wait_for_it(open_app):
    http, samples = open_app(), [(x, x["f0"] * x["f1"] > 0) for x, _ in plane(6000)]
    teach(http, samples[:4000])
    assert said(http, "advice")[1] == "Try the blend"
    http.put(f"{M}/challenger", json={"use": "blend"})
    assert said(http, "advice")[1] == "Wait for the challenger"
    teach(http, samples[4000:4020])
    assert said(http, "advice")[1] == "Wait for the challenger"
    teach(http, samples[4020:])
    assert said(http, "advice")[1] == "Promote the challenger"


@pytest.mark.parametrize("has_flipped", [False, True])
@pytest.mark.parametrize("typos", [["q1 "], ["qq1", "Q1"]])
def test_merging_mistyped_labels_ends_their_alarm_and_no_other(open_app, typos, has_flipped):
    http, samples = open_app(), queues(5000, 0, count=4)
    http.put(M, json={"multiclass": True})
    teach(http, samples[:1500] + (flipped(samples[1500:3000]) if has_flipped else []))
    texts = [x for x, y in samples[3000:] if y == "q1"]
    for typo in typos:
        teach(http, [(x, typo + "x") for x in texts[:60]])
        teach(http, [(x, y) for x, y in (flipped(samples) if has_flipped else samples)[4000:4100]])
    assert said(http, "trouble")[0] == "bad"
    for typo in typos:
        http.delete(f"{M}/labels/{typo}x", params={"into": "q1"}).raise_for_status()
    assert said(http, "trouble")[0] == ("bad" if has_flipped else "good")


def test_merging_mistyped_labels_ends_the_warning_of_their_run(open_app):
    http = open_app()
    http.put(M, json={"multiclass": True})
    samples = [(x, "fraud" if y else "ok") for x, y in payments(6000, rate=0.1)]
    teach(http, samples + [(x, "okk") for x, y in samples[:30] if y == "ok"])
    assert said(http, "trouble") == ("warning", "The labels look sorted")
    http.delete(f"{M}/labels/okk?into=ok").raise_for_status()
    assert said(http, "trouble") == ("good", "Nothing found")


@pytest.mark.parametrize("gone", ["amount", "card"])
def test_a_field_is_missed_before_any_label_comes(open_app, gone):
    http = open_app()
    stream = [
        (x | {"card": f"c{row % 97}"}, y) for row, (x, y) in enumerate(payments(5000, rate=0.3))
    ]
    http.put(M, json={"fields": {"card": "entity"}})
    teach(http, stream[:3000])
    lacking = [{name: x[name] for name in x if name != gone} for x, _ in stream[3000:]]
    ask(http, lacking[:600])
    state = open_app().get(M).json()
    trouble, field = state["verdicts"]["trouble"], state["fields"][gone]
    assert (trouble["answer"], trouble["about"]) == ("A field changed", "fields")
    assert trouble["reason"] == f"Field '{gone}' has vanished, and was in 100% of samples."
    assert (field["changed"], field["recent"]["present"]) == ("vanished", 0)
    assert state["fields"]["card"]["usual"]["common"] == []
    http.post(f"{M}/accept").raise_for_status()
    ask(http, lacking[600:], 600)
    assert said(http, "trouble") == ("good", "Nothing found")


def test_a_field_that_is_declared_away_has_not_vanished(open_app):
    http, samples = open_app(), plane(5000)
    teach(http, samples[:3000])
    http.patch(M, json={"fields": {"f3": "ignore"}}).raise_for_status()
    teach(http, samples[3000:])
    assert said(http, "trouble") == ("good", "Nothing found")


@pytest.mark.parametrize("settings", [{"flag_share": 0.05}, {"min_probability": 0.7}], ids=str)
def test_labels_from_reviews_alone_are_no_change(open_app, settings):
    http, stream = open_app(), [(x, y and x["f1"] > 0.5) for x, y in plane(14_000, noise=0.05)]
    http.put(M, json=settings)
    teach(http, stream[:3000])
    for start in range(3000, 14_000, 500):
        replies = ask(http, [x for x, _ in stream[start : start + 500]], start)
        picked = [reply["id"] for reply in replies if reply.get("unsure", reply["label"])]
        http.post(f"{M}/learn", json=[{"id": row, "y": stream[row][1]} for row in picked])
        assert "bad" not in (said(http, "quality")[0], said(http, "trouble")[0])
    assert "not of all traffic" in http.get(M).json()["verdicts"]["quality"]["reason"]
