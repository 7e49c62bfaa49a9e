"""Values and files as other programs write them are learned as well as their plain twins."""

import csv
import json
import random
import re
import shlex
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.test_reading import as_workbook

DAY = 86_400


def accuracy(pocketron, values, labels, *flags):
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["sent_at", "y"], *zip(values, labels, strict=True)])
    state = pocketron("evaluate", "a.csv", "--label", "y", "--json", *flags).json
    assert state["rows"] == len(labels)
    return state["metrics"]["served"]["accuracy"]


# Each writes a whole number from 0 to 3,599, whose size gives the label.
SPELLINGS = {
    "h:m:s": lambda n: f"00:{n // 60:02}:{n % 60:02}",
    "m:s": lambda n: f"{n // 60}:{n % 60:02}",
    "ISO duration": lambda n: f"PT{n // 60}M{n % 60}S",
    "suffix": lambda n: f"{n / 1000:.2f}M" if n > 999 else f"{n}K",
    "lone date": lambda n: date(2016, 1, 1) + timedelta(n),
    "list in a cell": lambda n: json.dumps([n + 0.5, n % 7 + 0.5]),
    "object in a cell": lambda n: json.dumps({"amount": n, "os": "ab"[n % 2]}),
}


@pytest.mark.parametrize("form", SPELLINGS)
def test_a_quantity_in_another_spelling(pocketron, form):
    sizes = random.Random(0).choices(range(3600), k=800)
    labels = [size > 1800 for size in sizes]
    twin = accuracy(pocketron, sizes, labels)
    assert accuracy(pocketron, map(SPELLINGS[form], sizes), labels) > twin - 0.04 > 0.88


@pytest.mark.parametrize("wild", [[-999], [1e6, 3e7, 8e9]], ids=["sentinel", "spikes"])
def test_a_few_wild_numbers(pocketron, wild):
    chance = random.Random(0)
    scores = [round(chance.gauss(5, 1), 3) for _ in range(1500)]
    labels = [score > 5 for score in scores]
    gappy = [None if chance.random() < 0.02 else score for score in scores]
    odd = [score or chance.choice(wild) for score in gappy]
    assert accuracy(pocketron, odd, labels) > accuracy(pocketron, gappy, labels) - 0.04 > 0.88


def test_codes_with_a_fraction(pocketron):
    chance = random.Random(0)
    codes = {f"{chance.randrange(1000)}.{chance.randint(1, 9)}": n % 2 for n in range(30)}
    cells = chance.choices([*codes], k=1500)
    labels = [codes[cell] for cell in cells]
    twin = accuracy(pocketron, [f"d{cell}" for cell in cells], labels)
    assert accuracy(pocketron, cells, labels) > twin - 0.04 > 0.88


@pytest.mark.parametrize("flags", [[], ["--time", "sent_at"]])
def test_unix_milliseconds(pocketron, flags):
    seconds = random.Random(0).choices(range(1_767_225_600, 1_767_225_600 + 60 * DAY), k=1000)
    labels = [second % DAY < 8 * 3600 for second in seconds]
    twin = accuracy(pocketron, [datetime.fromtimestamp(second, UTC) for second in seconds], labels)
    assert accuracy(pocketron, [1000 * second for second in seconds], labels, *flags) == twin > 0.9


def test_emoticons(pocketron):
    chance = random.Random(0)
    labels = chance.choices([0, 1], k=400)
    posts = [" ".join(chance.choices(["rain", "late", "home", "train"], k=4)) for _ in labels]

    def with_faces(*faces):
        cells = [f"{post} {faces[label]}" for post, label in zip(posts, labels, strict=True)]
        return accuracy(pocketron, cells, labels)

    assert with_faces(":(", ":)") > with_faces("🙁", "🙂") - 0.04 > 0.88


def test_a_basket_of_objects(pocketron):
    chance = random.Random(0)
    baskets = [chance.sample("abcdefghijkl", chance.randint(1, 6)) for _ in range(400)]

    def with_items(write):
        rows = [{"items": [*map(write, basket)], "y": "a" in basket} for basket in baskets]
        Path("a.json").write_text(json.dumps(rows))
        return pocketron("evaluate", "a.json", "--json").json["metrics"]["served"]["accuracy"]

    assert with_items(lambda sku: {"sku": sku}) > with_items(str) - 0.04 > 0.85


def write(content):
    Path("data").write_bytes(content.encode() if isinstance(content, str) else content)
    return "data"


FRAME = pd.DataFrame(
    {"a": [n / 4 for n in range(40)], "y": ["no"] * 5 + ["yes", "no"] * 17 + [None]}
)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "records"])
def test_a_frame_in_json(pocketron, orient, indent):
    twin = pocketron("evaluate", write(FRAME.to_csv(index=False)), "--json").json
    content = FRAME.to_json(orient=orient, indent=indent)
    assert pocketron("evaluate", write(content), "--json").json == twin


def test_samples_with_numbered_fields_are_no_frame(pocketron):
    content = '{"x":{"0":1.5},"y":0}\n{"x":{"0":2.5},"y":1}\n'
    assert pocketron("evaluate", write(content), "--json").json["rows"] == 2


def test_a_long_name_is_cut_alike_for_learning_and_predicting(pocketron):
    question = "Would you take the train again after such a wait 駅 " * 9
    rows = "".join(f"{'ny'[n % 2]},{'ab'[n % 3 > 0]},{'fg'[n % 2]}\n" for n in range(40))
    file = write(f"{question}one,{question}two,again\n{rows}")
    state = pocketron("evaluate", file, "--json", "--export", "m").json
    assert (state["rows"], len(state["fields"])) == (40, 2)
    lines = pocketron("predict", "--model", "m", file).out.splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == [*"fg"] * 20


def test_the_sheet_is_the_one_with_the_wanted_columns(pocketron):
    about = [["Column", "Meaning"], ["a", "A measure"], ["y", "Whether they left"]]
    file = write(as_workbook([["Read me"]], about, [["a", "y"], *FRAME[:30].to_numpy().tolist()]))
    result = pocketron("evaluate", file, "--label", "y", "--json", "--export", "m")
    assert (result.json["rows"], "reading the sheet 'Sheet3'" in result.err) == (30, True)
    assert len(pocketron("predict", "--model", "m", file).out.splitlines()) == 31
    assert pocketron("evaluate", file, "--label", "y", "--sheet", "Sheet2").code == 3


@pytest.mark.parametrize("command", ["evaluate", "fit"])
def test_a_run_that_skips_most_rows_fails(pocketron, command):
    good = "a,y\n" + "1.5,0\n2.5,1\n" * 3
    bad = "1.5,0.5\n"
    assert pocketron(command, write(good + bad * 6), "--skip-bad").code == 0
    result = pocketron(command, write(good + bad * 7), "--skip-bad", "--export", "m")
    assert (result.code, result.out, Path("m").exists()) == (3, "", False)
    assert "most rows are bad, 7 of 13" in result.err
    assert "--skip-bad" not in pocketron(command, "data").err


ROWS = "".join(f"{n}.5,{n % 7},{'ab'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "advice", "blank"),
    [
        ("a;y\n1.234;0\n5;1\n", r"--decimal \w+", ""),
        ('a,y\n1.5,0\n2.5,1\n"1,2",0\n', "--category", "a"),
        ("at,y\n1/2/2026,0\n3/2/2026,1\n", r"--dates [\w-]+", ""),
        ("at,y\n1/2/2026,0\n3/2/2026,1\n", "--category", "at"),
        ("a,a,y\n" + ROWS, r"--ignore \d+", ""),
        ("Sales,north,March\na,b,y\n" + ROWS, r"--skip-lines \d+", ""),
        ("a,b,y\nyears,kr,word\n" + ROWS, "--header", ""),
        ("Sales,north\n" + ROWS, r"--skip-lines \d+", ""),
        ("2019,2020,sold\n" + ROWS, "--header", ""),
        ("red,a\n", "--no-header", ""),
        ("a,b,y\n" + ROWS + "1,b\n", "--skip-bad", ""),
        ("a,y\n" + "".join(f"{n},{3 * n}\n" for n in range(30)), "--multiclass", ""),
        ("y,a\n" + "0,0.5\n1,1.5\n" * 5, "--label", "y"),
        ('{"a":1,"m":{"won":0}}\n{"a":2,"m":{"won":1}}\n', r"--label m\S+", ""),
        ('{"a":1,"m":{"has won":0}}\n{"a":2,"m":{"has won":1}}\n', r"--label '.*'", ""),
        ('{"a":1,"y":0}\n{"y":1,"a":2}\n', "--label", "y"),
        ("1:2:0\n3:4:1\n", "--separator", ":"),
        (("é,b,y\n" + ROWS).encode("cp1252"), r"--encoding \w+", ""),
    ],
    ids=lambda value: re.sub(r"\W+", " ", str(value))[:16],
)
def test_the_advice_in_an_error_works(pocketron, content, advice, blank):
    refusal = pocketron("evaluate", write(content))
    assert refusal.code == 3
    flags = shlex.split(re.findall(advice, refusal.err.partition("error: ")[2])[0]) + blank.split()
    assert pocketron("evaluate", "data", "--json", *flags).json["rows"] > 0
