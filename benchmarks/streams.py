"""The streams that the benchmarks read. docs/accuracy.md says where the files can be had."""

import csv
import gzip
import random
import re
from pathlib import Path

from river import datasets
from river.datasets import synth
from sklearn import datasets as sklearn_datasets

# The only setting that any stream gets.
SETTINGS = {"sms": {"fields": {"text": "text"}}}


def sixteen(folder: Path):
    """Lists of (x, y), cut short for the slower peers. With two labels, y is a boolean."""
    digits = sklearn_datasets.load_digits()
    diabetes = sklearn_datasets.load_diabetes(scaled=False)
    whole = {
        "Phishing": [(x, bool(y)) for x, y in datasets.Phishing()],
        "Shuttle": [(x, bool(y)) for x, y in datasets.Shuttle()],
        "electricity": _table(folder / "electricity.csv.gz", positive="1", header=True),
        "weather": weather(folder),
        "adult": adult(folder),
        "sms": sms(folder),
        "mammography": _table(folder / "mammography.csv", positive="1", header=False),
        "breast cancer": _shuffled(sklearn_datasets.load_breast_cancer(), lambda y: y == 1),
        "digits, odd": _shuffled(digits, lambda y: y % 2 == 1),
        "wine, class 1": _shuffled(sklearn_datasets.load_wine(), lambda y: y == 1),
        "diabetes, over 140": _shuffled(diabetes, lambda y: y > 140),
        "Yeast, class 1": [(x, bool(y["Class1"])) for x, y in datasets.Yeast()],
        "SEA, 10% noise": [(x, bool(y)) for x, y in synth.SEA(noise=0.1, seed=1).take(5000)],
        "Bananas": [(x, bool(y)) for x, y in datasets.Bananas()],
        "ImageSegments": list(datasets.ImageSegments()),
        "digits": _shuffled(digits, int),
    }
    return {name: samples[:10_000] for name, samples in whole.items()}


def settings(name, samples):
    return SETTINGS.get(name, {}) | {"multiclass": len({y for _, y in samples}) > 2}


def generated(seed=1):
    """Made by river's and scikit-learn's generators: curved, drifting, sorted, with many labels."""

    def take(generator, size=4000):
        return _plain([({str(k): v for k, v in x.items()}, y) for x, y in generator.take(size)])

    def table(X, y):
        rows = zip(X.tolist(), y.tolist(), strict=True)
        return _plain([({str(i): value for i, value in enumerate(x)}, label) for x, label in rows])

    def drifting(before, after):
        return take(synth.ConceptDriftStream(before, after, position=2000, width=50, seed=seed))

    make, given = sklearn_datasets, {"random_state": seed}
    moons = table(*make.make_moons(2000, noise=0.25, **given))
    return {
        "Agrawal": take(synth.Agrawal(seed % 3 + 2, seed=seed, perturbation=0.05)),
        "Hyperplane": take(synth.Hyperplane(seed, 10, 4, mag_change=0.01)),
        "LED": take(synth.LED(seed, noise_percentage=0.1, irrelevant_features=True), 3000),
        "Mixed": drifting(synth.Mixed(0, seed), synth.Mixed(1, seed)),
        "RandomRBF": take(synth.RandomRBF(seed, seed, n_classes=4)),
        "RandomRBF, moving": take(synth.RandomRBFDrift(seed, seed, change_speed=0.002)),
        "RandomTree": take(synth.RandomTree(seed, seed)),
        "Sine": drifting(synth.Sine(0, seed, has_noise=True), synth.Sine(2, seed, has_noise=True)),
        "Waveform": take(synth.Waveform(seed), 3000),
        "moons, sorted by a field": sorted(moons, key=lambda sample: sample[0]["0"]),
        "Hastie": table(*make.make_hastie_10_2(3000, **given)),
        "clusters": table(
            *make.make_classification(2000, 30, n_informative=6, n_classes=5, **given)
        ),
        "wide and short": table(*make.make_classification(300, 60, n_informative=8, **given)),
        "iris": _shuffled(make.load_iris(), int, seed),
    }


def _plain(samples):
    """Two labels as booleans, as the linear peers need them."""
    two = len({y for _, y in samples}) == 2
    return [(x, bool(y > 0) if two else int(y)) for x, y in samples]


def adult(folder: Path):
    return _table(folder / "adult.csv.gz", positive=">50K", header=False)


def weather(folder: Path):
    return _table(folder / "weather.csv", positive="1", header=True)


def intents(folder: Path, part):
    with gzip.open(folder / f"intents-{part}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return [({"text": row["text"]}, row["intent"]) for row in csv.DictReader(file)]


def sms(folder: Path):
    lines = (folder / "sms.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    pairs = (line.split("\t", 1) for line in lines)
    return [({"text": text}, label == "spam") for label, text in pairs]


def words(text):
    return re.findall(r"\w+", text.lower())


def as_numbers(x):
    """A sample as the peers need it: categories one-hot, and text as the words present."""
    numbers = {}
    for field, value in x.items():
        if field == "text":
            numbers.update(dict.fromkeys(words(value), 1.0))
        elif isinstance(value, str):
            numbers[f"{field}={value}"] = 1.0
        else:
            numbers[str(field)] = float(value)
    return numbers


def _table(path: Path, positive, header):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        rows = [row for row in csv.reader(file, skipinitialspace=True) if row]
    names = rows.pop(0) if header else [str(column) for column in range(len(rows[0]))]
    return [
        (dict(zip(names[:-1], map(_cell, row[:-1]), strict=True)), row[-1] == positive)
        for row in rows
    ]


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def _shuffled(bunch, label_of, seed=0):
    pairs = zip(bunch.data.tolist(), bunch.target.tolist(), strict=True)
    samples = [({str(i): value for i, value in enumerate(x)}, label_of(y)) for x, y in pairs]
    random.Random(seed).shuffle(samples)
    return samples
