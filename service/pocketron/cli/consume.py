"""`pocketron consume`: follow a Redis Stream or a Kafka topic, and learn each record once."""

import warnings
from typing import Annotated

from typer import Argument, Exit, Option

from pocketron.cli.consumer import NAMED, Consumer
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
from pocketron.errors import InputError, InputWarning
from pocketron.sources.contract import Source

_SUMMARY = {
    "tombstones": ("Passed over {}.", "tombstone"),
    "deletes": ("Passed over {}.", "delete"),
    "unlabelled": ("Passed over {} with no label yet.", "row"),
    "corrected_ids": ("Corrected {}.", "label"),
    "conflicting_ids": ("Left out {} for ids that already had another.", "label"),
    "unknown_ids": ("Left out {} for unknown or expired ids.", "label"),
}


def consume(
    model: Model,
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="kafka://host:9092, or a Redis address as for the store."),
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
    accept_gap: Annotated[
        bool, Option("--accept-gap", help="Go on if records were lost or the source was made anew.")
    ] = False,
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
        consumer = Consumer(
            client, model, records, reading, settings.given(), id_column, skip_bad, accept_gap
        )
        try:
            consumer.run(until_end, server.retry_seconds)
        except KeyboardInterrupt:
            interrupted = True
    counts = consumer.counts
    if consumer.is_held:
        held = (
            f"no record was good, so the model stays before {count(counts['skipped'], 'bad one')}"
        )
        if counts["skipped"] > NAMED and not interrupted:
            raise InputError(f"{held}; check --label and the other flags")
        note(f"warning: {held}")
    if as_json:
        say_json({"model": model, **counts, "sources": consumer.positions})
    else:
        skipped = f", and skipped {count(counts['skipped'], 'bad record')}"
        say(f"Learned {count(counts['learned'], 'record')}{skipped if counts['skipped'] else ''}.")
        for name, (sentence, noun) in _SUMMARY.items():
            if counts[name]:
                say(sentence.format(count(counts[name], noun)))
    if interrupted:
        raise Exit(INTERRUPTED)


def _open(url: str, stream: str | None, topic: str | None, kafka_options: list[str]) -> Source:
    if url.startswith("kafka://") and topic and not stream:
        from pocketron.sources.kafka import KafkaTopic

        options = pairs(kafka_options, str, "--kafka-option", "NAME=VALUE", split=str.split)
        return KafkaTopic(url, topic, options)
    if stream and not topic:
        from pocketron.sources.redis_stream import RedisStream
        from pocketron.store.redis.address import SCHEMES

        if url.partition("://")[0] in SCHEMES:
            return RedisStream(url, stream)
    raise InputError("give redis://HOST with --stream NAME, or kafka://HOST with --topic NAME")
