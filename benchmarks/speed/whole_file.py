"""`pocketron evaluate` beside a river script. Both times include starting Python."""

import csv
import subprocess
import sys

import numpy as np

from benchmarks import streams
from benchmarks.speed.racing import NAMES, medians, numbers, race, rate_of, row, vowpal_wabbit_line
from tests.support.servers import POCKETRON

ROWS = 1_000_000
RIVER = """
import sys
from river import linear_model, preprocessing, stream

model = preprocessing.StandardScaler() | linear_model.Perceptron()
converters = dict.fromkeys(sys.argv[2:], float) | {"y": lambda text: text == "1"}
errors = 0
for x, y in stream.iter_csv(sys.argv[1], target="y", converters=converters):
    errors += model.predict_one(x) != y
    model.learn_one(x, y)
"""


VOWPAL_WABBIT = """
import sys, vowpalwabbit
vowpalwabbit.Workspace(data=sys.argv[1], loss_function="hinge", quiet=True).finish()
"""


def command(*words):
    return rate_of(lambda: subprocess.run(words, check=True, capture_output=True), ROWS)


def _on_records(folder, adult):
    picks = np.random.default_rng(0).integers(len(adult), size=ROWS).tolist()
    with (folder / "adult.csv").open("w") as table, (folder / "adult.vw").open("w") as own:
        cells = [[v if isinstance(v, str) else int(v) for v in (*x.values(), y)] for x, y in adult]
        csv.writer(table, lineterminator="\n").writerows(cells[pick] for pick in picks)
        lines = [vowpal_wabbit_line(dict(enumerate(each[:-1])), each[-1]) for each in cells]
        own.writelines(lines[pick] for pick in picks)
    return race(
        "`pocketron evaluate` on a million rows drawn from adult",
        "Vowpal Wabbit on its own file",
        command(*POCKETRON, "evaluate", folder / "adult.csv"),
        command(sys.executable, "-c", VOWPAL_WABBIT, folder / "adult.vw"),
        rounds=5,
    )


def rows(folder, data):
    path, header = folder / "samples.csv", ",".join([*NAMES, "y"])
    formats = ["%.6f"] * len(NAMES) + ["%d"]
    np.savetxt(path, np.column_stack(numbers(ROWS)), formats, ",", header=header, comments="")

    if data:
        yield _on_records(folder, streams.adult(data))
    ours = command(*POCKETRON, "evaluate", path)
    ours()
    yield row(
        "`pocketron evaluate` on a million-row CSV",
        "river's `iter_csv`, StandardScaler and Perceptron",
        *medians(ours, command(sys.executable, "-c", RIVER, path, *NAMES), rounds=3, warm_up=False),
    )
