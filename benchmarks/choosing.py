"""Clicks won by choosing over HTTP, with only the clicks reported, beside Vowpal Wabbit."""

import tempfile
from collections import deque
from pathlib import Path

import numpy as np
import vowpalwabbit

from benchmarks.tables import print_table
from tests.support.jobs import visits
from tests.support.servers import Server

HEADER = ["Seed", "At random", "VW", "VW SquareCB", "Pocketron", "500 late", "The best option"]
VOWPAL_WABBIT = "", "--squarecb"
BATCH = 10


def pocketron(http, name, stream, delay=0):
    """Gives the model's URL, and for each visit the reply and the chance of a click."""
    url, random, clicks, made = f"/v1/models/{name}", np.random.default_rng(0), deque(), []
    for start in range(0, len(stream), BATCH):
        some = list(enumerate(stream[start : start + BATCH], start))
        body = [{"id": at, "x": x, "options": options} for at, (x, options, _) in some]
        replies = http.post(f"{url}/choose", json=body).raise_for_status().json()
        for (at, (*_, chances)), reply in zip(some, replies, strict=True):
            made.append((reply, chances[reply["choice"]]))
            clicks.extend([at] * (random.random() < made[-1][1]))
        due = [clicks.popleft() for at in clicks.copy() if at + delay < start + BATCH]
        if due:
            http.post(f"{url}/learn", json=[{"id": at, "y": True} for at in due]).raise_for_status()
    return url, made


def vowpal_wabbit(stream, options):
    workspace = vowpalwabbit.Workspace(f"--cb_explore_adf -q UA {options} --quiet")
    random, won = np.random.default_rng(0), []
    for x, offered, chances in stream:
        lines = [f"shared |U {_features(x)}", *(f"|A {_features(it)}" for it in offered)]
        shares = np.array(workspace.predict(lines))
        choice = random.choice(len(offered), p=shares / shares.sum())
        cost = -(random.random() < chances[choice])
        lines[choice + 1] = f"0:{cost}:{shares[choice]} {lines[choice + 1]}"
        workspace.learn(lines)
        won.append(chances[choice])
    return np.mean(won)


def _features(x):
    """Vowpal Wabbit wants small numbers, so it gets ages as z-scores."""
    return " ".join(f"{k}:{(v - 40) / 12}" if k == "age" else f"{k}={v}" for k, v in x.items())


def row(http, seed, stream):
    ours = (pocketron(http, f"s{seed}-{delay}", stream, delay)[1] for delay in (0, 500))
    chances = np.array([each for *_, each in stream])
    rates = [
        chances.mean(),
        *(vowpal_wabbit(stream, options) for options in VOWPAL_WABBIT),
        *(np.mean([chance for _, chance in made]) for made in ours),
        chances.max(axis=1).mean(),
    ]
    return seed, *(f"{100 * rate:.2f}" for rate in rates)


def main():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        rows = (row(server.http, seed, visits(40_000, seed)) for seed in range(3))
        print_table("Percent of visits clicked", HEADER, rows)


if __name__ == "__main__":
    main()
