"""Orders of requests that once broke a model."""

from contextlib import closing

import pytest

from tests.support.workers import M, Workers


@pytest.fixture
def workers():
    with closing(Workers()) as running:
        yield running


def accepted(workers, method, path="", body=None, **options):
    return workers.send(method, M + path, body, **options).raise_for_status()


def teach(workers, labels, count=30):
    samples = [{"x": {"kind": str(y), "n": n % 7}, "y": y} for n in range(count) for y in labels]
    accepted(workers, "POST", "/learn", samples)


def ask(workers, count):
    accepted(workers, "POST", "/predict", [{"id": n, "x": {"n": n % 7}} for n in range(count)])


def assert_sound_after_restart(workers):
    workers.assert_sound()
    workers.restart()
    workers.assert_sound()


@pytest.mark.parametrize("settings", [{}, {"use": "blend"}, {"default_label": "a"}], ids=str)
@pytest.mark.parametrize("way", ["rollback", "drop", "import"])
def test_a_late_label_that_the_model_has_lost_since_its_prediction(workers, settings, way):
    accepted(workers, "PUT", body=settings | {"multiclass": True})
    teach(workers, "abc")
    accepted(workers, "PUT", "/checkpoints/good")
    export = accepted(workers, "GET", "/export").content
    teach(workers, "d")
    ask(workers, 1)
    if way == "rollback":
        accepted(workers, "POST", "/rollback", {"checkpoint": "good"})
    elif way == "drop":
        accepted(workers, "DELETE", "/labels/d")
    else:
        accepted(workers, "PUT", "/import?replace=true", content=export)
    accepted(workers, "POST", "/learn", {"id": 0, "y": "d"})
    workers.wait(90_000)
    assert_sound_after_restart(workers)
    state = accepted(workers, "GET").json()
    assert state["labels"] == [*"abcd"]
    assert 0 < state["metrics"]["served"]["log_loss"] < 2


@pytest.mark.parametrize("use", ["auto", "blend", "pocket"])
def test_a_multiclass_model_that_knows_only_its_default_label(workers, use):
    accepted(workers, "PUT", body={"multiclass": True, "default_label": "ok", "use": use})
    ask(workers, 1000)
    assert_sound_after_restart(workers)
    workers.wait(90_000)
    assert_sound_after_restart(workers)
    state = accepted(workers, "GET").json()
    assert (state["labels"], state["counters"]["samples"]) == (["ok"], 1000)
    assert state["verdicts"]["quality"]["answer"] == "Too early"


@pytest.mark.parametrize(
    "settings", [{"default_label": False}, {"classes": [False, True]}], ids=str
)
def test_an_import_keeps_the_count_of_choices_whose_labels_are_to_come(workers, settings):
    def choose(ids):
        accepted(workers, "POST", "/choose", [{"id": n, "x": {}, "options": [{}]} for n in ids])

    accepted(workers, "PUT", body=settings)
    export = accepted(workers, "GET", "/export").content
    choose(range(10))
    accepted(workers, "PUT", "/import?replace=true", content=export)
    accepted(workers, "POST", "/learn", [{"id": n, "y": n < 5} for n in range(10)])
    workers.restart()
    choose(range(10, 20))
    accepted(workers, "POST", "/learn", [{"id": n, "y": False} for n in range(10, 20)])
    workers.assert_sound()
    choices = accepted(workers, "GET").json()["choices"]
    assert (choices["count"], choices["rate"]) == (20, 0.25)
