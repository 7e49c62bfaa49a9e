"""Odd values teach the same bits by every road, to a warm model and to one just loaded."""

import csv
import json
import math
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pocketron import InputError, PocketPerceptron
from pocketron.cli.app import main
from pocketron.learning.batch import Batch, Matrix
from tests.api.test_arrow import ARROW, stream

pytestmark = pytest.mark.filterwarnings("ignore::pocketron.InputWarning")

VALUES = {
    "decimal": [0.5, -2.25, 7.0, 1e-3],
    "flag": [0, 1],
    "code": [3, 39, 7, 2**40],
    "city": ["Oslo", "New York", "NA", " Oslo", "see you at noon"],
    "at": ["2026-01-04T23:00", "2026-01-05", "2026-3-1 9:30"],
    "until": ["2026-02-04T20:00Z", "2026-02-06"],
    "declared": [1, 2.5],
}
ODD_NUMBERS = [None, 2, 0.5, -999, 1e30, -0.0, 1.8e9]
ODD_STRINGS = ["", "N/A", "12", "007", "red", "2026-01-01", "USD 1,200", "(120.50)", "3/13/2026"]
ODD_STRINGS += ["1,5", "1.234", "52.3K", "41:07", "true", "[1, 2]", '{"a": 1}', "很好"]
ODD = [*ODD_NUMBERS, *ODD_STRINGS, math.nan, 1e31, True]


def random_samples(chance):
    names = chance.sample(sorted(VALUES), chance.randint(1, 5))
    odd = chance.choice([0, 0.01, 0.2])
    for _ in range(200):
        x = {name: chance.choice(ODD if chance.random() < odd else VALUES[name]) for name in names}
        if chance.random() < odd:
            del x[chance.choice(names)]
        yield x


def as_matrix(xs):
    names = sorted(set().union(*xs))
    columns, levels = [], {}
    for name in names:
        column = [x.get(name) for x in xs]
        if any(isinstance(value, str) for value in column):
            levels[name] = [*dict.fromkeys(column)]
            column = [levels[name].index(value) for value in column]
        columns.append(column)
    return Matrix(names, np.array(columns, float).T.reshape(len(xs), -1), levels)


@pytest.mark.parametrize("seed", range(60))
def test_batches_questions_refusals_and_moves_change_no_bit(seed):
    chance = random.Random(seed)
    settings = {"fields": {"declared": "number"}, "max_features": chance.choice([12, 1000])}
    plain, good = PocketPerceptron(**settings), []
    for x in random_samples(chance):
        try:
            plain.learn_one(x, len(good) % 2)
            good.append(x)
        except InputError:
            pass

    other, start = PocketPerceptron(**settings), 0
    while start < len(good):
        part = good[start : start + chance.choice([1, 1, 3, 40])]
        labels = [row % 2 for row in range(start, start + len(part))]
        form = chance.choice([list, as_matrix])
        asked = chance.sample(good, 3)
        other._model.predict(form(asked))
        with pytest.raises(InputError):
            other._model.learn(Batch(form([*asked, {"code": 1e31}]), [labels[0]] * 4))
        if len(part) == 1:
            other.predict_one(part[0])
            other.learn_one(part[0], labels[0])
        else:
            other._model.learn(Batch(form(part), labels))
        if chance.random() < 0.3:
            other = PocketPerceptron.from_export(other.export())
        start += len(part)
    assert other.export() == plain.export()
    answers = plain.predict_proba_many(good)
    assert (other.predict_proba_many(good) == answers).all()
    assert (other._model.predict(as_matrix(good))[1] == answers).all()


def table(seed, odd_strings):
    """Each column holds numbers or strings, as Arrow's must."""
    chance, xs = random.Random(seed), []
    for row in range(240):
        x = {}
        for name, usual in VALUES.items():
            odd = odd_strings if isinstance(usual[0], str) else ODD_NUMBERS
            value = chance.choice(odd if row and chance.random() < 0.15 else usual)
            x[name] = float(value) if isinstance(value, int) else value
        xs.append(x)
    return xs, [chance.randrange(2) for _ in xs]


def one_by_one(xs, ys, use):
    model = PocketPerceptron(use=use, fields={"declared": "number"})
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
    return model.export()


def served(http, name, use, xs, ys, send, is_warm):
    """The export after two halves. Between them, the model is or is not loaded anew."""
    url = f"/v1/models/{name}"
    http.put(url, json={"use": use, "fields": {"declared": "number"}}).raise_for_status()
    send(url, xs[:120], ys[:120])
    if not is_warm:
        export = http.get(f"{url}/export").content
        url += "-loaded"
        http.put(f"{url}/import", content=export).raise_for_status()
    send(url, xs[120:], ys[120:])
    return PocketPerceptron.from_export(http.get(f"{url}/export").content).export()


each_model = pytest.mark.parametrize(
    ("seed", "use", "is_warm"),
    [(0, "auto", True), (1, "auto", False), (2, "blend", True), (3, "blend", False)],
)


@each_model
def test_frames_json_and_arrow(open_app, seed, use, is_warm):
    (xs, ys), http = table(seed, ODD_STRINGS), open_app()
    expected = one_by_one(xs, ys, use)

    for form in list, pd.DataFrame, pa.Table.from_pylist:
        model = PocketPerceptron(use=use, fields={"declared": "number"})
        model.learn_many(form(xs[:120]), ys[:120])
        model = model if is_warm else PocketPerceptron.from_export(model.export())
        model.learn_many(form(xs[120:]), ys[120:])
        assert model.export() == expected

    def send_json(url, xs, ys):
        samples = [{"x": x, "y": y} for x, y in zip(xs, ys, strict=True)]
        http.post(f"{url}/learn", json=samples).raise_for_status()

    def send_arrow(url, xs, ys):
        body = stream(pa.Table.from_pylist(xs).append_column("y", [ys]))
        http.post(f"{url}/learn?label=y", content=body, headers=ARROW).raise_for_status()

    for send in send_json, send_arrow:
        assert served(http, send.__name__, use, xs, ys, send, is_warm) == expected


@each_model
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_files(server, name, tmp_path, ending, seed, use, is_warm):
    # A table settles its decimal mark itself, and refuses a cell with the other one.
    xs, ys = table(seed, [cell for cell in ODD_STRINGS if ending != "csv" or cell != "1,5"])

    def send(url, xs, ys):
        rows = [x | {"y": y} for x, y in zip(xs, ys, strict=True)]
        with (path := tmp_path / f"a.{ending}").open("w", newline="", encoding="utf-8") as file:
            if ending == "csv":
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        with pytest.raises(SystemExit) as stop:
            main(["learn", url.split("/")[-1], str(path), "--label", "y", "--url", server.url])
        assert stop.value.code == 0

    assert served(server.http, name, use, xs, ys, send, is_warm) == one_by_one(xs, ys, use)
