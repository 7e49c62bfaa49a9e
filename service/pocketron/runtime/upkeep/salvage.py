"""Rolling back a damaged model, with all that can still be read of its snapshot and its log.

A rollback keeps receipts, sources' positions, histories, turns, live settings and the challenger.
Where the model itself is beyond reading, the checkpoint stands in for it while the log is replayed.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from pocketron.errors import (
    ConflictError,
    DamagedError,
    MovedOnError,
    NotFoundError,
    PocketronError,
)
from pocketron.learning.changing import in_place_of
from pocketron.learning.model import Model
from pocketron.learning.packing import Bytes
from pocketron.learning.saving import VersionError, model_from_binary, to_binary
from pocketron.learning.settings import read_settings
from pocketron.runtime.challenger import Challenger
from pocketron.runtime.feedback.storing import store_unstored
from pocketron.runtime.ids import TurnQueue
from pocketron.runtime.log.queue import ModelQueue
from pocketron.runtime.pace import run
from pocketron.runtime.records.changes import Rollback
from pocketron.runtime.records.entries import decode_entry
from pocketron.runtime.records.learn import Learn
from pocketron.runtime.records.turn import Turn
from pocketron.runtime.sealing import NewerFormatError, seal, unseal
from pocketron.runtime.state_machine import KEY_RECEIPT, Record, StateMachine, Traffic
from pocketron.store import pieces
from pocketron.store.contract import Store

_ENVELOPE_BYTES = len(seal(b""))


class _Parts(Struct):
    """Of a snapshot, apart from its model."""

    settings: dict[str, Any] = {}
    receipts: dict[str, bytes] = {}


async def salvaged(
    store: Store, queue: ModelQueue, rollback: Rollback
) -> tuple[StateMachine, Model | None, int]:
    """The state after the rollback; and what is left of the old model, with its number."""
    salvage = await _replayed(store, queue, rollback.model)
    return await run(partial(salvage.finish, rollback), heavy=True), salvage.left, salvage.number


async def traffic_of(store: Store, queue: ModelQueue) -> Traffic:
    """For an import in the place of this model, damaged or not."""
    try:
        machine, traffic = await queue.read(
            lambda live, _: (live, deepcopy(Traffic(live.ids.queue, live.choices, live.ids.held))),
            False,
            refuse=PocketronError,
        )
        await store_unstored(store, queue, machine)
    except NotFoundError:
        return Traffic()
    except DamagedError:
        traffic = Traffic()
        with suppress(ConflictError, DamagedError):
            salvage = await _replayed(store, queue, to_binary(Model(read_settings({}))))
            traffic.turns = salvage.turns
    return traffic


async def _replayed(store: Store, queue: ModelQueue, stand_in: Bytes) -> "_Salvage":
    name, data, after = queue.name, None, 0
    if snapshot := await store.log.last_snapshot(name):
        data, after = await pieces.read(store, name, snapshot.data), snapshot.position.number
    else:  # if the store has lost it, this worker may hold it
        with suppress(DamagedError):
            data = await queue.read(lambda machine, _: machine.snapshot())
    salvage = await run(partial(_Salvage, data or b"", stand_in), heavy=True)
    after = after if salvage.is_unbroken else 0
    while entries := await store.log.entries(name, after):
        for (number, _), stored in entries:
            payload = await pieces.read(store, name, stored)
            await run(partial(salvage.replay, payload or b"", number == after + 1), heavy=True)
            after = number
    return salvage


class _Salvage:
    def __init__(self, snapshot: bytes, checkpoint: Bytes) -> None:
        self.left: Model | None = None
        self.number = 0
        self.is_unbroken = False  # whether its receipts lack nothing so far
        self._checkpoint = checkpoint
        self._is_own_model = False
        self._resumed: set[str] = set()  # sources that were heard from since the latest gap
        with _if_possible():
            self._machine = StateMachine.from_snapshot(snapshot)
            self._is_own_model = self.is_unbroken = True
            return
        parts = _Parts()
        with _if_possible():
            # A garbled digest matches no key, but a garbled position would skip records.
            found = msgspec.msgpack.decode(snapshot[_ENVELOPE_BYTES:], type=_Parts).receipts
            parts = _Parts(
                receipts={name: found[name] for name in found.keys() & {"keys", "queue"}}
            )
            parts = msgspec.msgpack.decode(unseal(snapshot), type=_Parts)
            self.is_unbroken = True
        model = model_from_binary(checkpoint)
        if parts.settings:
            with _if_possible():
                live = Model(read_settings(parts.settings), is_new=False)
                model = in_place_of(model, live.settings, live.labels)
        self._machine = _with_receipts(model, parts.receipts)

    @property
    def turns(self) -> TurnQueue:
        return self._machine.ids.queue

    def replay(self, payload: bytes, follows_on: bool) -> None:
        records: list[Record] = []
        with _if_possible():
            records = decode_entry(payload)
        if not (records and follows_on):
            self._note_gap()
        for record in records:
            if not self._apply(record):  # it may have left the model half changed
                self._stand_in()
                self._note_gap()

    def finish(self, rollback: Rollback) -> StateMachine:
        machine = self._machine
        self._stand_in()
        rollback.apply(machine)
        machine.models_made = max(machine.models_made, machine.number)
        with _if_possible():
            StateMachine.from_snapshot(machine.snapshot())
            return machine
        machine.challenger = None
        parts = msgspec.msgpack.decode(unseal(machine.snapshot()), type=_Parts)
        sound = _with_receipts(machine.model, parts.receipts)
        sound.ids.unstored = machine.ids.unstored
        return sound

    def _note_gap(self) -> None:
        self.is_unbroken = False
        self._resumed.clear()

    def _apply(self, record: Record) -> bool:
        """False if it crashed."""
        machine = self._machine
        progress = record.progress if isinstance(record, Learn) else None
        if progress and not self.is_unbroken and progress.source not in self._resumed:
            self._resumed.add(progress.source)
            machine.sources.pop(progress.source, None)
            if progress.after is not None:
                machine.sources[progress.source] = progress.after
        if isinstance(record, Turn):  # the one before it may be missing
            self.turns.start = max(self.turns.start, record.start)
        with _if_possible():
            outcome = machine.apply(record)
            is_refused = isinstance(outcome, PocketronError) and type(outcome) is not MovedOnError
            is_exact = self._is_own_model and self.is_unbroken
            if isinstance(record, Learn) and is_refused and not is_exact:
                _acknowledge(machine, record)  # the real model took it, or it would not be logged
            return True
        return False

    def _stand_in(self) -> None:
        machine = self._machine
        if self._is_own_model:
            self.left, self.number = machine.model, machine.number
            self._is_own_model = False
        with ExitStack() as stack:
            with _if_possible():
                stack.enter_context(machine.keeping_totals())
            restored = model_from_binary(self._checkpoint)
            machine.model = in_place_of(restored, machine.model.settings, machine.model.labels)


def _acknowledge(machine: StateMachine, record: Learn) -> None:
    if record.key in machine.keys:
        return
    if record.key:
        machine.keys.add(record.key, KEY_RECEIPT.pack(record.fingerprint, machine.model.samples))
    if record.progress:
        machine.sources[record.progress.source] = record.progress.position


def _with_receipts(model: Model, receipts: dict[str, bytes]) -> StateMachine:
    """With each part that can be read."""
    machine, kept = StateMachine(model), dict[str, bytes]()
    for name in receipts.keys() - {"histories", "challenger"}:
        names = {name, "histories"} & receipts.keys() if name == "entities" else {name}
        with _if_possible():
            more = kept | {part: receipts[part] for part in names}
            machine, kept = StateMachine(model, more), more
    if "challenger" in receipts:
        with _if_possible():
            machine.challenger = Challenger.unpack(receipts["challenger"])
            machine.entities.serve(machine.models)
    return machine


@contextmanager
def _if_possible() -> Iterator[None]:
    """Passes over any fault of the data, but over none of this worker's own."""
    try:
        yield
    except MemoryError:
        raise
    except (NewerFormatError, VersionError):
        raise ConflictError(
            "a newer release wrote part of the model, which rolling back here would lose; "
            "upgrade this worker, or import an export with ?replace=true"
        ) from None
    except Exception:
        return
