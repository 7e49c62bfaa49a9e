"""What the encoder has noticed that may be a mistake. reports/warnings.py puts it in words."""

from collections.abc import Mapping
from typing import Literal

MOST_NOTES = 64

Sort = Literal["width", "other width", "unnamed"]
Note = tuple[Sort, str]  # the field is "" for `x` itself


class Notes:
    """Only the first note of a sort is kept for a field, so batching changes nothing."""

    def __init__(self) -> None:
        self.kept: dict[Note, int] = {}
        self.passing: dict[Note, int] = {}  # from predictions, which must leave a model as it is
        self.has_news = False

    def list_given(self, field: str, width: int, kinds: Mapping[str, object], grow: bool) -> None:
        if not field and kinds and "0" not in kinds and not next(iter(kinds)).isdecimal():
            self._add(("unnamed", ""), width, grow)
        if ("width", field) not in self.kept:
            if grow:
                self._add(("width", field), width, grow)
        elif width != self.kept["width", field]:
            self._add(("other width", field), width, grow)

    def _add(self, note: Note, number: int, grow: bool) -> None:
        notes = self.kept if grow else self.passing
        if note not in notes and (len(notes) < MOST_NOTES or not note[1]):
            notes[note] = number
            self.has_news = True
