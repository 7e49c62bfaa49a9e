"""Predictions that are remembered by id, and the labels that complete them later."""

from collections.abc import Sequence
from contextlib import suppress
from secrets import token_bytes
from typing import Any

import msgspec

from pocketron import limits
from pocketron.errors import TooLargeError, UnavailableError
from pocketron.learning.labels import Label
from pocketron.runtime.learn import LateLabel, Outcome
from pocketron.runtime.queue import no_such_model
from pocketron.runtime.sealing import digest, seal, unseal
from pocketron.store.contract import TOKEN_BYTES, Pending, Store, damaged, id_taken

_RECALLED_AT_ONCE = 500


class LateLabels:
    def __init__(self, store: Store, lifetime_seconds: float, most_bytes: int) -> None:
        self._store = store
        self._lifetime_seconds = lifetime_seconds
        self._most_bytes = most_bytes

    async def remember(self, name: str, asked: Sequence[tuple[str, Any, Label | None]]) -> None:
        """Keep each id with its `x` and the label that was given."""
        records: dict[str, Pending] = {}
        for sample_id, x, given in asked:
            encoded = msgspec.json.encode(x, order="sorted")
            payload = seal(msgspec.json.encode((msgspec.Raw(encoded), given)))
            record = Pending(token_bytes(TOKEN_BYTES), digest(encoded), payload)
            if records.setdefault(sample_id, record).digest != record.digest:
                raise id_taken(sample_id)
        if not await self._store.remember(name, records, self._lifetime_seconds, self._most_bytes):
            raise no_such_model(name)

    async def recall(
        self, name: str, ids: dict[int, str], xs: list[Any]
    ) -> tuple[list[LateLabel], set[int]]:
        """Put the remembered `x` of each row in `ids` into `xs`. Also gives the unknown rows."""
        late, unknown, size = [], set(), 0
        rows = list(ids)
        for start in range(0, len(rows), _RECALLED_AT_ONCE):
            some = rows[start : start + _RECALLED_AT_ONCE]
            records = await self._store.recall(name, [ids[row] for row in some])
            for row, record in zip(some, records, strict=True):
                ticket, given = b"", None
                if record is None:
                    unknown.add(row)
                elif record.payload:
                    size += len(record.payload)
                    if size > 2 * limits.REQUEST_BYTES:
                        raise TooLargeError(
                            "the remembered samples of these ids are over the limit of "
                            f"{2 * limits.REQUEST_BYTES // limits.MIB} MiB; send fewer at a time"
                        )
                    ticket, (xs[row], given) = record.ticket, _read(name, record)
                late.append(LateLabel(row, ids[row], ticket, given))
        return late, unknown

    async def settle(self, name: str, late: Sequence[LateLabel], outcome: Outcome) -> None:
        """Free the ids at once. Should this fail, it is done before the next snapshot."""
        tickets = {each.id: each.ticket for each in late if each.ticket}
        if tickets and not outcome.duplicate:
            with suppress(UnavailableError):
                await self._store.settle(name, tickets)


def _read(name: str, record: Pending) -> tuple[Any, Label | None]:
    try:
        return msgspec.json.decode(unseal(record.payload), type=tuple[Any, Label | None])
    except ValueError:
        raise damaged(name, "a pending sample cannot be read") from None
