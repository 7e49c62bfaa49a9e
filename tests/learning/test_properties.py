"""What holds for every model, whatever it was taught."""

import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron import PocketPerceptron
from tests.support.jobs import plane

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")

FIELDS = {"n": "number", "heavy": "number", "rare": "number", "c": "category", "t": "text"}
WORDS = ["win", "free", "lunch", "noon", "prize", "meeting"]


def samples(seed, size, labels, values=5):
    chance = random.Random(seed)
    for _ in range(size):
        x = {"n": chance.gauss(50, 9), "heavy": chance.lognormvariate(0, 3)}
        x |= {"c": f"v{chance.randrange(values)}", "t": " ".join(chance.sample(WORDS, 2))}
        x |= {"rare": chance.uniform(1, 3)} if chance.random() < 0.1 else {}
        y = int(x["n"] // 9 + ("win" in x["t"]) + (chance.random() < 0.1)) % labels
        yield {name: it for name, it in x.items() if chance.random() < 0.9}, y


def features_of(x, ranges):
    numbers = {name: it for name, it in x.items() if FIELDS[name] == "number"}
    numbers |= {name: np.clip(numbers[name], *ranges[name]) for name in numbers.keys() & ranges}
    return numbers | {f"{name}={it}": 1 for name in "ct" for it in x.get(name, "").split()}


@settings(max_examples=40)
@given(
    st.integers(0, 999),
    st.sampled_from([3, 40, 1500]),
    st.sampled_from([2, 4]),
    st.fixed_dictionaries({"scale": st.booleans(), "fit_bias": st.booleans()}),
)
def test_the_weights_reproduce_the_score(seed, size, labels, given_settings):
    model = PocketPerceptron(multiclass=labels > 2, fields=FIELDS, **given_settings)
    model.learn_many(*zip(*samples(seed, size, labels), strict=True))
    for x, _ in samples(seed + 1, 5, labels, values=7):
        said, weights, bias = model.explain_one(x), model.linear_weights, model.linear_bias
        if labels > 2:
            weights, bias = weights[said["label"]], bias[said["label"]]
        centers = model.centers
        features = features_of(x, model.ranges)
        features |= {f: 1 for f in said["explanation"]["contributions"] if ".beyond=" in f}
        parts = [weights[f] * (it - centers[f]) for f, it in features.items() if f in weights]
        assert said["use"] == "linear"
        assert bias + sum(parts) == pytest.approx(said["score"], rel=1e-6, abs=1e-6)
        explained = said["explanation"]["bias"] + sum(said["explanation"]["contributions"].values())
        assert explained == pytest.approx(said["score"], rel=1e-6, abs=1e-6)


CHANGES = [
    *({"use": use} for use in ("auto", "blend", "current", "pocket", "average")),
    *({"neighbors": 7}, {"class_weight": "balanced"}, {"rule": "passive-aggressive"}),
    *({"fields": {"rare": "ignore"}}, {"max_features": 9000}, {"default_label": 0}),
    *({"multiclass": True, "flag_share": None}, {"learning_rate": 0.3}, "moved"),
]


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from(["auto", "blend", "current", "pocket", "average"]),
    st.lists(st.sampled_from(CHANGES), min_size=1, max_size=3),
)
def test_asking_never_changes_a_model(seed, use, changes):
    given_settings = {"use": use, "max_features": 150, "fields": FIELDS, "flag_share": 0.2}
    asked, quiet = PocketPerceptron(**given_settings), PocketPerceptron(**given_settings)
    lessons, others = samples(seed, 10**6, 2, 2000), samples(seed + 1, 10**6, 2, 2000)
    for change in [{}, *changes]:
        if change == "moved":
            asked = PocketPerceptron.from_export(asked.export())
        for model in () if change == "moved" else (asked, quiet):
            model.mutate(dict(reversed(change.items())))
        for row in range(120):
            (x, y), (other, _) = next(lessons), next(others)
            asked.predict_many([other, x])
            asked.explain_one(other if row % 3 else x, "pocket" if row % 2 else None)
            if row % 5 == 0:
                asked.predict_one(x | {"new": 1})
            for model in asked, quiet:
                model.learn_one(x, y)
    assert asked.export() == quiet.export()


def test_asking_changes_nothing_in_a_blend_that_joined_a_large_model():
    model = PocketPerceptron(fields=FIELDS)
    model.learn_many(*zip(*samples(0, 8000, 2, 2000), strict=True))
    model.use = "blend"
    asked, quiet = (PocketPerceptron.from_export(model.export()) for _ in range(2))
    for (x, y), (other, _) in zip(samples(1, 300, 2, 2000), samples(2, 300, 2, 2000), strict=True):
        asked.predict_one(other)
        asked.learn_one(x, y)
        quiet.learn_one(x, y)
    assert asked.export() == quiet.export()


@pytest.mark.parametrize("use", ["auto", "blend"])
@pytest.mark.parametrize("place", [0, 500])
def test_one_huge_weight_costs_little(use, place):
    xs, ys = zip(*plane(3000), strict=True)
    usual, heavy = PocketPerceptron(use=use), PocketPerceptron(use=use)
    usual.learn_many(xs, ys)
    heavy.learn_many(xs, ys, [1e30 if row == place else 1 for row in range(3000)])
    losses = [it.metrics["served"]["recent_log_loss"] for it in (heavy, usual)]
    assert losses[0] < 1.1 * losses[1]


@pytest.mark.parametrize("use", ["auto", "blend", "average"])
def test_balanced_moves_the_label_and_never_the_probabilities(use):
    rare = [(x, y and x["f1"] > 1) for x, y in plane(3000)]
    xs, ys = map(list, zip(*rare, strict=True))
    usual, balanced = (PocketPerceptron(use=use, class_weight=it) for it in (None, "balanced"))
    for model in usual, balanced:
        model.learn_many(xs, ys)
    assert (balanced.predict_proba_many(xs) == usual.predict_proba_many(xs)).all()
    assert balanced.metrics["served"]["recall"] > usual.metrics["served"]["recall"]


@pytest.mark.parametrize(("use", "most_bytes"), [("auto", 200_000), ("blend", 1_200_000)])
def test_a_small_model_is_small(use, most_bytes):
    xs, ys = zip(*plane(1000), strict=True)
    PocketPerceptron(use=use).learn_many(xs, ys)  # which loads the compiled code
    tracemalloc.start()
    model = PocketPerceptron(use=use)
    model.learn_many(xs, ys)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < most_bytes
