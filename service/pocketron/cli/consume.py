"""`pocketron consume`: follow a Redis Stream or a Kafka topic, and learn each record exactly once.

A request names the position that it follows and the one that it reaches, and the server takes it
only if the model stands at the first. So whatever goes wrong, it is safe to ask the model where it
stands and read on from there.
"""

import random
import time
import warnings
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pocketron.cli.options import (
    Json,
    Model,
    ModelOptions,
    ReadOptions,
    ServerOptions,
    SkipBad,
    pairs,
)
from pocketron.cli.terminal import INTERRUPTED, count, note, say, say_json
from pocketron.errors import (
    BusyError,
    InputError,
    InputWarning,
    MovedOnError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
    quote,
)
from pocketron.sources.contract import Chunk, Position, Source

if TYPE_CHECKING:
    from pocketron.cli.reading.messages import Messages
    from pocketron.client import Client

_REPORT_SECONDS = 10
_NAMED = 20  # bad records and unknown ids


def consume(
    model: Model,
    source: Annotated[
        str, Argument(metavar="SOURCE", help="redis://host:6379 or kafka://host:9092")
    ],
    reading: ReadOptions,
    settings: ModelOptions,
    server: ServerOptions,
    stream: Annotated[str | None, Option(metavar="NAME", help="The Redis Stream.")] = None,
    topic: Annotated[str | None, Option(metavar="NAME", help="The Kafka topic.")] = None,
    kafka_option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For librdkafka, such as for SASL.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="FIELD", help="The records are late labels for ids.")
    ] = None,
    until_end: Annotated[bool, Option("--until-end", help="Stop once it has caught up.")] = False,
    skip_bad: SkipBad = False,
    as_json: Json = False,
) -> None:
    """Teach a model from a Redis Stream or a Kafka topic, each record exactly once."""
    if reading.label is None:
        raise InputError("give --label, the field that holds each record's label")
    records = _open(source, stream, topic, kafka_option or [])
    interrupted = False
    with (
        server.connect() as client,
        warnings.catch_warnings(action="ignore", category=InputWarning),
    ):
        consumer = _Consumer(client, model, records, reading, settings.given(), id_column, skip_bad)
        try:
            consumer.run(until_end, server.retry_seconds)
        except KeyboardInterrupt:
            interrupted = True
    counts = {
        "learned": consumer.learned,
        "skipped": consumer.skipped,
        "unknown_ids": consumer.unknown,
    }
    if as_json:
        say_json({"model": model, **counts, "sources": consumer.positions})
    else:
        skipped = (
            f", and skipped {count(consumer.skipped, 'bad record')}" if consumer.skipped else ""
        )
        say(f"Learned {count(consumer.learned, 'record')}{skipped}.")
    if interrupted:
        raise Exit(INTERRUPTED)


def _open(url: str, stream: str | None, topic: str | None, kafka_options: list[str]) -> Source:
    if url.startswith("kafka://") and topic and not stream:
        from pocketron.sources.kafka import KafkaTopic

        options = pairs(kafka_options, str, "--kafka-option", "NAME=VALUE", split=str.split)
        return KafkaTopic(url, topic, options)
    if url.startswith(("redis://", "rediss://", "unix://")) and stream and not topic:
        from pocketron.sources.redis_stream import RedisStream

        return RedisStream(url, stream)
    raise InputError("give redis://HOST with --stream NAME, or kafka://HOST with --topic NAME")


class _Consumer:
    def __init__(
        self,
        client: "Client",
        model: str,
        source: Source,
        reading: ReadOptions,
        given: dict[str, Any],
        id_column: str | None,
        skip_bad: bool,
    ) -> None:
        self._client, self._model, self._source = client, model, source
        self._reading, self._given, self._id_column = reading, given, id_column
        self._skip_bad = skip_bad
        self._state: dict[str, Any] | None = None
        self._table: Messages | None = None
        self._reported_at = time.monotonic()
        self.positions: dict[str, Position] = {}
        self.learned = self.skipped = self.unknown = 0

    def run(self, until_end: bool, patience_seconds: float | None) -> None:
        """With no limit to its patience, it waits out any outage."""
        away_since = None
        while True:
            try:
                self._ask_position()
                for chunk in self._source.read(dict(self.positions), until_end, note):
                    self._learn(chunk)
                    away_since = None
            except MovedOnError:  # another consumer, or our own request whose reply was lost
                time.sleep(random.uniform(0, 0.5))
            except (UnavailableError, BusyError) as error:
                if away_since is None:
                    away_since = time.monotonic()
                    note(f"waiting: {error.detail}")
                if (
                    patience_seconds is not None
                    and time.monotonic() - away_since >= patience_seconds
                ):
                    raise
                time.sleep(1)
            else:
                return

    def _ask_position(self) -> None:
        try:
            self._state = self._client.state(self._model)
        except NotFoundError:
            self._state = None
        self.positions = self._state["sources"] if self._state else {}

    def _learn(self, chunk: Chunk) -> None:
        from pocketron.cli.feeding import purpose_of, settings_for
        from pocketron.cli.reading import describe
        from pocketron.cli.reading.messages import Messages

        if self._table is None:
            config = self._state["config"] if self._state else self._given
            purpose = purpose_of(config, self._state, id_column=self._id_column)
            describe(table := Messages(self._source.name, self._reading, purpose, chunk.messages))
            self._table = table
        batch = self._table.read(chunk.messages)
        if self._state is None:
            if settings := settings_for(self._table, batch, self._given):
                self._client.create(self._model, **settings)
            self._state = {}
        samples = dict(zip(batch.lines, batch.samples(), strict=True))
        self._send(chunk, range(len(chunk.messages)), samples, dict(batch.bad))
        if time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            note(f"{count(self.learned, 'record')} learned; {chunk.partition} is {chunk.lag}")

    def _send(
        self, chunk: Chunk, places: range, samples: dict[int, Any], bad: dict[int, str]
    ) -> None:
        """Learn up to the first bad record, or with `skip_bad` all that are good."""
        while places:
            first_bad = min((place for place in bad if place in places), default=places.stop)
            if first_bad == places.start and not self._skip_bad:
                error = InputError(f"{self._locate(chunk, first_bad)}: {bad[first_bad]}")
                error.add_note("--skip-bad would count bad records and go on")
                raise error
            part = places if self._skip_bad else range(places.start, first_bad)
            good = [place for place in part if place not in bad]
            try:
                self._request(chunk, part, [samples[place] for place in good])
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
                    self.skipped += 1
                    if self.skipped <= _NAMED:
                        note(f"skipped {self._locate(chunk, place)}: {bad[place]}")
            places = range(part.stop, places.stop)

    def _request(self, chunk: Chunk, part: range, samples: list[Any]) -> None:
        name, position = chunk.partition, chunk.messages[part[-1]].position
        result = self._client.learn_from(
            self._model, samples, name, self.positions.get(name), position
        )
        self.positions[name] = position
        self.learned += result.learned
        for id_ in result.unknown_ids[: max(_NAMED - self.unknown, 0)]:
            note(f"the id {quote(id_)} is unknown or has expired")
        self.unknown += len(result.unknown_ids)
        for warning in result.warnings:
            note(f"warning: {warning}")

    def _locate(self, chunk: Chunk, place: int) -> str:
        return f"{chunk.partition}, position {chunk.messages[place].position}"
