"""The samples that every race uses, and how a race is run."""

import time
from datetime import UTC, datetime, timedelta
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


def with_keys_left_out(stream):
    """A tenth of them, and others in each sample."""
    random = np.random.default_rng(1)
    return [({key: x[key] for key in x if random.random() > 0.1}, y) for x, y in stream]


def nested(stream):
    """The same numbers, in four objects."""
    groups = {f"g{group}": NAMES[group::4] for group in range(4)}
    return [
        ({group: {name: x[name] for name in names} for group, names in groups.items()}, y)
        for x, y in stream
    ]


def with_tags_and_times(stream):
    """Beside the numbers, one to four of 50 tags, and two times that do not repeat."""
    random = np.random.default_rng(2)
    ordered = datetime(2026, 1, 1, tzinfo=UTC)
    events = []
    for x, y in stream:
        ordered += timedelta(seconds=int(random.integers(1, 600)))
        shipped = ordered + timedelta(seconds=int(random.integers(3600, 300_000)))
        tags = [f"tag{tag}" for tag in random.integers(50, size=random.integers(1, 5))]
        times = {"ordered": ordered.isoformat(), "shipped": shipped.isoformat()}
        events.append((x | times | {"tags": tags}, y))
    return events


RIVER_ON_NUMBERS = "river's StandardScaler and Perceptron"
RIVER_ON_RECORDS = "river's scaler, one-hot encoder and Perceptron"


def river_on_numbers():
    return preprocessing.StandardScaler() | linear_model.Perceptron()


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
