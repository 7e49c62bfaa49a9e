"""What the reader remembers of earlier samples changes no result and no refusal."""

import math
import random
import sys

import pytest

from pocketron import InputError, PocketPerceptron
from pocketron.learning.features import text
from pocketron.learning.features.kinds import tidy
from tests.support.samples import gaussian


@pytest.fixture
def model():
    model, (X, y) = PocketPerceptron(), gaussian(250, width=2)
    for (a, b), label in zip(X.tolist(), y, strict=True):
        model.learn_one({"a": a, "b": b}, label)
    return model


@pytest.mark.parametrize("value", [1e31, -math.inf, 10**400])
@pytest.mark.parametrize("method", ["learn_one", "predict_one", "predict_proba_one", "explain_one"])
def test_a_value_past_the_limit_is_named(model, method, value):
    before, label = model.export(), [True] * (method == "learn_one")
    with pytest.raises(InputError, match=r"field 'b'.*1e30"):
        getattr(model, method)({"a": 1.0, "b": value}, *label)
    assert model.export() == before


def test_nan_is_absent(model):
    assert model.explain_one({"a": 1.0, "b": math.nan}) == model.explain_one({"a": 1.0})


def test_a_refused_batch_leaves_no_trace():
    model, fresh = (PocketPerceptron(fields={"a": "number"}) for _ in range(2))
    with pytest.raises(InputError):
        model.learn_many([{"a": 1}] * 5 + [{"a": "many"}], [1] * 6)
    for each in model, fresh:
        each.learn_many([{"b": 1}, {"a": 2}, {"a": 3}], [1, 0, 0])
    assert model.export() == fresh.export()


PIECES = [
    *"  \t\n!$_.,;-\0",
    "Win",
    "win",
    "A1",
    "7",
    "007",
    "1" * 12,
    "x" * 99,
    "y" * 101,
    *"éÉßЖ£…😀\u200b\u0301\xa0免²İ",
    " a b ",
    "Sun Mar 1 21:30 2026",
]


@pytest.mark.filterwarnings("ignore::pocketron.InputWarning")
@pytest.mark.parametrize("declared", [{"té": "text"}, {}])
@pytest.mark.parametrize("max_features", [300, 100_000])
def test_every_way_finds_the_same_words(declared, max_features):
    chance = random.Random(0)
    texts = ["".join(chance.choices(PIECES, k=chance.randrange(16))) for _ in range(700)]
    starts = "", "A few, then ", "So many words come first, and then these "
    xs = [{"té": chance.choice(starts) + it} for it in texts]
    results = []
    for way in "by rows", "in a batch", "loaded anew":
        model = PocketPerceptron(fields=declared, max_features=max_features)
        if way == "in a batch":
            model.learn_many(xs, [at % 2 for at in range(len(xs))])
        for at, x in enumerate(xs if way != "in a batch" else ()):
            if way == "loaded anew" and at % 25 == 0:
                model = PocketPerceptron.from_export(model.export())
            model.predict_one(x)
            model.learn_one(x, at % 2)
        asked = [{"té": x["té"] + " unseen 123"} for x in xs]
        results.append((model.export(), model.predict_proba_many(asked).tolist()))
    assert results[0] == results[1] == results[2]


def test_a_text_has_the_same_words_when_it_is_tidy():
    chance, characters = random.Random(0), [chr(code) for code in range(0x3000)]
    chance.shuffle(characters)
    for start in range(0, len(characters), 8):
        written = "".join(characters[start : start + 8])
        assert text.words(written) == text.words(tidy(written))


def test_other_keys_of_the_same_number_get_their_slots_in_order():
    usual = [{"b": "x", "c": "x"}] * 300
    xs, exports = [*usual, {"a": "new", "b": "new"}], []
    for order in iter, reversed:
        model = PocketPerceptron(fields=dict.fromkeys("abc", "category"))
        for at, x in enumerate(xs):
            model.learn_one(dict(order(x.items())), at % 2)
        exports.append(model.export())
    assert exports[0] == exports[1]
    assert model._model.features.names[-2:] == ["a=new", "b=new"]


def test_an_interrupt_is_not_lost_in_compiled_code(model):
    class Key:
        def __str__(self):
            raise KeyboardInterrupt

    for ask in model.predict_one, lambda x: model.predict_many([x, x]):
        with pytest.raises(KeyboardInterrupt):
            ask({"a": 1.0, Key(): 2.0})


def test_compiled_code_leaks_no_reference(model):
    x, counts = {"a": float("1.5"), "b": "".join(["2", ".5"])}, set()
    for _ in range(50):
        model.learn_many([x, x, {"a": x["a"], "c": None}], [0, 1, 0])
        model.predict_one(x)
        counts.add(tuple(map(sys.getrefcount, (x, *x.values()))))
    assert len(counts) == 1


def test_a_list_that_is_changed_in_place_is_read_anew():
    model = PocketPerceptron(scale=False, use="current")
    tags = ["a", "b"]
    for label, last in enumerate("bbcd"):
        model.predict_one({"tags": tags})
        tags[1] = last
        model.learn_one({"tags": tags}, label % 2)
    assert list(model.weights) == ["tags=a", "tags=b", "tags=c", "tags=d"]


def test_the_same_key_in_another_object_is_another_field():
    model = PocketPerceptron(scale=False, use="current")
    for x in {"a": {"n": 1}}, {"a": {}, "n": 2}, {"a": {"n": 4}}:
        model.learn_one(x, True)
    assert list(model.weights) == ["a.n", "n"]
