"""The verdicts at every moment of streams whose worth is known."""

import numpy as np
import pytest

from pocketron import PocketPerceptron
from pocketron.learning.reports.verdicts import headline, verdicts
from tests.support import health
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
def test_a_flip_is_named_however_long_ago_it_was(use):
    model = taught(plane(1000), use=use)
    later = flipped(plane(2000, seed=1))
    X, y = np.array([[*x.values()] for x, _ in later]), [y for _, y in later]
    pandas = pytest.importorskip("pandas")
    for _ in range(10 if use == "blend" else 200):
        model.learn_many(pandas.DataFrame(X, columns=[*later[0][0]]), pandas.Series(y))
    found = verdicts(model._model)
    assert found.trouble.answer == "The labels changed"
    assert 900 < found.changed_at < 1100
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


@pytest.mark.parametrize("name", health.KINDS)
def test_a_healthy_stream_is_never_red_and_its_broken_twins_never_green(name):
    """`python -m benchmarks.verdicts` does this over ten seeds."""
    kind = health.KINDS[name]
    healthy, broken = health.twins(kind, seed=0)
    assert not [found for found in healthy if "bad" in health.tones(found)]
    assert health.tones(healthy[-1]) == {"good"}
    for fault, seen in broken.items():
        assert not any(map(is_green, seen[kind.evidence // 100 :])), fault
        assert headline(seen[-1]).tone == "bad", fault


@pytest.mark.parametrize(
    ("use", "answer"), [("auto", "Try the blend"), ("blend", "Send more samples")]
)
def test_a_line_with_no_clear_lead_is_advised_to_try_the_blend(use, answer):
    random = np.random.default_rng(0)
    noise = [({"a": random.normal()}, random.random() < 0.5) for _ in range(600)]
    found = verdicts(taught(noise, use=use)._model)
    assert (found.quality.answer, found.advice.answer) == ("No clear lead yet", answer)


def test_drift_does_not_excuse_a_flip():
    samples, model = health.prices(30_000, seed=1), PocketPerceptron()
    assert not any("bad" in health.tones(found) for found in health.follow(model, samples[:20_000]))
    seen = [*health.follow(model, flipped(samples[20_000:]), every=500)]
    assert {found.trouble.answer for found in seen} == {"The labels changed"}


def test_each_flip_of_a_source_is_found_anew():
    model = taught(plane(5000))
    for flip in range(1, 10):
        samples = plane(5000, seed=flip)
        seen = [*health.follow(model, flipped(samples) if flip % 2 else samples, every=500)]
        assert {found.trouble.answer for found in seen} == {"The labels changed"}
        if flip > 6:  # until then nobody acts, and the first change is the one to go back to
            assert abs(seen[-1].changed_at - (5000 if flip == 7 else 5000 * flip)) < 100
            model._model.learner.detector.accept()
            assert is_green(verdicts(model._model))


@pytest.mark.parametrize("first", ["TFTFT", "TTFFF", "FFFFT"])
def test_one_label_after_a_few_mixed_ones_is_stuck(first):
    labels = [letter == "T" for letter in first] + [False] * 20_000
    samples = [(x, y) for (x, _), y in zip(plane(len(labels)), labels, strict=True)]
    *_, found = health.follow(PocketPerceptron(), samples, every=5000)
    assert (found.quality.tone, found.trouble.answer) == ("bad", "The labels are stuck")


def test_labels_that_were_stuck_stay_in_doubt_when_they_vary_again():
    model = taught(plane(2000) + stuck(plane(100, seed=1)) + plane(5000, seed=2))
    assert 1980 < verdicts(model._model).changed_at < 2020


@pytest.mark.parametrize("seed", range(8))
def test_a_quiet_first_day_after_a_busy_night_is_never_red(seed):
    samples = payments(20_000, seed, rate=0.01, days=2)
    seen = health.follow(PocketPerceptron(), samples, every=400)
    assert not any("bad" in health.tones(found) for found in seen)


def test_labels_that_are_stuck_but_for_strays_stay_in_doubt():
    later = [(x, row % 1000 == 999) for row, (x, _) in enumerate(plane(60_000, seed=1))]
    *_, found = health.follow(taught(plane(1000)), later, every=20_000)
    assert 980 < found.changed_at < 1020


def test_two_labels_of_many_that_trade_places_are_noticed():
    samples, trade = queues(4000, 0), {"q1": "q2", "q2": "q1"}
    model = taught(samples[:3000], multiclass=True)
    *_, found = health.follow(model, [(x, trade.get(y, y)) for x, y in samples[3000:]])
    assert found.trouble.answer == "The labels changed"


def test_the_alarms_do_not_depend_on_batches_or_restarts():
    samples = payments(6000, rate=0.3)
    samples[4000:] = [(x | {"amount": 100 * x["amount"]}, not y) for x, y in samples[4000:]]
    whole, restarted = taught(samples), PocketPerceptron()
    for start in range(0, 6000, 777):
        restarted.learn_many(*map(list, zip(*samples[start : start + 777], strict=True)))
        restarted = PocketPerceptron.from_export(restarted.export())
    assert verdicts(whole._model).changed_at
    assert restarted.export() == whole.export()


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
def test_many_labels_of_which_one_dominates_are_judged_too(has_signal):
    noise = np.random.default_rng(5).normal(0, 1.5, 20_000).tolist()
    samples = [
        ({"a": x["a"] + more, "b": x["b"]}, "ok" if not y else "theft" if at % 2 else "refund")
        for at, ((x, y), more) in enumerate(zip(rare(20_000, 0), noise, strict=True))
    ]
    samples = samples if has_signal else shifted(samples)
    found = watch(taught(samples[:10_000], multiclass=True), samples[10_000:], every=500)
    assert {*map(is_green, found)} == {has_signal}
