"""The loop that takes a source's records to a model, each exactly once.

A request names the position that it follows and the one that it reaches, and the server takes it
only if the model stands at the first. So whatever goes wrong, it is safe to ask the model where it
stands and read on from there.
"""

import random
import time
from collections.abc import Collection
from contextlib import closing
from typing import TYPE_CHECKING, Any

import msgspec

from pocketron.cli.options import ReadOptions, check_settings
from pocketron.cli.terminal import count, note
from pocketron.errors import (
    BusyError,
    ConflictError,
    InputError,
    MovedOnError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
    quote,
)
from pocketron.sources.contract import Chunk, Gap, Position, Source, plain

if TYPE_CHECKING:
    from pocketron.cli.reading.messages import Messages
    from pocketron.client import Client

_REPORT_SECONDS = 10
_SECOND_LOOK_SECONDS = 1
NAMED = 20  # of bad records, and of each kind of id
_PASSED = "tombstones", "deletes", "unlabelled"
_ID_NOTES = {
    "unknown_ids": "is unknown or has expired",
    "conflicting_ids": 'was already learned with another label; "correct": true would replace it',
    "corrected_ids": "had its label corrected",
}


class _UnconfirmedGapError(Exception):
    pass


class Consumer:
    def __init__(
        self,
        client: "Client",
        model: str,
        source: Source,
        reading: ReadOptions,
        given: dict[str, Any],
        id_column: str | None,
        skip_bad: bool,
        accept_gap: bool,
    ) -> None:
        self._client, self._model, self._source = client, model, source
        self._reading, self._given, self._id_column = reading, given, id_column
        self._skip_bad, self._accept_gap = skip_bad, accept_gap
        named = [reading.label, id_column, *",".join(reading.ignore or ()).split(",")]
        self._takes_corrections = bool(id_column) and "correct" not in (
            name.strip().casefold() for name in named if name
        )
        self._state: dict[str, Any] | None = None
        self._table: Messages | None = None
        self._reported_at = time.monotonic()
        self._away_since: float | None = None
        self._outages: dict[str, float] = {}  # when each partition that is out of reach became so
        self._request_failed = False
        self._doubted: dict[str, Position] | None = None  # the positions when a gap first showed
        self._passed: dict[int, str] = {}  # of the chunk in hand: what is neither sample nor fault
        self._has_sent = False
        self.positions: dict[str, Position] = {}
        self.counts = dict.fromkeys(["learned", "skipped", *_PASSED, *_ID_NOTES], 0)

    @property
    def is_held(self) -> bool:
        """While every record has been bad, a flag may be what is wrong, so the position stays."""
        return bool(self.counts["skipped"]) and not self._has_sent

    def run(self, until_end: bool, patience_seconds: float | None) -> None:
        """Its patience is for one outage; with no limit to it, it waits out any."""
        while True:
            try:
                self._ask_position()
                with closing(self._source.read(self.positions, until_end, self._on_gap)) as chunks:
                    for chunk in chunks:
                        if self._is_given_up(chunk, patience_seconds):
                            break
                        self._learn(chunk)
                        if not self._request_failed:  # or an idle partition would hide an outage
                            self._away_since = None
                    else:
                        return
            except MovedOnError:  # another consumer, or our own request whose reply was lost
                self._away_since, self._request_failed = None, False
                time.sleep(random.uniform(0, 0.5))
            except _UnconfirmedGapError:
                time.sleep(0 if self._accept_gap else _SECOND_LOOK_SECONDS)
            except (UnavailableError, BusyError) as error:
                if self._away_since is None:
                    self._away_since = time.monotonic()
                    note(f"waiting: {error.detail}")
                waited = time.monotonic() - self._away_since
                if patience_seconds is not None and waited >= patience_seconds:
                    raise
                time.sleep(1)
            else:
                raise UnavailableError(chunk.outage)

    def _is_given_up(self, chunk: Chunk, patience_seconds: float | None) -> bool:
        """Say when a partition goes out of reach, and when it is back."""
        if not chunk.outage:
            if self._outages.pop(chunk.partition, None):
                note(f"{chunk.partition} is back")
            return False
        if chunk.partition not in self._outages:
            self._outages[chunk.partition] = time.monotonic()
            note(f"waiting: {chunk.outage}")
        waited = time.monotonic() - self._outages[chunk.partition]
        return patience_seconds is not None and waited >= patience_seconds

    def _ask_position(self) -> None:
        try:
            self._state = self._client.state(self._model)
        except NotFoundError:
            self._state = None
        positions = self._state["sources"] if self._state else {}
        if self._request_failed and positions != self.positions:  # it got through after all
            self._away_since, self._request_failed = None, False
        self.positions = positions

    def _on_gap(self, gap: Gap) -> None:
        """Look twice: another consumer may have those records, or our Redis be a former primary."""
        name = gap.partition
        if name in self.positions and (self._doubted or {}).get(name) != self.positions[name]:
            self._doubted = dict(self.positions)
            raise _UnconfirmedGapError
        if not self._accept_gap:
            raise InputError(f"{name} {gap.cause}; give --accept-gap to go on {gap.way_on}")
        note(f"warning: {name} {gap.cause}; going on {gap.way_on}")

    def _learn(self, chunk: Chunk) -> None:
        if chunk.messages:
            self._send(chunk, range(len(chunk.messages)), *self._read(chunk))
        elif chunk.end not in (None, self.positions.get(chunk.partition)):
            self._request(chunk, range(0), [])
        if chunk.messages and time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            learned = count(self.counts["learned"], "record")
            note(f"{learned} learned; {chunk.partition} is {chunk.lag}")

    def _read(self, chunk: Chunk) -> tuple[dict[int, Any], dict[int, str]]:
        """The samples and the faults, by their places in the chunk. It makes a new model."""
        from pocketron.cli.feeding import purpose_of, settings_for
        from pocketron.cli.reading import describe
        from pocketron.cli.reading.messages import Messages

        config = self._state["config"] if self._state else self._given
        table = self._table
        if table is None:
            purpose = purpose_of(config, self._state, id_column=self._id_column)
            table = Messages(self._source.name, self._reading, purpose, chunk.messages)
        batch, self._passed = table.read(chunk.messages)
        if len(batch) and self._table is None:  # only good records may settle how to read the rest
            try:
                if self._state:
                    check_settings(self._model, config, self._given)
            except ConflictError as error:  # a restart must go on, though the model was changed
                note(f"warning: {error.detail}")
            describe(table)
            self._table = table
        if len(batch) and self._state is None:
            if settings := settings_for(table, batch, self._given):
                self._client.create(self._model, **settings)
            self._state = {}
        samples, bad = dict(zip(batch.lines, batch.samples(), strict=True)), dict(batch.bad)
        for place in samples if self._takes_corrections else ():
            try:
                if table.is_correction(chunk.messages[place]):
                    samples[place]["correct"] = True
            except msgspec.ValidationError:
                bad[place] = (
                    "its 'correct' is not true or false; --ignore correct would leave it out"
                )
        return samples, bad

    def _send(
        self, chunk: Chunk, places: range, samples: dict[int, Any], bad: dict[int, str]
    ) -> None:
        """Learn up to the first bad record, or with `skip_bad` all that are good."""
        while places:
            first_bad = min((place for place in bad if place in places), default=places.stop)
            if first_bad == places.start and not self._skip_bad:
                error = InputError(f"{_locate(chunk, first_bad)}: {bad[first_bad]}")
                error.add_note("--skip-bad would count bad records and go on")
                raise error
            part = places if self._skip_bad else range(places.start, first_bad)
            good = [place for place in part if place in samples and place not in bad]
            try:
                self._request(chunk, part, [samples[place] for place in good], bad.keys() & part)
            except InputError as error:
                if isinstance(error, TooLargeError) and len(good) > 1:
                    self._send(chunk, part := part[: len(part) // 2], samples, bad)
                elif error.index is None and not isinstance(error, TooLargeError):
                    raise
                else:
                    bad[good[error.index or 0]] = error.reason
                    continue
            else:
                for place in sorted(bad.keys() & part):
                    self._count("skipped", f"skipped {_locate(chunk, place)}: {bad[place]}")
            places = range(part.stop, places.stop)

    def _request(
        self, chunk: Chunk, part: range, samples: list[Any], bad: Collection[int] = ()
    ) -> None:
        # With no model, a request would make one before its fields are known.
        if samples or not (self._state is None or self.is_held or (bad and not self._has_sent)):
            self._move(chunk, part, samples)
        for place in self._passed.keys() & part:
            self.counts[self._passed[place]] += 1

    def _move(self, chunk: Chunk, part: range, samples: list[Any]) -> None:
        name, is_last = chunk.partition, part.stop == len(chunk.messages)
        position = chunk.end if is_last and chunk.end else chunk.messages[part[-1]].position
        self._request_failed = True
        result = self._client.learn_from(
            self._model, samples, name, self.positions.get(name), position
        )
        self._away_since, self._request_failed = None, False
        self.positions[name] = position
        self.counts["learned"] += result.learned
        self._has_sent |= bool(samples)
        for kind, words in _ID_NOTES.items():
            for id_ in getattr(result, kind):
                self._count(kind, f"the id {quote(id_)} {words}")
        for warning in result.warnings:
            note(f"warning: {warning}")

    def _count(self, kind: str, remark: str) -> None:
        """Name the first few, and then the running total at each doubling."""
        total = self.counts[kind] = self.counts[kind] + 1
        if total <= NAMED:
            note(remark)
        elif total.bit_count() == 1:
            note(f"{remark} ({total:,} such so far)")


def _locate(chunk: Chunk, place: int) -> str:
    return f"{chunk.partition}, position {plain(chunk.messages[place].position)}"
