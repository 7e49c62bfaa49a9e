"""Two months of payments on two workers, where only the chargebacks are ever reported."""

import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.tables import print_table
from tests.support.jobs import payments
from tests.support.servers import Server

HEADER = [
    *("Model", "Days", "Flagged, %", "Mean probability over the true rate", "AUC"),
    "Thresholds that held, %",
]
MODELS = {
    "default": {},
    "blend": {"use": "blend"},
    "flag_share": {"flag_share": 0.01},
}
DAYS = 5, 20, 40, 60
SHARES = 0.01, 0.02, 0.05, 0.1


def calendar(stream, days=60, seed=0):
    """For each day, the rows to predict and those charged back, which takes one to seven days."""
    random, found = np.random.default_rng(seed), [([], []) for _ in range(days + 7)]
    for row, (_, y) in enumerate(stream):
        day = row * days // len(stream)
        found[day][0].append(row)
        found[day + random.integers(1, 8)][1].extend([row] * y)
    return found[:days]


def run(workers, name, settings, stream, days):
    """For each day, the thresholds of the night before, and each row's flag and probability."""
    url = f"/v1/models/{name}"
    waits = {"classes": [False, True], "default_label": False, "pending_seconds": 30 * 86_400}
    workers[0].put(url, json=waits | settings).raise_for_status()
    for day, (rows, charged_back) in enumerate(days):
        asked, told = workers[day % 2], workers[1 - day % 2]
        table = asked.get(f"{url}/thresholds").raise_for_status().json()["thresholds"]
        if labels := [{"id": row, "y": True} for row in charged_back]:
            told.post(f"{url}/learn", json=labels).raise_for_status()
        questions = [{"id": row, "x": stream[row][0]} for row in rows]
        replies = asked.post(f"{url}/predict", json=questions).raise_for_status().json()
        yield (
            table,
            np.array([(it["label"], it["probabilities"][1]["probability"]) for it in replies]),
        )


def held(table, said):
    """Whether the threshold for each of the shares flagged that share, within a half."""
    rows = (min(table, key=lambda it: abs(it["flagged"] - share)) for share in SHARES)
    return [0.5 < np.mean(said[:, 1] >= it["threshold"]) / it["flagged"] < 1.5 for it in rows]


def figures(stream, days, said):
    for first, end in pairwise(DAYS):
        truth = np.array([stream[row][1] for rows, *_ in days[first:end] for row in rows])
        flagged, probability = np.concatenate([it for _, it in said[first:end]]).T
        ratio, auc = probability.mean() / truth.mean(), roc_auc_score(truth, probability)
        kept = np.mean([held(*day) for day in said[first:end]])
        cells = f"{100 * flagged.mean():.2f}", f"{ratio:.2f}", f"{auc:.3f}", f"{100 * kept:.0f}"
        yield f"{first} to {end}", *cells


def main():
    stream = payments(150_000, rate=0.003, days=60)
    days = calendar(stream)
    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/models.db"
        with (
            Server(Path(folder, "1"), store=store) as one,
            Server(Path(folder, "2"), store=store) as two,
        ):
            rows = (
                (name, *each)
                for name, settings in MODELS.items()
                for each in figures(
                    stream, days, [*run([one.http, two.http], name, settings, stream, days)]
                )
            )
            print_table("Only the chargebacks are reported", HEADER, rows)


if __name__ == "__main__":
    main()
