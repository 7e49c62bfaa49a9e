"""A Kafka topic whose values are JSON. The model keeps the offsets, so no group does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Any

from pocketron.errors import InputError, PocketronError, UnavailableError, quote
from pocketron.sources.contract import RECORDS_AT_ONCE, Chunk, Message, Position

try:
    from confluent_kafka import (
        OFFSET_BEGINNING,
        Consumer,
        KafkaError,
        KafkaException,
        TopicPartition,
    )
except ImportError:
    raise PocketronError("Kafka needs an extra: pip install 'pocketron[kafka]'") from None

_PATIENCE_SECONDS = 10
_WAIT_SECONDS = 0.2
_POLLS_A_LOOK = 150  # from one look for new partitions, and for the brokers, to the next


class KafkaTopic:
    def __init__(self, url: str, topic: str, options: Mapping[str, str]) -> None:
        self.name = f"kafka:{topic}"
        self._topic = topic
        self._options: dict[str, Any] = {
            "bootstrap.servers": url.removeprefix("kafka://").rstrip("/"),
            "group.id": "pocketron",
            "log_level": 2,
            **options,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
        }

    def read(
        self, after: Mapping[str, Position], until_end: bool, tell: Callable[[str], None]
    ) -> Iterator[Chunk]:
        try:
            consumer = Consumer(self._options)
        except KafkaException as error:
            raise InputError(f"a Kafka option cannot be used: {error.args[0].str()}") from None
        with closing(consumer):
            try:
                yield from self._read(consumer, after, until_end, tell)
            except KafkaException as error:
                raise UnavailableError(f"the source is away ({error.args[0].str()})") from None

    def _read(
        self,
        consumer: Any,
        after: Mapping[str, Position],
        until_end: bool,
        tell: Callable[[str], None],
    ) -> Iterator[Chunk]:
        numbers = self._partitions(consumer)
        consumer.assign([self._start(consumer, number, after, tell) for number in numbers])
        unfinished, polls = set(numbers), 0
        while unfinished or not until_end:
            polls += 1
            if polls % _POLLS_A_LOOK == 0 and self._partitions(consumer) != numbers:
                raise UnavailableError("the topic has new partitions")
            found: defaultdict[int, list[Message]] = defaultdict(list)
            for message in consumer.consume(RECORDS_AT_ONCE, _WAIT_SECONDS):
                if not (error := message.error()):
                    found[message.partition()].append(
                        Message(message.offset(), message.value() or b"")
                    )
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(message.partition())
                else:
                    raise KafkaException(error)
            for number, messages in found.items():
                _, end = consumer.get_watermark_offsets(
                    TopicPartition(self._topic, number), cached=True
                )
                left = max(end - 1 - int(messages[-1].position), 0)
                yield Chunk(f"{self.name}:{number}", messages, f"{left:,} behind")

    def _partitions(self, consumer: Any) -> list[int]:
        topic = consumer.list_topics(self._topic, _PATIENCE_SECONDS).topics[self._topic]
        if topic.error and topic.error.code() == KafkaError.LEADER_NOT_AVAILABLE:
            raise KafkaException(topic.error)
        if topic.error:
            raise InputError(f"the topic {quote(self._topic)} cannot be read: {topic.error.str()}")
        return sorted(topic.partitions)

    def _start(
        self, consumer: Any, number: int, after: Mapping[str, Position], tell: Callable[[str], None]
    ) -> Any:
        name = f"{self.name}:{number}"
        if name not in after:
            return TopicPartition(self._topic, number, OFFSET_BEGINNING)
        partition, wanted = TopicPartition(self._topic, number), int(after[name]) + 1
        first, end = consumer.get_watermark_offsets(partition, _PATIENCE_SECONDS)
        if wanted > end:
            raise InputError(
                f"{name} ends at offset {end}, before the model's position, {wanted - 1}; "
                "if the topic was made anew, give it another name"
            )
        if first > wanted:
            tell(f"{name} was trimmed past the model's position; {first - wanted:,} are lost")
        return TopicPartition(self._topic, number, max(first, wanted))
