"""One model's fault leaves the list, the metrics and everyone's upkeep alone."""

import pytest

from pocketron.learning.reports.types import Verdict, Verdicts
from pocketron.runtime import summaries
from pocketron.runtime.state_machine import StateMachine
from pocketron.store.opening import open_store
from tests.api.test_metrics import scrape
from tests.faults.asking import samples
from tests.faults.tampering import OnRedis, OnSqlite
from tests.support.servers import wait_until

BAD_SAMPLES = 5003
UNENCODABLE = Verdicts(*[Verdict("bad", object(), "")] * 3, False, None, False)


def teach(http):
    for name, count in ("bad", BAD_SAMPLES), ("good", 5):
        http.post(f"/v1/models/{name}/learn", json=samples(count)).raise_for_status()


def errors(http):
    listed = http.get("/v1/models").raise_for_status().json()["models"]
    return {model["name"]: model.get("error") for model in listed}


def break_for_bad(monkeypatch, function, result=None):
    sound = getattr(summaries, function)

    def broken(model, *arguments, **options):
        if model.samples != BAD_SAMPLES:
            return sound(model, *arguments, **options)
        return result or 1 / 0

    monkeypatch.setattr(summaries, function, broken)


@pytest.mark.parametrize(
    ("function", "result", "is_up"),
    [("verdicts", None, False), ("verdicts", UNENCODABLE, False), ("weights_of", None, True)],
)
def test_a_model_that_cannot_be_described_is_listed_and_saved(
    open_app, tmp_path, monkeypatch, caplog, function, result, is_up
):
    break_for_bad(monkeypatch, function, result)
    monkeypatch.setattr("pocketron.runtime.upkeep.snapshots.SNAPSHOT_AFTER_BYTES", 1)
    http = open_app()
    teach(http)
    assert errors(http) == {"bad": None if is_up else summaries.UNDESCRIBED, "good": None}
    metrics = scrape(http)
    assert (metrics["model_up", "bad"], metrics["model_samples_total", "good"]) == (is_up, 5)
    assert (("model_errors_total", "bad") in metrics) == is_up
    wait_until(lambda: OnSqlite(tmp_path).contents("bad")[1][0][1] == 2, 10, "its snapshot")
    assert caplog.messages.count("unexpected error") == 1

    monkeypatch.undo()
    assert errors(open_app()) == {"bad": None, "good": None}


def test_a_fault_before_a_read_is_answered_does_not_stall_the_queue(open_app, monkeypatch):
    http = open_app()
    teach(http)
    with monkeypatch.context() as patch:
        patch.setattr(StateMachine, "is_large", property(lambda _: 1 / 0))
        assert http.get("/v1/models/bad").status_code == 500
    assert http.get("/v1/models/bad").status_code == 200


def test_damaged_pending_ids_leave_the_metrics_of_others(start_redis, open_app):
    store = OnRedis(start_redis())
    http = open_app(open_store(store.url, 30))
    teach(http)
    store.client.set(store.key("bad", "expiry"), "text")
    metrics = scrape(http)
    assert [metrics["model_up", name] for name in ("bad", "good")] == [0, 1]
    assert metrics["model_pending_ids", "good"] == 0


def test_a_summary_that_is_not_text_leaves_the_list(open_app, tmp_path):
    http = open_app()
    teach(http)
    with OnSqlite(tmp_path)._connect() as db:
        db.execute("UPDATE summaries SET overview = CAST(x'ff' AS TEXT), number = 9")
    assert errors(http) == {"bad": None, "good": None}
