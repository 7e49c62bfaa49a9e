"""Errors of Pocketron's defaults and of its peers, predicting each sample before learning it.

python -m benchmarks.accuracy DATA_FOLDER
"""

import re
import sys
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import vowpalwabbit
from river import linear_model, optim, preprocessing

from benchmarks import streams
from benchmarks.tables import print_table
from pocketron import PocketPerceptron

FIRST = 500


def river_errors(model, samples):
    errors = []
    for x, y in samples:
        errors.append(model.predict_one(x) != y)
        model.learn_one(x, y)
    return np.array(errors)


def vowpal_line(x, y):
    features = " ".join(f"{re.sub(r'[ :|]', '_', name)}:{value!r}" for name, value in x.items())
    return f"{1 if y else -1} | {features}"


def vowpal_errors(loss, samples):
    workspace = vowpalwabbit.Workspace(f"--loss_function {loss} --quiet")
    errors = []
    for x, y in samples:
        line = vowpal_line(x, y)
        errors.append((workspace.predict(line) > 0) != y)
        workspace.learn(line)
    workspace.finish()
    return np.array(errors)


def peer_errors(samples):
    """Ten set-ups. "Best peer" is the best of them on each stream, chosen in hindsight."""

    def scaled(model):
        return preprocessing.StandardScaler() | model

    numbers = [(streams.as_numbers(x), y) for x, y in samples]
    models = {
        "river Perceptron": linear_model.Perceptron(),
        "scaler + Perceptron": scaled(linear_model.Perceptron()),
        "logistic": linear_model.LogisticRegression(),
        "scaler + logistic": scaled(linear_model.LogisticRegression()),
        "PA": linear_model.PAClassifier(),
        "scaler + PA": scaled(linear_model.PAClassifier()),
        "scaler + ALMA": scaled(linear_model.ALMAClassifier()),
        "scaler + AdaGrad": scaled(linear_model.LogisticRegression(optim.AdaGrad())),
    }
    errors = {name: river_errors(model, numbers) for name, model in models.items()}
    return errors | {f"VW {loss}": vowpal_errors(loss, numbers) for loss in ("hinge", "logistic")}


def baseline_errors(samples):
    counts, previous, commonest_errors, previous_errors = Counter(), None, [], []
    for _, y in samples:
        commonest_errors.append(max(counts, key=counts.get, default=None) != y)
        previous_errors.append(previous != y)
        counts[y] += 1
        previous = y
    return {"commonest": np.array(commonest_errors), "previous": np.array(previous_errors)}


def measure(name, samples):
    settings = streams.SETTINGS.get(name, {})
    rules = {"Pocketron": "perceptron", "Pocketron PA": "passive-aggressive"}
    ours = {
        title: river_errors(PocketPerceptron(rule=rule, **settings), samples)
        for title, rule in rules.items()
    }
    return ours, peer_errors(samples), baseline_errors(samples)


def report(title, results, span):
    shown_peers = ["river Perceptron", "scaler + Perceptron", "scaler + logistic", "VW hinge"]
    percents = {}
    for name, groups in results.items():
        ours, peers, baselines = (
            {who: 100 * errors[span].mean() for who, errors in group.items()} for group in groups
        )
        shown = {who: peers[who] for who in shown_peers}
        percents[name] = ours | shown | {"best peer": min(peers.values())} | baselines
    columns = list(next(iter(percents.values())))
    rows = [[name, *(f"{row[who]:.2f}" for who in columns)] for name, row in percents.items()]
    for us in columns[:2]:
        ratios = (
            geometric_mean(row[us] / row[who] for row in percents.values()) for who in columns
        )
        rows.append([f"{us} / column", *(f"{ratio:.2f}" for ratio in ratios)])
    print_table(title, ["Stream", *columns], rows)


def main(folder):
    seven = {name: measure(name, samples) for name, samples in streams.seven(folder).items()}
    report("Percent wrong over the whole stream", seven, slice(None))
    report(f"Percent wrong over the first {FIRST} samples", seven, slice(FIRST))
    others = {name: measure(name, samples) for name, samples in streams.others().items()}
    report("Percent wrong on other streams", others, slice(None))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
