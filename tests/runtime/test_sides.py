"""Nothing acts on a positive label that only the alphabet picked, and labels can be corrected."""

import gzip
import json
import pickle
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketron import InputError, PocketPerceptron
from pocketron.errors import PocketronError
from pocketron.learning.model import Model
from pocketron.learning.settings import read_settings
from pocketron.runtime.records import changes
from pocketron.runtime.records.entries import decode_entry, encode_record
from pocketron.runtime.records.learn import Learn, Packed
from pocketron.runtime.sealing import seal
from pocketron.runtime.state_machine import StateMachine
from pocketron.sklearn import PocketPerceptronClassifier
from tests.support.jobs import payments

M = "/v1/models/m"
SAMPLES = [{"x": x, "y": "fraud" if y else "ok"} for x, y in payments(2000, rate=0.05)]
XS, YS = [sample["x"] for sample in SAMPLES], [sample["y"] for sample in SAMPLES]
CLASSES = {"classes": ["ok", "fraud"]}
VISIT = {"id": "v", "x": {}, "options": [{"a": 1}, {"a": 2}]}
each_way = pytest.mark.parametrize("way", [{"flag_share": 0.02}, {"threshold": 0.5}])


def assert_asks_for_classes(reply):
    assert reply.status_code == 422
    assert "set 'classes'" in reply.json()["detail"]
    assert reply.json().get("index") is None  # or it would be skipped as a bad sample


def assert_flags_fraud(http):
    labels = http.post(f"{M}/predict", json=[{"x": x} for x in XS]).json()
    assert http.get(M).json()["positive"] == "fraud"
    assert 0 < sum(reply["label"] == "fraud" for reply in labels) < 0.05 * len(XS)


@each_way
@pytest.mark.parametrize("first", [SAMPLES[0], SAMPLES[:500]], ids=["lone", "batch"])
def test_a_first_sample_after_the_setting(open_app, way, first):
    http = open_app()
    http.put(M, json=way).raise_for_status()
    assert_asks_for_classes(http.post(f"{M}/learn", json=first))
    assert http.patch(M, json=CLASSES).json()["counters"]["samples"] == 0
    http.post(f"{M}/learn", json=SAMPLES).raise_for_status()
    assert_flags_fraud(http)


@each_way
def test_a_patch_a_challenger_a_choice_and_an_import(open_app, way):
    http = open_app()
    http.post(f"{M}/learn", json=SAMPLES)
    export = http.get(f"{M}/export").json()
    assert_asks_for_classes(http.patch(M, json=way))
    assert_asks_for_classes(http.put(f"{M}/challenger", json=way))
    assert_asks_for_classes(http.post(f"{M}/choose", json=VISIT))
    export["settings"] |= way
    assert_asks_for_classes(http.put(f"{M}/import?replace=true", json=export))
    http.patch(M, json=way | CLASSES).raise_for_status()
    assert_flags_fraud(open_app())
    assert http.post(f"{M}/choose", json=VISIT).is_success


@pytest.mark.parametrize("before", [0, 1, 1000])
@pytest.mark.parametrize("change", ["rollback", "challenger/promote"])
def test_a_model_that_takes_anothers_place_takes_its_sides(open_app, change, before):
    http = open_app()
    http.put(M)
    http.put(f"{M}/challenger", json={})
    http.post(f"{M}/learn", json=SAMPLES[:before])
    http.put(f"{M}/checkpoints/early")
    http.patch(M, json=CLASSES | {"flag_share": 0.02}).raise_for_status()
    http.post(f"{M}/learn", json=SAMPLES[:100])
    state = http.post(f"{M}/{change}", json={"checkpoint": "early"}).json()
    assert state["config"]["flag_share"] == 0.02
    open_app().post(f"{M}/learn", json=SAMPLES).raise_for_status()
    assert_flags_fraud(http)


@pytest.mark.parametrize(
    ("more", "labels"),
    [
        ({}, [False, True]),
        ({}, ["0", "1"]),
        ({}, [-1, 1]),
        ({"default_label": "ok"}, ["ok", "fraud"]),
        ({"default_label": "ham"}, ["ham", "spam"]),
    ],
)
def test_what_settles_the_sides_does_so_for_good(more, labels):
    model = PocketPerceptron(threshold=0.3, **more)
    model.learn_many([{"a": 1}, {"a": 2}], labels[::-1])
    model.default_label = None
    model = pickle.loads(pickle.dumps(model))
    assert model.state()["positive"] == labels[1]
    assert model.choose_one({}, [{"a": 1}]) == 0


def test_the_classes_ask_too():
    with pytest.raises(InputError, match="classes"):
        PocketPerceptron(flag_share=0.02).learn_one({}, "ok")
    model = PocketPerceptron()
    model.learn_many(XS, YS)
    with pytest.raises(InputError, match="classes"):
        model.threshold = 0.1
    with pytest.raises(InputError, match="classes"):
        model.choose_one({}, [{"a": 1}])
    before = model.predict_proba_one(XS[0])
    model.classes = ["ok", "fraud"]
    assert model.predict_proba_one(XS[0]) == pytest.approx(before)

    X = [[np.log(x["amount"] + 1)] for x in XS]
    with pytest.raises(ValueError, match="pos_label"):
        PocketPerceptronClassifier(threshold=0.1).fit(X, YS)
    fitted = PocketPerceptronClassifier(threshold=0.1, pos_label="fraud").fit(X, YS)
    is_flagged = fitted.predict(X) == "fraud"
    assert (is_flagged == (fitted.predict_proba(X)[:, 0] >= 0.1)).all()
    assert 0 < is_flagged.mean() < 0.3


def replayed_as_format_3(machine, *records):
    data = msgspec.msgpack.encode([msgspec.Raw(encode_record(record)) for record in records])
    return [machine.apply(record) for record in decode_entry(seal(data, 3))]


@pytest.mark.parametrize("is_patched", [False, True])
def test_a_stored_log_and_a_stored_model_keep_their_sides(is_patched):
    way = {"flag_share": 0.02}
    machine = StateMachine(Model(read_settings({} if is_patched else way)))
    *_, turned, dropped = replayed_as_format_3(
        machine,
        Learn(Packed(XS), YS),
        *[changes.Patch(way, time="")] * is_patched,
        changes.Patch(CLASSES, time=""),
        changes.DropLabel("ok", "fine", time=""),
    )
    assert isinstance(turned, InputError) and isinstance(dropped, InputError)
    model = PocketPerceptron.from_export(machine.export())
    model.flag_share = 0.03
    assert (model.state()["positive"], model.counters["samples"]) == ("ok", len(XS))


@pytest.mark.parametrize("way", ["flag_share", "threshold"])
def test_a_model_of_format_3_keeps_the_sides_that_the_alphabet_gave_it(way):
    path = Path(__file__).parents[1] / "stored" / "format-3" / "records.json.gz"
    stored = json.loads(gzip.decompress(path.read_bytes())) | {"labels": ["fraud", "ok"]}
    stored["settings"][way] = 0.02
    model = PocketPerceptron.from_export(stored)
    setattr(model, way, 0.03)
    assert model.state()["positive"] == "ok"
    assert model.counters["samples"] == stored["arrays"]["perceptron"]["samples"][0]


def mail(*labels):
    return [{"x": {"word": label[0]}, "y": label} for label in labels]


@pytest.mark.parametrize("use", ["auto", "blend", "current"])
@pytest.mark.parametrize("into", ["", "?into=ham", "?into=spam"])
def test_a_typo_among_two_labels_is_put_right(open_app, use, into):
    http = open_app()
    http.put(M, json={"use": use})
    http.post(f"{M}/learn", json=mail("ham", "spma") * 5)
    assert "/labels/OLD?into=NEW" in http.post(f"{M}/learn", json=mail("spam")).json()["detail"]
    http.delete(f"{M}/labels/spma{into}").raise_for_status()
    word = http.get(f"{M}/predict?x.word=s").json()["label"]
    assert word == ("spam" if "spam" in into else "ham")
    open_app().post(f"{M}/learn", json=mail("spam", "ham") * 20).raise_for_status()
    assert http.post(f"{M}/learn", json=mail("spma")).is_success == bool(into)
    classes = http.get(M).json()["metrics"]["served"]["classes"]
    counts = {"": [25, 20], "?into=ham": [31, 20], "?into=spam": [25, 26]}[into]
    assert {row["label"]: row["samples"] for row in classes} == dict(
        zip(["ham", "spam"], counts, strict=True)
    )
    assert http.get(f"{M}/predict?x.word=h").json()["label"] == "ham"


@pytest.mark.parametrize(
    "more", [{}, CLASSES, {"default_label": "ok", "flag_share": 0.02}, {"multiclass": True}]
)
def test_renaming_changes_no_probability(more):
    model = PocketPerceptron(**more)
    model.learn_many(XS, YS)
    before = model.predict_proba_one(XS[0])
    model.drop_label("ok", into="clean")
    after = pickle.loads(pickle.dumps(model)).predict_proba_one(XS[0])
    assert after == pytest.approx({"clean": before["ok"], "fraud": before["fraud"]})
    assert "ok" not in repr(model)


LABELS = st.sampled_from(["a", "b", "c", 0, 1, True])
STEPS = st.one_of(
    st.builds(lambda y: Learn(Packed([{"n": 1}] * 2), [y] * 2), LABELS),
    st.builds(changes.DropLabel, LABELS, st.none() | LABELS, time=st.just("")),
    st.builds(
        changes.Patch,
        st.fixed_dictionaries(
            {},
            optional={
                "threshold": st.sampled_from([None, 0.3]),
                "default_label": st.none() | LABELS,
                "classes": st.none() | st.lists(LABELS, min_size=2, max_size=2),
            },
        ),
        time=st.just(""),
    ),
    st.sampled_from(["checkpoint", "rollback", "challenger", "promote"]),
)


@settings(max_examples=150)
@given(st.booleans(), st.lists(STEPS, min_size=4, max_size=12))
def test_any_order_of_changes_leaves_a_model_that_loads_and_has_sides(multiclass, steps):
    machine = StateMachine(Model(read_settings({"multiclass": multiclass})))
    _, saved = machine.apply(changes.Checkpoint("c", time=""))
    for step in steps:
        named = {
            "checkpoint": changes.Checkpoint("c", time=""),
            "rollback": changes.Rollback("c", memoryview(saved), time=""),
            "challenger": changes.StartChallenger.beside(machine.model.settings, {}),
            "promote": changes.Promote(force=True, time=""),
        }
        before = machine.snapshot()
        outcome = machine.apply(named[step] if isinstance(step, str) else step)
        if isinstance(outcome, PocketronError):
            assert machine.snapshot() == before
        elif step == "checkpoint":
            _, saved = outcome
        assert StateMachine.from_snapshot(machine.snapshot()).export() == machine.export()
        machine.model.check_sides(machine.model.labels)
        machine.state("m")
