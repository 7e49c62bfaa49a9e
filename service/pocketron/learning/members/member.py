"""What the mixer needs of a member."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pocketron.learning.compiled.arrays import Arrays, Floats, Integers, scratch
from pocketron.learning.compiled.compiling import inlined
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.scaler import DEVIATION_SIZE

# A part of a logit, by the places in the sample of the features behind it, or by a title.
Shares = Iterable[tuple[tuple[int, ...] | str, float]]


BASE_RATE = "common labels"  # the output that gives it


class Output(NamedTuple):
    """One of a member's logits for each label."""

    name: str
    weight: float  # in the mix, to start from
    relative: bool = False  # it tells how a label's odds differ from the usual, not the odds
    follows_latest: bool = False  # so it misleads where rare labels come in runs
    has_base_rate: bool = False  # so the mixer weighs only how it differs from that


class Member(Arrays):
    """`score` and `learn` are compiled. `score` must change nothing that is saved."""

    outputs: tuple[Output, ...] = ()
    row: int = scratch("i8")  # of its first output, in the sample's `scores`

    def score(self, sample: Sample) -> None:
        raise NotImplementedError

    def learn(self, sample: Sample) -> None:
        raise NotImplementedError

    def weights(self, sample: Sample, output: int, slots: Integers) -> Floats:
        """For a member of the linear mix: its weights on scaled values, by slot and vector."""
        raise NotImplementedError

    def explain(self, sample: Sample, output: int, vector: int) -> Shares:
        """For the sample just scored. Only the shares' proportions count."""
        features = sample.features[: sample.size + 1]
        shares = self.weights(sample, output, features["slot"])[:, vector] * features["scaled"]
        return (((place,), share) for place, share in enumerate(shares.tolist()))


@inlined
def hashed(first: int, second: int) -> int:
    """32 bits that look random."""
    key = (np.uint64(first) * np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(second)
    key *= np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(key >> np.uint64(32)))


def z_units(sample: Sample, slots: Integers) -> Floats:
    """What turns weights on z-scores into weights on scaled values."""
    return np.where(sample.scaler.features["dense"][slots], 1 / DEVIATION_SIZE, 1.0)[:, None]


def by_vector(sample: Sample, by_label: Floats) -> Floats:
    return by_label if sample.multiclass else by_label[:, 1:] - by_label[:, :1]
