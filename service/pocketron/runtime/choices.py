"""What choosing has gained, beside what choosing at random would have."""

from msgspec import Struct

from pocketron.learning.reports import types
from pocketron.runtime.ids import Choice


class ChoiceCounts(Struct):
    count: int = 0
    explored: int = 0
    judged: int = 0  # those with a label, if only the default one
    positives: int = 0
    positives_at_random: float = 0.0  # each is weighed by how much rarer its choice was than that

    def add(self, choice: Choice) -> None:
        probabilities = [probability for probability, _ in choice.rows]
        self.count += 1
        self.explored += probabilities[choice.picked] < max(probabilities)

    def label(self, choice: Choice, is_positive: bool, was_positive: bool | None) -> None:
        more, rows = is_positive - bool(was_positive), choice.rows
        self.judged += was_positive is None
        self.positives += more
        self.positives_at_random += more / (len(rows) * rows[choice.picked][1])

    def report(self) -> types.Choices | None:
        if not self.count:
            return None
        rate, at_random = (
            min(max(it / self.judged, 0.0), 1.0) if self.judged else None
            for it in (self.positives, self.positives_at_random)
        )
        return types.Choices(self.count, rate, at_random, self.explored / self.count)
