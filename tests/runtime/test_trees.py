"""A served blend's trees are fitted by another process, and reach every worker through the log."""

import json
import sys

import pytest

from pocketron import PocketPerceptron
from pocketron.errors import ConflictError, InputError
from pocketron.learning.members.boosting import NODES
from pocketron.runtime.records.trees import NewTrees, due_fits
from pocketron.runtime.upkeep import fits
from tests.support.samples import orders
from tests.support.servers import wait_until

M = "/v1/models/m"
BLEND = {"use": "blend", "neighbors": 100}


def teach(http, samples):
    http.post(f"{M}/learn", json=[{"x": x, "y": y} for x, y in samples]).raise_for_status()


def trees_in(export):
    return json.loads(export)["arrays"]["trees"]


def trees_of(http):
    return trees_in(http.get(f"{M}/export").content)


def in_line(samples):
    model = PocketPerceptron(**BLEND)
    model.learn_many(*zip(*samples, strict=True))
    return trees_in(model.export())


def test_they_are_the_classes_and_no_worker_needs_lightgbm(open_app, monkeypatch):
    expected = in_line(orders(1000))
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    http = open_app()
    http.put(M, json=BLEND).raise_for_status()
    teach(http, orders(1000))
    wait_until(lambda: trees_of(http)["count"][0])
    assert trees_of(http) == expected
    assert open_app().get(f"{M}/export").content == http.get(f"{M}/export").content


def test_a_challenger_gets_trees_and_a_rollback_takes_them_back(open_app):
    http = open_app()
    http.put(M, json=BLEND).raise_for_status()
    http.put(f"{M}/checkpoints/empty").raise_for_status()
    http.put(f"{M}/challenger", json=BLEND).raise_for_status()
    teach(http, orders(1000))
    follower = http.app.state.service.registry.queue("m").follower
    wait_until(lambda: all(model.trees.count for model in follower.machine.models))
    fitted = trees_of(http)
    http.post(f"{M}/rollback", json={"checkpoint": "empty"}).raise_for_status()
    assert trees_of(http)["count"] == [0]
    http.post(f"{M}/challenger/promote").raise_for_status()
    assert trees_of(http) == fitted


def test_a_fit_that_fails_changes_nothing_and_is_tried_again(open_app, monkeypatch):
    events, command = [], fits.COMMAND
    monkeypatch.setattr(fits, "log_event", lambda *_, **facts: events.append(facts))
    monkeypatch.setattr(fits, "_CLAIM_SECONDS", 0.1)
    monkeypatch.setattr(fits, "COMMAND", (sys.executable, "-c", "raise OSError('no libgomp')"))
    http = open_app()
    http.put(M, json=BLEND).raise_for_status()
    teach(http, orders(1000))
    wait_until(lambda: events)
    assert "no libgomp" in events[0]["detail"] and trees_of(http)["count"] == [0]
    monkeypatch.setattr(fits, "COMMAND", command)
    wait_until(lambda: trees_of(http)["count"][0])


def test_trees_are_refused_if_unsound_or_second_or_from_before_a_change(open_app, monkeypatch):
    monkeypatch.setattr(fits.Fits, "notice", lambda *_: None)
    http = open_app()
    http.put(M, json=BLEND).raise_for_status()
    teach(http, orders(1000))
    queue = http.app.state.service.registry.queue("m")
    ((basis, kept, fitted_at),) = fits._jobs(queue.follower.machine, False)
    columns = http.portal.call(fits._in_a_process, kept, fitted_at)

    async def write(record):
        await queue.write(record)

    looping = columns | {"links": b"\x01" * NODES + columns["links"][NODES:]}
    with pytest.raises(InputError):
        http.portal.call(write, NewTrees(basis, looping))
    http.patch(M, json={"learning_rate": 0.5}).raise_for_status()
    with pytest.raises(ConflictError):
        http.portal.call(write, NewTrees(basis, columns))
    assert trees_of(http)["count"] == [0]

    (basis,) = due_fits(queue.follower.machine)
    http.put(f"{M}/checkpoints/harmless").raise_for_status()
    http.portal.call(write, NewTrees(basis, columns))
    assert trees_of(http)["count"] != [0]
    with pytest.raises(ConflictError):
        http.portal.call(write, NewTrees(basis, columns))


def test_forgetting_an_entity_drops_its_kept_samples(open_app):
    http, samples = open_app(), orders(300)
    http.put(M, json=BLEND | {"fields": {"shop": "entity"}}).raise_for_status()
    teach(http, samples)
    http.delete(f"{M}/entities/shop/s0").raise_for_status()
    rows = json.loads(http.get(f"{M}/export").content)["arrays"]["reservoir"]["rows"]
    assert rows == [sum(x["shop"] != "s0" for x, _ in samples)]
