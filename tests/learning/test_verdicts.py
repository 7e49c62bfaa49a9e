"""The verdicts at every moment of streams whose worth is known."""

import numpy as np
import pytest

from pocketron import PocketPerceptron
from pocketron.learning.reports.types import Change
from pocketron.learning.reports.verdicts import headline, verdicts
from tests.support.jobs import payments, plane, queues

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.errors.InputWarning")

STEADY = {
    "clean": lambda size: plane(size, seed=11),
    "noisy": lambda size: plane(size, seed=12, noise=0.2),
    "uneven": lambda size: shuffled(payments(size, seed=13, rate=0.25)),
    "rare": lambda size: shuffled(payments(size, seed=14, rate=0.04)),
}


def shuffled(samples):
    return [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]


def flipped(samples):
    return [(x, not y) for x, y in samples]


def stuck(samples):
    return [(x, False) for x, _ in samples]


def shifted(samples):
    return [(x, y) for (x, _), (_, y) in zip(samples[1:], samples, strict=False)]


def taught(samples, **settings):
    model = PocketPerceptron(**settings)
    for x, y in samples:
        model.learn_one(x, y)
    return model


def watch(model, samples, every=100):
    """The verdicts, as the samples are learned."""
    for count, (x, y) in enumerate(samples, start=1):
        model.learn_one(x, y)
        if count % every == 0:
            yield verdicts(model._model)


def is_green(found):
    return "good" in {it.tone for it in (found.quality, found.trouble, headline(found))}


@pytest.mark.parametrize("kind", STEADY)
def test_a_healthy_stream_stays_green(kind):
    samples = STEADY[kind](14_000)
    for found in watch(taught(samples[:4000]), samples[4000:]):
        assert (found.quality.tone, found.trouble.answer) == ("good", "Nothing found")


@pytest.mark.parametrize("share", [0.5, 0.25, 0.03])
def test_no_signal_is_never_green(share):
    for seed in range(4):
        labels = (np.random.default_rng(seed + 99).random(4000) < share).tolist()
        samples = [(x, y) for (x, _), y in zip(plane(4000, seed), labels, strict=True)]
        assert not any(map(is_green, watch(PocketPerceptron(), samples, every=50)))


@pytest.mark.parametrize(
    ("kind", "fault", "within"),
    [
        *((kind, flipped, 200) for kind in STEADY),
        ("clean", stuck, 100),
        ("noisy", stuck, 100),
        ("uneven", stuck, 200),
        ("rare", stuck, 600),
        ("clean", shifted, 200),
        ("noisy", shifted, 400),
        ("uneven", shifted, 800),
        ("rare", shifted, 2500),
    ],
)
def test_a_fault_is_never_green_once_it_can_be_seen(kind, fault, within):
    samples = STEADY[kind](11_000)
    model, faulty = taught(samples[:5000]), fault(samples[5000:])
    assert is_green(verdicts(model._model))
    seen = [*watch(model, faulty)][within // 100 - 1 :]
    assert not any(map(is_green, seen))
    assert headline(seen[-1]).tone == "bad"


@pytest.mark.parametrize("use", ["auto", "blend", "pocket"])
def test_a_flip_is_named_long_after_the_curve_has_lost_it(use):
    model = taught(plane(2000), use=use)
    later = flipped(plane(2000, seed=1))
    X, y = np.array([[*x.values()] for x, _ in later]), [y for _, y in later]
    pandas = pytest.importorskip("pandas")
    for _ in range(10 if use == "blend" else 200):
        model.learn_many(pandas.DataFrame(X, columns=[*later[0][0]]), pandas.Series(y))
    found = verdicts(model._model)
    assert found.trouble.answer == "The labels changed"
    assert 1800 < found.changed_at < 2300
    assert not is_green(found)


def test_many_labels_that_trade_places_are_noticed():
    samples = queues(3000, 0)
    model = taught(samples[:2000], multiclass=True)
    assert is_green(verdicts(model._model))
    moved = [(x, f"q{(int(y[1]) + 1) % 8}") for x, y in samples[2000:]]
    assert {it.trouble.answer for it in watch(model, moved)} == {"The labels changed"}


@pytest.mark.parametrize("shares", [([0.9, 0.1], [0.1, 0.9]), ([0.6, 0.3, 0.1], [0.1, 0.3, 0.6])])
def test_following_the_commonest_label_as_it_changes_is_no_lead(shares):
    random = np.random.default_rng(0)
    labels = np.concatenate([random.choice(len(each), 3000, p=each) for each in shares]).tolist()
    samples = [(x, y) for (x, _), y in zip(plane(6000), labels, strict=True)]
    assert not any(map(is_green, watch(PocketPerceptron(multiclass=len(shares[0]) > 2), samples)))


def test_an_accepted_change_is_forgiven_and_the_next_is_not():
    model = taught(plane(2000) + flipped(plane(4000, seed=1)))
    accepted = Change(6000, "", "checkpoint", "accepted")
    assert is_green(verdicts(model._model, [accepted]))
    for other in (
        [Change(6000, "", "checkpoint", "nightly")],
        [accepted, Change(0, "", "rollback", "a")],
    ):
        assert not is_green(verdicts(model._model, other))
    for x, y in plane(500, seed=2):
        model.learn_one(x, y)
    assert 5800 < verdicts(model._model, [accepted]).changed_at < 6200


def rare(size, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(size, 2))
    ys = random.logistic(size=size) < 3 * X[:, 0] - X[:, 1] - 6
    return [({"a": a, "b": b}, y) for (a, b), y in zip(X.tolist(), ys.tolist(), strict=True)]


@pytest.mark.parametrize("has_signal", [True, False])
def test_a_weighted_model_is_judged_by_its_ranking(has_signal):
    xs, ys = zip(*(rare(20_000, 0) if has_signal else shifted(rare(20_000, 0))), strict=True)
    (model := PocketPerceptron()).learn_many(xs, ys, [20 if y else 1 for y in ys])
    assert is_green(verdicts(model._model)) == has_signal


@pytest.mark.parametrize("has_signal", [True, False])
def test_many_labels_of_which_one_dominates_are_judged_by_log_loss(has_signal):
    noise = np.random.default_rng(5).normal(0, 1.5, 20_000).tolist()
    samples = [
        ({"a": x["a"] + more, "b": x["b"]}, "ok" if not y else "theft" if at % 2 else "refund")
        for at, ((x, y), more) in enumerate(zip(rare(20_000, 0), noise, strict=True))
    ]
    samples = samples if has_signal else shifted(samples)
    found = watch(taught(samples[:10_000], multiclass=True), samples[10_000:], every=500)
    assert {*map(is_green, found)} == {has_signal}
