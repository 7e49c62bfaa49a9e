from collections import Counter

import numpy as np
import pytest

from pocketron import Client, InputError, PocketPerceptron
from tests.support.jobs import visits

M = "/v1/models/m"
OPTIONS = [{"offer": name} for name in "abcd"]
RATES = {"young": [0.02, 0.05, 0.3, 0.05], "old": [0.25, 0.05, 0.02, 0.05]}


def test_it_learns_what_to_pick_and_knows_what_that_gained(open_app):
    workers, random, made = (open_app(), open_app()), np.random.default_rng(0), []
    for start in range(0, 8000, 100):
        http, ages = workers[start // 100 % 2], random.choice([*RATES], 100).tolist()
        visits = [
            {"id": start + n, "x": {"age": it}, "options": OPTIONS} for n, it in enumerate(ages)
        ]
        made += (replies := http.post(f"{M}/choose", json=visits).raise_for_status().json())
        clicks = [
            {"id": it["id"], "y": True}
            for it, age in zip(replies, ages, strict=True)
            if random.random() < RATES[age][it["choice"]]
        ]
        assert not clicks or http.post(f"{M}/learn", json=clicks).json()["learned"] == len(clicks)
    state = workers[0].get(M).json()
    assert (
        state["config"].items() > {"use": "blend", "neighbors": 0, "default_label": False}.items()
    )
    choices = state["choices"]
    assert (choices["count"], choices["rate"] > 0.23, 0 < choices["explored"] < 0.2) == (8000, 1, 1)
    assert choices["rate_at_random"] == pytest.approx(np.mean([*RATES.values()]), rel=0.5)
    expected = np.sum([[it["chance"] for it in each["options"]] for each in made], axis=0)
    picked = np.bincount([each["choice"] for each in made])
    assert (abs(picked - expected) < 5 * np.sqrt(expected)).all()
    assert 'pocketron_model_choices_total{model="m"} 8000.0' in workers[1].get("/metrics").text


def test_a_retry_gives_the_same_choice_and_another_body_is_refused(open_app):
    first, second = open_app(), open_app()
    visits = [{"id": n, "options": OPTIONS} for n in range(30)]
    made = first.post(f"{M}/choose", json=visits + visits[:2]).json()
    first.post(f"{M}/learn", json={"id": 0, "y": True}).raise_for_status()
    assert second.post(f"{M}/choose", json=visits + visits[:2]).json() == made
    assert second.post(f"{M}/choose", json={"id": 1, "options": OPTIONS[::-1]}).status_code == 409
    assert first.get(M).json()["choices"]["count"] == 30


@pytest.mark.parametrize(
    ("visit", "cause"),
    [
        ({"id": 1, "options": []}, "no 'options'"),
        ({"id": 1, "options": [{}] * 1001}, "limit of 1,000"),
        (
            {"id": 1, "x": {"offer": 1}, "options": OPTIONS},
            "'offer' is both in 'x' and in option 0",
        ),
        ({"id": 1, "options": ["a"]}, "option 0 is 'a'"),
        ({"id": 1, "options": [{}, {"a": 1e31}]}, "option 1: field 'a'"),
        ({"options": OPTIONS}, "'id' is missing"),
    ],
)
def test_a_bad_visit_is_named_and_creates_no_model(http, visit, cause):
    reply = http.post(f"{M}/choose", json=visit)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert http.get(M).status_code == 404


def test_the_client_chooses_on_any_model_with_two_labels(server, name):
    with Client(server.url) as client:
        client.learn(name, [({"n": 1} | it, it["offer"] == "c") for it in OPTIONS] * 50)
        chosen = client.choose(name, {"n": 1}, OPTIONS, id="v")
        said = client.predict_many(name, [{"n": 1} | option for option in OPTIONS])
        expected = [each["probabilities"][1]["probability"] for each in said]
        assert [each["probability"] for each in chosen["options"]] == pytest.approx(expected)
        assert client.learn(name, [{"id": "v", "y": True}]).learned == 1
        assert client.state(name)["choices"]["rate"] == 1


def test_the_class_chooses_alike_for_one_seed_and_changes_nothing():
    models = [PocketPerceptron(seed=seed) for seed in (1, 1, 2)]
    picks = [[model.choose_one({}, OPTIONS) for _ in range(200)] for model in models]
    assert picks[0] == picks[1] != picks[2]
    assert min(Counter(picks[0]).values()) > 25
    assert models[0].export() == PocketPerceptron().export()
    with pytest.raises(InputError, match="two-label"):
        PocketPerceptron(multiclass=True).choose_one({}, OPTIONS)


def test_a_batch_scores_each_option_as_its_own_prediction_would(http):
    stream = visits(300, shown=4)
    http.put(M, json={"use": "blend"})
    samples = [{"x": x | some[0], "y": chances[0] > 0.05} for x, some, chances in stream]
    http.post(f"{M}/learn", json=samples).raise_for_status()
    body = [
        {"id": i, "x": x, "options": some[: 1 + i]} for i, (x, some, _) in enumerate(stream[:4])
    ]
    body[1]["x"], body[2]["options"][1] = {}, {}
    joined = [{"x": it["x"] | option} for it in body for option in it["options"]]
    plain = [it["probabilities"][1] for it in http.post(f"{M}/predict", json=joined).json()]
    scored = [it for reply in http.post(f"{M}/choose", json=body).json() for it in reply["options"]]
    assert [it["probability"] for it in scored] == pytest.approx(
        [it["probability"] for it in plain], rel=1e-5
    )

    body[3] |= {"id": "new", "options": [{}, {"weight": 1e31}]}
    http.patch(M, json={"fields": {"weight": "number"}})
    refusal = http.post(f"{M}/choose", json=body).json()
    assert (refusal["index"], "option 1" in refusal["detail"]) == (3, True)

    wide = {f"f{i}": i for i in range(5000)}
    http.post(f"{M}/learn", json={"x": wide, "y": True})
    large = {"id": "large", "x": wide, "options": [{}] * 1000}
    assert http.post(f"{M}/choose", json=large).status_code == 413


def test_an_option_is_scored_with_its_distance_in_time_from_the_visit(http):
    now = {"at": "2026-03-20T12:00:00Z"}
    options = [{"published": f"2026-03-{day:02}T12:00:00Z"} for day in (5, 12, 19)]
    samples = [{"x": now | it, "y": it is options[2]} for it in options] * 30
    http.post(f"{M}/learn", json=samples).raise_for_status()
    said = http.post(f"{M}/predict", json=[{"x": now | it} for it in options]).json()
    chosen = http.post(f"{M}/choose", json={"id": 1, "x": now, "options": options}).json()
    expected = [it["probabilities"][1]["probability"] for it in said]
    assert [it["probability"] for it in chosen["options"]] == pytest.approx(expected, rel=1e-4)
