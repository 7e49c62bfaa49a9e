"""What each feature is like under each label, and so which numbers tell labels apart."""

from pocketron.learning.compiled.arrays import (
    POSITIVE,
    SIZE,
    Arrays,
    Floats,
    Record,
    Records,
    column,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined

MEMORY = 1000.0


class Profiles(Arrays):
    samples: float = column("f8")
    # Of the samples with words: the mean and the variance of the log of how many.
    texts: int = column("i8")
    log_length: float = column("f8", (0, 20))
    length_variance: float = column("f8", (0, 400))
    totals: Floats = table(("labels",), column("f8", POSITIVE, additive=True))
    by_label: Records = table(
        ("slots", "labels"),
        count=column("f4", POSITIVE, additive=True),
        mean=column("f4", SIZE),  # of a number's z-scores
        square=column("f4", POSITIVE),
    )
    # A number's relevance is the share of its variance that lies between the labels.
    features: Records = table(("slots",), relevance=column("f4", POSITIVE), seen=column("f4"))


@inlined
def add_value(profile: Record, z: float, weight: float) -> None:
    """After its count has taken the weight."""
    if profile.count > 0:
        rate = min(weight / min(profile.count, MEMORY), 1.0)
        profile.mean += rate * (z - profile.mean)
        profile.square += rate * (z * z - profile.square)


@compiled
def relevance(profiles: Records) -> float:
    count = total = between = square = 0.0
    for profile in profiles:
        count += profile.count
        total += profile.count * profile.mean
        between += profile.count * profile.mean * profile.mean
        square += profile.count * profile.square
    overall = total * total / count if count else 0.0
    return max(0.0, (between - overall) / (max(square - overall, 0.0) + 1.0))
