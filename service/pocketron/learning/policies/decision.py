"""Which label to serve: the likeliest, the one furthest above its share, or by a threshold."""

import math

from pocketron.learning.compiled.arrays import NO_LABEL, SIZE, Arrays, column, scratch
from pocketron.learning.compiled.compiling import compiled, in_python, inlined
from pocketron.learning.metrics.ranking import BANDS, BANDS_A_LOGIT, Ranking
from pocketron.learning.sample import SERVED, Sample, clipped
from pocketron.learning.statistics.label_counts import share_of

NONE = -1.0
FLAGGED_DECAY = 0.9995  # a share of a percent needs a few thousand predictions to settle
REVIEW_EVERY = 32
PAY_BACK = 10.0  # flags over or under budget that move the odds of a flag by a factor of e
MOST_OWED = 3 * PAY_BACK
UNTAUGHT_DOUBT = 0.01  # in the default label, while nothing has been learned


class Decision(Arrays):
    balanced: bool = scratch("?")
    threshold: float = scratch("f8")
    flag_share: float = scratch("f8")
    default_label: int = column("i8", initial=NO_LABEL, saved=False, is_label=True)

    share_threshold: float = column("f8", (0, 1), initial=1)  # the one that flags `flag_share`
    over_budget: float = column("f8", SIZE)
    recent_predictions: float = column("f8")
    recent_flags: float = column("f8")
    # That the perceptron learned with rare labels weighing more, so that its sets favour those.
    reweighted_samples: int = column("i8")

    def swap_labels(self) -> None:
        self.recent_flags = max(self.recent_predictions - self.recent_flags, 0.0)

    def start_flagging(self, ranking: Ranking) -> None:
        self.over_budget = 0.0
        if self.flag_share != NONE:
            in_python(find_threshold)(self, ranking)


@inlined
def threshold_in_use(self: Decision) -> float:
    return self.share_threshold if self.flag_share != NONE else self.threshold


@inlined
def recent_flagged(self: Decision) -> float:
    if not self.recent_predictions:
        return NONE
    return min(self.recent_flags / self.recent_predictions, 1.0)


@compiled
def decide(self: Decision, sample: Sample, winner: int, by_set: bool) -> int:
    chances, first, end = sample.scores[SERVED], sample.first_label, sample.end_label
    if end - first < 2:
        return winner
    if threshold_in_use(self) != NONE:
        return int(chances[1] >= threshold_in_use(self))
    best, power = 0.0, 1.0
    if by_set and self.reweighted_samples:  # or rare labels would be favoured twice
        power -= self.reweighted_samples / max(sample.counts.total, self.reweighted_samples)
    for label in range(first, end if self.balanced else first):
        lift = chances[label] / share_of(sample.counts, label, end) ** power
        winner, best = (label, lift) if lift > best else (winner, best)
    if not (self.balanced or sample.multiclass) and chances[winner] < 0.5:
        return 1 - winner  # the perceptron's side of zero has mostly been wrong
    return winner


@compiled
def serve_default(self: Decision, sample: Sample) -> int:
    others = sample.end_label - sample.first_label - 1
    for label in range(sample.first_label, sample.end_label):
        sample.scores[SERVED, label] = UNTAUGHT_DOUBT / max(others, 1)
    sample.scores[SERVED, self.default_label] = 1.0 - UNTAUGHT_DOUBT * (others > 0)
    return self.default_label


@compiled
def note(self: Decision, ranking: Ranking, is_flagged: bool) -> None:
    """After the ranking has taken the prediction."""
    self.recent_predictions = FLAGGED_DECAY * self.recent_predictions + 1.0
    self.recent_flags = FLAGGED_DECAY * self.recent_flags + is_flagged
    if self.flag_share != NONE:
        self.over_budget = clipped(self.over_budget + is_flagged - self.flag_share, MOST_OWED)
        if ranking.predictions % REVIEW_EVERY == 0:
            find_threshold(self, ranking)


@compiled
def find_threshold(self: Decision, ranking: Ranking) -> None:
    """Recent predictions lag a model that changes, so what was flagged beyond them is paid back."""
    aim, total = self.flag_share * math.exp(-self.over_budget / PAY_BACK), 0.0
    for count in ranking.predicted:
        total += float(count)
    left = total * aim / (aim + 1.0 - self.flag_share)
    for band in range(BANDS - 1, -1, -1):
        count = float(ranking.predicted[band])
        if count and count >= left:
            logit = (band + 1 - left / count - BANDS // 2) / BANDS_A_LOGIT
            self.share_threshold = 1.0 / (1.0 + math.exp(-logit))
            return
        left -= count
