"""From the bytes of a request to samples, with every check that needs no model."""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from pocketron import limits
from pocketron.api.plain_batches import read_plain_batch
from pocketron.api.repeated_keys import refuse_repeated_keys
from pocketron.errors import InputError, MalformedError, TooLargeError, quote
from pocketron.learning.batch import Batch, Matrix, factorize, read_weights
from pocketron.learning.features.values import too_deep
from pocketron.learning.labels import check_name, read_label
from pocketron.learning.policies.choosing import check_options
from pocketron.runtime.feedback.choosing import Visit
from pocketron.runtime.feedback.ingest import Samples

Result = TypeVar("Result")


# Values are left untyped here, so that our own checks can name the cure. schemas.py has the types.
# Every default is None, by which repeated_keys.py counts the keys that were given.
class _Sample(Struct, forbid_unknown_fields=True, gc=False):
    x: Any = None
    y: Any = None
    w: Any = None
    id: Any = None
    correct: Any = None


class _Question(Struct, forbid_unknown_fields=True, gc=False):
    x: Any = None
    id: Any = None


class _Visit(_Question, gc=False):
    options: Any = None


_decode_samples = msgspec.json.Decoder(_Sample | list[_Sample]).decode
_decode_sample_lines = msgspec.json.Decoder(_Sample).decode_lines
_decode_questions = msgspec.json.Decoder(_Question | list[_Question]).decode
_decode_question_lines = msgspec.json.Decoder(_Question).decode_lines
_decode_visits = msgspec.json.Decoder(_Visit | list[_Visit]).decode
_decode_visit_lines = msgspec.json.Decoder(_Visit).decode_lines
_decode_lines = msgspec.json.Decoder().decode_lines
_LEAST_PLAIN_BYTES = 8192  # a matrix takes a while to set up
_CONTAINERS = frozenset({dict, list})
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


class Questions(NamedTuple):
    xs: list[Any]
    ids: dict[int, str | int]
    lone: bool


def read_samples(body: bytes, ndjson: bool, may_be_empty: bool = False) -> Samples:
    is_batch = len(body) > _LEAST_PLAIN_BYTES and (ndjson or body.startswith(b"["))
    if is_batch and (batch := read_plain_batch(body, ndjson)):
        return Samples(batch, {}, lone=False)
    samples, lone = _decode_items(body, _decode_sample_lines if ndjson else _decode_samples)
    return _checked(samples, lone, may_be_empty)


def read_arrow(body: bytes, label: str | None, may_be_empty: bool) -> Samples:
    from pocketron.api.arrow import read_table  # a worker that gets none is spared Arrow's memory

    if label is None:
        raise InputError("an Arrow body needs ?label=, the column that holds the labels")
    batch = read_table(body, label)
    for name in batch.xs.names if isinstance(batch.xs, Matrix) else ():
        check_name(name, "the field name")  # or it would be read again with each row
    return Samples(batch, {}, False) if batch.labels else _checked([], False, may_be_empty)


def read_flat_records(body: bytes, ndjson: bool, label: str, may_be_empty: bool) -> Samples:
    records, lone = _decode_items(body, _decode_lines if ndjson else msgspec.json.decode)
    for row, record in enumerate(records):
        if not isinstance(record, dict) or record.get(label) is None:
            raise InputError(f"the record has no label {quote(label)}; send objects that do", row)
    return _checked([_Sample(record, record.pop(label)) for record in records], lone, may_be_empty)


def _checked(samples: list[_Sample], lone: bool, may_be_empty: bool) -> Samples:
    if not (samples or may_be_empty):
        raise InputError('the body holds no sample; send {"x": {...}, "y": ...}')
    ids = _read_ids(samples)
    for row in ids:
        if samples[row].x is not None:
            raise InputError("it has both 'x' and 'id'; a late label has only 'id' and 'y'", row)
        samples[row].x = {}
    xs = [sample.x for sample in samples]
    _check_shapes(xs)
    correcting = {row for row, sample in enumerate(samples) if sample.correct is not None}
    for row in correcting:
        if row not in ids or type(samples[row].correct) is not bool:
            raise InputError("'correct' is true or false, and goes with a late label's 'id'", row)
    batch = Batch(xs, _read_labels(samples), _read_weights(samples))
    return Samples(batch, ids, lone, {row for row in correcting if samples[row].correct})


def read_questions(body: bytes, ndjson: bool) -> Questions:
    questions, lone = _decode_items(body, _decode_question_lines if ndjson else _decode_questions)
    xs = [question.x for question in questions]
    _check_shapes(xs)
    return Questions(xs, _read_ids(questions), lone)


def read_visits(body: bytes, ndjson: bool) -> tuple[list[Visit], bool]:
    items, lone = _decode_items(body, _decode_visit_lines if ndjson else _decode_visits)
    ids, visits, options = _read_ids(items), [], 0
    for row, item in enumerate(items):
        try:
            if row not in ids:
                raise InputError("the 'id' is missing; give one, by which the label can come later")
            visits.append(Visit(ids[row], {} if item.x is None else item.x, item.options))
            check_options(*visits[-1][1:])
            _check_shapes([visits[-1].x, *item.options])
        except InputError as error:
            raise error.at(None if lone else row) from None
        if (options := options + len(item.options)) > 4 * limits.REQUEST_SAMPLES:
            most = 4 * limits.REQUEST_SAMPLES
            raise TooLargeError(f"the body is over the limit of {most:,} options; send it in parts")
    return visits, lone


def read_query_sample(pairs: list[tuple[str, str]]) -> Any:
    """The `x` of a query string. A field given twice is a list."""
    whole: list[str] = []
    fields: dict[str, Any] = {}
    for name, text in pairs:
        if name == "x":
            whole.append(text)
        elif not name.startswith("x."):
            continue
        elif (earlier := fields.get(name[2:])) is None:
            fields[name[2:]] = text
        elif isinstance(earlier, list):
            earlier.append(text)
        else:
            fields[name[2:]] = [earlier, text]
    if len(whole) + bool(fields) != 1:
        raise InputError("give the sample once: as ?x={JSON}, or as ?x.age=39&x.city=Oslo")
    return decode(whole[0].encode(), msgspec.json.decode, "'x'") if whole else fields


def read_object(body: bytes) -> dict[str, Any]:
    given = decode(body, msgspec.json.decode) if body.strip() else {}
    if not isinstance(given, dict):
        raise InputError("the body must be a JSON object of settings")
    return given


def read_as(kind: type[Result], body: bytes, form: str) -> Result:
    """A small object, of which `form` shows how to write it."""
    try:
        return msgspec.convert(decode(body, msgspec.json.decode) if body.strip() else {}, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"give {form}: {error}"[:300]) from None


def decode(data: bytes, decoder: Callable[[bytes], Result], what: str = "the body") -> Result:
    if len(data) > limits.REQUEST_CONTAINERS and _has_too_many_containers(data):
        raise TooLargeError(
            f"the body is over the limit of {limits.REQUEST_SAMPLES:,} samples, or of "
            f"{limits.REQUEST_CONTAINERS:,} objects and arrays; send it in parts"
        )
    try:
        decoded = decoder(data.removeprefix(b"\xef\xbb\xbf"))
    except msgspec.ValidationError as error:
        raise _invalid(str(error)) from None
    except msgspec.DecodeError as error:
        raise _malformed(what, data, str(error)) from None
    except UnicodeDecodeError:
        raise MalformedError(f"{what} is not UTF-8") from None
    except RecursionError:
        raise too_deep() from None
    refuse_repeated_keys(data, decoded)
    return decoded


def _has_too_many_containers(data: bytes) -> bool:
    def too_many(text: bytes) -> bool:
        return text.count(b"{") + text.count(b"[") > limits.REQUEST_CONTAINERS

    if not too_many(data):
        return False
    # Brackets within strings do not count, unless the strings are too many to look through.
    return data.count(b'"') > 2 * limits.REQUEST_CONTAINERS or too_many(_STRING.sub(b"", data))


def _invalid(message: str) -> InputError:
    complaint, _, path = message.rpartition(" - at `$")
    complaint = complaint or message
    row = re.match(r"\[(\d+)\]", path)
    if "unknown field" in complaint:
        key = complaint.partition("`")[2][:-1]
        reason = (
            f"unknown key {quote(key)}; features go inside 'x', beside which learn takes 'y' and "
            "'w' and predict takes 'id'"
        )
    elif "out of range" in complaint:
        reason = "a number is over the limit of 1e30 in size"
    else:
        reason = f'{complaint[:100].lower()}; send {{"x": ...}}, or an array of those'
    return InputError(reason, int(row[1]) if row else None)


def _malformed(what: str, data: bytes, message: str) -> MalformedError:
    reason, cure = message.removeprefix("JSON is malformed: "), ""
    if place := re.search(r"\(byte (\d+)\)", reason):
        offset = int(place[1])
        line = data.count(b"\n", 0, offset) + 1
        reason += f" on line {line}"
        near = data[max(offset - 200, 0) : offset + 9]
        if odd := re.search(rb'(?:"([^"]*)"\s*:\s*)?(NaN|-?Infinity).{0,8}\Z', near, re.DOTALL):
            field = f"field {quote(odd[1].decode(errors='replace'))}" if odd[1] else "a value"
            cure = f"; {field} is {odd[2].decode()}, which JSON lacks: send null or a number"
        elif "trailing characters" in reason:
            cure = "; for one sample a line, send Content-Type: application/x-ndjson"
    return MalformedError(f"{what} is not valid JSON: {reason if data else 'it is empty'}{cure}")


def _decode_items(body: bytes, decoder: Callable[[bytes], Any]) -> tuple[list[Any], bool]:
    items = decode(body, decoder)
    if not isinstance(items, list):
        return [items], True
    if len(items) > limits.REQUEST_SAMPLES:
        raise TooLargeError(
            f"the body is over the limit of {limits.REQUEST_SAMPLES:,} samples; send it in parts"
        )
    return items, False


def _check_shapes(xs: list[Any]) -> None:
    """Nothing may reach the log that a worker could fail to read back."""
    values = chain.from_iterable(map(dict.values, xs))
    if {*map(type, xs)} == {dict} and _CONTAINERS.isdisjoint(map(type, values)):
        return  # the usual case, with no Python step for each sample
    for row, x in enumerate(xs):
        if type(x) not in _CONTAINERS:
            found = "missing" if x is None else quote(x)
            raise InputError(f"'x' is {found}; give an object or a list of features", row)
        if _deeper_than(x, limits.NESTING):
            raise too_deep().at(row)


def _deeper_than(container: Any, levels: int) -> bool:
    values = container.values() if type(container) is dict else container
    if _CONTAINERS.isdisjoint(map(type, values)):
        return False
    inner = (value for value in values if type(value) in _CONTAINERS)
    return levels == 1 or any(_deeper_than(value, levels - 1) for value in inner)


def _read_ids(items: list[Any]) -> dict[int, str | int]:
    ids = {row: item.id for row, item in enumerate(items) if item.id is not None}
    for row, given in ids.items():
        try:
            if type(given) not in (str, int) or given == "":
                raise InputError(f"the 'id' is {quote(given)}; give a string or an integer")
            check_name(str(given), "the id")
        except InputError as error:
            raise error.at(row) from None
    return ids


def _read_labels(samples: list[_Sample]) -> list[Any]:
    if len(samples) == 1:
        try:
            return [read_label(samples[0].y)]
        except InputError as error:
            raise error.at(0) from None
    distinct, codes = factorize([sample.y for sample in samples], most=len(samples))
    return [distinct[code][1] for code in codes.tolist()]


def _read_weights(samples: list[_Sample]) -> list[float] | None:
    given = [sample.w for sample in samples]
    if given.count(None) == len(given):
        return None
    return list(read_weights([1.0 if weight is None else weight for weight in given]).tolist())
