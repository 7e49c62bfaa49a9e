"""From samples that have been read, wherever they came from, to a learned and durable request."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple, cast

from msgspec import UNSET, Struct, UnsetType

from pocketron.errors import NotFoundError, UnavailableError, quote
from pocketron.learning.batch import Batch
from pocketron.runtime.feedback.late_labels import LateLabels
from pocketron.runtime.ids import HeldLabel
from pocketron.runtime.records.entries import encode_record
from pocketron.runtime.records.learn import Learn, Outcome, Packed, Progress
from pocketron.runtime.registry import Registry
from pocketron.runtime.sealing import digest


class Samples(NamedTuple):
    batch: Batch
    ids: dict[int, str | int]  # by row, for late labels; such a row's `x` is still empty
    lone: bool  # one sample, not a batch of them
    correcting: Collection[int] = ()  # the rows that may replace a real label


class Learned(Struct, gc=False):
    """`learned` and `mistakes` count this request, and `samples` the model's life."""

    learned: int
    mistakes: int
    samples: int
    duplicate: bool
    unknown_ids: list[str | int] | UnsetType = UNSET
    duplicate_ids: list[str | int] | UnsetType = UNSET
    conflicting_ids: list[str | int] | UnsetType = UNSET
    corrected_ids: list[str | int] | UnsetType = UNSET
    warnings: list[str] | UnsetType = UNSET


class LearnRequest:
    """Making one takes time in step with its size, and may be done on any thread."""

    def __init__(
        self,
        samples: Samples,
        key: bytes = b"",
        body: bytes = b"",
        labelled: bool = True,
        progress: Progress | None = None,
        held: HeldLabel | None = None,
    ) -> None:
        """Late labels are not `labelled` if they stand in for ones that never came."""
        xs, labels, weights = samples.batch[:3]
        self._samples = samples
        self._record = Learn(Packed(xs), cast(Any, labels), cast(Any, weights), progress=progress)
        self._record.is_real, self._record.time = labelled, time.time()
        self._record.held = held
        if key:
            self._record.key, self._record.fingerprint = digest(key), digest(body)
        self._encoded = b"" if samples.ids else encode_record(self._record)

    async def submit(self, name: str, registry: Registry, late_labels: LateLabels) -> Learned:
        record, ids = self._record, self._samples.ids
        if not ids:
            return _reply_to(await registry.queue(name).write(record, self._encoded))
        texts = {row: str(given) for row, given in ids.items()}
        has_default = False
        with suppress(NotFoundError):  # other rows may yet create the model
            has_default = (await registry.queue(name).settings()).default_label is not None
        found = await late_labels.recall(name, texts, overdue_too=has_default)
        unknown = {row for row, late in found.items() if not late.ticket}
        record.late = [
            it._replace(correct=it.row in self._samples.correcting) for it in found.values()
        ]
        record.time = time.time()
        if self._samples.lone and unknown:
            raise NotFoundError(
                f"the id {quote(ids[0])} is unknown to model '{name}' or has expired; "
                "predict with it first, or send the sample's 'x'"
            )
        encoded = encode_record(record)
        await late_labels.make_room_for_labels(name, len(encoded))
        outcome: Outcome = await registry.queue(name).write(record, encoded)
        with suppress(UnavailableError):  # the log has them
            await late_labels.tell(registry.queue(name), outcome.unstored)
        reply = _reply_to(outcome)
        reply.unknown_ids = [ids[row] for row in sorted(unknown)]
        reply.duplicate_ids = [ids[row] for row in outcome.rows_left_out if row not in unknown]
        reply.conflicting_ids = [ids[row] for row in outcome.conflicting_rows] or UNSET
        reply.corrected_ids = [ids[row] for row in outcome.corrected_rows] or UNSET
        reply.duplicate |= len(reply.duplicate_ids) == len(record.labels)
        return reply


def _reply_to(outcome: Outcome) -> Learned:
    return Learned(*outcome[:4], warnings=[*outcome.warnings] or UNSET)
