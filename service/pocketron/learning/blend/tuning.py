"""The blend's constants. Stored logs replay by them, so a change needs a new edition."""

from msgspec import Struct


class Tuning(Struct, frozen=True):
    largest_z: float = 5.0

    # Bayesian members. A prior is a weight's variance before any sample.
    doubt: float = 0.2
    least_gradient: float = 1e-4
    bias_prior: float = 0.5
    number_prior: float = 0.15
    category_prior: float = 0.25
    steady_forgetting: float = 1e-4
    quick_forgetting: float = 0.1

    # Curves and pairs. Knots and bins are counted per deviation.
    coarse_knots: float = 1.5
    coarse_prior: float = 0.2
    fine_knots: float = 5.0
    fine_prior: float = 0.1
    bins: float = 1.3
    pair_prior: float = 0.3  # shared among the paired features
    pair_work: float = 16_384.0  # twice the most pairs times labels in a sample
    least_sightings: float = 5.0  # before a category is paired
    gate_rate: float = 0.05
    gate_floor: float = 0.01
    gate_memory: float = 0.9999
    least_gate: float = 0.1
    most_gate: float = 6.0

    # Naive Bayes. Numbers follow Student's t, whose tails forgive an odd value.
    tails: float = 16.0
    least_variance: float = 0.01
    smoothing: float = 0.5
    profile_memory: float = 1000.0

    # Neighbors.
    least_relevance: float = 0.02
    farthest: float = 6.0  # deviations, in one number
    straightness: float = 2.0  # a gap counts as gap * (gap + straightness)
    soft_votes: float = 1.0
    soft_smoothing: float = 1.0
    sharp_votes: float = 12.0
    sharp_smoothing: float = 0.15
    even_share: float = 0.1

    common_memory: float = 0.9999
    latest_memory: float = 0.3
    score_memory: float = 0.99

    mixer_prior: float = 0.1
    mixer_forgetting: float = 0.003  # with each error that is expected
    largest_step: float = 0.5
    trial_memory: float = 0.998
    trial_lead: float = 5.0  # in log likelihood
