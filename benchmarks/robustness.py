"""Probabilities, and accuracy on data as it really comes: gaps, ids, wild values, rare labels.

python -m benchmarks.robustness DATA_FOLDER
"""

import random
import sys
import warnings
from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from river import datasets

from benchmarks import streams
from benchmarks.tables import print_table
from pocketron import InputWarning, PocketPerceptron
from tests.support import jobs
from tests.support.samples import gaussian


def trained(samples, **settings):
    model = PocketPerceptron(**settings)
    model.learn_many([x for x, _ in samples], [y for _, y in samples])
    return model


def percent_wrong(samples, **settings):
    return 100 * (1 - trained(samples, **settings).metrics["served"]["accuracy"])


def log_loss(chances, truths):
    return -np.log(np.clip(np.where(truths, chances, 1 - chances), 1e-15, 1)).mean()


def calibration_error(chances, truths):
    bins = np.minimum((chances * 10).astype(int), 9)
    return np.abs(np.bincount(bins, weights=chances - truths)).sum() / len(chances)


def probability_row(name, samples):
    model, chances = PocketPerceptron(**streams.SETTINGS.get(name, {})), []
    for x, y in samples:
        chances.append(model.predict_proba_one(x)[True])
        model.learn_one(x, y)
    chances, truths = np.array(chances), np.array([y for _, y in samples])
    class_rate = np.full(len(truths), truths.mean())
    figures = (
        log_loss(chances, truths),
        log_loss(class_rate, truths),
        calibration_error(chances, truths),
    )
    return [name, *(f"{figure:.3f}" for figure in figures)]


def spoiled_weather(weather):
    """Each way of spoiling the stream, by name."""
    chance, half = random.Random(0), len(weather) // 2

    def changed(change):
        return [(x | change(i), y) for i, (x, y) in enumerate(weather)]

    def without(field):
        return [({name: x[name] for name in x if name != field}, y) for x, y in weather]

    most_useful = max(weather[0][0], key=lambda field: percent_wrong(without(field)))
    yield "as it is", weather
    yield "a Unix-timestamp column", changed(lambda i: {"at": 1.7e9 + 86_400 * i})
    yield "a constant column", changed(lambda i: {"version": 7.0})
    yield "a unique id string", changed(lambda i: {"id": f"row-{i}"})
    late = changed(lambda i: {"late": chance.gauss(500, 20)} if i >= half else {})
    yield "a feature that first appears half-way", late
    for place in (0, 2, 100, half):
        wild = changed(lambda i, place=place: {most_useful: 1e12} if i == place else {})
        yield f"1e12 in the most useful column at sample {place + 1:,}", wild
    gaps = changed(lambda i: {name: None for name in weather[i][0] if chance.random() < 0.1})
    yield "a tenth of the values missing", gaps


def noise_and_drift():
    """Ten Gaussian features with 10% of the labels flipped; halfway, the concept flips too."""
    X, y = gaussian(20_000)
    y[10_000:] ^= True
    model, uses = PocketPerceptron(), ("served", "current", "pocket", "average")
    errors = np.zeros(len(uses))
    for start, end in pairwise((0, 10_000, 15_000, 20_000)):
        model.learn_many(X[start:end], y[start:end])
        before, errors = errors, np.array([model.metrics[use]["errors"] for use in uses])
        percents = 100 * (errors - before) / (end - start)
        yield [f"{start + 1:,} to {end:,}", *(f"{percent:.2f}" for percent in percents)]


def accuracy_on(model, samples):
    before = model.metrics["served"]["errors"]
    model.learn_many(*zip(*samples, strict=True))
    return 100 * (1 - (model.metrics["served"]["errors"] - before) / len(samples))


def healing():
    """Percent right from 2,000 to 3,000 samples after the trouble, over several streams."""
    results = defaultdict(list)
    for at, seed in product((100, 2000, 9000), range(3)):
        for name, *both, end in jobs.wild_inputs(at, at + 3200, seed):
            models = PocketPerceptron(), PocketPerceptron()
            for start, stop in pairwise((0, end + 2000, end + 3000)):
                pair = [accuracy_on(m, s[start:stop]) for m, s in zip(models, both, strict=True)]
            results[name].append(pair)
    for name, pairs in results.items():
        clean, wild = np.array(pairs).T
        yield [name, *(f"{it:.1f}" for it in (clean.mean(), wild.mean(), (clean - wild).max()))]


def years():
    """Percent right on the last 200,000 of 3 million samples, and the features held by then."""
    size, part = 3_000_000, 200_000
    churning = jobs.churn(size, live=20_000, lifetime=100_000)
    steady = jobs.churn(size, live=20_000, lifetime=size)
    with_ids = [(x | {"id": f"row-{i}"}, y) for i, (x, y) in enumerate(steady)]
    for name, samples in {
        "20,000 categories, replaced every 100,000 samples": churning,
        "20,000 lasting categories": steady,
        "the same, with a column of ids": with_ids,
    }.items():
        model = PocketPerceptron()
        right = [accuracy_on(model, samples[at : at + part]) for at in range(0, size, part)]
        count = model.state()["features"]["count"]
        yield [name, f"{right[0]:.1f}", f"{right[-1]:.1f}", f"{count:,}"]


def main(folder):
    warnings.simplefilter("ignore", InputWarning)
    seven = streams.seven(folder)
    print_table(
        "Probabilities",
        ["Stream", "Log loss", "Log loss of the class rate", "Calibration error"],
        [probability_row(name, samples) for name, samples in seven.items()],
    )
    spoiled = spoiled_weather(seven["weather"])
    rows = [[how, f"{percent_wrong(samples):.2f}"] for how, samples in spoiled]
    print_table("Weather, spoiled", ["Weather with", "Percent wrong"], rows)

    counts = [(dict(Counter(streams.words(x["text"]))), y) for x, y in seven["sms"]]
    segments = list(datasets.ImageSegments())
    rows = [
        ["sms as sparse word counts", f"{percent_wrong(counts):.2f}% wrong"],
        ["ImageSegments, `multiclass`", f"{percent_wrong(segments, multiclass=True):.2f}% wrong"],
    ]
    for class_weight in (None, "balanced"):
        served = trained(seven["mammography"], class_weight=class_weight).metrics["served"]
        result = f"balanced accuracy {served['balanced_accuracy']:.3f}"
        rows.append([f"mammography, `class_weight={class_weight!r}`", result])
    print_table("Other shapes of data", ["Stream", "Result"], rows)
    header = ["Samples", "Served", "Current", "Pocket", "Average"]
    print_table("Percent wrong with noise and drift", header, noise_and_drift())
    print_table(
        "Percent right after wild input", ["Input", "Clean", "Wild", "Worst gap"], healing()
    )
    print_table("Percent right over years", ["Stream", "At first", "At last", "Features"], years())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
