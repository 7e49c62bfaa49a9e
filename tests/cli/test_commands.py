"""The commands that talk to a server, against a real one."""

import csv
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from river import datasets

from pocketron import Client, PocketPerceptron
from pocketron.cli.reading import source
from tests.cli.conftest import heed_ctrl_c
from tests.support.servers import POCKETRON, free_port, wait_until

PHISHING = list(datasets.Phishing())
SHOP = "size,city,bought\n" + "1,Oslo,no\n9,Rome,yes\n2,Oslo,no\n8,Rome,yes\n" * 5


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("POCKETRON_URL", server.url)
    with Client() as client:
        yield client


@pytest.fixture
def shop(pocketron, client, name):
    """A model that has learned that large and Rome mean yes."""
    assert pocketron("learn", name, write(SHOP)).code == 0
    return name


def write(text, file="data.csv"):
    Path(file).write_text(text)
    return file


def write_samples(samples):
    return write("\n".join(json.dumps({"x": x, "y": y}) for x, y in samples), "data.jsonl")


def rows_of(result):
    return list(csv.DictReader(result.out.splitlines()))


def samples_in(client, name):
    return next((model["samples"] for model in client.models() if model["name"] == name), 0)


def test_learn_gives_the_model_that_evaluate_gives(pocketron, client, name):
    lines = [f"{n % 7},{'' if n % 9 == 0 else n / 8},{n % 3 == 0}" for n in range(5000)]
    file = write("a,b,y\n" + "\n".join(lines))
    learned = pocketron("learn", name, file, "--json").json
    evaluated = pocketron("evaluate", file, "--json", "--export", "m.json").json
    assert (learned["learned"], learned["samples"], learned["skipped"]) == (5000, 5000, 0)
    assert learned["accuracy"] == evaluated["metrics"]["served"]["accuracy"]
    local = PocketPerceptron.from_export(Path("m.json").read_bytes())
    assert client.weights(name, use="current")["weights"] == local.weights


def test_text_is_declared_and_a_second_run_needs_no_flag_for_it(pocketron, client, name):
    file = write("ham\tlunch today\nspam\tfree prize\n" * 5)
    assert pocketron("learn", name, file, "--label", 0, "--text", 1).code == 0
    assert "now has 20 samples" in pocketron("learn", name, file, "--label", 0).out
    assert client.predict(name, ["a PRIZE"])["label"] == "spam"
    assert [row["label"] for row in rows_of(pocketron("predict", name, file))] == [
        "ham",
        "spam",
    ] * 5


@pytest.mark.parametrize("row", ["3,Oslo", "3,Oslo,maybe", "1e31,Oslo,no"])
def test_every_row_before_a_bad_one_is_learned_and_none_after(pocketron, client, name, row):
    file = write(f"{SHOP}{row}\n4,Oslo,no\n")
    result = pocketron("learn", name, file)
    assert (result.code, samples_in(client, name)) == (3, 20)
    assert "error: data.csv, line 22: " in result.err
    assert "20 rows learned before this" in result.err
    again = pocketron("learn", name, file, "--skip-bad", "--json").json
    assert (again["learned"], again["skipped"], again["samples"]) == (21, 1, 41)


def test_a_stray_first_label_does_not_take_a_real_ones_place(pocketron, client, name):
    file = write(SHOP.replace("no", "nope", 1))
    assert pocketron("learn", name, file, "--skip-bad", "--json").json["skipped"] == 1
    assert client.state(name)["labels"] == ["no", "yes"]


def test_a_refused_file_creates_no_model(pocketron, client, name):
    file = write("".join(f"{n % 4},{n}\n" for n in range(40)))
    assert pocketron("learn", name, file).code == 3
    assert pocketron("status", name).code == 4
    assert pocketron("learn", name, file, "--multiclass").code == 0


def test_a_third_label_may_come_late(pocketron, client, name, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 100)
    file = write(SHOP + SHOP.partition("\n")[2] * 3 + "5,Bern,maybe\n" * 30)
    assert pocketron("learn", name, file, "--json").json["learned"] == 110
    assert client.state(name)["labels"] == ["maybe", "no", "yes"]
    assert pocketron("evaluate", file, "--json").json["labels"] == ["maybe", "no", "yes"]


@pytest.mark.parametrize("flags", [[], ["--json", "--explain", "--use", "pocket"]])
def test_an_export_predicts_as_the_server_does(pocketron, shop, flags):
    pocketron("export", shop, "m.json.gz")
    served = pocketron("predict", shop, "data.csv", *flags)
    away = ["--url", f"http://127.0.0.1:{free_port()}"]
    assert pocketron("predict", "--model", "m.json.gz", "data.csv", *flags, *away) == served
    assert pocketron("predict", "--model", "data.csv", "data.csv").code == 3
    assert pocketron("predict", "data.csv").code == 2


def test_rows_too_large_for_one_request_go_in_several(pocketron, name, client):
    file = write(
        "".join(f"{'word ' * 2000}{n},{n % 2}\n" for n in range(1700)).replace(" ", "\x01")
    )
    result = pocketron("learn", name, file, "--text", 0, "--no-header", "--json")
    assert result.json["learned"] == samples_in(client, name) == 1700


def test_flags_that_contradict_the_model_are_refused(pocketron, client, shop):
    settings = pocketron("learn", shop, "data.csv", "--multiclass")
    assert (settings.code, "has multiclass = False" in settings.err) == (5, True)
    kinds = pocketron("learn", shop, "data.csv", "--text", "city")
    assert (kinds.code, "`pocketron change --field`" in kinds.err) == (3, True)
    assert pocketron("learn", shop, write("body,y\nhi,no\n"), "--text", "body").code == 5
    assert samples_in(client, shop) == 20


@pytest.mark.parametrize(
    "text",
    [
        "size,city\n1,Oslo\n9,Rome\n",
        "CITY;Size;Note\nOslo;1,5;a\nRome;9,5;b\n",
        "bought,size,city\n,1,Oslo\n,9,Rome\n",
        '{"size": 1, "city": "Oslo"}\n{"size": 9, "bought": "no"}\n',
        '{"x": {"size": 1}}\n{"x": {"size": 9}, "y": "no", "w": 2}\n',
        "size\n1\n9\n",
    ],
)
def test_predict_finds_the_models_fields(pocketron, client, shop, text):
    result = pocketron("predict", shop, write(text))
    assert [row["label"] for row in rows_of(result)] == ["no", "yes"], result.err
    assert samples_in(client, shop) == 20


def test_predict_writes_what_the_server_says(pocketron, client, shop):
    file, said = write("size,city\n\n9,Rome\n"), client.predict(shop, {"size": 9, "city": "Rome"})
    chance = said["probabilities"][1]["probability"]
    assert pocketron("predict", shop, file).out == (
        "line,label,probability,score,positive_probability\n"
        f"3,yes,{chance},{said['score']},{chance}\n"
    )
    (small,) = rows_of(pocketron("predict", shop, write("size\n1\n", "small.csv")))
    assert float(small["positive_probability"]) == pytest.approx(1 - float(small["probability"]))
    assert pocketron("predict", shop, file, "--json").json == {"line": 3, **said}
    explained = pocketron("predict", shop, file, "--json", "--explain", "--use", "pocket").json
    assert (explained["use"], "size" in explained["explanation"]["contributions"]) == (
        "pocket",
        True,
    )


def test_predict_writes_a_row_for_a_bad_row_too(pocketron, shop):
    file = write("size,city\n1,Oslo\n1,2,Rome\n1e31,Rome\n9\n9,Rome\n")
    rows = rows_of(pocketron("predict", shop, file, "--skip-bad"))
    assert [(row["line"], row["label"], bool(row["error"])) for row in rows] == [
        ("2", "no", False), ("3", "", True), ("4", "", True), ("5", "", True), ("6", "yes", False),
    ]  # fmt: skip
    stopped = pocketron("predict", shop, file)
    assert (stopped.code, len(rows_of(stopped))) == (3, 1)


@pytest.mark.parametrize("text", ["height,town\n1,Oslo\n", "1,Oslo\n9,Rome\n"])
def test_predict_refuses_a_file_without_the_models_fields(pocketron, shop, text):
    result = pocketron("predict", shop, write(text))
    assert (result.code, result.out) == (3, "")
    assert "no column is one of the model's fields, which are 'city', 'size'" in result.err


def test_without_a_header_predict_needs_every_column(pocketron, client, name):
    pocketron("learn", name, write("1,5,0\n9,5,1\n" * 9))
    for text in ("1,5\n9,5\n", "1,5,0\n9,5,1\n", "0,1,5\n1,9,5\n", "1,5,?\n9,5,?\n"):
        assert [row["label"] for row in rows_of(pocketron("predict", name, write(text)))] == [
            "0",
            "1",
        ]
    assert "cannot be matched" in pocketron("predict", name, write("1\n9\n")).err


def test_a_label_stays_text_in_a_spreadsheet(pocketron, client, name):
    client.learn(name, [([1], "=SUM(A1)")])
    assert rows_of(pocketron("predict", name, write("1\n")))[0]["label"] == "'=SUM(A1)"


def test_late_labels_from_files(pocketron, client, shop):
    asked = pocketron("predict", shop, write("who,size,city\na,1,Oslo\nb,9,Rome\n"), "--id", "who")
    assert [row["id"] for row in rows_of(asked)] == ["a", "b"]
    file = write("who,bought\na,no\nc,no\nb,yes\n")
    first = pocketron("learn", shop, file, "--id", "who")
    assert (first.code, "the id 'c' is unknown" in first.err) == (4, True)
    second = pocketron("learn", shop, file, "--id", "who", "--skip-bad", "--json").json
    assert (second["learned"], second["duplicate_ids"], second["unknown_ids"]) == (0, 2, 1)
    assert samples_in(client, shop) == 22


def test_create_takes_every_setting(pocketron, client, name):
    flags = "--rule passive-aggressive --learning-rate 0.5 --no-scale --use pocket --no-fit-bias "
    flags += "--initial-weight a=b=2 --initial-bias 1 --classes 1,no --class-weight balanced "
    flags += "--field note=text --max-features 99 --neighbors 7 --threshold 0.25 "
    flags += "--pending-seconds 60 --default-label no --max-entities 50 --history-delay 9 "
    flags += "--min-probability 0.75"
    assert pocketron("create", name, *flags.split(), "--json").json["created"] is True
    assert client.state(name)["config"] == {
        "rule": "passive-aggressive", "learning_rate": 0.5, "scale": False, "use": "pocket",
        "fit_bias": False, "initial_weights": {"a=b": 2}, "initial_bias": 1, "multiclass": False,
        "classes": [1, "no"], "class_weight": "balanced", "fields": {"note": "text"},
        "max_features": 99, "neighbors": 7, "threshold": 0.25, "pending_seconds": 60,
        "default_label": "no", "flag_share": None, "max_entities": 50, "history_delay": 9,
        "min_probability": 0.75,
    }  # fmt: skip
    assert "exists already" in pocketron("create", name, *flags.split()).out
    assert pocketron("create", name).code == 5
    assert f"{name}: 0 samples" in pocketron("status", name).out


def test_status_and_delete(pocketron, client, shop):
    assert re.search(rf"^{shop} +20 +\d+\.\d\d% +\S", pocketron("status").out, re.MULTILINE)
    shown = pocketron("status", shop).out
    assert re.search(r"^city +category +2$", shown, re.MULTILINE)
    assert "weight toward yes" in shown
    assert pocketron("status", shop, "--json").json == client.state(shop)
    assert [pocketron("delete", shop).code for _ in range(2)] == [0, 4]


def test_a_model_that_moves_learns_as_one_that_never_did(
    pocketron, client, name, start_server, start_redis
):
    elsewhere = ["--url", start_server(store=start_redis().url).url]
    pocketron("evaluate", write_samples(PHISHING[:400]), "--export", "first.json")
    pocketron("import", name, "first.json")
    pocketron("learn", name, write_samples(PHISHING[400:800]))
    pocketron("export", name, "second.json.gz")
    assert "with 800 samples" in pocketron("import", name, "second.json.gz", *elsewhere).out
    pocketron("learn", name, write_samples(PHISHING[800:]), *elsewhere)
    moved = PocketPerceptron.from_export(pocketron("export", name, *elsewhere).out)
    stayed = PocketPerceptron()
    for x, y in PHISHING:
        stayed.learn_one(x, y)
    assert (moved.weights, moved.state()) == (stayed.weights, stayed.state())


def test_a_refused_import_or_export_leaves_what_was_there(pocketron, client, shop):
    before = client.state(shop)
    pocketron("export", shop, "m.json")
    whole = Path("m.json").read_text()
    taken = pocketron("import", shop, "m.json")
    assert (taken.code, "--replace" in taken.err) == (5, True)
    damaged = {
        "truncated": whole[:-50],
        "inconsistent": json.dumps(json.loads(whole) | {"features": ["size"]}),
        "format version 99": json.dumps(json.loads(whole) | {"version": 99}),
    }
    for cause, text in damaged.items():
        refused = pocketron("import", shop, write(text, "bad.json"), "--replace")
        assert (refused.code, cause in refused.err) == (3, True), refused.err
    assert pocketron("import", shop, "missing.json", "--replace").code == 3
    assert pocketron("export", "no-such-model", "m.json").code == 4
    assert (client.state(shop), Path("m.json").read_text()) == (before, whole)
    assert pocketron("import", shop, "m.json", "--replace").code == 0


def test_keys_and_an_absent_server_have_exit_codes(pocketron, start_server, monkeypatch):
    guarded = start_server(admin_keys="admin-key-0123456789", read_keys="read-key-0123456789")
    monkeypatch.setenv("POCKETRON_URL", guarded.url)
    assert pocketron("status").code == 6
    assert pocketron("create", "m", "--api-key", "read-key-0123456789").code == 6
    monkeypatch.setenv("POCKETRON_API_KEY", "admin-key-0123456789")
    assert pocketron("create", "m").code == 0
    guarded.kill()
    away = pocketron("status", "--retry-seconds", 0)
    assert (away.code, f"no answer from {guarded.url}" in away.err) == (7, True)


def test_an_open_pipe_is_learned_row_by_row_and_through_restarts(start_server):
    server = start_server()
    command = [*POCKETRON, "learn", "m", "-", "--url", server.url, "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process, Client(server.url) as client:
        try:
            process.stdin.write(b"size,bought\n")
            for sent in (1, 2, 3):
                process.stdin.write(b"%d,%d\n" % (sent, sent % 2))
                wait_until(lambda sent=sent: samples_in(client, "m") == sent)
            server.kill()
            process.stdin.write(b"4,0\n5,")
            time.sleep(0.5)
            server.start()
            wait_until(lambda: samples_in(client, "m") == 4)
            process.stdin.write(b"1\n")
            process.stdin.close()
            assert json.loads(process.stdout.read())["samples"] == 5
            assert process.wait() == 0
        finally:
            process.kill()


def test_the_count_is_exact_when_the_server_is_killed_in_mid_file(
    start_server, store_url, tmp_path
):
    server, rows = start_server(store=store_url), 150_000
    file = write("".join(f"{n % 13},{n % 7},{n % 2}\n" for n in range(rows)), tmp_path / "data.csv")
    command = [*POCKETRON, "learn", "m", file, "--url", server.url, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process, Client(server.url) as client:
        wait_until(lambda: samples_in(client, "m"))
        server.kill()
        assert process.poll() is None
        server.start()
        report = json.loads(process.stdout.read())
        assert report["learned"] == report["samples"] == samples_in(client, "m") == rows


@pytest.mark.slow
def test_the_demo_serves_a_learning_model_until_interrupted():
    port = free_port()
    command = [sys.executable, "-m", "pocketron.cli.demo", f"--port={port}", "--rate=5000"]
    options = {"stdout": subprocess.PIPE, "text": True, "preexec_fn": heed_ctrl_c}
    with subprocess.Popen(command, **options) as demo:
        try:
            scores = next(line for line in demo.stdout if line.startswith("Of 5,300 samples"))
            blend, line = (float(share.split()[-1]) for share in scores.split("%")[:2])
            assert blend > 85 > 65 > line
            said = next(line for line in demo.stdout if line.startswith("Try: curl"))
            answer = httpx.get(said.split("'")[1]).json()
            assert (answer["samples"], answer["unknown_fields"]) == (5300, [])
            second = subprocess.run(command, capture_output=True, text=True)
            assert (second.returncode, "is taken" in second.stderr) == (7, True)
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait() == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}/healthz")
