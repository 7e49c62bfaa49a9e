import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pocketron import PocketPerceptron
from pocketron.learning.batch import Batch
from pocketron.learning.rows import COUNT, TEACH
from pocketron.learning.sample import SERVED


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
