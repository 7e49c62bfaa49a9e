"""`pocketron evaluate` with late labels, a warm-up, a file of predictions and a second model."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from pocketron import PocketPerceptron
from pocketron.cli.reading import source

START = pd.Timestamp("2026-03-01")


def payments(count=600, minutes=60, labels=("ok", "stolen")):
    chance, rows = random.Random(0), []
    for row in range(count):
        amount = chance.random()
        level = min(max(amount + chance.gauss(0, 0.2), 0), 0.999)
        time = START + pd.Timedelta(minutes=minutes * row)
        rows.append(
            {"at": time.isoformat(), "amount": amount, "y": labels[int(level * len(labels))]}
        )
    return pd.DataFrame(rows)


def backtest(pocketron, frame, *flags):
    frame.to_csv("data.csv", index=False)
    state = pocketron("evaluate", "data.csv", "--json", "--predictions", "said.csv", *flags).json
    return state, pd.read_csv("said.csv", float_precision="round_trip")


@pytest.mark.parametrize("labels", [("ok", "stolen"), ("stolen", "ok"), ("a", "b", "c")])
def test_the_predictions_are_what_the_class_says_before_it_learns(pocketron, labels):
    frame, is_many = payments(200, labels=labels), len(labels) > 2
    state, said = backtest(pocketron, frame)
    model, expected = PocketPerceptron(multiclass=is_many), []
    for row in frame.to_dict("records"):
        y = row.pop("y")
        label = model.predict_one(row)
        expected.append(
            (label, model.predict_proba_one(row).get(label if is_many else "stolen", 0))
        )
        model.learn_one(row, y)
    assert said[["line", "y"]].values.tolist() == [[at + 2, y] for at, y in enumerate(frame.y)]
    assert [*zip(said.label, said.probability, strict=True)][1:] == expected[1:]
    assert state == pocketron("evaluate", "data.csv", "--json").json


@pytest.mark.parametrize("flags", [[], ["--default-label", "ok"]])
def test_a_delay_in_time_is_as_many_rows_where_they_come_evenly(pocketron, monkeypatch, flags):
    by_rows = backtest(pocketron, payments(), "--label-delay", 47, *flags)
    monkeypatch.setattr(source, "BLOCK_BYTES", 2000)
    by_time = backtest(pocketron, payments(), "--label-delay", "47.001h", *flags)
    assert by_time[0] == by_rows[0]
    assert by_time[1].equals(by_rows[1])


@pytest.mark.parametrize("order", ["as it happened", "newest first"])
def test_a_label_is_known_after_its_delay_and_not_before(pocketron, order):
    """Days differ in their traffic, so no number of rows would do."""
    days = np.repeat(np.arange(30), np.random.default_rng(0).integers(1, 60, 30))
    frame = payments(len(days))
    frame["at"] = START + pd.to_timedelta(days, "D") + pd.to_timedelta(range(len(days)), "ms")
    flipped = frame.assign(
        y=frame.y.where(days != 10, frame.y.map({"ok": "stolen", "stolen": "ok"}))
    )
    step = 1 if order == "as it happened" else -1
    first, second = (
        backtest(pocketron, own[::step], "--label-delay", "6.5d", "--time", "at")[1].probability
        for own in (frame, flipped)
    )
    assert days[(first != second).argmax()] == 17


@pytest.mark.parametrize("start", ["240", "10d", "2026-03-11"])
@pytest.mark.parametrize("flags", [[], ["--label-delay", "2d", "--default-label", "ok"]])
def test_the_metrics_leave_out_a_warm_up_and_the_model_does_not(pocketron, start, flags):
    backtest(pocketron, payments(), "--export", "whole.json", *flags)
    state, said = backtest(
        pocketron, payments(), "--score-from", start, "--export", "m.json", *flags
    )
    assert Path("m.json").read_bytes() == Path("whole.json").read_bytes()
    assert said.scored.tolist() == [False] * 240 + [True] * 360
    scored, served = said[said.scored], state["metrics"]["served"]
    assert (state["warm_up"], state["counters"]["samples"]) == (240, 600)
    assert (
        served["confusion"]["counts"] == metrics.confusion_matrix(scored.y, scored.label).tolist()
    )
    assert served["errors"] == (scored.y != scored.label).sum()
    assert served["log_loss"] == pytest.approx(metrics.log_loss(scored.y, scored.probability), 1e-4)
    assert served["auc"] == pytest.approx(metrics.roc_auc_score(scored.y, scored.probability), 2e-3)


def test_a_warm_up_may_end_before_the_second_label_comes(pocketron):
    frame = payments()
    frame.loc[:19, "y"] = "stolen"
    state, said = backtest(pocketron, frame, "--score-from", 10)
    counts = metrics.confusion_matrix(said.y[10:], said.label[10:])
    assert state["metrics"]["served"]["confusion"]["counts"] == counts.tolist()


@pytest.mark.parametrize("against", ["use=blend", '{"use": "blend"}'])
def test_two_models_on_one_pass_are_what_each_is_alone(pocketron, against):
    points = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    frame = pd.DataFrame(points, columns=["a", "b"]).assign(y=(points**2).sum(axis=1) < 0.6)
    flags = "--score-from", 100, "--label-delay", 10
    blend, said_alone = backtest(pocketron, frame, "--use", "blend", *flags)
    both, said = backtest(pocketron, frame, "--against", against, *flags)
    assert said.against_probability.tolist() == said_alone.probability.tolist()
    compared = both["against"]
    for side, state in ("model", both), ("against", blend):
        assert compared[side]["errors"] == state["metrics"]["served"]["errors"]
        assert compared[side]["log_loss"] == pytest.approx(state["metrics"]["served"]["log_loss"])
    assert (compared["ahead"], compared["against"]["auc"] > 0.9) == ("against", True)
    shown = pocketron("evaluate", "data.csv", "--against", "use=auto", *flags).out
    assert "could be chance" in shown
    assert "warm-up of 100 rows" in shown


def test_a_row_that_one_model_refuses_is_skipped_for_both(pocketron):
    rows = [{"size": "large" if row == 50 else row / 7, "y": row % 2} for row in range(99)]
    Path("data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = "--against", 'fields={"size": "number"}', "--skip-bad", "--json"
    state = pocketron("evaluate", "data.jsonl", *flags).json
    assert (state["counters"]["samples"], state["against"]["against"]["samples"]) == (98, 98)


def test_a_wrong_time_does_not_bring_all_the_labels_early(pocketron):
    frame = payments()
    frame.loc[300, "at"] = "2062-03-13T12:00:00"
    frame.to_csv("data.csv", index=False)
    result = pocketron("evaluate", "data.csv", "--label-delay", "7d")
    assert (result.code, "line 303: its 'at' is before" in result.err) == (3, True)


def test_a_time_that_runs_backward_by_days_is_not_taken_on_trust(pocketron):
    payments(50, minutes=2000)[::-1].to_csv("data.csv", index=False)
    result = pocketron("evaluate", "data.csv", "--label-delay", "30d")
    assert (result.code, "none that runs forward" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label-delay", "7 days"], "such as 7d"),
        (["--label-delay", "-1"], "a number of rows"),
        (["--label-delay", "2026-03-11"], "a number of rows"),
        (["--label-delay", "7d", "--ignore", "at"], "has no time"),
        (["--score-from", "2026-13-45"], "a date such as"),
        (["--score-from", "2027-01-01"], "no row to score"),
        (["--score-from", "50"], "no row to score"),
        (["--against", "blend"], "SETTING=VALUE"),
        (["--against", "speed=9"], "unknown setting"),
        (["--ignore", "at", "--against", 'fields={"at": "time"}'], "which is not read"),
    ],
)
def test_mistakes_get_a_message(pocketron, flags, message):
    payments(50).to_csv("data.csv", index=False)
    result = pocketron("evaluate", "data.csv", *flags)
    assert (result.code, result.out, message in result.err) == (3, "", True), result.err


def test_a_label_is_no_formula_in_the_predictions(pocketron):
    _, said = backtest(pocketron, payments(20, labels=("=A1", "ok")))
    assert {*said.y} == {"'=A1", "ok"}


@pytest.mark.parametrize("flags", [[], ["--label-delay", 5]])
def test_rows_of_weight_zero_are_left_out(pocketron, flags):
    rows = [{"x": {"a": row % 7}, "y": row % 2, "w": row % 3} for row in range(60)]
    for name, kept in ("all", rows), ("some", [row for row in rows if row["w"]]):
        Path("data.jsonl").write_text("\n".join(map(json.dumps, kept)))
        assert pocketron("evaluate", "data.jsonl", "--export", name, *flags).code == 0
    assert Path("all").read_bytes() == Path("some").read_bytes()


@pytest.mark.parametrize("option", ["--predictions", "--export"])
def test_no_output_takes_the_place_of_the_data(pocketron, option):
    payments(20).to_csv("data.csv", index=False)
    data = Path("data.csv").read_text()
    assert "it is the data" in pocketron("evaluate", "data.csv", option, "./data.csv").err
    assert Path("data.csv").read_text() == data
