"""`pocketron evaluate`, and what all commands share."""

import gzip
import json
import os
import pty
import random
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from river import datasets

from pocketron import PocketPerceptron
from pocketron.cli.reading import source
from tests.cli.conftest import heed_ctrl_c
from tests.support.jobs import payments
from tests.support.logins import logins

COMMAND = [sys.executable, "-m", "pocketron.cli"]
PHISHING = list(datasets.Phishing())


def write_csv(samples, changed=()):
    """`changed` maps line numbers to what stands there instead."""
    lines = [[*samples[0][0], "y"], *([*x.values(), y] for x, y in samples)]
    texts = {at: ",".join(map(str, line)) for at, line in enumerate(lines, 1)} | dict(changed)
    Path("data.csv").write_text("\n".join(texts.values()))
    return "data.csv"


def taught(samples, **settings):
    model = PocketPerceptron(**settings)
    for x, y in samples:
        model.learn_one(x, y)
    return model


@pytest.mark.parametrize("block_bytes", [2000, 1 << 20])
def test_it_gives_what_the_class_gives(pocketron, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    state = pocketron("evaluate", write_csv(PHISHING), "--json", "--export", "m.json.gz").json
    model = taught(PHISHING)
    counts = {"rows": 1250, "skipped": 0, "unlabelled": 0}
    assert state == counts | json.loads(json.dumps(model.state()))
    exported = PocketPerceptron.from_export(gzip.decompress(Path("m.json.gz").read_bytes()))
    assert exported.weights == model.weights


def test_the_textbook_settings_make_as_many_errors_as_rivers_perceptron(pocketron):
    result = pocketron("evaluate", write_csv(PHISHING), "--no-scale", "--use", "current", "--json")
    assert result.json["metrics"]["current"]["errors"] == 205
    assert result.json["counters"]["updates"] == 217


def test_the_report_sets_the_metrics_beside_the_baselines(pocketron):
    lines = [line.split() for line in pocketron("evaluate", write_csv(PHISHING)).out.splitlines()]
    metrics = taught(PHISHING).metrics
    served, previous = metrics["served"], metrics["baselines"]["previous"]
    assert lines[0][:3] == ["Evaluated", "1,250", "rows,"]
    assert ["served", f"{served['accuracy']:.2%}"] in [line[:2] for line in lines]
    assert ["previous", "label", f"{previous['accuracy']:.2%}"] in [line[1:4] for line in lines]


def test_text_and_weights_reach_the_model(pocketron):
    samples = [{"x": {"body": f"Win prize {n} right now"}, "y": n % 2, "w": n} for n in range(1, 9)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, samples)))
    assert pocketron("evaluate", "data.jsonl", "--export", "m.json").code == 0
    model = PocketPerceptron()
    for sample in samples:
        model.learn_one(**sample)
    assert PocketPerceptron.from_export(Path("m.json").read_bytes()).weights == model.weights


BAD = {"reader": "1,2", "third label": "0," * 9 + "maybe", "huge": "1e31," * 9 + "True"}


@pytest.mark.parametrize("fault", BAD)
@pytest.mark.parametrize("line", [2, 700])
def test_a_run_stops_at_the_first_bad_row(pocketron, fault, line):
    result = pocketron("evaluate", write_csv(PHISHING, {line: BAD[fault], 900: BAD["huge"]}))
    assert (result.code, result.out) == (3, "")
    assert f"error: data.csv, line {line}: " in result.err
    assert f"{line - 2} rows evaluated before this" in result.err


def test_skip_bad_leaves_out_the_bad_rows_and_no_others(pocketron):
    changed = {line: BAD["huge" if line % 2 else "reader"] for line in range(5, 1250, 31)}
    changed |= dict.fromkeys([6, 7, 1251], BAD["third label"])
    result = pocketron("evaluate", write_csv(PHISHING, changed), "--skip-bad", "--json")
    good = [sample for line, sample in enumerate(PHISHING, 2) if line not in changed]
    assert (result.json["rows"], result.json["skipped"]) == (len(good), len(changed))
    assert result.json["counters"] == taught(good).counters
    assert result.json["metrics"]["average"] == taught(good).metrics["average"]
    assert result.err.count("skipped data.csv, line") == 20


def test_a_file_of_bad_rows_fails_even_with_skip_bad(pocketron):
    result = pocketron("evaluate", write_csv([({"a": 1}, 0.5)] * 3), "--skip-bad")
    assert (result.code, "all 3 are bad" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("label", "classes"),
    [
        (lambda n: "abc"[n % 3], 3),
        (lambda n: n % 77, 77),
        (lambda n: 3 + n % 7, 7),
        (lambda n: 18 + n % 60, None),
        (lambda n: f"user-{n}", None),
    ],
)
def test_many_labels_need_no_flag_unless_they_look_like_a_quantity(pocketron, label, classes):
    result = pocketron("evaluate", write_csv([({"a": n}, label(n)) for n in range(240)]), "--json")
    if classes:
        assert len(result.json["labels"]) == classes
    else:
        assert (result.code, "looks like a quantity or an id" in result.err) == (3, True)


def test_names_from_a_file_cannot_drive_the_terminal(pocketron):
    result = pocketron("evaluate", write_csv([({"\x1b[2Ja": 1}, "\x1b]0;b\x07"), ({"a": 2}, "c")]))
    assert (result.code, "\x1b" in result.out + result.err) == (0, False)
    assert r"\x1b]0;b\x07" in result.out


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["missing.csv"], 3, "cannot read missing.csv: No such file"),
        (["."], 3, "cannot read .: Is a directory"),
        (["data.csv", "--learning-rate", "0"], 3, "give a number above 0"),
        (["data.csv", "--field", "a"], 3, "give NAME=KIND"),
        (["data.csv", "--export", "no/m.json"], 3, "cannot write no/m.json"),
        (["data.csv", "--rule", "best"], 2, "--rule"),
    ],
)
def test_mistakes_get_a_message_and_an_exit_code(pocketron, arguments, code, message):
    write_csv(PHISHING[:20])
    result = pocketron("evaluate", *arguments)
    assert (result.code, message in result.err) == (code, True), result.err


def test_a_gzipped_pipe_is_read():
    data = gzip.compress(b"1,2,a\n3,4,b\n" * 50_000)
    done = subprocess.run([*COMMAND, "evaluate", "-", "--json"], input=data, capture_output=True)
    assert json.loads(done.stdout)["rows"] == 100_000


def test_on_a_terminal_a_bar_shows_progress_and_ctrl_c_gives_the_metrics_so_far():
    screen, terminal = pty.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal}
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*COMMAND, "evaluate", "-", "--json"]
    with subprocess.Popen(command, env=env, preexec_fn=heed_ctrl_c, **pipes) as process:
        os.close(terminal)
        process.stdin.write(b"1,2,a\n3,4,b\n" * 50)
        process.stdin.flush()
        shown = b""
        while b"accuracy" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while os.read(screen, 4096):
                pass
        assert process.wait() == 130
        assert json.loads(process.stdout.read())["rows"] == 100
    os.close(screen)
    assert b"100 rows" in shown
    assert b"/s" in shown


def test_help_loads_no_heavy_library():
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([*COMMAND, "--help"], capture_output=True, text=True, env=env, check=True)
    loaded = set(done.stderr.split())
    assert {"pocketron", "typer"} <= loaded
    assert not {"fastapi", "redis", "pyarrow", "httpx"} & loaded


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_categories_and_times_by_column_give_what_the_class_gives(pocketron, monkeypatch, ending):
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    samples = [(x | {"online": int(x["online"])}, y) for x, y in payments(2000, rate=0.2)]
    samples[700][0]["shop"] = None
    frame = pd.DataFrame([x | {"y": y} for x, y in samples])
    getattr(frame, f"to_{ending}")(f"data.{ending}", index=False)
    result = pocketron("evaluate", f"data.{ending}", "--export", "m.json")
    assert "time      1 column: at" in result.err
    assert Path("m.json").read_bytes() == taught(samples).export()


def test_unix_seconds_are_a_time_when_flagged(pocketron):
    path = write_csv([({"at": 1767569400 + row}, row % 2) for row in range(9)])
    fields = pocketron("evaluate", path, "--time", "at", "--json").json["fields"]
    kinds = {name: (field["kind"], field["features"]) for name, field in fields.items()}
    assert kinds == {"at": ("time", 3)}  # itself, its hour and weekday


def test_a_label_delay_takes_away_what_only_the_last_labels_tell(pocketron):
    chance = random.Random(0)
    runs = [({"card": f"c{card}"}, chance.randrange(2)) for card in range(60)]
    file = write_csv([sample for sample in runs for _ in range(20)])
    prompt, late = (pocketron("evaluate", file, "--label-delay", n, "--json").json for n in (0, 25))
    assert late["counters"]["samples"] == 1200
    assert (
        late["metrics"]["served"]["accuracy"] < 0.65 < 0.8 < prompt["metrics"]["served"]["accuracy"]
    )


@pytest.mark.parametrize("flags", [[], ["--default-label", "false"]])
def test_late_labels_are_each_learned_once(pocketron, flags):
    samples = [(x | {"serial": at}, y) for at, (x, y) in enumerate(PHISHING)]
    file = write_csv(samples, {700: "0," * 10 + "maybe"})
    state = pocketron("evaluate", file, "--label-delay", 200, "--skip-bad", "--json", *flags).json
    served = state["metrics"]["served"]
    assert sum(map(sum, served["confusion"]["counts"])) == state["counters"]["samples"] == 1249
    assert served["accuracy"] > 0.65
    assert state["fields"]["serial"]["features"] == 1  # it was read twice, and is no code


def test_a_file_builds_the_same_history_here_and_on_a_server(pocketron, server, name):
    rows = [x | {"taken": y} for x, y in logins(300)]
    pd.DataFrame(rows).to_csv("logins.csv", index=False)
    flags = "logins.csv", "--entity", "user,device", "--json"
    here = pocketron("evaluate", *flags, "--label-delay", 20, "--export", "model.json").json
    pocketron("learn", name, *flags, "--url", server.url)
    assert here["entities"] == server.http.get(f"/v1/models/{name}").json()["entities"]
    assert here["entities"]["fields"]["user"] == len({row["user"] for row in rows})
    said = pocketron("predict", "--model", "model.json", "logins.csv", "--explain", "--json")
    assert "user.gap" in said.out
    forget = "forget", name, "user", rows[0]["user"], "--url", server.url, "--json"
    assert [pocketron(*forget).json["forgotten"] for _ in range(2)] == [True, False]
    assert "needs a stream" in pocketron("fit", *flags).err
