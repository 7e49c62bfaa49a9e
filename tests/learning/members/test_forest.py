import json

import numpy as np
import pytest

from pocketron import InputError, PocketPerceptron
from pocketron.learning.batch import Batch
from tests.support.jobs import chessboard, plane


def trained(samples, **settings):
    model = PocketPerceptron(use="blend", **settings)
    model.learn_many(*zip(*samples, strict=True))
    return model


def leaf_of(tree, values):
    columns, links, thresholds = tree
    at = 0
    while columns[at]:
        at = links[at] + (values[columns[at] - 1] > thresholds[at])
    return at


def test_the_latest_samples_in_each_leaf_vote():
    samples = plane(700, noise=0.2)
    model = trained(samples, neighbors=30)
    learner = model._model.learner
    forest = learner.named_members["forest"]
    usual = (np.bincount([y for _, y in samples]) + 1) / 702
    prior = 0.6 * (0.05 + 0.9 * usual)
    kept = [(np.float32([*x.values()]), y) for x, y in samples[:-121:-1]]
    for x, _ in plane(3, seed=1):
        votes = np.zeros(2)
        for tree in zip(forest.columns, forest.links, forest.thresholds, strict=True):
            leaf = leaf_of(tree, np.float32([*x.values()]))
            voters = [int(y) for it, y in kept if leaf_of(tree, it) == leaf][:12]
            shares = 0.95 ** np.arange(len(voters))
            np.add.at(votes, voters, shares / shares.sum())
        model.predict_one(x)
        expected = np.log((votes + prior) / (votes.sum() * usual + prior))
        assert learner.sample.scores[forest.row] == pytest.approx(expected)


def test_it_remembers_squares_that_the_neighbors_have_forgotten():
    model = trained(chessboard(8000))
    xs, ys = zip(*chessboard(640, seed=1, stay=10), strict=True)
    shares = [model.explain_one(x)["explanation"]["contributions"]["(forest)"] for x in xs]
    assert np.mean((np.array(shares) > 0) == ys) > 0.95


def test_a_correction_is_kept_as_one_more_sample():
    model = PocketPerceptron(use="blend", classes=[False, True])._model
    xs = [x for x, _ in plane(500)]
    _, answers = model.answer(xs)
    model.learn(Batch(xs, [False] * 500, None, dict(enumerate(answers))))
    model.learn(Batch([xs[3]], [True], None, {0: answers[3]._replace(replaces=False)}))
    window = model.learner.named_members["neighbors"]
    assert (model.samples, window.samples) == (500, 501)
    assert np.flatnonzero(window.labels).tolist() == [500]


def test_its_thresholds_go_with_the_kept_samples():
    model = trained(plane(300))
    assert any(json.loads(model.export())["arrays"]["forest"]["thresholds"])
    model.neighbors = 0
    model.learn_many(*zip(*plane(300), strict=True))
    assert not json.loads(model.export())["arrays"]["forest"]["thresholds"]


@pytest.mark.parametrize(
    ("name", "value"), [("links", 0), ("links", 9999), ("earlier", 9999), ("starts", 999)]
)
def test_a_tree_that_leads_nowhere_is_refused(name, value):
    document = json.loads(trained(plane(300)).export())
    document["arrays"]["forest"][name][0] = value
    with pytest.raises(InputError, match="forest"):
        PocketPerceptron.from_export(json.dumps(document))
