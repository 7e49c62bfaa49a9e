"""Sure and unsure answers are scored apart, and the state says which of them got labels."""

import numpy as np
import pytest

from pocketron import PocketPerceptron

M = "/v1/models/m"


def stream(size, labels, seed=0):
    random = np.random.default_rng(seed)
    points = random.normal(size=(size, labels))
    ys = (4 * points + random.gumbel(size=points.shape)).argmax(axis=1)
    return [
        (dict(zip("abcd", x, strict=False)), y)
        for x, y in zip(points.tolist(), ys.tolist(), strict=False)
    ]


def assert_scored_apart(metrics, answers):
    for name in "sure", "unsure":
        right = [
            reply["label"] == y for reply, y in answers if reply["unsure"] == (name == "unsure")
        ]
        assert (metrics[name]["samples"], metrics[name]["errors"]) == (
            len(right),
            right.count(False),
        )
        assert metrics[name]["accuracy"] == pytest.approx(np.mean(right))


@pytest.mark.parametrize("labels", [2, 4])
def test_the_class_scores_them_apart(labels):
    model, answers = PocketPerceptron(multiclass=labels > 2, min_probability=0.8), []
    for x, y in stream(600, labels):
        answers.append((reply := model.explain_one(x), y))
        chances = [own["probability"] for own in reply["probabilities"]]
        assert reply["unsure"] == model.is_unsure_one(x) == (len(chances) < 2 or max(chances) < 0.8)
        model.learn_one(x, y)
    assert_scored_apart(model.metrics, answers)
    fading = 0.9995 ** np.arange(len(answers))[::-1]
    share = np.average([reply["unsure"] for reply, _ in answers], weights=fading)
    assert model.metrics["served"]["recent_unsure"] == pytest.approx(share)
    assert model.metrics["covers"] == "all"
    model.min_probability = 0.9
    assert model.metrics["sure"]["samples"] == 0
    model.min_probability = None
    assert "sure" not in model.metrics and "unsure" not in model.explain_one(x)


@pytest.mark.parametrize(
    ("settings", "covers"),
    [
        ({"multiclass": True, "min_probability": 0.8}, "unsure"),
        ({"multiclass": True, "min_probability": 0.8}, "all"),
        ({"classes": [0, 1]}, "flagged"),
        ({"classes": [0, 1]}, "all"),
    ],
    ids=str,
)
def test_the_state_says_which_answers_got_labels(open_app, settings, covers):
    http, answers = open_app(), []
    http.put(M, json=settings)
    samples = stream(4000, 4 if "multiclass" in settings else 2)
    for start in range(0, len(samples), 100):
        day = dict(enumerate(samples[start : start + 100], start))
        said = http.post(f"{M}/predict", json=[{"id": row, "x": day[row][0]} for row in day]).json()
        key = {"unsure": "unsure", "flagged": "label"}.get(covers)
        # Any fair draw covers them all.
        said = [own for own in said if start < 300 or (own[key] if key else own["id"] % 3 == 0)]
        http.post(f"{M}/learn", json=[{"id": own["id"], "y": day[own["id"]][1]} for own in said])
        answers += [(own, day[own["id"]][1]) for own in said]
    state = http.get(M).json()
    assert state["metrics"]["covers"] == covers
    if "multiclass" in settings:
        assert_scored_apart(state["metrics"], answers)
