"""Sample weights, capped so that a wild one can heal."""

from pocketron.learning.columns import COUNT, POSITIVE
from pocketron.learning.part import Part

HORIZON = 5000.0
RISE, FADE = 10.0, 0.9999
MOST_RELATIVE = 1000.0
UNEVEN = 1.1


class SampleWeights(Part):
    saved = {"heaviest": POSITIVE, "count": COUNT, "mean": POSITIVE, "square": (0, 1e62)}

    def __init__(self) -> None:
        self.heaviest = 1.0  # of late
        self.count = 0
        self.mean = 0.0
        self.square = 0.0  # the mean of their squares

    @property
    def vary(self) -> bool:
        return self.square > UNEVEN * self.mean**2

    def capped(self, weight: float) -> float:
        weight = min(weight, RISE * self.heaviest)
        self.heaviest = max(weight, self.heaviest * FADE)
        return weight

    def relative(self, weight: float) -> float:
        """Members count evidence, and uneven weights hold less: Kish's effective sample size."""
        weight = min(weight, MOST_RELATIVE * self.mean) if self.mean else weight
        self.count += 1
        if weight == self.mean == self.square == 1.0:  # they have all been 1
            return 1.0
        self.mean += (weight - self.mean) / min(self.count, HORIZON)
        self.square += (weight * weight - self.square) / min(self.count, HORIZON)
        return weight * self.mean / self.square if self.square else 1.0
