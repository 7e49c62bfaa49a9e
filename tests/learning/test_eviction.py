import json
import pickle

import pytest

from pocketron import InputError, PocketPerceptron
from tests.learning.members.test_twin import learn_in_random_batches
from tests.support.jobs import churn

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")


def accuracy(model, samples):
    before = model.metrics["served"]["errors"]
    model.learn_many(*zip(*samples, strict=True))
    return 1 - (model.metrics["served"]["errors"] - before) / len(samples)


def with_ids(samples):
    return [(x | {"id": f"row-{i}", "n": i % 3}, y) for i, (x, y) in enumerate(samples)]


def test_new_categories_take_the_place_of_stale_ones():
    samples = churn(60_000, live=300, lifetime=5000)
    small, roomy = PocketPerceptron(max_features=1000), PocketPerceptron()
    assert accuracy(small, samples) > accuracy(roomy, samples) - 0.01
    state = small.state()
    assert state["fields"]["item"]["features"] == state["features"]["count"] <= 1000
    assert state["features"]["evicted"] + state["features"]["count"] >= len(roomy.weights)


@pytest.mark.parametrize("scale", [True, False])
def test_ids_go_before_what_repeats(scale):
    samples, model = churn(40_000, live=300, lifetime=10**6), PocketPerceptron(scale=scale)
    crowded = PocketPerceptron(max_features=4000, scale=scale)
    assert accuracy(crowded, with_ids(samples)) > accuracy(model, with_ids(samples)) - 0.01
    assert crowded.state()["fields"]["item"] == model.state()["fields"]["item"]


@pytest.mark.parametrize("multiclass", [False, True])
def test_neither_batching_nor_moving_changes_what_is_evicted(multiclass):
    samples = [(x, y, 1.0) for x, y in with_ids(churn(3000, live=50, lifetime=700))]
    one, many = (PocketPerceptron(max_features=400, multiclass=multiclass) for _ in range(2))
    for row, sample in enumerate(samples):
        one.predict_one(sample[0])
        one.learn_one(*sample)
        one = pickle.loads(pickle.dumps(one)) if row % 999 == 0 else one
    learn_in_random_batches(many, samples, seed=1)
    assert many.state()["features"]["evicted"] > 2000
    assert many.export() == one.export()


def test_a_sweep_leaves_other_features_their_weights():
    samples, model = (
        with_ids(churn(3000, live=50, lifetime=10**6)),
        PocketPerceptron(max_features=400),
    )
    for x, y in samples:
        before, updates = model.weights, model.counters["updates"]
        model.learn_one(x, y)
        if model.counters["updates"] == updates:
            kept = {name: w for name, w in model.weights.items() if name in before and name != "n"}
            assert kept.items() <= before.items()


def test_a_refused_batch_evicts_nothing_and_initial_weights_stay():
    model = PocketPerceptron(max_features=100, initial_weights={"never=seen": 2})
    xs, ys = zip(*with_ids(churn(500, live=5, lifetime=500)), strict=True)
    model.learn_many(xs, ys)
    before = model.export()
    with pytest.raises(InputError, match="index 500"):
        model.learn_many([*xs, {"n": 1e31}], [*ys, True])
    assert model.export() == before
    assert json.loads(before)["features"]["names"][0] == "never=seen"
