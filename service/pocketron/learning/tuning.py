"""The constants that shape learning. Each model stores its own, so old logs replay the same."""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(gt=0, le=1)]
Amount = Annotated[float, Meta(ge=1, le=1e9)]


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    # What is left of an error one sample later. "Recent" means about the last 500 samples.
    decay: Share = 0.998
    # The pocket lets go after this many mistakes within one run of the current weights.
    pocket_patience: Amount = 4.0
    # The average restarts when its recent errors pass ratio * the current weights' + slack.
    restart_ratio: Amount = 1.25
    restart_slack: Amount = 15.0

    # A deviation becomes half a unit, which is what a yes-or-no feature's is at most.
    deviation_size: Share = 0.5
    # A number's first value says nothing of its spread, so it teaches little.
    first_value_size: Share = 0.1
    # Learning sees no scaled value beyond this, however wild.
    largest_step: Amount = 4.0
    # Means and variances follow about this many of the latest values.
    horizon: Amount = 5000.0
    # A number is centred once it comes every `dense_gap` samples, until only every `sparse_gap`.
    dense_gap: Amount = 3.0
    sparse_gap: Amount = 5.0
    # Statistics start over when the later half of the values spans less than this of a deviation.
    stale_span: Share = 0.05

    # Features past `max_features` share this many slots.
    hashed_slots: Annotated[int, Meta(ge=1, le=8192)] = 8192
