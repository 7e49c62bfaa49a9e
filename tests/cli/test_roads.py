"""One table gives one model, by whichever road it comes."""

import csv
import json
import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from pocketron import PocketPerceptron
from pocketron.cli.reading import source

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")

WORDS = ["lost", "card", "refund", "invoice", "late", "parcel", "thanks", "café"]
COLUMNS = {
    "amount": lambda chance: round(chance.lognormvariate(3, 1), 2),
    "channel": lambda chance: chance.choice([7, 39, 364, 985]),
    "serial": lambda chance: chance.randrange(10**6),
    "online": lambda chance: chance.random() < 0.3,
    "zip": lambda chance: chance.choice(["01234", "90210", "10001"]),
    "city": lambda chance: chance.choice(["Oslo", "New York", "東京"]),
    "body": lambda chance: ", ".join(chance.choices(WORDS, k=chance.randint(1, 9))),
    "link": lambda chance: f"https://{chance.choice(WORDS)}.example/{chance.choice(WORDS)}",
    "paid": lambda chance: f"2026-03-{chance.randint(10, 28)} {chance.randint(10, 23)}:05",
    "sent": lambda chance: f"2026-04-{chance.randint(10, 28)}",
}


@pytest.mark.parametrize("seed", range(12))
def test_every_road_gives_the_same_predictions(pocketron, seed):
    chance = random.Random(seed)
    gaps = {name: chance.choice([0, 0.01, 0.3]) for name in chance.sample(sorted(COLUMNS), 5)}
    xs = [
        {name: None if chance.random() < gaps[name] else COLUMNS[name](chance) for name in gaps}
        for _ in range(400)
    ]
    ys = [chance.randrange(2) for _ in xs]
    strings = [{name: "" if it is None else str(it) for name, it in x.items()} for x in xs]

    models = []
    for table in xs, strings, pd.DataFrame(xs), pl.DataFrame(xs, infer_schema_length=None):
        models.append(PocketPerceptron())
        models[-1].learn_many(table, ys)
    records = [x | {"y": y} for x, y in zip(xs, ys, strict=True)]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([records[0], *map(dict.values, records)])
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    pd.DataFrame(records).to_parquet("t.parquet")
    for file in "t.csv", "t.jsonl", "t.parquet":
        assert pocketron("evaluate", file, "--export", "m.json").code == 0
        models.append(PocketPerceptron.from_export(Path("m.json").read_bytes()))

    expected = models[0].predict_proba_many(xs)
    assert len({*expected[:, 1].tolist()}) > 10
    for model in models[1:]:
        assert model.predict_proba_many(strings).tolist() == expected.tolist()
    lines = pocketron("predict", "--model", "m.json", "t.csv", "--json").out.splitlines()
    chances = [json.loads(line)["probabilities"][1]["probability"] for line in lines]
    assert chances == expected[:, 1].tolist()


GAPS = ["", "?", "NA", "n/a", "null", "-"]
ODD = [
    *["007", "-0", "+5", "1e3", "TRUE", "9007199254740993", "1" * 40, "$1,200.50", "(120.50)"],
    *["12-", "50%", "52.3K", "1 200", "1,234", "\uff11\uff12", "41:07", "9:30 pm", "PT3M20S"],
    *["tall", "New York", ":)", "[1.5, 2]", '{"a": 1}', "1767569400000", "192.168.1.1"],
    *["2026-03-01", "3/13/2026", "Mar 1, 2026 9:30", "1.2.10", *GAPS * 2],
]
USUAL = {name: COLUMNS[name] for name in ("amount", "channel", "zip", "city", "body", "paid")}


@pytest.mark.parametrize("seed", range(12))
def test_a_files_odd_cells_teach_what_the_same_strings_do(pocketron, monkeypatch, seed):
    monkeypatch.setattr(source, "BLOCK_BYTES", [2000, 1 << 20][seed % 2])
    chance = random.Random(seed)
    shares = {name: chance.choice([0.002, 0.05, 0.4]) for name in USUAL}
    xs = [
        {
            name: chance.choice(ODD) if chance.random() < shares[name] else str(usual(chance))
            for name, usual in USUAL.items()
        }
        for _ in range(400)
    ]
    ys = [chance.randrange(2) for _ in xs]
    flags = ["--no-scale"] * (seed % 3 == 0)
    expected = PocketPerceptron(scale=not flags)
    expected.learn_many(xs, ys)

    records = pd.DataFrame(xs).assign(y=ys)
    records.to_csv("t.csv", index=False)
    records.to_json("t.jsonl", orient="records", lines=True)
    records.to_parquet("t.parquet")
    for file in "t.csv", "t.jsonl", "t.parquet":
        result = pocketron("evaluate", file, "--export", "m.json", "--decimal", "point", *flags)
        assert result.code == 0, result.err
        model = PocketPerceptron.from_export(Path("m.json").read_bytes())
        assert model.weights == expected.weights, file
        assert model.predict_proba_many(xs).tolist() == expected.predict_proba_many(xs).tolist()
