import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pocketron import PocketPerceptron
from pocketron.learning.batch import Batch
from pocketron.learning.rows import COUNT, TEACH
from pocketron.learning.sample import SERVED
from tests.support.jobs import payments


@pytest.mark.parametrize(("use", "least_auc"), [("auto", 0.62), ("blend", 0.74)])
def test_a_days_batch_of_corrections_does_not_swing_the_probabilities(use, least_auc):
    random = np.random.default_rng(0)
    who, what = random.integers(8, size=(2, 30, 2000))
    odds = np.exp(random.normal(size=(8, 8))[who, what] + random.normal(0, 0.5, 8)[what] - 3)
    clicked = random.random(odds.shape) < odds / (1 + odds)
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)._model
    days, chances = [], []
    for day in range(30):
        xs = [{"who": f"u{a}", "what": f"o{b}"} for a, b in zip(who[day], what[day], strict=True)]
        outcome, answers = model.answer(xs, False)
        chances.append(outcome.scores[:, SERVED, 1])
        days.append([(xs[row], answers[row]) for row in np.flatnonzero(clicked[day])])
        if day >= 2:
            xs, answers = zip(*days[day - 2], strict=True)
            late = (it._replace(replaces=False, actions=COUNT | TEACH) for it in answers)
            model.learn(Batch(list(xs), [True] * len(xs), None, dict(enumerate(late))))
    chances, clicked = np.array(chances)[20:], clicked[20:]
    assert chances[:, :200].mean() < 1.5 * chances[:, -200:].mean()
    assert 0.5 < chances.mean() / clicked.mean() < 2
    assert roc_auc_score(clicked.ravel(), chances.ravel()) > least_auc


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_the_first_corrections_after_days_of_silence_do_not_overshoot(use):
    samples = payments(60_000)[:14_000]
    model = PocketPerceptron(use=use, default_label=False)._model
    days, chances = [], []
    for day in range(7):
        xs, ys = zip(*samples[2000 * day : 2000 * (day + 1)], strict=True)
        outcome, answers = model.answer(list(xs), False)
        chances.append(outcome.scores[:, SERVED, 1])
        days.append([(x, answer) for x, y, answer in zip(xs, ys, answers, strict=True) if y])
        if day >= 2:
            xs, answers = zip(*days[day - 2], strict=True)
            late = (it._replace(replaces=False, actions=COUNT | TEACH) for it in answers)
            model.learn(Batch(list(xs), [True] * len(xs), None, dict(enumerate(late))))
    assert 0.005 < np.mean(chances[3:]) < 0.02  # one in a hundred is fraud


@pytest.mark.parametrize("use", ["auto", "blend"])
@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_hundreds_of_first_reports_in_one_batch_do_not_overshoot(use, rate):
    samples = payments(40_000, rate=rate)
    model = PocketPerceptron(use=use, neighbors=0, default_label=False)._model
    for start in range(0, 40_000, 10_000):
        xs, ys = zip(*samples[start : start + 10_000], strict=True)
        outcome, answers = model.answer(list(xs), False)
        assert outcome.scores[: 1000 if start else None, SERVED, 1].mean() < 3 * rate
        rows = np.flatnonzero(ys)
        late = (answers[row]._replace(replaces=False, actions=COUNT | TEACH) for row in rows)
        model.learn(
            Batch([xs[row] for row in rows], [True] * len(rows), None, dict(enumerate(late)))
        )
    assert 0.6 < outcome.scores[:, SERVED, 1].mean() / np.mean([y for _, y in samples]) < 1.5
