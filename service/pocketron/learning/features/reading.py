"""What one value means, whichever field or model it comes to."""

from pocketron import limits
from pocketron.learning.features.text import words

NAN = _NAN = float("nan")  # the second is a C double


class Reading:
    def __init__(self, kind: int, number: float = NAN, code: str | None = None) -> None:
        self.kind = kind
        self.number = number
        self.code = code  # its name in a field of codes, if that is not the number's own spelling
        self.seconds = _NAN  # of a time, since 1970
        self.categories: tuple[str, ...] = ()  # each is named as in "country=NZ"
        self.parts: tuple[str, ...] = ()  # each is named as in "at.hour=23"
        self.text: str | None = None  # whose words are features, at least in a field of texts
        self.is_phrase = False  # so that they are in any field
        self.nested: object = None  # what it spells in JSON
        self.tags: list[str] | None = None  # as they were sent, if it is a list of strings
        # Some write the day before the month, or a decimal comma. A value that can only be read so
        # has the `convention` 1, and one that cannot has -1. Else this is its `other` reading.
        self.convention = 0
        self.other: Reading | None = None
        # The encoder's note of the field that last had it, and of its features' slots there.
        self.user = -1
        self.slots: list[int] | None = None
        self._words: list[str] | None = None

    def words(self) -> list[str]:
        if self._words is None:
            self._words = words(self.text or "", limits.SAMPLE_WORDS)
        return self._words
