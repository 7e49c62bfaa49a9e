import pytest

from pocketron import InputError, PocketPerceptron
from tests.support.samples import gaussian, trained


def learn_labels(*labels, **settings):
    return trained([{"x": {"a": i}, "y": y} for i, y in enumerate(labels)], **settings)


@pytest.mark.parametrize("pair", [("ham", "spam"), (0, 1), (-1, 1), (1, 2), (-1, 0), (9, "10")])
@pytest.mark.parametrize("positive_first", [False, True])
def test_any_two_labels_learn_as_booleans_do(pair, positive_first):
    X, y = gaussian(200)
    y[:5] = positive_first
    named, plain = PocketPerceptron(), PocketPerceptron()
    named.learn_many(X, [pair[label] for label in y.tolist()])
    plain.learn_many(X, y)
    assert (named.labels, named.state()["positive"]) == (list(pair), pair[1])
    for weights in ("weights", "pocket_weights", "average_weights", "bias"):
        assert getattr(named, weights) == getattr(plain, weights)
    rows = named.metrics["served"]["classes"]
    assert [row["samples"] for row in rows] == [(~y).sum(), y.sum()]
    assert named.metrics["baselines"] == plain.metrics["baselines"]


def test_initial_weights_keep_their_meaning_when_the_first_label_is_the_positive_one():
    settings = {"scale": False, "initial_weights": {"free": 5}}
    model = trained([{"x": {"b": 1}, "y": "spam"}, {"x": {"c": 1}, "y": "ham"}], **settings)
    assert model.weights == {"free": 5, "b": 1, "c": -1}


def test_classes_say_which_is_positive_and_what_is_allowed():
    model = learn_labels("ham", classes=["spam", "ham"])
    assert (model.state()["positive"], model.labels) == ("ham", ["ham"])
    with pytest.raises(InputError, match=r"'eggs' is not among .* 'spam', 'ham'"):
        model.learn_one({}, "eggs")


def test_spellings_of_one_label_are_one_label_and_the_first_is_kept():
    model = learn_labels("1", True, 1.0, 1, 0, False, "0", "false")
    assert [(label, type(label)) for label in model.labels] == [(0, int), ("1", str)]


def test_only_known_labels_are_predicted():
    assert PocketPerceptron().predict_one({"a": 1}) is None
    lone = learn_labels("ham", "ham", "ham")
    assert {lone.predict_one({"a": a}) for a in (-1e9, 1e9)} == {"ham"}
    assert lone.predict_proba_one({"a": 1}) == {"ham": 1.0}


def test_a_boolean_implies_its_opposite_and_zero_predicts_it():
    model = trained([{"x": {"a": 1}, "y": True}], fit_bias=False)
    assert [model.predict_one({"a": a}) for a in (-1, 0, 1)] == [False, False, True]


def test_a_third_label_is_refused_with_the_cure():
    with pytest.raises(InputError, match=r"'eggs' is a third one, after 'ham' and 'spam'.*multicl"):
        learn_labels("spam", "ham", "eggs")


@pytest.mark.parametrize(
    "label", [None, "", 0.5, float("nan"), [1], {}, 2**70, "x" * 257, "\ud800"]
)
def test_what_is_no_label_is_refused(label):
    with pytest.raises(InputError, match="label"):
        learn_labels(label)


def test_many_classes_are_taken_as_they_come_up_to_the_limit():
    model = learn_labels(*range(256), multiclass=True)
    assert model.labels == list(model.predict_proba_one({"a": 1})) == list(range(256))
    with pytest.raises(InputError, match="limit of 256 classes"):
        model.learn_one({"a": 1}, 256)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": "svm"}, "'rule' is 'svm'"),
        ({"learning_rate": 0}, "'learning_rate' is 0"),
        ({"learning_rate": float("nan")}, "'learning_rate' is nan"),
        ({"scale": "no"}, "'scale' is 'no'; give true or false"),
        ({"fields": {"a": "date"}}, "'fields'"),
        ({"initial_weights": {"a": float("inf")}}, "'initial_weights'"),
        ({"initial_weights": {"a": 1}, "multiclass": True}, "two-label"),
        ({"classes": [1, True]}, "twice"),
        ({"classes": [1, 2, 3]}, "multiclass"),
        ({"classes": "ab"}, "list of labels"),
        ({"max_features": 0}, "'max_features'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        PocketPerceptron(**settings)
