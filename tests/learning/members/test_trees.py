import json
import math
import pickle
import sys
import zlib

import lightgbm
import numpy as np
import pytest

from pocketron import InputError, PocketPerceptron
from pocketron.learning.changing import patched, without_label
from pocketron.learning.members import boosting
from pocketron.learning.members.thinning import thinned_weights
from pocketron.learning.members.window import CATEGORIES, NUMBERS
from tests.support.samples import orders


def trained(samples, **settings):
    model = PocketPerceptron(use="blend", **{"neighbors": 100} | settings)
    model.learn_many(*zip(*samples, strict=True))
    return model


def logits(model, samples):
    """The trees' own, by sample and label."""
    learner, found = model.learner, []
    for x, _ in samples:
        model.predict_one(x)
        found.append(learner.sample.scores[model.trees.row, : learner.sample.labels].copy())
    return np.array(found)


def three_ways(samples):
    return [(x, "large" if y else "a" if x["age"] < 40 else "b") for x, y in samples]


@pytest.mark.parametrize("multiclass", [False, True])
def test_they_score_as_lightgbm_does(monkeypatch, multiclass):
    expected, train = [], lightgbm.train

    def watched(options, data, rounds):
        inputs = data.data
        booster = train(options, data, rounds)
        expected.append(booster.predict(inputs, raw_score=True))
        return booster

    monkeypatch.setattr(lightgbm, "train", watched)
    samples = three_ways(orders(1000)) if multiclass else orders(1000)
    model = trained(samples, multiclass=multiclass)._model
    found = logits(model, samples)
    assert np.ptp(found) > 3 and (model.trees.columns >= boosting.NUMBERS).any()
    # A few had other features when they were kept, such as `amount.beyond` or no `noise.present`.
    codes, is_same = model.trees.kept().codes, []
    for (x, _), kept in zip(samples, codes, strict=True):
        model.predict_one(x)
        is_same.append(
            (model.trees.reservoir.values[boosting.NUMBERS :][: len(kept)] == kept).all()
        )
    found = found if multiclass else found[:, 1]
    assert sum(is_same) > 900 and found[is_same] == pytest.approx(expected[0][is_same], abs=1e-4)


def test_batches_and_copies_change_no_bit():
    samples = orders(2300)
    model = trained(samples[:950], neighbors=20)
    for x, y in samples[950:1050]:
        model.predict_one(x)
        model.learn_one(x, y)
    model = PocketPerceptron.from_export(model.export())
    model.learn_many(*zip(*samples[1050:1500], strict=True))
    model = pickle.loads(pickle.dumps(model))
    model.learn_many(*zip(*samples[1500:], strict=True))
    assert model._model.trees.count and model._model.trees.reservoir.rows < 640
    assert model.export() == trained(samples, neighbors=20).export()


def test_a_rare_label_is_kept_whole_and_each_label_keeps_its_share_of_the_weight():
    samples = [({"at": float(at)}, at % 100 == 0) for at in range(10_000)]
    kept = trained(samples, neighbors=20)._model.trees.kept()
    times, is_rare = kept.numbers[:, 0], kept.labels == 1
    assert len(times) < 640 and times[is_rare].tolist() == [*range(0, 10_000, 100)]
    for half in times < 5000, times >= 5000:
        assert np.average(is_rare[half], weights=kept.weights[half]) == pytest.approx(0.01, rel=0.1)


def test_thinning_keeps_every_phase_of_a_stream_with_a_period():
    weights = thinned_weights(np.zeros(4000, int), np.ones(4000))
    assert weights.reshape(-1, 4).sum(axis=0) == pytest.approx([1000] * 4, rel=0.05)


def test_they_earn_a_weight_and_explanations_name_their_fields():
    model = trained(orders(6000))._model
    trees, x = model.trees, {"amount": 300.0, "age": 30.0, "shop": "s1", "noise": 0.5}
    assert model.learner.mixer.weights[model.learner.mixer.names.index("trees")] > 0.1
    (logit,) = logits(model, [(x, None)])[:, 1]
    sample = model.learner.sample
    shares, places = trees.explain(sample, 0, 0)
    assert math.fsum(shares) == pytest.approx(logit)
    place, _ = places[shares.argmax()]
    assert model.features.names[sample.slots[place]] == "amount"


def test_they_turn_around_with_the_labels():
    samples = [(x, "yes" if y else "no") for x, y in orders(1000)]
    model = trained(samples)._model
    turned = patched(model, {"classes": ["yes", "no"]})
    assert logits(turned, samples[:9]) == pytest.approx(-logits(model, samples[:9]))
    assert (turned.trees.kept().labels == 1 - model.trees.kept().labels).all()


@pytest.mark.parametrize(("into", "rows"), [(None, 0), ("b", 1)])
def test_a_label_goes_with_its_trees_and_its_samples_go_or_merge(into, rows):
    samples = three_ways(orders(1000))
    model = trained(samples, multiclass=True, classes=["a", "b", "large"])._model
    left = without_label(model, "a", into)
    a, b, large = np.bincount(model.trees.kept().labels)
    assert np.bincount(left.trees.kept().labels).tolist() == [b + rows * a, large]
    assert (logits(left, samples[:9]) == logits(model, samples[:9])[:, 1:]).all()
    assert left.trees.is_due


def test_a_category_is_erased_from_the_samples_and_the_splits():
    samples = orders(1000)
    trees, key = trained(samples)._model.trees, zlib.crc32(b"shop=s0")
    assert key >> 8 in trees.thresholds
    trees.drop_samples([key], -1)
    assert key >> 8 not in trees.thresholds and key >> 8 not in trees.reservoir.codes
    assert trees.reservoir.rows == sum(x["shop"] != "s0" for x, _ in samples) and trees.is_due


def test_evicting_features_changes_no_logit():
    samples = orders(1000)
    model = trained([(x | {"note": f"a{at} b c"}, y) for at, (x, y) in enumerate(samples)])
    before = logits(model._model, samples[:9])
    model.max_features = len(model._model.features.slots)
    model._model.runner.fits_trees = False
    model.learn_many(*zip(*samples[:500], strict=True))
    assert model._model.learner.evicted
    assert (logits(model._model, samples[:9]) == before).all()


def test_no_neighbors_keeps_no_samples_and_no_trees():
    model = trained(orders(1000))
    model.neighbors = 0
    model.learn_many(*zip(*orders(1000), strict=True))
    arrays = json.loads(model.export())["arrays"]
    assert arrays["reservoir"]["numbers"] == arrays["trees"]["thresholds"] == []


def test_without_lightgbm_trees_load_and_a_fit_fails_aloud_and_is_tried_again(monkeypatch):
    samples = orders(4000)
    model = trained(samples[:1000])
    before = logits(model._model, samples[:9])
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lightgbm", None)
        model = PocketPerceptron.from_export(model.export())
        with pytest.warns(RuntimeWarning, match="could not be refitted.*lightgbm"):
            model.learn_many(*zip(*samples[1000:2000], strict=True))
    assert model.counters["samples"] == 2000
    assert (logits(model._model, samples[:9]) == before).all()
    model.learn_many(*zip(*samples[2000:], strict=True))
    assert (logits(model._model, samples[:9]) != before).any()


def test_trees_that_loop_or_lead_nowhere_are_refused():
    export = trained(orders(1000)).export()
    for part, name, value in [
        ("trees", "links", 1),
        ("trees", "links", boosting.NODES - 1),
        ("trees", "columns", NUMBERS + CATEGORIES),
        ("trees", "labels", 2),
        ("trees", "values", 1e30),
        ("reservoir", "labels", 2),
    ]:
        document = json.loads(export)
        document["arrays"][part][name][1] = value
        with pytest.raises(InputError, match=r"trees|kept samples"):
            PocketPerceptron.from_export(json.dumps(document))


def test_an_id_is_not_split_on_just_because_its_rare_labels_were_kept():
    labels = (np.arange(1000) < 50).astype("i4")
    ids = np.where(labels, 7, np.arange(1000) + 100).astype("f4")[:, None]

    def splits(common_weight):
        weights = np.where(labels, 1.0, common_weight)
        return boosting.fit(boosting.Kept(ids[:, :0], ids, labels, weights)).links.any()

    assert splits(1.0) and not splits(100.0)
