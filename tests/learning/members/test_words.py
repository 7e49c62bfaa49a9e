import numpy as np
import pytest

from pocketron import PocketPerceptron
from tests.support.jobs import queues

PADDING = " ".join(f"w{word}" for word in range(200))


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_padding_neither_hides_a_rare_label_nor_makes_one(use):
    samples = [(x, y == "q0") for x, y in queues(4000, opens_at=0)]
    model = PocketPerceptron(use=use, fields={"body": "text"})
    model.learn_many(*zip(*samples[:3000], strict=True))
    xs, ys = zip(*samples[3000:], strict=True)
    padded, ys = [{"body": f"{PADDING} {x['body']}"} for x in xs], np.array(ys)
    before, after = (model.predict_many(list(it)).astype(bool) for it in (xs, padded))
    assert after[ys].sum() > 0.75 * before[ys].sum() > 60
    assert after[~ys].mean() < 0.02

    said = model.explain_one(padded[0])
    bias, shares = said["explanation"].values()
    assert bias + sum(shares.values()) == pytest.approx(said["score"])


def test_many_labels_are_learned_from_a_few_texts_each():
    samples = queues(1400, opens_at=0, count=40)
    model = PocketPerceptron(multiclass=True, fields={"body": "text"})
    model.learn_many(*zip(*samples[:400], strict=True))
    xs, ys = zip(*samples[400:], strict=True)
    assert np.mean(model.predict_many(list(xs)) == np.array(ys)) > 0.6
