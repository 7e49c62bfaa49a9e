"""A Kafka topic whose values are JSON. The model keeps the offsets, so no group does.

A partition is read from the last record learned: another record at its offset means another topic.
Offsets that compaction or a transaction left empty are no loss; only a later start of the log is.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, suppress
from itertools import count
from typing import Any, NamedTuple, Self

from pocketron.errors import InputError, PocketronError, UnavailableError, quote
from pocketron.sources.contract import RECORDS_AT_ONCE, Chunk, Gap, Message, Position, checksum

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
_NO_LEADER = -1
_REGISTRY_HEADER_BYTES = 5  # a zero, and the schema's id
_BROKEN_OFF = "transport failure", "timed out", "disconnected", "reset by peer"


class _Place(NamedTuple):
    """A position: the last offset passed, and the last record up to it."""

    offset: int
    record: int  # its offset
    checksum: str = "none"  # empty if it is not known

    @classmethod
    def parse(cls, position: Position) -> Self:
        offset, record, checksum, *_ = *str(position).split("/"), "", ""
        return cls(int(offset), int(record or offset), checksum)

    def __str__(self) -> str:
        return "/".join(map(str, self))


class KafkaTopic:
    def __init__(self, url: str, topic: str, options: Mapping[str, str]) -> None:
        self.name = f"kafka:{topic}"
        self._topic = topic
        self._reported: deque[Any] = deque(maxlen=100)  # errors that no call raises
        self._options: dict[str, Any] = {
            "bootstrap.servers": url.removeprefix("kafka://").rstrip("/"),
            "group.id": "pocketron",
            "log_level": 2,
            **options,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "error_cb": self._reported.append,
        }

    def read(
        self, after: Mapping[str, Position], until_end: bool, on_gap: Callable[[Gap], None]
    ) -> Generator[Chunk, None, None]:
        places = {
            int(number): _Place.parse(position)
            for name, position in after.items()
            if (number := name.removeprefix(f"{self.name}:")) != name and number.isdecimal()
        }
        finished = False
        while not finished:
            self._reported.clear()
            try:
                consumer = Consumer(self._options)
            except KafkaException as error:
                reason = error.args[0].str()
                raise InputError(f"a Kafka option cannot be used: {reason}") from None
            with closing(consumer):
                try:
                    leaders = yield from self._start(consumer, places, on_gap)
                    finished = yield from self._follow(consumer, leaders, places, until_end, on_gap)
                except KafkaException as error:
                    self._stop_if_refused(consumer, error.args[0])
                    causes = [e for e in self._reported if e.code() != KafkaError._ALL_BROKERS_DOWN]
                    cause = causes[-1] if causes else error.args[0]
                    raise UnavailableError(f"the source is away ({cause.str()})") from None

    def _start(
        self, consumer: Any, places: dict[int, _Place], on_gap: Callable[[Gap], None]
    ) -> Generator[Chunk, None, dict[int, int]]:
        """Check each position against its partition's bounds, and start those within reach."""
        with suppress(KafkaException):  # a refused login shows only as a call that times out
            consumer.list_topics(self._topic, 1)
        self._stop_if_refused(consumer)
        leaders = self._partitions(consumer)
        outages = self._outages(consumer, leaders, leaders.keys())
        for number, cause in outages.items():
            yield self._out_of_reach(number, cause)
        starts = {number: OFFSET_BEGINNING for number in leaders if number not in outages}
        for number in sorted(places.keys() - outages.keys()):
            at = places[number]
            first = end = 0
            if number in leaders:
                partition = TopicPartition(self._topic, number)
                first, end = consumer.get_watermark_offsets(partition, _PATIENCE_SECONDS)
            if not first - 1 <= at.offset < end:
                cause = "was made anew or cut back" if leaders else "was deleted"
                if (lost := first - 1 - at.offset) > 0:
                    cause = f"was trimmed past the model's position, {at.offset}: {lost:,} lost"
                on_gap(Gap(f"{self.name}:{number}", cause))
                places[number] = at = _Place(first - 1, first - 1)
                yield Chunk(f"{self.name}:{number}", [], str(at))
            if number in leaders:
                starts[number] = max(first, at.record)
        if not leaders:
            absent = UnavailableError if places else InputError
            raise absent(f"there is no topic {quote(self._topic)}")
        consumer.assign([TopicPartition(self._topic, *start) for start in starts.items()])
        return leaders

    def _follow(
        self,
        consumer: Any,
        leaders: dict[int, int],
        places: dict[int, _Place],
        until_end: bool,
        on_gap: Callable[[Gap], None],
    ) -> Generator[Chunk, None, bool]:
        """False if the positions must be checked again: the topic changed, or a part is away."""
        assigned = {partition.partition for partition in consumer.assignment()}
        unfinished, is_whole = set(assigned), len(assigned) == len(leaders)
        quiet_polls = 0
        for polls in count(1):
            if self._reported or polls % _POLLS_A_LOOK == 0:
                self._stop_if_refused(None)
                self._reported.clear()
                now = self._partitions(consumer)
                if now.keys() != leaders.keys() or self._outages(consumer, now, assigned):
                    return False
            found: defaultdict[int, list[Message]] = defaultdict(list)
            moved = dict(places)
            messages = consumer.consume(RECORDS_AT_ONCE, _WAIT_SECONDS)
            quiet_polls = 0 if messages else quiet_polls + 1
            if quiet_polls * _WAIT_SECONDS >= _PATIENCE_SECONDS:
                for number in sorted(unfinished):
                    yield self._out_of_reach(number, "its broker sends nothing")
            for message in messages:
                number, offset, error = message.partition(), message.offset(), message.error()
                at = moved.get(number)
                if not error:
                    parts = message.timestamp()[1], message.key(), message.value()
                    place = _Place(offset, offset, checksum(*parts))
                    if at is None or offset > at.offset:
                        moved[number] = place
                        found[number].append(_message(str(place), message.value()))
                    elif offset == at.record and at.checksum in ("", place.checksum):
                        moved[number] = at._replace(checksum=place.checksum)
                    else:
                        on_gap(Gap(f"{self.name}:{number}", "was made anew or cut back"))
                        first, _ = consumer.get_watermark_offsets(
                            TopicPartition(self._topic, number), _PATIENCE_SECONDS
                        )
                        places[number] = _Place(first - 1, first - 1)
                        yield Chunk(f"{self.name}:{number}", [], str(places[number]))
                        return False
                elif error.code() == KafkaError._PARTITION_EOF:
                    # Past any markers of transactions, whose trimming would look like a loss.
                    at = at or _Place(offset - 1, offset - 1)
                    moved[number] = at._replace(offset=max(at.offset, offset - 1))
                    unfinished.discard(number)
                elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                    return False
                else:
                    raise KafkaException(error)
            places.update(moved)
            for number in [*found, *sorted(assigned - unfinished - found.keys())]:
                partition, at = TopicPartition(self._topic, number), places[number]
                _, end = consumer.get_watermark_offsets(partition, cached=True)
                lag = f"{max(end - 1 - at.offset, 0):,} behind"
                yield Chunk(f"{self.name}:{number}", found.get(number, []), str(at), lag)
            if not is_whole and polls * _WAIT_SECONDS >= _PATIENCE_SECONDS:
                return False
            if until_end and is_whole and not unfinished:
                break
        return True

    def _outages(
        self, consumer: Any, leaders: Mapping[int, int], numbers: Iterable[int]
    ) -> dict[int, str]:
        """librdkafka would try a partition's broker for ever, so ask each broker a question."""
        outages, answers = {}, {_NO_LEADER: "it has no leader"}
        for number in numbers:
            if (leader := leaders[number]) not in answers:
                try:
                    partition = TopicPartition(self._topic, number)
                    consumer.get_watermark_offsets(partition, _PATIENCE_SECONDS)
                    answers[leader] = ""
                except KafkaException as error:
                    self._stop_if_refused(None, error.args[0])
                    answers[leader] = f"broker {leader}: {error.args[0].str()}"
            if answers[leader]:
                outages[number] = answers[leader]
        return outages

    def _out_of_reach(self, number: int, cause: str) -> Chunk:
        name = f"{self.name}:{number}"
        return Chunk(name, [], None, outage=f"the partition {name} is out of reach ({cause})")

    def _partitions(self, consumer: Any) -> dict[int, int]:
        """Their numbers, each with the broker that leads it. None if there is no such topic."""
        topic = consumer.list_topics(self._topic, _PATIENCE_SECONDS).topics[self._topic]
        if not topic.error:
            return {number: about.leader for number, about in sorted(topic.partitions.items())}
        if topic.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return {}
        if topic.error.code() == KafkaError.LEADER_NOT_AVAILABLE:
            raise KafkaException(topic.error)
        raise InputError(f"the topic {quote(self._topic)} cannot be read: {topic.error.str()}")

    def _stop_if_refused(self, consumer: Any, *errors: Any) -> None:
        """Raise for what waiting will not mend. Polling a `consumer` may drop a record."""
        if consumer is not None and (message := consumer.poll(0)) is not None and message.error():
            errors += (message.error(),)
        for error in (*errors, *self._reported):
            code, text = error.code(), error.str()
            if code == KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise InputError(
                    f"Kafka forbids the group {quote(self._options['group.id'])}; give "
                    "--kafka-option group.id=NAME with one that this user may describe"
                )
            if code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise InputError(f"Kafka forbids this user to read the topic {quote(self._topic)}")
            is_login = code in (KafkaError._AUTHENTICATION, KafkaError._SSL)
            if is_login and not any(words in text.lower() for words in _BROKEN_OFF):
                raise InputError(
                    f"the login to Kafka failed ({text}); check security.protocol and the "
                    "sasl.* or ssl.* values of --kafka-option"
                )


def _message(position: Position, value: bytes | None) -> Message:
    if value is None:
        return Message(position, b"", is_tombstone=True)
    if value.startswith(b"\0"):
        value = value[_REGISTRY_HEADER_BYTES:]
        if not value.lstrip().startswith(b"{"):
            fault = "it is not JSON; the Schema Registry's Avro and Protobuf cannot be read"
            return Message(position, value, fault=fault)
    return Message(position, value)
