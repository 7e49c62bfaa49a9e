"""Ten peers with their default settings. Each gives what it said of each sample before learning it.

That is whether it was wrong, and the probability that it gave the true label, or else NaN.
"""

import re
from functools import partial

import numpy as np
import vowpalwabbit
from river import forest, linear_model, multiclass, neighbors, optim, preprocessing, tree
from scipy.special import expit

from benchmarks.streams import as_numbers

SLOW_ON_TEXT = ("tree", "forest", "neighbors")


def river_run(model, samples):
    results = []
    for x, y in samples:
        chances = model.predict_proba_one(x)
        results.append((max(chances, key=chances.get, default=None) != y, chances.get(y, 0)))
        model.learn_one(x, y)
    return np.array(results, float)


def vowpal_wabbit_run(options, samples):
    labels = list(dict.fromkeys(y for _, y in samples))
    many, hinge = len(labels) > 2, "hinge" in options
    if many:
        options += f" --oaa {len(labels)}" + ("" if hinge else " --probabilities")
    workspace, results = vowpalwabbit.Workspace(f"{options} --quiet"), []
    for x, y in samples:
        features = " ".join(f"{re.sub(r'[ :|]', '_', k)}:{v!r}" for k, v in as_numbers(x).items())
        said = workspace.predict(f"|f {features}")
        if not many:
            results.append(((said > 0) != y, np.nan if hinge else expit(said if y else -said)))
        elif hinge:
            results.append((labels[said - 1] != y, np.nan))
        else:
            results.append((labels[np.argmax(said)] != y, said[labels.index(y)]))
        workspace.learn(f"{labels.index(y) + 1 if many else 1 if y else -1} |f {features}")
    workspace.finish()
    return np.array(results, float)


def peers(samples):
    """By name, a function that runs the peer."""
    numbers = [(as_numbers(x), y) for x, y in samples]
    many = len({y for _, y in samples}) > 2

    def linear(model):
        return multiclass.OneVsRestClassifier(model) if many else model

    def scaled(model):
        return preprocessing.StandardScaler() | model

    def logistic(optimizer):
        model = linear_model.SoftmaxRegression if many else linear_model.LogisticRegression
        return scaled(model(optimizer))

    exact = neighbors.LazySearch(window_size=1000)
    nominal = [field for field, value in samples[0][0].items() if isinstance(value, str)]
    models = {
        "Perceptron": (linear(linear_model.Perceptron()), numbers),
        "scaled Perceptron": (scaled(linear(linear_model.Perceptron())), numbers),
        "logistic": (logistic(None), numbers),
        "AdaGrad": (logistic(optim.AdaGrad()), numbers),
        "tree": (tree.HoeffdingAdaptiveTreeClassifier(nominal_attributes=nominal, seed=0), samples),
        "forest": (forest.ARFClassifier(nominal_attributes=nominal, seed=0), samples),
        "neighbors": (scaled(neighbors.KNNClassifier(engine=exact)), numbers),
    }
    runs = {name: partial(river_run, *pair) for name, pair in models.items()}
    for name, options in ("hinge", "hinge"), ("logistic", "logistic"), ("pairs", "logistic -q ff"):
        runs[f"VW {name}"] = partial(vowpal_wabbit_run, f"--loss_function {options}", samples)
    return {
        name: run for name, run in runs.items() if nominal != ["text"] or name not in SLOW_ON_TEXT
    }
