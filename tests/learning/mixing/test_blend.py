import json
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import checks, datasets

from pocketron import InputError, PocketPerceptron
from tests.learning.members.test_twin import learn_in_random_batches, stream
from tests.support.jobs import churn, payments, queues

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")

BANANAS = list(datasets.Bananas())


def trained(samples, **settings):
    model = PocketPerceptron(**{"use": "blend"} | settings)
    model.learn_many(*zip(*samples, strict=True))
    return model


def checkerboard(size):
    chance = random.Random(0)
    pairs = [(chance.randrange(4), chance.randrange(4)) for _ in range(size)]
    return [({"a": f"a{a}", "b": f"b{b}"}, (a + b) % 2) for a, b in pairs]


def test_it_follows_a_curve_and_leaves_the_perceptron_as_it_is():
    blend, plain = trained(BANANAS), trained(BANANAS, use="auto")
    assert blend.metrics["served"]["accuracy"] > 0.88 > 0.6 > plain.metrics["served"]["accuracy"]
    assert blend.metrics["blend"].items() <= blend.metrics["served"].items()
    assert (blend.counters, blend.pocket_weights) == (plain.counters, plain.pocket_weights)
    x = BANANAS[0][0]
    assert blend.explain_one(x, "pocket") == plain.explain_one(x, "pocket")
    with pytest.raises(InputError, match="no blend"):
        plain.explain_one(x, "blend")


@pytest.mark.parametrize("scale", [True, False])
def test_pairs_are_learned_and_named_without_any_sample_being_kept(scale):
    model = trained(checkerboard(1500), neighbors=0, scale=scale)
    assert model.metrics["served"]["recent_accuracy"] > 0.97
    shares = model.explain_one({"a": "a1", "b": "b2"})["explanation"]["contributions"]
    assert next(iter(shares)) == "a=a1 & b=b2"
    assert not {"(similar samples)", "(forest)"} & shares.keys()
    assert not json.loads(model.export())["arrays"]["neighbors"]["categories"]


@pytest.mark.parametrize(
    ("samples", "settings"),
    [
        (payments(2000, rate=0.2), {"class_weight": "balanced"}),
        (queues(600, opens_at=300), {"multiclass": True, "fields": {"body": "text"}}),
    ],
)
def test_an_explanation_adds_up_and_its_bias_is_alike_for_all(samples, settings):
    model, biases = trained(samples, **settings), {}
    for x, _ in samples[:30]:
        prediction = model.explain_one(x)
        bias, shares = prediction["explanation"].values()
        assert bias + sum(shares.values()) == pytest.approx(prediction["score"])
        assert prediction["label"] == model.predict_one(x) == model.predict_many([x])[0]
        biases.setdefault(prediction["label"], []).append((bias, prediction["score"]))
    bias, score = np.array(max(biases.values(), key=len)).T
    assert bias.std() < score.std() / 2


@pytest.mark.parametrize("seed", range(4))
def test_batching_moving_and_eviction_change_no_bit(seed):
    classes = ["z", "a", "m"] if seed % 2 else ["z", "a"]
    samples = [
        (x | {"id": f"r{i}"}, y, w) for i, (x, y, w) in enumerate(stream(seed, classes, 700))
    ]
    settings = {"use": "blend", "multiclass": seed % 2 > 0, "max_features": 200, "neighbors": 99}
    one, many = PocketPerceptron(**settings), PocketPerceptron(**settings)
    for row, (x, y, w) in enumerate(samples):
        one.predict_one(x)
        one.learn_one(dict(reversed(x.items())), y, w)
        if row % 300 == 1:
            one = PocketPerceptron.from_export(pickle.loads(pickle.dumps(one)).export())
    learn_in_random_batches(many, samples, seed)
    assert many.export() == one.export()


def test_a_change_of_sides_loses_nothing():
    samples = sorted(BANANAS[:40], key=lambda it: not it[1]) + BANANAS[40:400]
    named = [(x, "yes" if y else "no") for x, y in samples]
    turned, declared = trained(named), trained(named, classes=["no", "yes"])
    xs = [x for x, _ in BANANAS[400:900]]
    assert np.abs(turned.predict_proba_many(xs) - declared.predict_proba_many(xs)).mean() < 0.05


def test_balanced_catches_more_and_keeps_probabilities_true():
    samples = payments(20_000)
    usual, balanced = trained(samples), trained(samples, class_weight="balanced")
    assert balanced.metrics["served"]["recall"] > 0.5 > usual.metrics["served"]["recall"]
    model, chances = PocketPerceptron(use="blend", class_weight="balanced"), []
    for x, y in samples:
        chances.append(model.predict_proba_one(x).get(True, 0))
        model.learn_one(x, y)
    assert np.mean(chances) == pytest.approx(np.mean([y for _, y in samples]), rel=0.4)
    assert model.predict_proba_one(x) == usual.predict_proba_one(x)


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_examples_that_were_taught_in_turn_are_told_apart_by_their_fields(use):
    texts = {"spam": "win a free prize", "ham": "see you at lunch"}
    taught = [({"text": f"{texts[y]} n{i}"}, y) for i in range(500) for y in texts]
    model = trained(taught, use=use)
    assert [model.predict_one({"text": text}) for text in texts.values()] == list(texts)
    assert min(it["weight"] for it in model.state()["members"] if "latest" in it["name"]) >= 0


def test_the_widest_sample_and_the_most_labels():
    model = trained([({"n": i, "c": f"c{i % 9}"}, i) for i in range(256)], multiclass=True)
    wide = trained([(list(range(i, i + 10_000)), i % 2) for i in range(4)])
    assert sum(model.predict_proba_one({"n": 1}).values()) == pytest.approx(1)
    assert sum(wide.predict_proba_one(list(range(10_000))).values()) == pytest.approx(1)


NUMBERS = st.sampled_from([0, 1, -1e30, 1e30, 1e-300, 3.5, None])


@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.booleans(), st.sampled_from([1e-300, 1, 1e30]))))
def test_no_accepted_input_makes_a_model_that_cannot_be_loaded(rows):
    model = PocketPerceptron(use="blend", neighbors=5)
    for a, b, y, w in rows:
        model.learn_one({"a": a, "b": b}, y, w)
    assert sum(
        pickle.loads(pickle.dumps(model)).predict_proba_one({"a": 1}).values()
    ) == pytest.approx(1)


def test_its_size_stops_growing():
    samples = churn(30_000, live=300, lifetime=3000)
    sizes = [len(trained(samples[:n], max_features=500).export()) for n in (10_000, 30_000)]
    assert sizes[1] < 2 * sizes[0]


@pytest.mark.slow
@pytest.mark.parametrize("multiclass", [False, True])
def test_rivers_checks(multiclass):
    checks.check_estimator(PocketPerceptron(use="blend", multiclass=multiclass, neighbors=50))


def test_default_settings_that_cannot_be_used_are_named(open_app):
    with pytest.raises(InputError, match=r"POCKETRON_DEFAULT_SETTINGS.*'use'"):
        open_app(default_settings='{"use": "blender"}')


def test_a_member_with_nothing_to_go_by_shows_no_weight():
    model = PocketPerceptron(use="blend", neighbors=0)
    model.learn_many([{"a": at % 7 - 3.5} for at in range(200)], [at % 7 > 3 for at in range(200)])
    weights = {it["name"]: it["weight"] for it in model.state()["members"]}
    assert weights["word means"] == weights["neighbors"] == 0 < weights["steady"]


def test_a_weight_that_no_sample_supports_returns_to_where_it_began():
    xs = np.random.default_rng(0).normal(size=(32_000, 3))
    model = PocketPerceptron()
    mixer = model._model.learner.mixer
    silent = mixer.names.index("word means")
    first = mixer.weights[silent]
    mixer.weights[silent] = first + 3
    model.learn_many(xs, xs[:, 0] > xs[::-1, 1])
    assert mixer.weights[silent] == pytest.approx(first, abs=0.2)
