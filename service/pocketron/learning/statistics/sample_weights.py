"""Sample weights, capped so that a wild one can heal."""

from pocketron.learning.compiled.arrays import POSITIVE, Arrays, column
from pocketron.learning.compiled.compiling import inlined
from pocketron.learning.statistics.scaler import HORIZON

RISE, FADE = 10.0, 0.9999
MOST_RELATIVE = 1000.0
_UNEVEN = 1.1


class SampleWeights(Arrays):
    heaviest: float = column("f8", POSITIVE, initial=1)  # of late
    count: int = column("i8")
    mean: float = column("f8", POSITIVE)
    square: float = column("f8", (0, 1e62))  # the mean of their squares

    @property
    def vary(self) -> bool:
        return bool(self.square > _UNEVEN * self.mean**2)


@inlined
def capped(self: SampleWeights, weight: float) -> float:
    weight = min(weight, RISE * self.heaviest)
    self.heaviest = max(weight, self.heaviest * FADE)
    return weight


@inlined
def relative(self: SampleWeights, weight: float) -> float:
    """Members count evidence, and uneven weights hold less of it: Kish's effective sample size."""
    weight = min(weight, MOST_RELATIVE * self.mean) if self.mean else weight
    self.count += 1
    self.mean += (weight - self.mean) / min(self.count, HORIZON)
    self.square += (weight * weight - self.square) / min(self.count, HORIZON)
    return weight * self.mean / self.square if self.square else 1.0
