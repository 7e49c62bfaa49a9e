"""Editions: everything besides its settings and its log that decides what a model becomes.

A model keeps its edition, so its log always replays to the same model. A released edition never
changes. A new way of reading or learning is a new field here, whose default is the old way.
"""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(gt=0, le=1)]
Amount = Annotated[float, Meta(ge=1, le=1e9)]


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    """The constants that an export may override."""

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

    # Features that find no room by name share this many slots.
    hashed_slots: Annotated[int, Meta(ge=1, le=8192)] = 8192


class Edition(Tuning, frozen=True):
    """The defaults are edition 1."""

    number: int = 1

    # Limits. A log may hold requests that they refused, and those must be refused again.
    sample_features: int = 10_000
    nesting: int = 8
    magnitude: float = 1e30
    field_name_bytes: int = 256
    classes: int = 256
    model_weights: int = 1 << 22  # classes times named features
    model_name_bytes: int = 32 << 20  # the names of a model's features, together
    remembered_keys: int = 100_000  # idempotency keys, and as many completed late labels

    # Reading. A longer category is named by its start and a digest.
    longest_category: int = 100
    category_digest_bytes: int = 8
    # A long text is read in pieces of this many characters, and up to so many more to end a word.
    text_piece: int = 16_384
    text_piece_overrun: int = 256
    # Read text by Unicode 14, rather than by whatever this Python and `regex` know.
    fixed_unicode: bool = False
    infers_times: bool = False
    tidies_categories: bool = False  # their Unicode form and padding

    # Eviction. A sweep takes a crowded table down to the swept share.
    evicts: bool = False
    sweep_interval: int = 4096
    crowded_share: float = 0.875
    swept_share: float = 0.75
    most_sightings: int = 4

    # Healing from wild values and weights.
    heals: bool = False
    watch_block: int = 64  # a power of two
    variance_jump: float = 4.5  # from block to block; a steady trend gives 4 at most
    watched_blocks: int = 8
    watched_span: float = 2.0  # in deviations; 64 Gaussian values span nearly 5
    weight_rise: float = 10.0
    weight_fade: float = 0.9999

    late_class: int = 0  # one that first comes after so many samples has its own average; 0: never

    # Rare and late labels.
    judges_as_said: bool = False
    lopsided_share: float = 0.0  # of the labels other than the commonest, below which they are rare
    lopsided_after: int = 200
    sorted_share: float = 0.6
    run_rate: float = 1 / 16
    lopsided_forgetting: float = 0.005  # of a slope, with each error that is expected
    loss_decay: float = 0.9998  # log loss needs more samples than accuracy to settle

    # Scaling. A spread smaller than this counts as none, so that no scale overflows.
    least_spread: float = 1e-30
    warm_up: int = 4  # values before any can be called wild
    gap_memory: int = 64
    # After so many values one more moves a scale very little, so only some of them set it anew.
    settled_count: int = 1024
    rescale_every: int = 16  # a power of two

    # Probabilities.
    lowest_logit: float = -16.0  # nothing is called impossible
    flat_logit: float = 1e-3  # one this small says only that the slope may be far too low
    flat_growth: float = 1.05
    largest_slope_change: float = 0.3
    first_curvature: float = 1.0
    # Slopes are fitted on every young sample, and then on a prime stride, to see cycling labels.
    young_samples: int = 4096
    calibration_stride: int = 11


EDITIONS = {
    edition.number: edition
    for edition in (
        Edition(),
        Edition(
            number=2,
            fixed_unicode=True,
            infers_times=True,
            tidies_categories=True,
            evicts=True,
            heals=True,
            late_class=200,
            judges_as_said=True,
            lopsided_share=0.15,
        ),
    )
}


def latest() -> Edition:
    return EDITIONS[max(EDITIONS)]
