"""Only the reports come, late and in batches. Silence counts as the default label."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pocketron import PocketPerceptron
from pocketron.cli.delay import Delay
from pocketron.learning.indexes import SERVED
from tests.support.jobs import payments

both_mixes = pytest.mark.parametrize("use", ["auto", "blend"])


def clicks(size):
    random = np.random.default_rng(0)
    who, what = random.integers(8, size=(2, size))
    odds = np.exp(random.normal(size=(8, 8))[who, what] + random.normal(0, 0.5, 8)[what] - 3)
    clicked = (random.random(size) < odds / (1 + odds)).tolist()
    xs = ({"who": f"u{a}", "what": f"o{b}"} for a, b in zip(who, what, strict=True))
    return list(zip(xs, clicked, strict=True))


def days(estimator, samples, size, late=0, default=False, weight=1):
    """Each day's probabilities of a report. The reports of `late` days before come at its end."""
    model, delay = estimator._model, Delay(0)
    for start in range(0, len(samples), size):
        chances = []
        for first in range(start, start + size, 100):
            xs, ys = zip(*samples[first : first + 100], strict=True)
            delay.take_due_turns(model)
            outcome = delay.predict(model, list(xs), ys, [weight] * len(xs))
            chances.append(1 - outcome.scores[:, SERVED, model.labels.index(default)])
        delay.label(model, size if start >= late * size else 0)
        delay.take_due_turns(model)
        yield np.concatenate(chances)


def over_the_rate(estimator, samples, default=False):
    """The mean probability of a report now, over the true rate."""
    chances = [1 - estimator.predict_proba_one(x)[default] for x, _ in samples[::50]]
    return np.mean(chances) / np.mean([y != default for _, y in samples])


@both_mixes
def test_a_time_among_the_fields_does_not_sink_the_probabilities(use):
    samples = payments(60_000, seed=1, rate=0.003, days=24)
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)
    chances = np.array([*days(model, samples, 2500, late=4)])
    assert chances[14:].mean() / np.mean([y for _, y in samples]) == pytest.approx(1, abs=0.25)


@both_mixes
def test_the_probabilities_of_a_steady_stream_do_not_swing_from_week_to_week(use):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(40_000, 3))
    labels = random.logistic(size=len(numbers)) < numbers[:, 0] - 2
    xs = [dict(zip("abc", row, strict=True)) for row in numbers.tolist()]
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)
    chances = np.array([*days(model, list(zip(xs, labels.tolist(), strict=True)), 1000, late=5)])
    assert chances[15:].mean(axis=1) / labels.mean() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("use", "least_auc"), [("auto", 0.62), ("blend", 0.74)])
def test_a_days_batch_of_reports_does_not_swing_the_probabilities(use, least_auc):
    samples, model = clicks(60_000), PocketPerceptron(use=use, neighbors=0, default_label=False)
    chances = np.array([*days(model, samples, 2000, late=2)])[20:]
    clicked = np.array([y for _, y in samples[40_000:]])
    assert chances[:, :200].mean() < 1.5 * chances[:, -200:].mean()
    assert chances.mean() == pytest.approx(clicked.mean(), rel=0.2)
    assert roc_auc_score(clicked, chances.ravel()) > least_auc


@both_mixes
def test_the_first_reports_after_days_of_silence_do_not_overshoot(use):
    model = PocketPerceptron(use=use, default_label=False)
    chances = [*days(model, payments(60_000)[:14_000], 2000, late=2)]
    assert 0.005 < np.mean(chances[3:]) < 0.02  # one in a hundred is fraud


@both_mixes
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.8])
def test_hundreds_of_reports_in_one_batch_do_not_overshoot(use, rate):
    samples = payments(40_000, rate=rate)
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)
    for day, chances in enumerate(days(model, samples, 10_000)):
        assert chances[: 1000 if day else None].mean() < 3 * rate
        assert over_the_rate(model, samples) < 2.5
    assert 0.6 < chances.mean() / np.mean([y for _, y in samples]) < 1.5


@both_mixes
def test_nor_do_they_after_a_backfill(use):
    samples, model = clicks(40_000), PocketPerceptron(use=use, neighbors=0)
    model.learn_many(*zip(*samples[:10_000], strict=True))
    model.default_label = False
    for _ in days(model, samples[10_000:], 10_000):
        assert 0.5 < over_the_rate(model, samples) < 2.5


@both_mixes
def test_nor_do_the_first_reports_of_labels_that_were_unknown(use):
    samples = [
        (x, ("buy", "save")[i % 2] if y else "no") for i, (x, y) in enumerate(clicks(20_000))
    ]
    model = PocketPerceptron(use=use, neighbors=0, multiclass=True, default_label="no")
    for _ in days(model, samples, 5000, default="no"):
        assert 0.5 < over_the_rate(model, samples, "no") < 4


@both_mixes
def test_a_report_with_a_weight_multiplies_the_odds_by_it(use):
    samples = [({"kind": f"k{i % 3}"}, i % 10 == 0) for i in range(30_000)]
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)
    *_, chances = days(model, samples, 100, weight=9)
    assert chances.mean() == pytest.approx(0.5, abs=0.1)


@both_mixes
def test_a_clock_among_the_fields_does_not_pass_for_the_reports_delay(use):
    clocks = ({"ts": 1.7e9 + 30 * row, "number": row} for row in range(40_000))
    samples = [(x | more, y) for (x, y), more in zip(payments(40_000), clocks, strict=True)]
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)
    chances = [*days(model, samples, 2000, late=4)]
    assert 0.7 < np.mean(chances[10:]) / np.mean([y for _, y in samples]) < 1.4
