"""The default and the blend beside ten peers, predicting each sample before learning it.

python -m benchmarks.accuracy DATA_FOLDER [--no-peers]
"""

import sys
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import streams
from benchmarks.peers import peers
from benchmarks.tables import print_table
from pocketron import InputWarning, PocketPerceptron
from pocketron.learning.indexes import COMMONEST


def percents_wrong(name, samples, with_peers):
    wrong = {}
    for title, use in ("Default", "auto"), ("Blend", "blend"):
        model = PocketPerceptron(use=use, **streams.settings(name, samples))
        model.learn_many(*zip(*samples, strict=True))
        wrong[title] = model.metrics["served"]["errors"]
    wrong["Commonest"] = int(model._model.learner.scoreboard.errors[COMMONEST])
    if with_peers:
        wrong["Best peer"] = min(run()[:, 0].sum() for run in peers(samples).values())
    return {who: 100 * errors / len(samples) for who, errors in wrong.items()}


def report(title, named_streams, with_peers):
    found = {name: percents_wrong(name, it, with_peers) for name, it in named_streams.items()}
    columns, table = (
        [*next(iter(found.values()))],
        np.array([[*it.values()] for it in found.values()]),
    )
    rows = [[name, *(f"{it:.2f}" for it in row.values())] for name, row in found.items()]
    rows.append(["Geometric mean", *(f"{geometric_mean(column):.2f}" for column in table.T)])
    print_table(title, ["Stream", *columns], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    with_peers = "--no-peers" not in sys.argv
    report("Percent wrong on sixteen streams", streams.sixteen(Path(sys.argv[1])), with_peers)
    report("Percent wrong on generated streams, not tuned on", streams.generated(2), with_peers)
