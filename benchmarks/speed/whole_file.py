"""`pocketron evaluate` beside a river script. Both times include starting Python."""

import subprocess
import sys

import numpy as np

from benchmarks.speed.racing import NAMES, medians, numbers, rate_of, row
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


def rows(folder, data):
    path, header = folder / "samples.csv", ",".join([*NAMES, "y"])
    formats = ["%.6f"] * len(NAMES) + ["%d"]
    np.savetxt(path, np.column_stack(numbers(ROWS)), formats, ",", header=header, comments="")

    def command(*words):
        return rate_of(lambda: subprocess.run(words, check=True, capture_output=True), ROWS)

    ours = command(*POCKETRON, "evaluate", path)
    ours()
    yield row(
        "`pocketron evaluate` on a million-row CSV",
        "river's `iter_csv`, StandardScaler and Perceptron",
        *medians(ours, command(sys.executable, "-c", RIVER, path, *NAMES), rounds=3, warm_up=False),
    )
