"""A model's whole state as one document: JSON for exports, MessagePack for snapshots.

The two differ only in how a column of numbers is written: as a list, or as little-endian bytes.
document.py defines the document; a change to it needs a new version, and a step in old.py.
"""

import copyreg
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from pocketron.errors import InputError, MalformedError, quote
from pocketron.learning.model import Model
from pocketron.learning.packing import Bytes, pack
from pocketron.learning.saving import old
from pocketron.learning.saving.document import Document, from_document, to_document

__all__ = ["Document", "old"]

Receipts = dict[str, bytes]

_POWERS = np.array([float(10**it) for it in range(23)])  # those that doubles hold exactly


class VersionError(InputError):
    """A document has a version that this release does not read."""


def to_json(model: Model, receipts: Receipts | None = None) -> bytes:
    return msgspec.json.encode(to_document(model, _as_list, receipts))


def _as_list(array: NDArray[Any]) -> Any:
    """Single precision gets only the decimals that it needs, which are half of a double's."""
    if array.dtype == np.float32:
        decimals = np.ceil((25 - np.frexp(array)[1]) * math.log10(2)).astype(int)
        scale = _POWERS[decimals.clip(0, len(_POWERS) - 1)]
        array = np.where(decimals < len(_POWERS), np.rint(array * scale) / scale, array)
    return array.ravel().tolist()


def to_binary(model: Model, receipts: Receipts | None = None) -> bytes:
    def little_endian(array: NDArray[Any]) -> memoryview:
        copy = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return copy.reshape(-1).view(np.uint8).data

    return pack(asdict(to_document(model, little_endian, receipts)))


def from_json(data: bytes | str) -> tuple[Model, Receipts]:
    model, receipts = _load(data, msgspec.json.decode)
    if None not in model.labels.known:  # a threshold may have been written into it by hand
        try:
            model.check_sides(model.labels)
        except InputError as error:
            raise InputError(f"the export is inconsistent: {error}") from None
    return model, receipts


def from_binary(data: Bytes) -> tuple[Model, Receipts]:
    views: Receipts = {}
    model, receipts = _load(data, partial(_unpack, views))
    return model, receipts | views


def model_from_binary(data: Bytes) -> Model:
    """Users' pickles name this function, so it must keep its name and place."""
    return from_binary(data)[0]


def version_of(data: Bytes) -> int:
    """Refuses one that is newer than this release."""
    head = msgspec.msgpack.decode(data, type=dict[str, msgspec.Raw])
    return _known_version(msgspec.msgpack.decode(head.get("version", b"\xc0")))


def _unpack(views: Receipts, data: Bytes) -> dict[str, Any]:
    """The arrays stay where they are, as views. So do entities' histories, which go in `views`."""
    decode = msgspec.msgpack.decode
    kinds = {"arrays": dict[str, dict[str, memoryview]], "receipts": dict[str, memoryview]}
    plain: dict[str, Any] = {
        name: decode(part, type=kinds.get(name, Any))
        for name, part in decode(data, type=dict[str, msgspec.Raw]).items()
    }
    if "histories" in plain.get("receipts", ()):
        views["histories"] = plain["receipts"].pop("histories")
    return plain


def _load(data: Any, decode: Callable[[Any], Any]) -> tuple[Model, Receipts]:
    try:
        plain = decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedError(f"the export is truncated or malformed: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != "pocketron-model":
        raise InputError("this is not an export: its 'format' is not 'pocketron-model'")
    version = _known_version(plain.get("version"))
    try:
        old.migrate(plain)
        document = msgspec.convert(plain, Document)
        return from_document(document, whole=version == old.latest_version()), document.receipts
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"the export is inconsistent: {str(error)[:300]}") from None


def _known_version(version: object) -> int:
    if type(version) is not int or not 1 <= version <= old.latest_version():
        raise VersionError(
            f"the export has format version {quote(version)}, and this release reads up to "
            f"{old.latest_version()}; import it with the release that wrote it, or a newer one"
        )
    return version


def _pickled(model: Model) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
    with model.lock:
        return model_from_binary, (to_binary(model),)


# A pickle or a deep copy holds the document too, so it opens in later releases.
copyreg.pickle(Model, _pickled)
