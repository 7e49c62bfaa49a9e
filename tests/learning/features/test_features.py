import datetime
import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron, limits
from tests.support.samples import TEXTBOOK, mixed, trained


def features_of(x, **fields):
    """One textbook update from zero leaves the sample itself in the weights."""
    return trained([{"x": x, "y": True}], fields=fields, **TEXTBOOK).weights


@pytest.mark.parametrize(
    ("x", "features"),
    [
        ({"a": 2, "b": True, "c": False}, {"a": 2, "b": 1, "c": 0}),
        ({"city": "Oslo", "gone": None, "nan": math.nan, "none": []}, {"city=Oslo": 1}),
        ({"tags": ["b", "a", "b", None]}, {"tags=a": 1, "tags=b": 1}),
        ({"a": {"b": 3, "c": [4, 5]}}, {"a.b": 3, "a.c.0": 4, "a.c.1": 5}),
        ({"items": [{"sku": "x"}, 7]}, {"items.0.sku=x": 1, "items.1": 7}),
        ([3, "x"], {"0": 3, "1=x": 1}),
        ({1: np.float32(2), 2: Decimal("1.5"), 3: np.array([7])}, {"1": 2, "2": 1.5, "3.0": 7}),
        ({"day": datetime.date(2020, 1, 2)}, {"day.weekday=Thu": 1}),
    ],
)
def test_with_no_scaling_a_value_gives_only_its_own_features(x, features):
    assert features_of(x) == features


@pytest.mark.parametrize(
    ("kind", "value", "features"),
    [
        ("number", " 39 ", {"f": 39}),
        ("number", "true", {"f": 1}),
        ("number", "", {}),
        ("category", 39.0, {"f=39": 1}),
        ("category", True, {"f=true": 1}),
        ("category", [2, 1.5], {"f=1.5": 1, "f=2": 1}),
        ("ignore", {"deep": object()}, {}),
        ("text", ["a b", "c"], {"f=a": 1, "f=b": 1, "f=c": 1}),
    ],
)
def test_values_are_read_by_their_fields_kind(kind, value, features):
    assert features_of({"f": value}, f=kind) == features


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Straße STRASSE", ["strasse"]),
        ("\uff26\uff32\uff25\uff25 fr\u200bee fr\u00adee", ["free"]),
        ("caf\u00e9 cafe\u0301", ["café"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("Привет, МИР", ["привет", "мир"]),
        ("vip会员", ["vip", "会", "员", "会员"]),
        ("ฟรี", ["ฟ", "ร", "ี", "ฟร", "รี"]),
        ("£50 🎉", ["£", "50", "🎉", "<2 digits>"]),
    ],
)
def test_text_of_any_script_becomes_words(text, words):
    assert list(features_of({"f": text}, f="text")) == [f"f={word}" for word in words]


@given(st.text(st.characters(codec="ascii")))
def test_the_quick_path_for_ascii_finds_the_same_words(text):
    assert features_of({"f": text}, f="text") == features_of({"f": text + "—"}, f="text")


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ({"amount": "lots"}, "'amount' is of kind 'number', and 'lots' does not fit"),
        ({"amount": "inf"}, "'amount'"),
        ({"amount": "1_0"}, "'amount'"),
        ({"amount": ["a"]}, "'amount' .* a list"),
        ({"country": {"code": 1}}, "'country' is of kind 'category', and an object"),
        ({"amount": math.inf}, "'amount' .* limit of 1e30"),
        ({"amount": -(10**5000)}, "'amount' .* limit of 1e30"),
        ({"a.b": 1, "a": {"b": 2}}, r"'a\.b' is given twice"),
        ({"k" * 257: 1}, "limit of 256 bytes"),
        ({"country": "\ud800"}, "'country' .* Unicode"),
        ({"blob": b"bytes"}, "'blob' holds a bytes"),
        (nested(9), "limit of 8"),
        (list(range(10_001)), "limit of 10,000 features"),
        ({"tags": [str(i) for i in range(10_001)]}, "limit of 10,000 features"),
        ("text", "give an object or a list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_fit_is_refused_by_name_and_changes_nothing(x, message):
    model = trained(mixed(20), fields={"amount": "number", "country": "category"})
    before = model.export()
    with pytest.raises(InputError, match=f"sample 2 .*{message}"):
        model.learn_many([{"brand new": "feature"}, x], ["fine", "fraud"])
    with pytest.raises(InputError, match=message):
        model.learn_one(x, "fine")
    assert model.export() == before


def test_the_limits_themselves_are_allowed():
    assert features_of(nested(8)) == {"a.a.a.a.a.a.a.a": 1}
    assert len(features_of([1e30] * 10_000)) == 10_000


def test_long_categories_stay_apart_under_short_names():
    names = features_of({"url": ["x" * 5000 + "a", "x" * 5000 + "b"]})
    assert [len(name) for name in names] == [104, 104]


def test_the_state_gives_away_an_id_column():
    model = trained({"x": {"id": f"u{i}", "age": i}, "y": i % 2} for i in range(50))
    fields = model.state()["fields"].items()
    found = {name: (field["kind"], field["features"]) for name, field in fields}
    assert found == {"id": ("category", 50), "age": ("number", 1)}


def test_learning_goes_on_in_bounded_memory_past_max_features():
    model = PocketPerceptron(max_features=10)
    model.learn_many([{"id": f"u{i}", f"f{i}": 1} for i in range(60_000)], np.arange(60_000) % 2)
    state = model.state()
    assert state["features"]["full"]
    assert state["features"]["count"] <= 10 + 8192
    assert len(state["fields"]) <= 10 + limits.SAMPLE_FEATURES
    model.learn_many([{"late": "yes"}, {"late": "no"}] * 300, [1, 0] * 300)
    assert [model.predict_one({"late": word}) for word in ("yes", "no")] == [1, 0]


def test_the_hash_is_the_same_in_every_process_and_release():
    model = trained([{"x": {"a": 1, "word": "free"}, "y": 1}], max_features=1)
    assert list(model.weights) == ["a", "(hashed 1544)"]


def test_classes_times_features_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MODEL_WEIGHTS", 40_000)
    model = PocketPerceptron(multiclass=True, **TEXTBOOK)  # which evicts nothing
    model.learn_many([{"id": f"u{i}"} for i in range(30_000)], np.arange(30_000) % 2)
    assert model.state()["fields"]["id"]["features"] == 10_000
    with pytest.raises(InputError, match="limit of 40,000 weights"):
        model.learn_many([{}] * 9, list(range(9)))


@pytest.mark.parametrize("use", ["current", "pocket", "average"])
@pytest.mark.parametrize("multiclass", [False, True])
def test_explanations_and_weights_both_give_the_score(use, multiclass):
    model = trained(mixed(400), multiclass=multiclass)
    prediction = model.explain_one({"amount": 1e4, "country": "NO", "colour": "red"}, use)
    prefix = "" if use == "current" else f"{use}_"
    weights, bias = getattr(model, f"{prefix}weights"), getattr(model, f"{prefix}bias")
    if multiclass:
        weights, bias = weights[prediction["label"]], bias[prediction["label"]]
    parts = {
        "amount": weights["amount"] * (model.ranges["amount"][1] - model.centers["amount"]),
        "country=NO": weights["country=NO"],
    }
    assert prediction["explanation"] == {"bias": bias, "contributions": pytest.approx(parts)}
    assert prediction["score"] == pytest.approx(bias + sum(parts.values()))
    assert prediction["unknown_fields"] == ["colour"]


extremes = st.sampled_from([0, 1, 5e-324, 1e-300, 1e-31, 1e-29, 1e30, -1e30]) | st.floats(
    -1e30, 1e30
)
positives = extremes.filter(lambda number: number > 0)
values = st.recursive(
    extremes | st.none() | st.booleans() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)
xs = st.fixed_dictionaries({}, optional={"a": extremes, "b": extremes, "c": values, "t": values})
any_settings = st.fixed_dictionaries(
    {
        "rule": st.sampled_from(["perceptron", "passive-aggressive"]),
        "learning_rate": positives,
        "class_weight": st.sampled_from([None, "balanced"]),
        "max_features": st.sampled_from([1, 100]),
        "fields": st.just({"t": "text"}),
    }
    | dict.fromkeys(["scale", "fit_bias", "multiclass"], st.booleans())
)


@settings(max_examples=200)
@given(
    any_settings,
    st.lists(st.tuples(xs, st.sampled_from([0, 1, "z", True]), positives), max_size=12),
)
def test_no_accepted_input_makes_anything_non_finite(settings, samples):
    model = PocketPerceptron(**settings)
    for x, y, w in samples * 3:
        try:
            replies = [model.explain_one(x, use) for use in ("current", "pocket", "average")]
            model.learn_one(x, y, w)
        except InputError:
            continue
        json.dumps([replies, model.state(), model.weights, model.average_weights], allow_nan=False)
    assert PocketPerceptron.from_export(model.export()).export() == model.export()
