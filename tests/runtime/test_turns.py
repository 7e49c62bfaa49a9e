"""Only the positives are reported: an id is learned in its turn, as the default label if silent."""

import time

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from pocketron.errors import UnavailableError
from pocketron.runtime.feedback.storing import store_unstored
from pocketron.runtime.upkeep import converting
from tests.support.jobs import payments
from tests.support.servers import wait_until
from tests.support.turns import counts, take_all_turns

M = "/v1/models/m"
STREAM = payments(20_000, rate=0.02)


def ask(http, rows, url=M):
    questions = [{"id": row, "x": STREAM[row][0]} for row in rows]
    return http.post(f"{url}/predict", json=questions).raise_for_status().json()


def tell(http, rows, y="fraud", **more):
    labels = [{"id": row, "y": y, **more} for row in rows]
    return http.post(f"{M}/learn", json=labels).raise_for_status().json()


def frauds(rows):
    return [row for row in rows if row >= 0 and STREAM[row][1]]


def run_days(workers, days, start=0):
    """A thousand payments a day, and each chargeback two days later."""
    said = []
    for day in range(start, start + days):
        http = workers[day % len(workers)]
        said += ask(http, range(1000 * day, 1000 * day + 1000))
        if late := frauds(range(1000 * day - 2000, 1000 * day - 1000)):
            tell(workers[0], late)
    return said


def before_turn(http):
    return http.get(f"{M}/pending").json()["before_turn"]


def chance_of(http, row):
    return http.post(f"{M}/predict", json={"x": STREAM[row][0]}).json()["probabilities"][1]


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_a_model_that_has_heard_only_of_fraud_is_right_and_says_so(open_app, use):
    workers = open_app(), open_app()
    workers[0].put(M, json={"use": use, "default_label": "ok"})
    said, truths = run_days(workers, 18), [y for _, y in STREAM[:18_000]]
    state = workers[1].get(M).json()
    assert (state["labels"], state["positive"], state["warnings"]) == (["ok", "fraud"], "fraud", [])
    chances = [each["probabilities"][1]["probability"] for each in said[6000:]]
    flagged = np.mean([each["label"] == "fraud" for each in said[-4000:]])
    assert flagged < 0.01
    assert state["metrics"]["served"]["recent_flagged"] == pytest.approx(flagged, abs=0.003)
    assert 0.5 < np.mean(chances) / np.mean(truths[6000:]) < 2
    assert roc_auc_score(truths[6000:], chances) > 0.75
    pending = workers[0].get(f"{M}/pending").json()
    assert 2000 <= pending["turn_after"]["predictions"] < 3072  # 2,999 is rounded up to that
    assert 0 < pending["turn_after"]["seconds"] < pending["oldest_seconds"]
    taken = 18_000 - pending["before_turn"]
    assert 13_900 <= taken <= 15_000
    assert counts(workers[1])[0] == taken
    take_all_turns(workers[0])
    reported = len(frauds(range(16_000)))
    assert counts(workers[1]) == (18_000, [18_000 - reported, reported])
    assert len({http.get(f"{M}/export").content for http in (*workers, open_app())}) == 1


def test_before_the_first_report_nothing_is_learned_and_a_backfill_stands(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    assert {reply["label"] for reply in ask(http, range(100))} == {"ok"}
    http.post(f"{M}/learn", json=[{"x": x, "y": "fraud" if y else "ok"} for x, y in STREAM[-3000:]])
    before = chance_of(http, 0)
    for start in range(100, 1000, 100):
        ask(http, range(start, start + 100))
    assert (chance_of(http, 0), counts(http)[0], before_turn(http)) == (before, 3000, 1000)
    assert http.get(f"{M}/pending").json()["turn_after"] is None


def test_the_metrics_are_those_of_the_answers_that_were_given(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    said = run_days([http], 6)
    take_all_turns(http)
    known = [y and row < 4000 for row, (_, y) in enumerate(STREAM[:6000])]
    chances = [each["probabilities"][1]["probability"] for each in said]
    metrics = http.get(M).json()["metrics"]
    assert metrics["served"]["log_loss"] == pytest.approx(log_loss(known, chances), rel=1e-5)
    assert metrics["served"]["auc"] == pytest.approx(roc_auc_score(known, chances), abs=0.005)
    assert metrics["baselines"]["commonest"]["errors"] == sum(known) + 1


def test_flag_share_and_the_table_follow_the_model(open_app):
    http = open_app()
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok", "flag_share": 0.02})
    ask(http, range(500))
    assert {it["precision"] for it in http.get(f"{M}/thresholds").json()["thresholds"]} == {None}
    said = run_days([http], 16)
    assert np.mean([each["label"] == "fraud" for each in said[6000:]]) == pytest.approx(
        0.02, rel=0.2
    )
    shares = []
    for day in range(16, 20):
        table = http.get(f"{M}/thresholds").json()["thresholds"]
        row = min(table, key=lambda it: abs(it["flagged"] - 0.05))
        assert 0 < row["precision"] < row["recall"] < 1
        chances = [each["probabilities"][1]["probability"] for each in run_days([http], 1, day)]
        shares.append(np.mean(np.array(chances) >= row["threshold"]))
    assert np.mean(shares) == pytest.approx(0.05, rel=0.3)
    assert row["threshold"] < http.get(M).json()["threshold_in_use"] < 1
    assert http.patch(M, json={"threshold": 0.1}).status_code == 422


def test_a_repeat_counts_once_even_if_the_store_was_never_told(open_app, monkeypatch):
    first, second = open_app(), open_app()
    first.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    ask(first, [0, 0, 1])

    async def away(*_):
        raise UnavailableError("the store is away")

    with monkeypatch.context() as patch:
        patch.setattr(first.app.state.service.late_labels._pending, "put", away)
        assert first.post(f"{M}/predict", json={"id": 2, "x": STREAM[2][0]}).status_code == 503
        ask(second, [0, 1, 2])
    assert second.post(f"{M}/predict", json={"id": 2, "x": {}}).status_code == 409
    assert tell(second, [2])["learned"] == 1
    take_all_turns(second)
    assert counts(first) == (3, [2, 1])


def test_the_store_is_not_told_of_ids_from_a_log_that_it_no_longer_has(open_app, monkeypatch):
    first, second = open_app(), open_app()
    first.put(M)
    late = (service := first.app.state.service).late_labels

    async def away(*_):
        raise UnavailableError("the store is away")

    with monkeypatch.context() as patch:
        patch.setattr(late._pending, "put", away)
        assert first.post(f"{M}/predict", json={"id": 2, "x": {"a": 1}}).status_code == 503
        queue = first.portal.call(service.registry.queue, "m")
        machine = queue.follower.machine
        second.delete(M).raise_for_status()
        second.put(M).raise_for_status()
    with pytest.raises(UnavailableError, match="log has just changed"):
        first.portal.call(store_unstored, late._store, queue, machine)
    assert second.get(f"{M}/pending").json()["waiting"] == 0


@pytest.mark.parametrize("use", ["auto", "blend"])
def test_one_correction_undoes_a_wrong_label(http, use):
    http.put(M, json={"use": use, "classes": ["ok", "fraud"]})
    samples = [{"x": x, "y": "fraud" if y else "ok"} for x, y in STREAM[:1500]]
    http.post(f"{M}/learn", json=samples)
    ask(http, [1500])
    before = chance_of(http, 1500)["probability"]
    tell(http, [1500])
    harm = chance_of(http, 1500)["probability"] - before
    assert tell(http, [1500], "ok")["conflicting_ids"] == [1500]
    reply = tell(http, [1500], "ok", correct=True)
    assert (reply["corrected_ids"], reply["learned"], reply["samples"]) == ([1500], 0, 1501)
    assert chance_of(http, 1500)["probability"] - before < harm / 3
    assert tell(http, [1500], "ok", correct=True)["duplicate"]
    assert counts(http)[1][1] == len(frauds(range(1500)))


def test_a_rollback_knows_which_ids_it_has_counted(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    ask(http, range(10))
    take_all_turns(http)
    http.put(f"{M}/checkpoints/ten")
    ask(http, range(10, 20))
    take_all_turns(http)
    tell(http, [0])
    http.post(f"{M}/rollback", json={"checkpoint": "ten"})
    assert counts(http) == (10, [10, 0])
    tell(http, [1, 15])  # the one was counted, and the other is new to it
    assert counts(http) == (11, [9, 2])
    tell(http, [2], "ok")
    tell(http, [0], "ok", correct=True)
    assert counts(http) == (11, [9, 2])


def test_a_rollback_forgets_the_reports_that_are_queued_until_it_is_undone(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    ask(http, range(10))
    tell(http, [0])
    http.put(f"{M}/checkpoints/one")
    tell(http, [1, 2])
    http.put(f"{M}/checkpoints/three")
    tell(http, [3, 4, 5])
    for name in "one", "three":
        http.post(f"{M}/rollback", json={"checkpoint": name}).raise_for_status()
    http.put(f"{M}/import?replace=true", content=http.get(f"{M}/export").content)
    tell(http, [6])
    take_all_turns(http)
    assert counts(http) == (7, [3, 4])


@pytest.mark.parametrize("source", ["earlier", "new", "elsewhere", "large"])
def test_the_ids_that_wait_get_their_turns_from_an_imported_model(http, source, monkeypatch):
    settings = {"classes": ["ok", "fraud"], "default_label": "ok"}
    http.put(M, json=settings)
    export = http.get(f"{M}/export").content
    ask(http, range(10))
    take_all_turns(http)
    ask(http, range(10, 20))
    if source == "earlier":
        export = http.get(f"{M}/export").content
    if source == "elsewhere":  # which has taken turns of its own meanwhile
        http.put(f"{M}2", json=settings | {"pending_seconds": 0.01})
        ask(http, [0], f"{M}2")
        wait_until(lambda: http.get(f"{M}2").json()["counters"]["samples"])
        http.patch(f"{M}2", json={"pending_seconds": 1000})
        export = http.get(f"{M}2/export").content
    if source == "large":
        monkeypatch.setattr(converting, "LARGE_BYTES", 0)
    ask(http, range(20, 30))
    tell(http, [12, 22])
    state = http.put(f"{M}/import?replace=true", content=export).raise_for_status().json()
    assert before_turn(http) == 20
    ask(http, [30])
    tell(http, [13])
    take_all_turns(http)
    learned = state["counters"]["samples"] + 21
    assert counts(http) == (learned, [learned - 3, 3])


def test_an_id_whose_report_is_queued_still_refuses_another_body(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    ask(http, [0])
    tell(http, [0])
    assert http.post(f"{M}/predict", json={"id": 0, "x": {}}).status_code == 409
    take_all_turns(http)
    assert http.post(f"{M}/predict", json={"id": 0, "x": {}}).status_code == 200


def test_a_challenger_takes_turns_too_and_is_not_judged_before_its_labels_come(open_app):
    http = open_app()
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok", "use": "pocket"})
    run_days([http], 3)
    http.put(f"{M}/challenger", json={})
    run_days([http], 2, 3)
    assert http.get(f"{M}/challenger").json()["ahead"] is None
    run_days([http], 13, 5)
    assert open_app().get(f"{M}/challenger").json()["ahead"] == "challenger"
    http.post(f"{M}/challenger/promote").raise_for_status()
    tell(http, frauds(range(16_000, 18_000)))
    take_all_turns(http)
    reported = len(frauds(range(18_000)))
    assert counts(http) == (18_000, [18_000 - reported, reported])


@pytest.mark.parametrize("multiclass", [False, True])
def test_a_default_label_that_the_model_lacks_is_refused(http, multiclass):
    http.put(M, json={"multiclass": multiclass})
    http.post(f"{M}/learn", json=[{"x": {}, "y": y} for y in ("fine", "fraud")])
    assert "not one of the model's labels" in http.patch(M, json={"default_label": "Fine"}).text


def test_the_oldest_stays_true_when_the_wait_is_changed(http):
    http.put(M, json={"pending_seconds": 1000})
    ask(http, [0])
    time.sleep(0.3)
    http.patch(M, json={"pending_seconds": 10})
    ask(http, [1])
    pending = http.get(f"{M}/pending").json()
    assert 0.3 <= pending["oldest_seconds"] < 9
    assert 0 < pending["bytes"] / 2 * 5_000_000 < 2**32
    assert 'pocketron_model_pending_bytes{model="m"}' in http.get("/metrics").text


def test_one_label_alone_and_no_default_is_warned_of(http):
    http.put(M)
    ask(http, range(40))
    [warning] = tell(http, range(40), True)["warnings"]
    assert "'default_label'" in warning
    assert http.get(M).json()["warnings"] == [warning]
    http.patch(M, json={"default_label": False})
    wait_until(lambda: http.get(M).json()["warnings"] == [])


@pytest.mark.parametrize("use", ["current", "pocket", "average"])
def test_a_perceptron_that_answers_alone_takes_turns_too(open_app, use):
    http = open_app()
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok", "use": use})
    said = run_days([http], 15)[8000:]  # once answers of a taught model have had their turn
    assert np.mean([it["label"] == "fraud" for it in said]) < 0.02
    assert 0.005 < np.mean([it["probabilities"][1]["probability"] for it in said]) < 0.06
    assert counts(http)[0] == 15_000 - before_turn(http) > 10_500


def test_a_default_label_that_is_added_later_becomes_the_negative_one(open_app):
    http = open_app()
    http.post(f"{M}/learn", json=[{"x": x, "y": "fraud" if y else "ok"} for x, y in STREAM[-3000:]])
    ask(http, [19_000])
    state = http.patch(M, json={"default_label": "ok", "flag_share": 0.02}).json()
    assert state["positive"] == "fraud"
    assert 0.01 < np.mean([it["label"] == "fraud" for it in run_days([http], 4)]) < 0.03
    assert tell(http, [19_000])["learned"] == 1


def test_a_challenger_is_not_ahead_for_lacking_the_budget_that_it_would_get(open_app):
    http = open_app()
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok", "flag_share": 0.1})
    http.put(f"{M}/challenger", json={})
    run_days([http], 12)
    found = http.get(f"{M}/challenger").json()
    assert found["challenger"]["errors"] < found["champion"]["errors"] / 2
    assert found["ahead"] is None


def test_after_a_rollback_over_a_promotion_each_side_keeps_its_own_answers(open_app):
    http = open_app()
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    http.put(f"{M}/challenger", json={})
    run_days([http], 2)
    take_all_turns(http)
    http.put(f"{M}/checkpoints/good")
    http.post(f"{M}/challenger/promote").raise_for_status()
    http.post(f"{M}/rollback", json={"checkpoint": "good"})
    http.patch(M, json={"threshold": 1e-6})
    ask(http, rows := range(2000, 3000))
    tell(http, frauds(rows))
    take_all_turns(http)
    found = http.get(f"{M}/challenger").json()
    assert found["champion"]["errors"] == 1000 - len(frauds(rows))
    assert found["challenger"]["errors"] == len(frauds(rows))


def test_a_correction_counts_in_the_same_batch_as_its_label(http):
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    ask(http, [0, 1])
    labels = [{"id": 0, "y": "fraud"}, {"id": 1, "y": "fraud"}]
    reply = http.post(f"{M}/learn", json=[*labels, {"id": 0, "y": "ok", "correct": True}]).json()
    assert "conflicting_ids" not in reply
    take_all_turns(http)
    assert counts(http) == (2, [1, 1])
    assert tell(http, [0])["conflicting_ids"] == [0]


def test_labels_that_were_merged_do_not_conflict(http):
    http.put(M, json={"multiclass": True})
    for row, label in enumerate(["biling", "billing", "other"]):
        ask(http, [row])
        tell(http, [row], label)
    http.delete(f"{M}/labels/biling?into=billing").raise_for_status()
    for label in "biling", "billing":
        assert "conflicting_ids" not in tell(http, [0, 1], label)
    assert tell(http, [0], "other")["conflicting_ids"] == [0]


def test_an_id_can_wait_again_in_a_copy_that_lacks_it(http):
    http.put(M)
    ask(http, [0])
    http.put(f"{M}2/import", content=http.get(f"{M}/export").content).raise_for_status()
    ask(http, [0], f"{M}2")
    assert http.post(f"{M}2/learn", json={"id": 0, "y": "fraud"}).json()["learned"] == 1


def test_the_luck_of_the_first_reports_is_no_best_to_fall_from(open_app):
    http, verdicts = open_app(), []
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    for day in range(50):  # each is reported ten days late
        ask(http, range(400 * day, 400 * day + 400))
        if late := frauds(range(400 * day - 4000, 400 * day - 3600)):
            tell(http, late)
        verdicts.append(http.get(M).json()["verdicts"])
    tones = {it[part]["tone"] for it in verdicts for part in ("quality", "trouble")}
    assert tones == {"neutral", "good"}


@pytest.mark.parametrize("fault", ["flip", "stop"])
def test_reports_that_flip_or_stop_raise_an_alarm(open_app, fault):
    http, tones = open_app(), []
    http.put(M, json={"classes": ["ok", "fraud"], "default_label": "ok"})
    for day in range(40):
        ask(http, range(500 * day, 500 * day + 500))
        rows = range(500 * day - 500, 500 * day)
        honest = sorted({*rows} - {*frauds(rows)}) if fault == "flip" else []
        if reports := frauds(rows) if day < 28 else honest:
            tell(http, reports)
        verdicts = http.get(M).json()["verdicts"]
        tones.append({verdicts["quality"]["tone"], verdicts["trouble"]["tone"]})
    assert set().union(*tones[:28]) == {"neutral", "good"}
    assert "bad" in tones[-1]
    if fault == "flip":  # which lasts, however well the model learns the new labels
        assert verdicts["trouble"]["answer"] == "The labels changed"
