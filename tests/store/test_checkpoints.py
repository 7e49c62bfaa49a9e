"""Which checkpoints are kept, and what each says of itself."""

from datetime import UTC, datetime, timedelta

import pytest

from pocketron.runtime.upkeep.retention import Checkpoint, Room, thinned
from tests.support.servers import wait_until

M = "/v1/models/m"


def learn(http, count, flipped=False):
    """Waits for the automatic checkpoint that follows, and gives it."""
    before = set(listed(http))
    samples = [{"x": {"a": n % 7}, "y": (n % 7 > 3) != flipped} for n in range(count)]
    http.post(f"{M}/learn", json=samples).raise_for_status()
    return wait_until(lambda: [it for name, it in listed(http).items() if name not in before])[0]


def listed(http):
    return {it["name"]: it for it in http.get(f"{M}/checkpoints").json().get("checkpoints", ())}


def roll_back(http, **to):
    return http.post(f"{M}/rollback", json=to).raise_for_status().json()["counters"]["samples"]


def says(http):
    return http.post(f"{M}/predict", json={"x": {"a": 6}}).json()["label"]


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr("pocketron.runtime.upkeep.checkpoints._LEAST_SECONDS", 0)


def test_a_count_that_comes_round_again_overwrites_nothing(http, eager):
    first, good = learn(http, 200), learn(http, 2000)
    roll_back(http, checkpoint=first["name"])
    wait_until(lambda: listed(http)[good["name"]]["abandoned"])
    bad = learn(http, 2000, flipped=True)
    assert (good["samples"], bad["samples"], says(http)) == (2200, 2200, False)
    roll_back(http, checkpoint=good["name"])
    assert says(http) is True


def test_going_back_by_count_keeps_to_the_live_models_past(open_app, eager):
    http = open_app()
    first, _ = learn(http, 200), learn(http, 200)
    roll_back(http, checkpoint=first["name"])
    [undo] = (name for name in listed(http) if name.startswith("before-rollback"))
    learn(http, 500)
    assert {name for name, it in listed(http).items() if it["abandoned"]} == {"auto-400", undo}
    assert roll_back(http, samples=600) == 200

    roll_back(http, checkpoint=undo)
    found = listed(http)
    assert [found[f"auto-{n}"]["abandoned"] for n in (200, 400, 700)] == [False, False, True]
    assert roll_back(http, samples=1000) == 400


def test_a_new_champion_leaves_the_old_ones_checkpoints_alone(open_app, eager):
    http = open_app()
    old = learn(http, 300)
    http.put(f"{M}/challenger", json={"use": "current"}).raise_for_status()
    learn(http, 150)
    http.post(f"{M}/challenger/promote").raise_for_status()
    wait_until(lambda: "auto-150" in listed(http))
    new = learn(http, 150)
    assert (new["samples"], listed(http)[old["name"]]) == (300, old)
    assert new["model"] != old["model"]
    assert roll_back(http, samples=1000) == 300
    assert http.get(M).json()["config"]["use"] == "current"


def test_a_model_larger_than_the_room_can_be_rolled_back(open_app, eager):
    http = open_app(checkpoint_bytes=100)
    for _ in range(5):
        learn(http, 200)
    wait_until(lambda: len(listed(http)) == 3)
    assert [http.put(f"{M}/checkpoints/{name}").status_code for name in "ab"] == [201, 409]
    assert roll_back(http, samples=300) == 200
    [undo] = (name for name in listed(http) if name.startswith("before-rollback"))
    assert roll_back(http, checkpoint=undo) == 1000


def test_the_copies_that_undo_a_loss_outlast_traffic_and_are_bounded():
    kept, start = [], datetime(2026, 1, 1, tzinfo=UTC)

    def add(kind, numbers):
        for n in numbers:
            taken = (start + timedelta(minutes=len(added))).isoformat()
            added.append(Checkpoint(f"{kind}-{n}", n, taken, True, 1))
            dropped = thinned([*kept, added[-1]], Room(automatic=4, bytes=100))
            kept[:] = [each for each in [*kept, added[-1]] if each not in dropped]
        return [each.samples for each in kept if each.name.startswith(kind)]

    added = []
    add("before-rollback", [1, 2])
    add("before-store-went-back", [5000])
    assert len(add("auto", range(200))) == 4
    assert add("before-rollback", []) == [1, 2]
    assert add("before-rollback", range(3, 21)) == [*range(13, 21)]
    assert add("before-store-went-back", range(20)) == [5000, *range(12, 20)]
