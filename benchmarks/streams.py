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


def seven(folder: Path):
    """The streams of the main table, as lists of (x, y) with y a boolean."""
    return {
        "Phishing": [(x, bool(y)) for x, y in datasets.Phishing()],
        "Shuttle": [(x, bool(y)) for x, y in datasets.Shuttle()],
        "electricity": _table(folder / "electricity.csv.gz", positive="1", header=True),
        "weather": _table(folder / "weather.csv", positive="1", header=True),
        "adult": adult(folder),
        "sms": sms(folder),
        "mammography": _table(folder / "mammography.csv", positive="1", header=False),
    }


def others():
    """Streams that ship with river and scikit-learn, most of them short."""
    digits = sklearn_datasets.load_digits()
    diabetes = sklearn_datasets.load_diabetes(scaled=False)
    return {
        "breast cancer": _shuffled(sklearn_datasets.load_breast_cancer(), lambda y: y == 1),
        "digits, odd": _shuffled(digits, lambda y: y % 2 == 1),
        "wine, class 1": _shuffled(sklearn_datasets.load_wine(), lambda y: y == 1),
        "diabetes, over 140": _shuffled(diabetes, lambda y: y > 140),
        "Yeast, class 1": [(x, bool(y["Class1"])) for x, y in datasets.Yeast()],
        "SEA, 10% noise": [(x, bool(y)) for x, y in synth.SEA(noise=0.1, seed=1).take(5000)],
        "Bananas": [(x, bool(y)) for x, y in datasets.Bananas()],
    }


def adult(folder: Path):
    return _table(folder / "adult.csv.gz", positive=">50K", header=False)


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


def _shuffled(bunch, is_positive):
    pairs = zip(bunch.data.tolist(), bunch.target.tolist(), strict=True)
    samples = [({str(i): value for i, value in enumerate(x)}, is_positive(y)) for x, y in pairs]
    random.Random(0).shuffle(samples)
    return samples
