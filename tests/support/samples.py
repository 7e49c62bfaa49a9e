"""Seeded streams, and the seven points of C. Cornwell's perceptron slides."""

import random

import numpy as np

from pocketron import PocketPerceptron

TEXTBOOK = {"scale": False, "use": "current"}

SEVEN_XS = [[-1, 3], [-1, -0.3], [3, -1], [0.7, 0.3], [0.5, 0.9], [0, 0.6], [0, 1.7]]
SEVEN_YS = [-1, -1, 1, 1, 1, 1, -1]
SEVEN_SETTINGS = TEXTBOOK | {"initial_weights": {"0": 0, "1": 0.1}}
# For each update: the row, y * score, and w1, w2 and b after it.
SEVEN_UPDATES = [
    (0, -0.30, 1.0, -2.9, -1),
    (3, -1.17, 1.7, -2.6, 0),
    (4, -1.49, 2.2, -1.7, 1),
    (5, -0.02, 2.2, -1.1, 2),
    (6, -0.13, 2.2, -2.8, 1),
    (4, -0.42, 2.7, -1.9, 2),
]


def gaussian(size, width=10, noise=0.1, seed=0):
    """Rows on either side of a random plane, with a share of the labels flipped."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(size, width))
    return X, (X @ random.normal(size=width) > 0) ^ (random.random(size) < noise)


def mixed(size, seed=0):
    """Samples as they go over the wire: numbers, a category, a list and gaps."""
    X, y = gaussian(size, width=4, seed=seed)
    return [
        {
            "x": {
                "amount": 100 + 20 * a,
                "device": {"age": b if i % 7 else None},
                "country": "NO" if c > 0 else "SE",
                "tags": ["new"] if d > 0 else ["old", "known"],
            },
            "y": "fraud" if label else "fine",
        }
        for i, ((a, b, c, d), label) in enumerate(zip(X.tolist(), y, strict=True))
    ]


def trained(samples, **settings):
    model = PocketPerceptron(**settings)
    for sample in samples:
        model.learn_one(sample["x"], sample["y"], sample.get("w", 1.0))
    return model


def orders(count, seed=0):
    """For trees: a threshold in the tail, and a shop that matters only for the young."""
    generator, samples = random.Random(seed), []
    for _ in range(count):
        x = {"amount": generator.expovariate(0.01), "age": generator.uniform(18, 80)}
        x["shop"] = f"s{generator.randrange(6)}"
        if generator.random() < 0.8:
            x["noise"] = generator.random()
        samples.append((x, x["amount"] > 220 or (x["shop"] == "s0" and x["age"] < 35)))
    return samples
