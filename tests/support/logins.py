"""A made-up stream whose label shows only against a user's own past."""

import math
from datetime import UTC, datetime

import numpy as np

START = 1_767_225_600
FIELDS = {"user": "entity", "device": "entity"}


def at(seconds):
    return datetime.fromtimestamp(START + int(seconds), UTC).isoformat()


def logins(count, seed=0, users=200):
    """One a minute. One in fifty is a takeover: mostly a new device, and more bytes than usual."""
    random, stream = np.random.default_rng(seed), []
    usual = random.normal(8, 1.5, users)
    for row in range(count):
        user, taken = int(random.integers(users)), bool(random.random() < 0.02)
        device = f"x{row}" if random.random() < (0.8 if taken else 0.03) else f"d{user}"
        size = round(math.exp(random.normal(usual[user] + 1.5 * taken, 0.5)), 1)
        stream.append(({"at": at(60 * row), "user": user, "device": device, "size": size}, taken))
    return stream
