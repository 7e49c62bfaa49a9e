"""The bounded table of histories, by the hashes of their values."""

import numpy as np

from pocketron.learning.columns import COUNT, SIZE, Array
from pocketron.learning.packing import Bytes
from pocketron.learning.saving.columns import require

NUMBERS = 8
PAIR = 2**32  # added to the `field` of a pair of values, whose key is their keys' exclusive or

# `hour` and `day` count events, each fading from its own time until `last`. `usual` has the means
# of its numbers' asinh, and NaN before the first. `serial` is the clock at its first event.
_EVENTS = (
    [(name, "<i8") for name in ("key", "field", "seen_at")]
    + [(name, "<f8") for name in ("count", "first", "last", "hour", "day")]
    + [("usual", "<f4", NUMBERS)]
)
# `positives` and `labels` are sums for each memory, faded up to the event numbered `newest`.
LABELS = np.dtype(
    [(name, "<i8") for name in ("serial", "last_label")]
    + [(name, "<f8") for name in ("newest", "positive_at")]
    + [(name, "<f4", 4) for name in ("positives", "labels")]
)
_LABEL_NAMES = list(LABELS.names or ())
ROW = np.dtype(_EVENTS + LABELS.descr)
UNLABELLED_ROW_BYTES = ROW.itemsize - LABELS.itemsize
_BOUNDS: dict[str, tuple[float, float]] = dict.fromkeys(
    ("field", "seen_at", "count", "hour", "day", "serial", "newest"), COUNT
)
_BOUNDS |= dict.fromkeys(("positives", "labels", "last_label"), COUNT)
_BOUNDS |= {"first": SIZE, "last": SIZE, "positive_at": SIZE, "usual": (-100, 100)}


class Histories:
    """Rows are in the order that their values came, so equal histories are equal bytes."""

    def __init__(self, room: int = 0) -> None:
        self.clock = 0  # events so far
        self.positives = self.labels = 0.0  # of all samples, fading slowly
        self.size = 0
        self._allocate(room)

    @property
    def held(self) -> Array:
        return self.rows[: self.size]

    def load(self, data: Bytes, row_bytes: int) -> None:
        require(row_bytes in (ROW.itemsize, UNLABELLED_ROW_BYTES), "their rows have an odd size")
        require(len(data) % row_bytes == 0, "they are cut short")
        self._allocate(len(data) // row_bytes)
        stored = np.frombuffer(data, np.uint8).reshape(-1, row_bytes)
        self.rows.view(np.uint8).reshape(-1, ROW.itemsize)[:, :row_bytes] = stored
        if row_bytes == UNLABELLED_ROW_BYTES:
            self.rows["serial"] = self.rows["seen_at"]
        self._index_rows(len(stored))
        check_bounds(self.rows)

    def saved_labels(self) -> Array:
        """With no keys, so that they say nothing of a value that is forgotten later."""
        rows = self.held[self.held["newest"] > 0]
        saved = rows[_LABEL_NAMES].astype(LABELS)
        saved["serial"] = _identities(rows)
        return saved

    def restore_labels(self, saved: Array) -> None:
        names, rows = _LABEL_NAMES[1:], self.held
        rows[names] = np.zeros(1, LABELS)[names]
        _, own, others = np.intersect1d(_identities(rows), saved["serial"], return_indices=True)
        rows[names][own] = saved[names][others]

    def store(self, draft: "Histories", bound: int) -> None:
        done = 0
        while (done := self._store(draft, done)) < draft.size:
            if self.size >= bound:  # many at once, since the index must then be made anew
                self.keep_latest(bound - 1 - bound // 16, bound)
            else:
                self._hold(self.held, min(bound, self.size * 9 // 8 + 64))
        self.go_on_from(draft)

    def clear(self) -> None:
        for place in range(self._index.shape[0]):
            self._index[place] = 0
        self.size = 0

    def go_on_from(self, other: "Histories") -> None:
        self.clock = other.clock
        self.positives = other.positives
        self.labels = other.labels

    def keep_latest(self, most: int, room: int) -> None:
        rows, stamps, surplus = self.held, self.held["seen_at"], self.size - most
        if surplus > 0:
            rows = rows[stamps > np.partition(stamps, surplus - 1)[surplus - 1]]
        self._hold(rows, room)

    def forget(self, key: int) -> bool:
        """Its pairs too, which never outlast their values."""
        keys = self.held["key"]
        is_pair = self.held["field"] >= PAIR
        goes = (keys == key) | (is_pair & np.isin(keys ^ key, keys[~is_pair]))
        if goes.any():
            self._hold(self.held[~goes], 0)
        return self.size < len(keys)

    def _allocate(self, room: int) -> None:
        self._rows = self.rows = np.zeros(room, ROW)
        self._index = np.zeros(2 << int(self.rows.size).bit_length(), np.int32)

    def _hold(self, rows: Array, room: int) -> None:
        self._allocate(max(room, len(rows)))
        self.rows.view(np.uint8)[: rows.nbytes] = rows.view(np.uint8)
        self._index_rows(len(rows))

    def _index_rows(self, size: int) -> None:
        self.size = size
        for row in range(size):  # open addressing: a row's place, plus 1
            self._index[self._place(self._rows[row].key)] = row + 1

    def _place(self, key: int) -> int:
        """In the index: the key's own, or else the free one that it would take."""
        mask = self._index.shape[0] - 1
        place = key & mask
        while self._index[place] and self._rows[self._index[place] - 1].key != key:
            place = (place + 1) & mask
        return place

    def find(self, key: int) -> int:
        """Its row, or -1."""
        return int(self._index[self._place(key)] - 1)

    def add(self, key: int) -> int:
        """A row to fill, for a key that has none."""
        if self.size == self._rows.shape[0]:
            self._hold(self.held, 2 * self.size + 1)
        self._rows[self.size].key = key
        self._index[self._place(key)] = self.size + 1
        self.size += 1
        return self.size - 1

    def _store(self, draft: "Histories", start: int) -> int:
        """Gives how many are done, which is fewer than all if there is no room."""
        for at in range(start, draft.size):
            row = self.find(draft._rows[at].key)
            if row < 0 and self.size == self._rows.shape[0]:
                return at
            row = self.add(draft._rows[at].key) if row < 0 else row
            self._rows[row] = draft._rows[at]
        return draft.size


def _identities(rows: Array) -> Array:
    return np.asarray(rows["serial"] ^ (rows["field"] << 30))


def check_bounds(rows: Array) -> None:
    for name in sorted(_BOUNDS.keys() & set(rows.dtype.names or ())):
        low, high = _BOUNDS[name]
        known = rows[name][rows[name] == rows[name]] if name == "usual" else rows[name]
        require(((known >= low) & (known <= high)).all(), f"a '{name}' is out of range")
