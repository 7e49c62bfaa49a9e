"""Healthy streams of many kinds, ways to break them, and the verdicts as they are learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pocketron import PocketPerceptron
from pocketron.learning.reports.verdicts import verdicts
from tests.support.jobs import churn, payments, plane, queues


class Kind(NamedTuple):
    make: Callable  # from a size and a seed
    size: int  # of the healthy part
    evidence: int  # samples of a fault, after which no verdict may be green
    settings: dict = {}  # noqa: RUF012


def prices(size, seed):
    """Like a market's: labels come in runs, and the level that divides them drifts."""
    random, price, level, samples = np.random.default_rng(seed), 0.0, 0.0, []
    for row in range(size):
        price = 0.97 * price + 0.2 * random.normal()
        level += (price - level) / 48
        demand = np.sin(row * np.pi / 24) + 0.3 * random.normal()
        x = {"period": row % 48, "price": 50 * float(np.exp(price)), "demand": float(demand)}
        samples.append((x, bool(price + 0.1 * demand > level)))
    return samples


def turning(size, seed):
    """The boundary turns by a right angle every 5,000 samples."""
    angles = np.arange(size) * np.pi / 10_000
    return [
        (x, bool(x["f0"] * np.cos(angle) + x["f1"] * np.sin(angle) > 0))
        for (x, _), angle in zip(plane(size, seed), angles, strict=True)
    ]


def ring(size, seed):
    return [(x, x["f0"] ** 2 + x["f1"] ** 2 > 1.4) for x, _ in plane(size, seed, width=3)]


def reasons(size, seed):
    """Three labels, of which one has nine samples in ten."""
    return [
        (x, "ok" if not y else "theft" if x["online"] else "refund")
        for x, y in payments(size, seed, rate=0.2)
    ]


def tickets(size, seed):
    return queues(size, 1000, seed)


KINDS = {
    "clean": Kind(plane, 4000, 400),
    "noisy": Kind(lambda size, seed: plane(size, seed, noise=0.2), 4000, 400),
    "pocket": Kind(plane, 4000, 400, {"use": "pocket"}),
    "prices": Kind(prices, 10_000, 500),
    "turning": Kind(turning, 10_000, 200),
    "new catalogues": Kind(lambda size, seed: churn(size, 50, 1500, seed), 7000, 400),
    "ring": Kind(ring, 3000, 500, {"use": "blend", "neighbors": 0}),
    "uneven": Kind(lambda size, seed: payments(size, seed, rate=0.25), 6000, 1000),
    "rare": Kind(lambda size, seed: payments(size, seed, rate=0.03), 15_000, 2500),
    "budget": Kind(
        lambda size, seed: payments(size, seed, rate=0.03), 15_000, 2500, {"flag_share": 0.05}
    ),
    "one label dominates": Kind(reasons, 6000, 1000, {"multiclass": True}),
    "texts": Kind(tickets, 3000, 200, {"multiclass": True}),
}


def flipped(samples):
    """Each label becomes the next."""
    labels = sorted({y for _, y in samples})
    following = dict(zip(labels, [*labels[1:], labels[0]], strict=True))
    return [(x, following[y]) for x, y in samples]


def shuffled(samples):
    order = np.random.default_rng(0).permutation(len(samples))
    return [(x, samples[row][1]) for (x, _), row in zip(samples, order, strict=True)]


def stuck(samples):
    labels = [y for _, y in samples]
    commonest = max(sorted({*labels}), key=labels.count)
    return [(x, commonest) for x, _ in samples]


FAULTS = flipped, shuffled, stuck


def follow(model, samples, every=100):
    """The verdicts, as the samples are learned."""
    for start in range(0, len(samples), every):
        model.learn_many(*map(list, zip(*samples[start : start + every], strict=True)))
        yield verdicts(model._model)


def tones(found):
    return {found.quality.tone, found.trouble.tone}


def twins(kind, seed):
    """The verdicts on a healthy stream, and on each fault that could follow it."""
    samples = kind.make(kind.size + 2 * kind.evidence + 2000, seed)
    model = PocketPerceptron(**kind.settings)
    healthy = [*follow(model, samples[: kind.size])]
    export, later = model.export(), samples[kind.size :]
    broken = {
        fault.__name__: [*follow(PocketPerceptron.from_export(export), fault(later))]
        for fault in FAULTS
    }
    return [*healthy, *follow(model, later)], broken
