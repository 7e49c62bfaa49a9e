"""Made-up streams with the troubles of real ones. Each is a list of (x, y), or of (x, y, w)."""

from datetime import UTC, datetime, timedelta

import numpy as np


def plane(size, seed=0, width=5, noise=0.03):
    """Gaussian numbers, of which "f0" matters most."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(size, width))
    y = (X @ np.r_[3, np.ones(width - 1)] > 0) ^ (random.random(size) < noise)
    names = [f"f{column}" for column in range(width)]
    xs = [dict(zip(names, row, strict=True)) for row in X.tolist()]
    return list(zip(xs, y.tolist(), strict=True))


def wild_inputs(at, size, seed=0):
    """By name: a clean stream, the same with wild input, and the sample where the trouble ends."""
    clean = [(x, y, 1.0) for x, y in plane(size, seed)]

    def with_values(stream, start, count, value):
        return [
            (x | {"f0": value} if start <= i < start + count else x, y, w)
            for i, (x, y, w) in enumerate(stream)
        ]

    idle = with_values(clean, 0, at, 0.0)
    for value in (1e12, 99999):
        yield f"one {value:g} in a column of zeros", idle, with_values(idle, at // 2, 1, value), at
    yield "thirty -9999 in a row", clean, with_values(clean, at, 30, -9999), at + 30
    yield "a hundred 1e12 in a row", clean, with_values(clean, at, 100, 1e12), at + 100
    x, y, _ = clean[0]
    yield "a wrong first sample with w=10000", clean, [(x, not y, 1e4), *clean[1:]], 1
    drifting = clean[:at] + [(x, not y, w) for x, y, w in clean[at:]]
    heavy = [*drifting[:at], (*drifting[at][:2], 1e6), *drifting[at + 1 :]]
    yield "one sample with w=1e6 at a drift", drifting, heavy, at


def churn(size, live, lifetime, seed=0):
    """Each category decides the label, and all are replaced every `lifetime` samples."""
    random = np.random.default_rng(seed)
    item = np.arange(size) // lifetime * live + (live * random.random(size) ** 2).astype(int)
    labels = (random.random(item.max() + 1) < 0.5)[item]
    return [({"item": f"i{i}"}, y) for i, y in zip(item.tolist(), labels.tolist(), strict=True)]


def payments(size, seed=0, rate=0.01, days=30):
    """Rare fraud, likelier at night, for large amounts and in some shops."""
    random = np.random.default_rng(seed)
    seconds = np.sort(random.integers(0, days * 86_400, size))
    amount, shop = random.lognormal(3, 1.5, size).round(2), random.zipf(1.5, size) % 40
    night, online = seconds // 3600 % 24 < 5, random.random(size) < 0.3
    odds = np.exp(
        0.7 * np.log(amount + 1) + random.normal(size=40)[shop] + 2 * night + 1.5 * online
    )
    odds *= rate / odds.mean()
    start = datetime(2026, 1, 1, tzinfo=UTC)
    xs = [
        {
            "at": (start + timedelta(seconds=s)).isoformat(),
            "amount": a,
            "shop": f"s{m}",
            "online": o,
        }
        for s, a, m, o in zip(*(c.tolist() for c in (seconds, amount, shop, online)), strict=True)
    ]
    return list(zip(xs, (random.random(size) < odds / (1 + odds)).tolist(), strict=True))


def chessboard(size, seed=0, stay=40, colours=2):
    """Eight squares by eight, visited in turn: so many samples from one, and then from another."""
    random = np.random.default_rng(seed)
    squares = np.concatenate([random.permutation(64) for _ in range(size // (64 * stay) + 1)])
    points = np.column_stack(np.divmod(squares.repeat(stay)[:size], 8)) + random.random((size, 2))
    return [({"a": a, "b": b}, (int(a) + int(b)) % colours) for a, b in points.tolist()]


def queues(size, opens_at, seed=0, count=8):
    """Texts in "body" for several queues, the last of which opens late."""
    random, samples = np.random.default_rng(seed), []
    for i in range(size):
        queue = random.integers(count - (i < opens_at))
        own = (f"q{queue}w{word}" for word in random.zipf(1.5, random.integers(1, 4)) % 30)
        common = (f"w{word}" for word in random.zipf(1.2, 15) % 2000)
        label = queue if random.random() > 0.05 else random.integers(count - (i < opens_at))
        samples.append(({"body": " ".join([*own, *common])}, f"q{label}"))
    return samples


def visits(size, seed=0, shown=10, lifetime=5000):
    """Each is a visitor, some articles, and the chance of a click on each.

    Tastes go by age and by subject. Every `lifetime` visits, a fifth of the articles are new.
    """
    random, live = np.random.default_rng(seed), 3 * shown
    count = live + size // lifetime * live // 5
    subject, appeal = random.integers(0, 5, count), random.normal(0, 0.6, count)
    slope, taste, found = random.normal(0, 0.5, 5), random.normal(0, 0.5, (4, 5)), []
    for i in range(size):
        age, country = random.normal(), random.integers(4)
        some = random.choice(live, shown, replace=False) + i // lifetime * live // 5
        odds = np.exp(-3 + appeal[some] + (age * slope + taste[country])[subject[some]])
        x = {"age": round(40 + 12 * age), "country": f"c{country}"}
        options = [{"article": f"a{it}", "subject": f"s{subject[it]}"} for it in some]
        found.append((x, options, (odds / (1 + odds)).tolist()))
    return found
