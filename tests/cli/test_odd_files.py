"""Kinds of file that are met in public data."""

import random
import subprocess
import uuid
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from pocketron import PocketPerceptron
from tests.support.servers import POCKETRON

CHANCE = random.Random(0)
SPILLING = "kind,message,,\n" + "".join(
    f"{'ab'[i % 2]},see you at the office {i},{'too' * (i == 7)},\n" for i in range(40)
)
SORTED = "u,kind\n" + "".join(
    f"{CHANCE.gauss(3 * k, 1):.2f},{k}\n" for k in (0, 1, 2) for _ in range(50)
)
LEAKING = "outcome,size,won\n" + "".join(
    f"{'lw'[i % 3 > 0]},{i},{int(i % 3 > 0)}\n" for i in range(60)
)


def write(name, text):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("name", "text", "flags", "rows", "kinds"),
    [
        (
            "a.csv",
            "code,y\nK/7 1,a\n40211,b\n40377,b\nZX 2,a\nAB 9,a\n",
            [],
            5,
            {"code": "category"},
        ),
        ("a.csv", SPILLING, ["--label", "kind"], 40, {"message": "text"}),
        ("a.csv", '"temp","busy"\n"1",21.5,1\n"2",19,0\n"3",22,1\n', [], 3, {"temp": "number"}),
        (
            "a.arff",
            "% x\n@relation r\n@attribute n numeric\n@attribute c {1,2}\n@attribute y {a,b}\n"
            "@data\n1,2,a\n?,?,b\n%\n",
            [],
            2,
            {"c": "category", "n": "number"},
        ),
        (
            "a",
            "+1 1:0.5 # x\n-1 qid:3 2:1\n-1\n",
            [],
            3,
            dict.fromkeys("12", "number"),
        ),
    ],
    ids=["codes", "spare columns", "row names", "arff", "libsvm"],
)
def test_it_is_read_as_meant(pocketron, name, text, flags, rows, kinds):
    state = pocketron("evaluate", write(name, text), *flags, "--json").json
    assert (state["rows"], {name: it["kind"] for name, it in state["fields"].items()}) == (
        rows,
        kinds,
    )


@pytest.mark.parametrize(
    ("command", "text", "code", "words"),
    [
        ("evaluate", "1 |f a:5.4 b:2\n0 |f a:3 b:5\n", 3, "Vowpal Wabbit's format"),
        ("evaluate", SORTED, 0, "sorted by label"),
        ("evaluate", LEAKING, 0, "'outcome' alone gives the label"),
        ("evaluate", "class,a,b\nx,1,0\ny,2,1\n", 0, "give --label class"),
        ("evaluate", "a,y\n1,a\n2,\n3,b\n4,?\n", 0, "'?' was taken for no label"),
        ("evaluate", "a,y\n1,\n2,\n", 3, "holds no label"),
        ("evaluate --label 3", "1 2:1 3:1\n0 1:1\n", 3, "leave out --label"),
        ("fit", "id,a,y\n508258620,1.0,1\n175891277,0.2,0\n", 0, "give --ignore id"),
        ("fit --skip-bad", "a,b,y\n1,2,no\n3,1,yes\n4,yes\n1,3,no\n", 0, "skipped 1 bad row"),
    ],
    ids=[
        "vowpal wabbit",
        "sorted",
        "leak",
        "label first",
        "gap",
        "no labels",
        "libsvm",
        "large id",
        "short row",
    ],
)
def test_it_gets_a_word(pocketron, command, text, code, words):
    result = pocketron(*command.split(), write("a.txt", text))
    assert (result.code, words in result.err) == (code, True), result.err


def test_a_file_sorted_by_label_is_learned_in_mixed_order(pocketron):
    def evaluate(*flags):
        state = pocketron("evaluate", write("a.csv", SORTED), "--export", "m", "--json", *flags)
        return state.json["metrics"]["baselines"]["previous"]["accuracy"]

    assert evaluate("--keep-order") > 0.95
    assert evaluate() == evaluate("--shuffle") < 0.5
    model = PocketPerceptron.from_export(Path("m").read_bytes())
    assert model.predict_many([{"u": 0}, {"u": 3}, {"u": 6}]).tolist() == [0, 1, 2]


def test_parquet_with_uuids_and_bytes(pocketron):
    ids = pa.array([uuid.UUID(int=n).bytes for n in (1, 2)], pa.uuid())
    parquet.write_table(pa.table({"id": ids, "raw": [b"\xff", b"ok"], "y": [0, 1]}), "a.parquet")
    assert pocketron("evaluate", "a.parquet", "--json").json["features"]["count"] == 4


def test_a_reader_that_stops_early_is_no_failure(pocketron, server, name):
    pocketron("learn", name, write("a.csv", "a,y\n" + "1,0\n2,1\n" * 20_000), "--url", server.url)
    command = [*POCKETRON, "predict", name, "a.csv", "--url", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
    assert process.returncode == 0


@pytest.mark.parametrize(
    "key", [lambda row: -row[0], lambda row: row[2]], ids=["newest first", "by label"]
)
def test_a_file_with_entities_is_learned_in_order_of_time(pocketron, key):
    def metrics(rows, *flags):
        file = write("a.csv", "ts,card,y\n" + "".join("{},c{},{}\n".format(*it) for it in rows))
        return pocketron("evaluate", file, "--entity", "card", "--json", *flags).json["metrics"]

    rows = [(1_767_225_600 + 60 * n, n * n % 17, int(n % 7 == 0)) for n in range(300)]
    assert metrics(sorted(rows, key=key)) == metrics(rows)
    assert metrics(sorted(rows, key=key), "--keep-order") != metrics(rows)
