"""What the mixer needs of a member."""

from typing import NamedTuple

from pocketron.learning.columns import Floats, Integers
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample

# Parts of a logit, and for each the two places in the sample of the features behind it. The two
# are the same for one feature. A place below 0 is one of the `TITLES`, counted from their end.
Shares = tuple[Floats, Integers]
TITLES = "(similar samples)", "(forest)", "(absent fields)"


def titled(title: str) -> int:
    return TITLES.index(title) - len(TITLES)


BASE_RATE = "common labels"  # the output that gives it

_ALL_BITS = 2**64 - 1
_GOLDEN, _FIRST_MIXER, _SECOND_MIXER = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


class Output(NamedTuple):
    """One of a member's logits for each label."""

    name: str
    weight: float  # in the mix, to start from
    relative: bool = False  # it tells how a label's odds differ from the usual, not the odds
    follows_latest: bool = False  # so it misleads where rare labels come in runs
    has_base_rate: bool = False  # so the mixer weighs only how it differs from that


class Member(Part):
    def __init__(self, *outputs: Output) -> None:
        self.outputs = outputs
        self.row = 0  # of its first output, in the sample's `scores`

    def score(self, sample: Sample) -> None:
        """It must change nothing that is saved."""

    def learn(self, sample: Sample) -> None:
        """After `score`, and after the statistics have taken the sample."""

    def forget(self, slot: int) -> None:
        """That number is now scaled in another way."""

    def explain(self, sample: Sample, output: int, vector: int) -> Shares | None:
        """For the sample just scored, in proportion. None if each feature adds its own share."""
        return None

    def hashed(self, first: int, second: int) -> int:
        """32 bits that look random."""
        key = (first * _GOLDEN ^ second) * _FIRST_MIXER & _ALL_BITS
        return ((key ^ key >> 29) * _SECOND_MIXER & _ALL_BITS) >> 32
