"""What choosing has gained, beside what choosing at random would have."""

import math

from msgspec import Struct

from pocketron.learning.reports import types
from pocketron.runtime.ids import Choice


class ChoiceCounts(Struct):
    count: int = 0
    explored: int = 0
    judged: int = 0  # those with a label, if only the default one
    positives: int = 0
    positives_at_random: float = 0.0  # each is weighed by how much rarer its choice was than that
    # Of each choice's `_surplus`: the sum, its variance, and the sum over the positives.
    surplus: float = 0.0
    surplus_variance: float = 0.0
    surplus_of_positives: float = 0.0

    def add(self, choice: Choice) -> None:
        probabilities = [probability for probability, _ in choice.rows]
        self.count += 1
        self.explored += probabilities[choice.picked] < max(probabilities)

    def label(self, choice: Choice, is_positive: bool, was_positive: bool | None) -> None:
        more, rows = is_positive - bool(was_positive), choice.rows
        self.judged += was_positive is None
        self.positives += more
        surplus, variance = _surplus(choice)
        self.surplus_of_positives += more * surplus
        if was_positive is None:
            self.surplus += surplus
            self.surplus_variance += variance
        self.positives_at_random += more / (len(rows) * rows[choice.picked][1])

    def gain_errors(self) -> float:
        """By how many standard errors the best options have done better than the others."""
        rate = self.positives / max(self.judged, 1)
        variance = self.surplus_variance * rate * (1 - rate)
        lead = self.surplus_of_positives - rate * self.surplus
        return lead / math.sqrt(variance) if variance > 0 else 0.0

    def report(self) -> types.Choices | None:
        if not self.count:
            return None
        rate, at_random = (
            min(max(it / self.judged, 0.0), 1.0) if self.judged else None
            for it in (self.positives, self.positives_at_random)
        )
        return types.Choices(self.count, rate, at_random, self.explored / self.count)


def _surplus(choice: Choice) -> tuple[float, float]:
    """The pick's probability, less what was expected of it; and the variance. Its mean is 0.

    So near ties count for little, though it is among them that most exploring happens.
    """
    rows = choice.rows
    expected = math.fsum(chance * probability for probability, chance in rows)
    variance = math.fsum(chance * (probability - expected) ** 2 for probability, chance in rows)
    return rows[choice.picked][0] - expected, variance
