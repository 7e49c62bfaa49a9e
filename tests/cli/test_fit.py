"""`pocketron fit`, as a user runs it."""

import json
import os
import signal
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx

from pocketron import PocketPerceptron
from pocketron.cli.app import main
from pocketron.cli.fit import command, whole_file

SEVEN = "x1,x2,label\n-1,3,-1\n-1,-0.3,-1\n3,-1,1\n0.7,0.3,1\n0.5,0.9,1\n0,0.6,1\n0,1.7,-1\n"
XOR = "0,0,0\n0,1,1\n1,0,1\n1,1,0\n"
MIXED = "size,colour,ripe\n1,red,yes\n2,green,no\n,red,yes\n3,green,no\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def words(self):
        return " ".join(self.out.split())

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments):
        Path("data").write_text(content)
        with pytest.raises(SystemExit) as ending:
            main(["fit", "data", *arguments])
        return Outcome(ending.value.code, *capsys.readouterr())

    return run


def test_a_run_that_converges_is_set_against_its_bound(fit):
    done = fit(SEVEN)
    assert done.status == 0
    assert "Separable: a line splits the two labels" in done.words
    assert "Converged after 5 updates in 3 passes; the bound allows 229." in done.words


def test_json_has_the_result_the_certificate_and_the_trace(fit):
    report = fit(SEVEN, "--initial-weights", "0,0.1", "--trace", "--json").json
    assert report["weights"] == report["pocket_weights"] == approx({"x1": 2.7, "x2": -1.9})
    assert (report["converged"], report["updates"], report["epochs"]) == (True, 6, 3)
    assert [update["row"] for update in report["trace"]] == [0, 3, 4, 5, 6, 4]
    assert report["certificate"]["bound"] == approx(229.909, abs=1e-3)
    assert report["closest"] == approx({"row": 1, "score": 0.13, "distance": 0.0393759}, rel=1e-5)


@pytest.mark.parametrize(
    ("content", "rows", "errors"),
    [
        (XOR, "rows 0, 1, 2, 3 (lines 1, 2, 3, 4)", 2),
        ("a,b,y\n1,2,no\n\n1,2,yes\n", "rows 0, 1 (lines 2, 4)", 1),
    ],
)
def test_what_cannot_be_separated_says_so_and_where(fit, content, rows, errors):
    done = fit(content)
    assert done.status == 0
    assert "Not separable: no line splits the two labels" in done.words
    assert rows in done.words
    assert f"errors {errors} (50.0%)" in done.words
    assert fit(content, "--json").json["certificate"]["separable"] is False


def test_a_hopeless_run_is_cut_short_unless_a_limit_is_given(fit, monkeypatch):
    monkeypatch.setattr(command, "HOPELESS_PRODUCTS", 12 * 200)
    assert fit(XOR, "--json").json["updates"] == 200
    assert fit(XOR, "--json", "--max-epochs", "100").json["updates"] == 400
    assert fit(XOR, "--json", "--max-updates", "5000").json["updates"] == 5000


def test_a_separable_run_that_hits_its_limit_says_how_to_go_on(fit):
    assert "Raise --max-updates to go on." in fit(SEVEN, "--max-updates", "2").words
    done = fit("1700000000,0\n1700000001,1\n")
    assert "too thin to pin down" in done.words
    assert "Raise --max-epochs, or scale the features" in done.words


def test_undecided_is_said_plainly(fit):
    assert "Undecided whether a threshold" in fit("0,0\n1,0\n1.0000000000000002,1\n").words


def test_an_infinite_bound_is_still_json(fit):
    certificate = fit("0,0\n1e-300,1\n", "--json").json["certificate"]
    assert (certificate["separable"], certificate["bound"]) == (True, None)


def test_no_bias_reaches_both_the_run_and_the_certificate(fit):
    report = fit(SEVEN, "--no-fit-bias", "--json").json
    assert (report["bias"], report["certificate"]["support"]) == (0, [5, 6])


@pytest.mark.parametrize("order", ["shuffle", "random-mistake"])
def test_a_random_order_prints_the_seed_that_repeats_it(fit, order):
    first = fit(SEVEN, "--order", order, "--trace")
    seed = first.words.split("--seed ")[1].split()[0].rstrip(");")
    assert fit(SEVEN, "--order", order, "--trace", "--seed", seed).out == first.out


@pytest.mark.parametrize(
    ("content", "arguments"),
    [
        ("My points\n\n" + SEVEN.replace(",", ";").replace(".", ","), []),
        (SEVEN.replace(",", "\t").replace("\n", "\r\n\r\n"), []),
        (SEVEN.replace("\n", ",7\n").replace("label,7", "label,id"), ["--ignore", "id"]),
        (
            "".join(
                json.dumps({"x": {"x1": a, "x2": b}, "y": int(y)}) + "\n"
                for a, b, y in np.loadtxt(SEVEN.splitlines()[1:], delimiter=",").tolist()
            ),
            [],
        ),
    ],
)
def test_a_file_saved_another_way_gives_the_same_fit(fit, content, arguments):
    assert fit(content, "--json", *arguments).json == fit(SEVEN, "--json").json


def test_features_keep_the_files_order(fit):
    report = fit("width,a,y\n1,2,0\n3,4,1\n", "--initial-weights=-5,6", "--max-updates=0", "--json")
    assert list(report.json["weights"].items()) == [("width", -5), ("a", 6)]


def test_categories_become_features_and_a_gap_is_noted(fit):
    done = fit(MIXED, "--json")
    assert list(done.json["weights"]) == ["size", "colour=green", "colour=red"]
    assert done.json["converged"]
    assert "1 missing number counted as 0, first for 'size' in line 4" in done.err


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("1,2,a\n3,4,a\n", [], "every row has the label 'a'"),
        ("", [], "no rows"),
        ("1,2,0\n2,1\n3,4,1\n", [], "line 2: the row has 2 cells, not 3"),
        ('{"x":[1,2],"y":0}\n{"x":[3],"y":1}\n', [], "line 2: the rows are ragged"),
        ("a,y\n1,0\n2,1\n3,2\n", [], "line 4: 2 is a third label, after 0 and 1"),
        ("1,0\n1e31,1\n", [], "line 2"),
        ('{"x":[1],"y":0}\n{"x":[3],"y":1,"w":2}\n', [], "line 2: the textbook rule takes no"),
        (SEVEN, ["--initial-weights", "1"], "give 2 numbers"),
        (SEVEN, ["--initial-weights", "1,x"], "give 2 numbers"),
        (SEVEN, ["--initial-weights", "1,inf"], "an initial weight is inf"),
        (SEVEN, ["--max-epochs", "0"], "--max-epochs is 0; give 1 or more"),
        (SEVEN, ["--no-fit-bias", "--initial-bias", "1"], "leave out --initial-bias"),
        (SEVEN, ["--plot", "out.doc"], "end it in .png"),
        (SEVEN, ["--plot", "nowhere/out.png"], "there is no folder nowhere"),
        (SEVEN, ["--plot", "out.png", "--plot", "./out.png"], "or another output"),
        (SEVEN, ["--export", "data"], "it is the data"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(fit, content, arguments, message):
    done = fit(content, "--export", "model.json", *arguments)
    assert (done.status, done.out) == (3, "")
    assert message in done.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"data": content}


def test_a_file_too_large_to_hold_points_to_streaming(fit, monkeypatch):
    monkeypatch.setattr(whole_file, "MOST_CELLS", 13)
    assert "pass the limit of 13 cells" in fit(SEVEN).err


def test_names_from_the_file_cannot_drive_the_terminal(fit):
    done = fit("a\x1b[2J,y\n1,\x1b[31mno\n2,yes\n", "--trace")
    assert "a\\x1b[2J" in done.out
    assert "\x1b" not in done.out + done.err


def test_each_kind_of_picture_is_written(fit):
    starts = {"a.PNG": b"\x89PNG", "a.gif": b"GIF89a", "a.svg": b"<?xml", "a.pdf": b"%PDF"}
    assert fit(SEVEN, *(f"--plot={name}" for name in starts)).status == 0
    for name, start in starts.items():
        assert Path(name).read_bytes().startswith(start)


def test_without_matplotlib_the_cure_is_named(fit, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    done = fit(SEVEN, "--plot", "out.png")
    assert (done.status, done.out) == (1, "")
    assert "pip install 'pocketron[plot]'" in done.err


def test_ctrl_c_still_reports_and_exports_the_pocket(fit):
    usual, over = signal.getsignal(signal.SIGINT), threading.Event()

    def press_once_it_runs():
        while not over.wait(0.01):
            if signal.getsignal(signal.SIGINT) is not usual:
                os.kill(os.getpid(), signal.SIGINT)
                return

    threading.Thread(target=press_once_it_runs).start()
    try:
        done = fit(XOR, "--max-updates", str(10**15), "--export", "model.json")
    finally:
        over.set()
    assert done.status == 130
    assert "Not converged: interrupted after" in done.words
    assert PocketPerceptron.from_export(Path("model.json").read_bytes()).bias == -1
    assert signal.getsignal(signal.SIGINT) is usual


def test_an_export_knows_categories_and_text_by_the_same_names(fit):
    content = "note,code,size,y\nWin a prize,1,2,spam\nLunch today,2,3,ham\nA prize lunch,2,1,ham\n"
    flags = "--text", "note", "--category", "code", "--export", "model.json", "--json"
    report = fit(content, *flags).json
    model, weights = (
        PocketPerceptron.from_export(Path("model.json").read_bytes()),
        report["weights"],
    )
    expected = weights["note=win"] + weights["code=1"] + 5 * weights["size"] + report["bias"]
    assert weights["note=win"] and weights["code=1"]
    assert model.explain_one({"note": "WIN", "code": 1, "size": 5})["score"] == expected


def test_skip_bad_leaves_no_trace_of_a_row_that_the_model_refuses(fit):
    rows = ['{"a": 1, "y": 0}', '{"a": 1e31, "new": 1, "y": 1}', '{"a": 3, "y": 1}']
    done = fit("\n".join(rows), "--skip-bad", "--json")
    assert "skipped data, line 2" in done.err
    assert done.json == fit("\n".join(rows[::2]), "--json").json
