import numpy as np
import pytest
from sklearn import metrics

from pocketron import InputError, InputWarning, PocketPerceptron
from tests.support.jobs import payments

SAMPLES = payments(40_000)


def served_chances(model, samples):
    chances = []
    for x, y in samples:
        chances.append(model.predict_proba_one(x)[True])
        model.learn_one(x, y)
    return np.array(chances)


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_the_metrics_are_scikit_learns_and_a_threshold_flags_its_share(use):
    model = PocketPerceptron(use=use, classes=[False, True])
    chances, truths = served_chances(model, SAMPLES[:25_000]), [y for _, y in SAMPLES[:25_000]]
    served = model.metrics["served"]
    assert served["log_loss"] == pytest.approx(metrics.log_loss(truths, chances))
    assert served["auc"] == pytest.approx(metrics.roc_auc_score(truths, chances), abs=0.005)
    expected = metrics.average_precision_score(truths, chances)
    assert served["average_precision"] == pytest.approx(expected, abs=0.005)

    model.threshold = min(model.thresholds(), key=lambda it: abs(it["flagged"] - 0.02))["threshold"]
    before = np.array(served["confusion"]["counts"])
    chances = served_chances(model, SAMPLES[25_000:])
    flagged = (np.array(model.metrics["served"]["confusion"]["counts"]) - before)[:, 1].sum()
    assert flagged == (chances >= model.threshold).sum()
    assert (0.012 if use == "blend" else 0.002) < flagged / len(chances) < 0.032


def test_auto_ranks_rare_labels_as_well_as_the_average():
    auto, average = PocketPerceptron(), PocketPerceptron(use="average")
    for model in auto, average:
        model.learn_many(*zip(*SAMPLES, strict=True))
    assert auto.metrics["served"]["auc"] > average.metrics["served"]["auc"] - 0.01
    estimated, exact = auto.metrics["current"], PocketPerceptron(use="current")
    exact.learn_many(*zip(*SAMPLES, strict=True))
    assert estimated["log_loss"] == pytest.approx(exact.metrics["served"]["log_loss"], rel=0.05)


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_sorted_batches_are_warned_of_and_not_chased(use):
    model, flagged = PocketPerceptron(use=use), []
    with pytest.warns(InputWarning, match="as if sorted"):
        for start in range(0, 40_000, 1000):
            xs, ys = zip(*sorted(SAMPLES[start : start + 1000], key=lambda it: it[1]), strict=True)
            flagged.append(np.mean(model.predict_many(xs) == True))  # noqa: E712
            model.learn_many(xs, ys)
    assert np.mean(flagged[10:]) < 0.03  # chasing them flags a third


def test_a_threshold_is_for_two_labels():
    with pytest.raises(InputError, match="two-label"):
        PocketPerceptron(multiclass=True, threshold=0.1)


def test_weights_that_even_out_a_very_rare_label_make_it_likely():
    random = np.random.default_rng(0)
    ys = random.random(100_000) < 0.002
    model = PocketPerceptron()
    model.learn_many(random.normal(1.5 * ys)[:, None], ys, np.where(ys, 499, 1))
    assert 0.6 < model.predict_proba_one([1.5])[True] < 0.85  # the truth is 0.755
    assert 0.15 < model.predict_proba_one([0.0])[True] < 0.4  # and 0.245
