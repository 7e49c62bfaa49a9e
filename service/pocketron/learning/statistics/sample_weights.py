"""Sample weights, capped so that a wild one can heal."""

from pocketron.learning.compiled.arrays import POSITIVE, Arrays, column
from pocketron.learning.compiled.compiling import inlined
from pocketron.learning.statistics.scaler import HORIZON

RISE, FADE = 10.0, 0.9999
MOST_RELATIVE = 100.0


class SampleWeights(Arrays):
    heaviest: float = column("f8", POSITIVE, initial=1)  # of late
    count: int = column("i8")
    mean: float = column("f8", POSITIVE)


@inlined
def capped(self: SampleWeights, weight: float) -> float:
    weight = min(weight, RISE * self.heaviest)
    self.heaviest = max(weight, self.heaviest * FADE)
    return weight


@inlined
def relative(self: SampleWeights, weight: float) -> float:
    """Members count evidence, so what matters is a sample's weight beside the others'."""
    weight = min(weight, MOST_RELATIVE * self.mean) if self.mean else weight
    self.count += 1
    self.mean += (weight - self.mean) / min(self.count, HORIZON)
    return weight / self.mean if self.mean else 1.0
