"""`pocketron evaluate` beside Vowpal Wabbit and river. All times include starting Python."""

import csv
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from benchmarks import streams
from benchmarks.speed.racing import NAMES, medians, numbers, rate_of, row, vowpal_wabbit_line
from tests.support.servers import POCKETRON

ROWS, RIVER_ROWS = 1_000_000, 300_000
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


def command(*words, rows=ROWS):
    return rate_of(lambda: subprocess.run(words, check=True, capture_output=True), rows)


def _on_records(folder, work, adult, texts=()):
    """Rows drawn from adult, each with one of the texts if there are any."""
    random, path = np.random.default_rng(0), folder / "records.csv"
    picks = random.integers(len(adult), size=ROWS).tolist()
    said = random.integers(len(texts) or 1, size=ROWS).tolist()
    cells = [[v if isinstance(v, str) else int(v) for v in (*x.values(), y)] for x, y in adult]
    lines = [vowpal_wabbit_line(dict(enumerate(each[:-1])), each[-1])[:-1] for each in cells]
    words = [" |t " + re.sub(r"\W+", " ", text.lower()) for text in texts] or [""]
    with path.open("w") as table, path.with_suffix(".vw").open("w") as own:
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(["text"] * bool(texts) + [f"c{key}" for key in adult[0][0]] + ["y"])
        writer.writerows(
            [*texts[at : at + 1], *cells[pick]] for pick, at in zip(picks, said, strict=True)
        )
        own.writelines(f"{lines[pick]}{words[at]}\n" for pick, at in zip(picks, said, strict=True))
    ours = command(*POCKETRON, "evaluate", path)
    peer = command(sys.executable, "-c", VOWPAL_WABBIT, path.with_suffix(".vw"))
    return row(work, "Vowpal Wabbit on its own file", *medians(ours, peer, rounds=3, warm_up=False))


def rows(folder, data):
    X, y = numbers(ROWS)
    table = pa.table(dict(zip(NAMES, X.T, strict=True)) | {"y": y.astype(int)})
    arrow_csv.write_csv(table, path := folder / "samples.csv")
    arrow_csv.write_csv(table[:RIVER_ROWS], start := folder / "start.csv")
    ours = command(*POCKETRON, "evaluate", path)
    peer = command(sys.executable, "-c", RIVER, start, *NAMES, rows=RIVER_ROWS)
    yield row(
        "`evaluate`, a million rows of CSV",
        "river's `iter_csv`, StandardScaler and Perceptron",
        *medians(ours, peer, rounds=3, warm_up=False),
    )
    if data:
        adult, texts = streams.adult(data), [x["text"] for x, _ in streams.sms(data)]
        yield _on_records(folder, "the same, drawn from adult", adult)
        yield _on_records(folder, "the same, with a column from sms", adult, texts)
