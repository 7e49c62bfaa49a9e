"""One contract for every store."""

import asyncio

import pytest

from pocketron import limits
from pocketron.errors import BusyError, ConflictError, InputError, UnavailableError
from pocketron.store import contract, pieces
from pocketron.store.contract import Entry, Listing, Pending, Position, Snapshot
from pocketron.store.opening import open_store
from tests.support.stores import fake_redis_store

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def token(letter):
    return letter.encode() * 16


START = Position(1, token("0"))
A, B, C = (Position(number, token(letter)) for number, letter in enumerate("abc", start=2))


@pytest.fixture(params=["sqlite", "fakeredis", "redis", "redis-6.2", "valkey"])
async def store(request, tmp_path):
    if request.param == "fakeredis":
        store = fake_redis_store()
    elif request.param == "sqlite":
        store = open_store(f"sqlite://{tmp_path}/store.db", 30)
    else:
        store = open_store(request.getfixturevalue("start_redis")(kind=request.param).url, 30)
    assert await store.create("m", START.token, b"first", {"overview": "new"})
    yield store
    await store.close()


async def append(store, *positions):
    for position in positions:
        await store.exchange("m", START, position.token, b"\x00\xff%d" % position.number)


async def test_a_name_is_created_once(store):
    assert not await store.create("m", token("x"), b"second", {"overview": ""})
    assert await store.load("m") == Snapshot(START, b"first")
    assert await store.load("other") is None


async def test_an_append_returns_what_the_worker_has_not_seen(store):
    await append(store, A)
    page = await store.exchange("m", START, B.token, b"mine")
    assert page == ([Entry(A, b"\x00\xff2"), Entry(B, b"")], True, 7)
    assert (await store.exchange("m", A)).entries == [Entry(B, b"mine")]
    assert (await store.exchange("m", B)).entries == []


async def test_a_resent_append_is_written_once(store):
    await append(store, A, B, A)
    assert [entry.position for entry in (await store.exchange("m", START)).entries] == [A, B]


async def test_appends_at_once_all_get_a_place(store):
    tokens = [bytes([i]) * 16 for i in range(30)]
    await asyncio.gather(*(store.exchange("m", START, each, b"x") for each in tokens))
    entries = (await store.exchange("m", START)).entries
    assert [entry.position.number for entry in entries] == list(range(2, 32))
    assert sorted(entry.position.token for entry in entries) == tokens


@pytest.mark.parametrize("position", [Position(1, token("x")), Position(9, START.token)])
async def test_nothing_is_written_from_a_position_that_the_log_lacks(store, position):
    assert await store.exchange("m", position, A.token, b"lost") is None
    assert not await store.save_snapshot("m", Snapshot(position, b"lost"), 0)
    assert (await store.exchange("m", START)).entries == []


@pytest.mark.parametrize(("limit", "value"), [("PAGE_ENTRIES", 1), ("PAGE_BYTES", 2)])
async def test_a_worker_far_behind_reads_in_pages_before_it_appends(
    store, monkeypatch, limit, value
):
    await append(store, A, B)
    monkeypatch.setattr(contract, limit, value)
    first = await store.exchange("m", START, C.token, b"mine")
    second = await store.exchange("m", A, C.token, b"mine")
    assert ([entry.position for entry in first.entries], first.complete) == ([A], False)
    assert ([entry.position for entry in second.entries], second.complete) == ([B, C], True)


async def test_a_snapshot_trims_behind_the_one_before_and_only_moves_forward(store):
    await append(store, A, B, C)
    assert not await store.save_snapshot("m", Snapshot(A, b"too soon"), 1000)
    assert await store.save_snapshot("m", Snapshot(A, b"a"), 9)
    assert (await store.exchange("m", START)).backlog_bytes == 0
    assert await store.save_snapshot("m", Snapshot(C, b"c"), 0)
    assert not await store.save_snapshot("m", Snapshot(B, b"late"), 0)
    assert await store.load("m") == Snapshot(C, b"c")
    assert await store.exchange("m", START) is None
    assert len((await store.exchange("m", A)).entries) == 2


async def test_a_summary_only_moves_forward_and_the_listing_says_if_it_is_behind(store):
    await append(store, A, B)
    assert await store.listings() == [Listing("m", "new", behind=True)]
    await store.save_summary("m", B, {"overview": "b"})
    await store.save_summary("m", A, {"overview": "late"})
    assert await store.listings() == [Listing("m", "b", behind=False)]


async def test_late_writes_neither_revive_a_model_nor_overwrite_its_replacement(store):
    async def write_late():
        await store.save_snapshot("m", Snapshot(A, b"late"), 0)
        await store.save_summary("m", A, {"overview": "late"})
        assert await store.exchange("m", A, B.token, b"late") is None

    await append(store, A)
    assert await store.create("m", token("x"), b"imported", {"overview": "imported"}, True)
    await write_late()
    assert (await store.load("m")).data == b"imported"
    assert await store.listings() == [Listing("m", "imported", behind=False)]
    assert await store.delete("m")
    await write_late()
    assert (await store.load("m"), await store.listings()) == (None, [])
    assert not await store.delete("m")


async def test_models_are_listed_by_name_and_limited_in_number(store, monkeypatch):
    monkeypatch.setattr(limits, "MODELS", 3)
    for name in ("z", "a"):
        await store.create(name, token("x"), b"", {"overview": ""})
    with pytest.raises(ConflictError, match="limit of 3 models"):
        await store.create("b", token("x"), b"", {"overview": ""})
    assert await store.create("a", token("y"), b"", {"overview": ""}, True)
    assert [each.name for each in await store.listings("a", 1)] == ["m"]


FIRST = Pending(token("t"), token("d"), b"sample")


async def test_a_pending_id_keeps_its_ticket_and_refuses_another_sample(store):
    assert await store.remember("m", {"i": FIRST}, 60, 10_000)
    await store.remember("m", {"i": Pending(token("u"), FIRST.digest, b"again")}, 60, 10_000)
    other = Pending(token("v"), token("e"), b"other")
    with pytest.raises(ConflictError, match="'i'"):
        await store.remember("m", {"new": other, "i": other}, 60, 10_000)
    assert await store.recall("m", ["i", "new"]) == [FIRST._replace(payload=b"again"), None]


async def test_a_settled_id_stays_settled_until_it_is_used_for_another_sample(store):
    await store.remember("m", {"i": FIRST}, 60, 10_000)
    await store.settle("m", {"i": FIRST.ticket})
    await store.remember("m", {"i": FIRST._replace(ticket=token("u"))}, 60, 10_000)
    assert await store.recall("m", ["i"]) == [FIRST._replace(payload=b"")]
    other = Pending(token("v"), token("e"), b"other")
    await store.remember("m", {"i": other}, 60, 10_000)
    await store.settle("m", {"i": FIRST.ticket})
    assert await store.recall("m", ["i"]) == [other]


async def test_pending_records_are_bounded_and_expire(store):
    await store.remember("m", {"lasting": FIRST}, 60, 500)
    with pytest.raises(BusyError, match="500 bytes"):
        await store.remember("m", {"b": FIRST, "c": FIRST}, 60, 500)
    await store.remember("m", {"brief": FIRST}, 0.01, 500)
    await asyncio.sleep(0.05)
    assert await store.recall("m", ["brief"]) == [None]
    assert await store.remember("m", {"b": FIRST}, 60, 500)


async def test_pending_records_go_with_their_model(store):
    await store.remember("m", {"i": FIRST}, 60, 10_000)
    await store.delete("m")
    assert not await store.remember("m", {"j": FIRST}, 60, 10_000)
    await store.create("m", token("x"), b"", {"overview": ""})
    assert await store.recall("m", ["i", "j"]) == [None, None]


async def test_a_deleted_models_ids_do_not_reach_the_next_one_however_many(store):
    ids = [*map(str, range(1200))]
    await store.remember("m", dict.fromkeys(ids, FIRST), 60, 10**6)
    await store.delete("m")
    assert not any(await store.recall("m", ids))
    assert (await store.listings(), await store.load("m")) == ([], None)
    assert await store.create("m", token("x"), b"", {"overview": ""})
    assert (await store.waiting("m")).ids == 0


LARGE = bytes(range(256)) * 5000


async def is_gone(store, reference):
    for _ in range(200):
        if await pieces.read(store, "m", reference) is None:
            return True
        await asyncio.sleep(0.01)
    return False


async def hold_one_of_each(store):
    async with pieces.stored(store, "m", LARGE + b"e") as entry:
        assert (await store.exchange("m", START, A.token, entry)).backlog_bytes == len(LARGE) + 1
    async with pieces.stored(store, "m", LARGE + b"s") as snapshot:
        assert await store.save_snapshot("m", Snapshot(A, snapshot), 0)
    async with pieces.stored(store, "m", LARGE + b"c") as checkpoint:
        assert await store.save_checkpoint("m", A, "c", b"", checkpoint)
    return entry, snapshot, checkpoint


async def test_pieces_last_as_long_as_what_holds_them(store, monkeypatch):
    monkeypatch.setattr(contract, "LOOSE_PIECES_SECONDS", 1)
    entry, snapshot, checkpoint = await hold_one_of_each(store)
    await asyncio.sleep(1.1)
    await append(store, B, C)
    assert await pieces.read(store, "m", (await store.load("m")).data) == LARGE + b"s"
    await store.save_snapshot("m", Snapshot(B, b"small"), 0)
    assert await is_gone(store, snapshot)
    assert await pieces.read(store, "m", entry) == LARGE + b"e"
    await store.save_snapshot("m", Snapshot(C, b"small"), 0)
    assert await is_gone(store, entry)
    assert await pieces.read(store, "m", await store.load_checkpoint("m", "c")) == LARGE + b"c"
    await store.drop_checkpoint("m", "c")
    assert await is_gone(store, checkpoint)


async def test_an_import_keeps_the_pieces_of_checkpoints_and_a_delete_keeps_none(store):
    entry, snapshot, checkpoint = await hold_one_of_each(store)
    async with pieces.stored(store, "m", LARGE) as imported:
        await store.create("m", token("x"), imported, {"overview": ""}, True)
    assert [await is_gone(store, each) for each in (entry, snapshot)] == [True, True]
    assert await pieces.read(store, "m", checkpoint) == LARGE + b"c"
    assert await pieces.read(store, "m", imported) == LARGE
    await store.delete("m")
    assert [await is_gone(store, each) for each in (checkpoint, imported)] == [True, True]


async def test_nothing_comes_to_hold_pieces_that_are_gone(store):
    await append(store, A)
    async with pieces.stored(store, "m", LARGE) as unused:
        pass
    assert await is_gone(store, unused)
    for write in (
        lambda: store.save_snapshot("m", Snapshot(A, unused), 0),
        lambda: store.save_checkpoint("m", A, "c", b"", unused),
        lambda: store.exchange("m", A, B.token, unused),
        lambda: store.create("m", token("x"), unused, {"overview": ""}, True),
    ):
        with pytest.raises(UnavailableError, match="lost a piece"):
            await write()
    assert (await store.load("m"), await store.checkpoints("m")) == (Snapshot(START, b"first"), [])
    assert (await store.exchange("m", A)).entries == []


async def test_a_page_counts_a_reference_at_its_full_size(store, monkeypatch):
    await hold_one_of_each(store)
    await append(store, B)
    monkeypatch.setattr(contract, "PAGE_BYTES", 10_000)
    assert not (await store.exchange("m", START)).complete


async def test_a_claim_keeps_others_off_until_it_ends(store):
    assert await store.claim("m", 0.01)
    await asyncio.sleep(0.05)
    assert (await store.claim("m", 60), await store.claim("m", 60)) == (True, False)


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "postgres://u:hunter2@h",
        "redis://u:hunter2/x@h",
        "redis://u:1#hunter2@h",
        "redis+sentinel://:hunter2@h:1",
        "redis+sentinel://:hunter2@h/primary",
        "sqlite://",
    ],
)
def test_a_bad_address_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="POCKETRON_STORE") as caught:
        open_store(url)
    assert "hunter2" not in str(caught.value)
