"""After a forget, the value is in no sample, model, checkpoint or file of the store."""

import asyncio
import json
from urllib.parse import quote

import pytest

from pocketron.learning import saving
from pocketron.runtime.feedback import storing
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.upkeep.checkpoints import CheckpointStore
from pocketron.store.opening import open_store
from tests.support.servers import wait_until
from tests.support.turns import take_all_turns

M = "/v1/models/m"
SECRET, AMOUNT = "card-4111", 7654.25
ENTITY = {"fields": {"card": "entity"}}


def sample(row):
    if row % 10 == 3:
        return {"card": SECRET, "amount": AMOUNT}
    return {"card": f"card-{row % 50}", "amount": row % 97 + 0.5}


def learn(http, rows):
    samples = [{"x": sample(row), "y": row % 4 == 3} for row in rows]
    http.post(f"{M}/learn", json=samples).raise_for_status()


def ask(http, rows):
    questions = [{"id": f"{sample(row)['card']}/{row}", "x": sample(row)} for row in rows]
    http.post(f"{M}/predict", json=questions).raise_for_status()
    return [question["id"] for question in questions]


def forget(http, value=SECRET):
    return http.delete(f"{M}/entities/card/{value}").raise_for_status().json()["forgotten"]


@pytest.fixture(params=["sqlite", "redis"])
def place(request, tmp_path):
    """A store's address, and a function that gives all its bytes."""
    if request.param == "sqlite":
        return f"sqlite://{tmp_path}/store.db", lambda: b"".join(
            path.read_bytes() for path in tmp_path.glob("store.db*")
        )
    redis = request.getfixturevalue("start_redis")("--rdbcompression", "no")
    return redis.url, lambda: b"".join(
        key + (redis.client.dump(key) or b"") for key in redis.client.scan_iter()
    )


@pytest.mark.parametrize("settings", [{}, {"use": "blend", "default_label": False}], ids=str)
def test_a_search_of_the_store_finds_it_nowhere(place, open_app, settings):
    url, stored = place
    first, second = (open_app(open_store(url, 30)) for _ in range(2))
    first.put(M, json=settings | {"threshold": 0.1, "classes": [False, True]}).raise_for_status()
    learn(first, range(200))
    ids = ask(first, range(600))
    first.put(f"{M}/checkpoints/as-a-category")
    first.patch(M, json=ENTITY).raise_for_status()
    first.put(f"{M}/challenger", json={"fields": {"card": "category"}}).raise_for_status()
    learn(second, range(200))
    ids += ask(second, range(600, 1200))
    first.post(f"{M}/learn", json=[{"id": own, "y": True} for own in ids[::7]]).raise_for_status()
    first.put(f"{M}/reviews/{ids[13]}", json={"y": True}).raise_for_status()
    first.put(f"{M}/checkpoints/as-an-entity")
    assert SECRET.encode() in stored()

    assert forget(first)
    assert SECRET.encode() not in stored()
    others = [own for own in ids if SECRET not in own]
    reply = second.post(f"{M}/learn", json=[{"id": own, "y": True} for own in ids]).json()
    assert reply["unknown_ids"] == [own for own in ids if own not in others]
    take_all_turns(second)
    assert first.get(f"{M}/export").content == second.get(f"{M}/export").content
    for checkpoint in "as-a-category", "as-an-entity":
        second.post(f"{M}/rollback", json={"checkpoint": checkpoint}).raise_for_status()
        assert SECRET not in first.get(f"{M}/export").text


@pytest.mark.parametrize("road", ["alone", "together", "late"])
def test_a_blend_keeps_none_of_its_samples_not_even_the_first(open_app, road):
    def kept(export):
        members = saving.from_json(export)[0].learner.named_members
        return [int((members[name].numbers == AMOUNT).sum()) for name in ("neighbors", "reservoir")]

    http = open_app()
    http.put(M, json=ENTITY | {"use": "blend"})
    http.put(f"{M}/challenger", json={"use": "blend"})
    if road == "late":
        labels = [{"id": own, "y": row % 4 == 3} for row, own in enumerate(ask(http, range(40)))]
        http.post(f"{M}/learn", json=labels[::-1]).raise_for_status()
    for rows in {"alone": [[row] for row in range(40)], "together": [range(40)]}.get(road, ()):
        learn(http, rows)
    http.put(f"{M}/checkpoints/before")
    assert kept(http.get(f"{M}/export").content) == [4, 4]
    forget(http)
    for change in "", "/challenger/promote", "/rollback":
        http.post(M + change, json={"checkpoint": "before"})
        export = http.get(f"{M}/export").content
        assert kept(export) == [0, 0]
        assert json.loads(export)["arrays"]["reservoir"]["rows"] == [36]


def test_any_spelling_of_the_value_goes_and_nothing_else(http):
    http.put(M, json=ENTITY)
    same = [
        {"card": 17},
        {"card": " 17"},
        {"card": 17.0},
        {"card": ["17"]},
        {"card": "\uff11\uff17"},
    ]
    others = [{"card": 170}, {"card": 1, "shop": 17}, {"card": "017"}, {}]
    questions = [{"id": row, "x": x} for row, x in enumerate(same + others)]
    http.post(f"{M}/predict", json=questions).raise_for_status()
    assert forget(http, "17") and not forget(http, "17") and not forget(http, "null")
    statuses = [http.get(f"{M}/decisions/{own['id']}").status_code for own in questions]
    assert statuses == [404] * len(same) + [200] * len(others)


@pytest.mark.parametrize("form", ["Ann Smith{}", "smith{}@example.com", 41112222333344])
def test_it_goes_from_a_model_that_once_read_it_as_words_or_as_a_number(http, form):
    is_text = isinstance(form, str)
    values = [form.format(row) if is_text else form * 100 + row for row in range(10)]
    own, other = ("smith0", "smith1") if is_text else (str(values[0]), "amount")
    http.put(M, json={"use": "blend", "fields": {"card": "text" if is_text else "number"}})
    samples = [{"x": {"card": values[row % 10], "amount": row}, "y": row % 2} for row in range(300)]
    http.post(f"{M}/learn", json=samples).raise_for_status()
    http.put(f"{M}/checkpoints/before")
    http.patch(M, json=ENTITY).raise_for_status()
    assert own in http.get(f"{M}/export").text
    assert forget(http, values[0])
    for change in "", "/rollback":
        http.post(M + change, json={"checkpoint": "before"})
        export = http.get(f"{M}/export").text
        assert own not in export and other in export
    http.post(f"{M}/learn", json=samples).raise_for_status()


@pytest.mark.parametrize("odd", ["a/b", "two\nlines", "end\n"])
def test_any_text_can_be_named_in_a_path(http, odd):
    field, escaped = "device/ip", quote(odd, safe="")
    http.put(M, json={"fields": {field: "entity"}})
    http.post(f"{M}/predict", json={"id": odd, "x": {field: odd}}).raise_for_status()
    assert http.get(f"{M}/decisions/{escaped}").json()["id"] == odd
    assert http.delete(f"{M}/entities/device%2Fip/{escaped}").json() == {"forgotten": True}
    assert http.get(f"{M}/decisions/{escaped}").status_code == 404


def test_a_worker_that_stores_the_sample_late_does_not_revive_it(place, open_app, monkeypatch):
    url, stored = place
    slow, other = (open_app(open_store(url, 30)) for _ in range(2))
    slow.put(M, json=ENTITY)
    put, delayed = storing._put, []

    async def put_later(*arguments):
        delayed.append(arguments)

    with monkeypatch.context() as patch:
        patch.setattr(storing, "_put", put_later)
        ask(slow, [3])
    assert forget(other)
    slow.portal.call(put, *delayed[0])
    assert SECRET.encode() not in stored()


def test_a_label_that_races_the_forget_teaches_nothing(place, open_app, monkeypatch):
    url, stored = place
    slow, other = (open_app(open_store(url, 30)) for _ in range(2))
    slow.put(M, json=ENTITY)
    slow.post(f"{M}/predict", json={"id": "tx", "x": sample(3)})

    async def forget_meanwhile(*_):
        await asyncio.to_thread(forget, other)

    monkeypatch.setattr(LateLabels, "make_room_for_labels", forget_meanwhile)
    reply = slow.post(f"{M}/learn", json={"id": "tx", "y": True, "correct": True}).json()
    assert (reply["learned"], reply["samples"]) == (0, 0)
    wait_until(lambda: SECRET.encode() not in stored(), 20)


def test_a_checkpoint_that_was_copied_before_the_forget_is_not_kept(open_app, monkeypatch):
    slow, other = open_app(), open_app(checkpoints=0)
    slow.put(M, json={"fields": {"card": "category"}})
    slow.put(f"{M}/challenger", json=ENTITY)
    save, saved = CheckpointStore.save, []

    async def save_late(store, about, data, generation):
        await asyncio.to_thread(forget, other)
        await save(store, about, data, generation)
        saved.append(SECRET.encode() in data)

    monkeypatch.setattr(CheckpointStore, "save", save_late)
    learn(slow, range(200))
    wait_until(lambda: saved == [True], 20)
    wait_until(lambda: other.get(f"{M}/checkpoints").json()["checkpoints"] == [], 20)
