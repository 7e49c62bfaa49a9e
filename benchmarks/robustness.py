"""Accuracy on data as it really comes: gaps, ids, wild values, few labels and padded texts.

python -m benchmarks.robustness DATA_FOLDER
"""

import random
import sys
import warnings
from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import streams
from benchmarks.tables import print_table
from pocketron import InputWarning, PocketPerceptron
from tests.support import jobs

USES, TEXT = ("auto", "blend"), streams.SETTINGS["sms"]


def trained(samples, **settings):
    model = PocketPerceptron(**settings)
    model.learn_many([x for x, _ in samples], [y for _, y in samples])
    return model


def percent_wrong(samples, **settings):
    return 100 * (1 - trained(samples, **settings).metrics["served"]["accuracy"])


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
    for place in (0, half):
        wild = changed(lambda i, place=place: {most_useful: 1e12} if i == place else {})
        yield f"1e12 in the most useful column at sample {place + 1:,}", wild
    gaps = changed(lambda i: {name: None for name in weather[i][0] if chance.random() < 0.1})
    yield "a tenth of the values missing", gaps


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


def few_labels(folder):
    """Percent right on the test set, beside batch logistic regression with its better C."""
    train, test = streams.intents(folder, "train"), streams.intents(folder, "test")
    xs, ys = map(list, zip(*test, strict=True))
    for size in 500, 2000, 10_000:
        models = (trained(train[:size], use=use, multiclass=True, **TEXT) for use in USES)
        right = [np.mean(model.predict_many(xs) == np.array(ys)) for model in models]
        tfidf = TfidfVectorizer(sublinear_tf=True)
        known = tfidf.fit_transform(x["text"] for x, _ in train[:size])
        asked, labels = tfidf.transform(x["text"] for x in xs), [y for _, y in train[:size]]
        batch = (LogisticRegression(C=C).fit(known, labels).score(asked, ys) for C in (10, 100))
        yield [f"{size:,}", *(f"{100 * it:.1f}" for it in (*right, max(batch)))]


def padding(messages):
    """Of the messages after the first 5,000: spam that is caught, and ham that is flagged."""
    learned, asked, chance = messages[:5000], messages[5000:], random.Random(0)
    ham = Counter(word for x, y in learned if not y for word in streams.words(x["text"]))
    models, spam = [trained(learned, use=use, **TEXT) for use in USES], [y for _, y in asked]
    for name, words in {
        "nothing": list,
        "ham's 200 commonest words": lambda: [word for word, _ in ham.most_common(200)],
        "200 words drawn from ham": lambda: chance.choices([*ham], ham.values(), k=200),
        "40 words drawn from ham": lambda: chance.choices([*ham], ham.values(), k=40),
    }.items():
        xs = [{"text": " ".join([x["text"], *words()])} for x, _ in asked]
        flags = (model.predict_many(xs).astype(bool) for model in models)
        yield [name, *(f"{it[spam].sum()}, {it.sum() - it[spam].sum()}" for it in flags)]


def main(folder):
    warnings.simplefilter("ignore", InputWarning)
    spoiled = spoiled_weather(streams.weather(folder))
    rows = [[how, f"{percent_wrong(samples):.2f}"] for how, samples in spoiled]
    print_table("Weather, spoiled", ["Weather with", "Percent wrong"], rows)
    print_table(
        "Percent right after wild input", ["Input", "Clean", "Wild", "Worst gap"], healing()
    )
    print_table("Percent right on intents", ["Labels", *USES, "TF-IDF"], few_labels(folder))
    print_table("Spam caught, ham flagged", ["Padded with", *USES], padding(streams.sms(folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
