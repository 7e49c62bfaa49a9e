"""The blend beside ten peers, river's forest, tree and neighbors among them.

python -m benchmarks.blend DATA_FOLDER
"""

import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import streams
from benchmarks.peers import peers, river_run
from benchmarks.robustness import calibration_error
from benchmarks.tables import print_table
from pocketron import PocketPerceptron

FIRST = 200
SHOWN = "VW pairs", "tree", "forest", "neighbors"


def figures(results):
    """Percent wrong, the same at first, and log loss. A stream with no error counts half of one."""
    wrong, chances = results.T
    percents = (100 * max(part.sum(), 0.5) / len(part) for part in (wrong, wrong[:FIRST]))
    return *percents, -np.log(np.clip(chances, 1e-7, 1)).mean()


def report(title, named_streams):
    rows, ratios = [], {"blend": [], "auto": []}
    for name, samples in named_streams.items():
        theirs = {peer: figures(run()) for peer, run in peers(samples).items()}
        best, settings = np.nanmin(list(theirs.values()), axis=0), streams.settings(name, samples)
        runs = {use: river_run(PocketPerceptron(use=use, **settings), samples) for use in ratios}
        for use, results in runs.items():
            ratios[use].append(figures(results) / best)
        percents = [figures(results)[0] for results in runs.values()]
        percents += [theirs[peer][0] if peer in theirs else None for peer in SHOWN]
        cells = ["" if it is None else f"{it:.2f}" for it in (*percents, best[0])]
        rows.append([name, *cells, _calibration(samples, runs["blend"][:, 1])])
    print_table(title, ["Stream", "Blend", "Plain", *SHOWN, "Best peer", "Calibration"], rows)
    means = [
        [use, *(f"{geometric_mean(column):.2f}" for column in zip(*each, strict=True))]
        for use, each in ratios.items()
    ]
    print_table(
        "Over the best peer's", ["use", "Errors", f"In the first {FIRST}", "Log loss"], means
    )


def _calibration(samples, chances):
    """Of the long streams with two labels."""
    if len(samples) < 5000 or len({y for _, y in samples}) > 2:
        return ""
    truths = np.array([y for _, y in samples])
    return f"{calibration_error(np.where(truths, chances, 1 - chances), truths):.3f}"


if __name__ == "__main__":
    report("Percent wrong on sixteen streams", streams.sixteen(Path(sys.argv[1])))
    report("Percent wrong on generated streams, with a seed not tuned on", streams.generated(2))
