"""Predictions that are remembered by id, and the labels that complete them later."""

from collections.abc import Sequence
from contextlib import suppress
from secrets import token_bytes
from typing import Any

import msgspec
from msgspec import Struct

from pocketron import limits
from pocketron.errors import TooLargeError, UnavailableError
from pocketron.learning.labels import Label
from pocketron.learning.saving.old import said_in_format_2
from pocketron.learning.settings import Settings
from pocketron.runtime.log.queue import no_such_model
from pocketron.runtime.records.learn import LateLabel, Outcome, Remembered
from pocketron.runtime.sealing import digest, seal, unseal
from pocketron.store.contract import TOKEN_BYTES, Store, damaged
from pocketron.store.contract.pending import Pending, id_taken

_FORMAT = 3
_RECALLED_AT_ONCE = 500
_decode = msgspec.msgpack.Decoder(tuple[bytes, list[Remembered]]).decode


class PendingIds(Struct):
    """`expired` counts the ids whose time ran out before a label came."""

    waiting: int
    oldest_seconds: float | None
    expired: int


class LateLabels:
    def __init__(self, store: Store, lifetime_seconds: float, most_bytes: int) -> None:
        self._store = store
        self._lifetime_seconds = lifetime_seconds
        self._most_bytes = most_bytes

    async def remember(
        self, name: str, settings: Settings, asked: Sequence[tuple[str, Any, list[Remembered]]]
    ) -> None:
        """Keep each id with its `x` and what was answered, first by the model that served."""
        records: dict[str, Pending] = {}
        for sample_id, x, answers in asked:
            encoded = msgspec.json.encode(x, order="sorted")
            payload = seal(msgspec.msgpack.encode((encoded, answers)), _FORMAT)
            record = Pending(token_bytes(TOKEN_BYTES), digest(encoded), payload)
            if records.setdefault(sample_id, record).digest != record.digest:
                raise id_taken(sample_id)
        seconds = settings.pending_seconds or self._lifetime_seconds
        keep_overdue = settings.default_label is not None
        if not await self._store.pending.remember(
            name, records, seconds, self._most_bytes, keep_overdue
        ):
            raise no_such_model(name)

    async def recall(
        self, name: str, ids: dict[int, str], xs: list[Any], overdue_too: bool
    ) -> tuple[list[LateLabel], set[int]]:
        """Put the remembered `x` of each row in `ids` into `xs`. Also gives the unknown rows."""
        late, unknown, size = [], set(), 0
        rows = list(ids)
        for start in range(0, len(rows), _RECALLED_AT_ONCE):
            some = rows[start : start + _RECALLED_AT_ONCE]
            records = await self._store.pending.recall(
                name, [ids[row] for row in some], overdue_too
            )
            for row, record in zip(some, records, strict=True):
                if record is None:
                    unknown.add(row)
                    late.append(LateLabel(row, ids[row], b"", None))
                elif not record.payload:
                    late.append(LateLabel(row, ids[row], b"", None, spent=record.ticket))
                else:
                    size += len(record.payload)
                    if size > 4 * limits.REQUEST_BYTES:
                        raise TooLargeError(
                            "the remembered samples of these ids are over the limit of "
                            f"{4 * limits.REQUEST_BYTES // limits.MIB} MiB; send fewer at a time"
                        )
                    xs[row], given, answers = _read(name, record)
                    late.append(LateLabel(row, ids[row], record.ticket, given, answers))
        return late, unknown

    async def settle(
        self, name: str, late: Sequence[LateLabel], outcome: Outcome, labelled: bool
    ) -> None:
        """Free the ids at once. Should this fail, it is done before the next snapshot."""
        tickets = {each.id: each.ticket for each in late if each.ticket}
        if tickets and not outcome.duplicate:
            with suppress(UnavailableError):
                await self._store.pending.settle(name, tickets, labelled)

    async def give_up(self, name: str, sample_id: str) -> None:
        for record in filter(None, await self._store.pending.recall(name, [sample_id], True)):
            await self._store.pending.settle(name, {sample_id: record.ticket}, False)

    async def pending(self, name: str, lifetime_seconds: float | None) -> PendingIds:
        ids, seconds_left, unlabelled = await self._store.pending.waiting(name)
        oldest = max((lifetime_seconds or self._lifetime_seconds) - seconds_left, 0.0)
        return PendingIds(ids, round(oldest, 3) if ids else None, max(unlabelled - ids, 0))


def _read(name: str, record: Pending) -> tuple[Any, Label | None, list[Remembered]]:
    try:
        data = unseal(record.payload, _FORMAT)
        if record.payload[0] == 1:
            return *msgspec.json.decode(data, type=tuple[Any, Label | None]), []
        x, answers = _decode(data)
        if record.payload[0] == 2:
            answers = [it._replace(said=said_in_format_2(it.said)) for it in answers]
        return msgspec.json.decode(x), answers[0].label, answers
    except ValueError:
        raise damaged(name, "a pending sample cannot be read") from None
