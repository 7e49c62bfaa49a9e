"""The samples that every race uses, and how a race is run."""

import time
from statistics import median

import numpy as np
from river import compose, linear_model, preprocessing

WIDTH = 20
NAMES = [f"f{column}" for column in range(WIDTH)]
TEXTBOOK = {"scale": False, "use": "current"}


def numbers(size):
    """Gaussian rows with six decimals, on either side of a plane, with 5% of the labels flipped."""
    random = np.random.default_rng(0)
    plane, X = random.normal(size=WIDTH), random.normal(size=(size, WIDTH)).round(6)
    return X, (X @ plane > 0) ^ (random.random(size) < 0.05)


def samples(size):
    X, y = numbers(size)
    xs = [dict(zip(NAMES, row, strict=True)) for row in X.tolist()]
    return list(zip(xs, y.tolist(), strict=True))


RIVER_ON_RECORDS = "river's scaler, one-hot encoder and Perceptron"


def river_on_records():
    numbers = compose.SelectType(float) | preprocessing.StandardScaler()
    categories = compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True)
    return (numbers + categories) | linear_model.Perceptron()


def vowpal_wabbit_line(x, y):
    features = (f"{k}={v}" if isinstance(v, str) else f"{k}:{v}" for k, v in x.items())
    return f"{1 if y else -1} | {' '.join(features)}\n"


def rate_of(work, size):
    """A contestant that handles `size` samples each time `work` is called."""

    def rate():
        started = time.perf_counter()
        work()
        return size / (time.perf_counter() - started)

    return rate


def one_by_one(make_model, stream):
    def work():
        model = make_model()
        for x, y in stream:
            model.predict_one(x)
            model.learn_one(x, y)

    return rate_of(work, len(stream))


def medians(*contestants, rounds, warm_up=True):
    """They take turns, so that a slow spell of the machine falls on all of them."""
    results = [[contestant() for contestant in contestants] for _ in range(rounds + warm_up)]
    return [median(column) for column in zip(*results[warm_up:], strict=True)]


def row(work, beside, our_rate, peer_rate):
    return work, beside, f"{our_rate:,.0f}", f"{peer_rate:,.0f}", f"{our_rate / peer_rate:.2f}x"


def race(work, beside, ours, peer, rounds=9):
    return row(work, beside, *medians(ours, peer, rounds=rounds))
