"""Which label to serve: the likeliest, the one furthest above its share, or by a threshold."""

import math

from pocketron.learning.columns import COUNT, SHARE, SIZE
from pocketron.learning.indexes import NO_LABEL, SERVED
from pocketron.learning.metrics.constants import (
    BANDS,
    BANDS_A_LOGIT,
    FLAGGED,
    FLAGGED_DECAY,
    UNSURE,
)
from pocketron.learning.metrics.coverage import Coverage
from pocketron.learning.metrics.ranking import Ranking
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample
from pocketron.learning.settings import Settings
from pocketron.learning.statistics.label_counts import LabelCounts

REVIEW_EVERY = 32
PAY_BACK = 10.0  # flags over or under budget that move the odds of a flag by a factor of e
MOST_OWED = 3 * PAY_BACK
UNTAUGHT_DOUBT = 0.01  # in the default label, while nothing has been learned


class Decision(Part):
    saved = {
        "share_threshold": SHARE,
        "over_budget": SIZE,
        **dict.fromkeys(("recent_predictions", "recent_flags", "reweighted_samples"), COUNT),
    }

    def __init__(self, settings: Settings, counts: LabelCounts, ranking: Ranking) -> None:
        self.counts = counts
        self.ranking = ranking
        self.balanced = settings.class_weight == "balanced"
        self.has_threshold = settings.threshold is not None or settings.flag_share is not None
        self.threshold = settings.threshold or 0.0
        self.flag_share = settings.flag_share or 0.0
        self.min_probability = settings.min_probability or 0.0
        self.coverage = Coverage()
        self.default_label = NO_LABEL
        self.share_threshold = 1.0  # the one that flags `flag_share`
        self.over_budget = self.recent_predictions = self.recent_flags = 0.0
        # That the perceptron learned with rare labels weighing more, so that its sets favour those.
        self.reweighted_samples = 0

    @property
    def threshold_in_use(self) -> float | None:
        return self._threshold() if self.has_threshold else None

    @property
    def recent_flagged(self) -> float | None:
        if not self.recent_predictions:
            return None
        return min(self.recent_flags / self.recent_predictions, 1.0)

    def swap_labels(self) -> None:
        self.recent_flags = max(self.recent_predictions - self.recent_flags, 0.0)

    def start_flagging(self) -> None:
        self.over_budget = 0.0
        if self.flag_share:
            self._find_threshold()

    def _threshold(self) -> float:
        return self.share_threshold if self.flag_share else self.threshold

    def decide(self, sample: Sample, winner: int, by_set: bool) -> int:
        if sample.end_label - sample.first_label < 2:
            return winner
        if self.has_threshold:
            return 1 if sample.scores[SERVED, 1] >= self._threshold() else 0
        if self.balanced:
            return self._furthest_above_share(sample, by_set)
        if not sample.multiclass and sample.scores[SERVED, winner] < 0.5:
            return 1 - winner  # the perceptron's side of zero has mostly been wrong
        return winner

    def _furthest_above_share(self, sample: Sample, by_set: bool) -> int:
        power = 1.0
        if by_set and self.reweighted_samples:  # or rare labels would be favoured twice
            power -= float(self.reweighted_samples) / max(
                self.counts.total, self.reweighted_samples
            )
        winner = sample.first_label
        best = 0.0
        for label in range(sample.first_label, sample.end_label):
            share = self.counts.share_of(label, sample.end_label)
            lift = sample.scores[SERVED, label] / share**power
            winner = label if lift > best else winner
            best = max(best, lift)
        return winner

    def serve_default(self, sample: Sample) -> int:
        others = sample.end_label - sample.first_label - 1
        for label in range(sample.first_label, sample.end_label):
            sample.scores[SERVED, label] = UNTAUGHT_DOUBT / max(others, 1)
        sample.scores[SERVED, self.default_label] = 1.0 - UNTAUGHT_DOUBT * (others > 0)
        return self.default_label

    def kind_of(self, sample: Sample, served: int, end_label: int) -> int:
        """Of an answer, given the labels that were known then. With under two, none is sure."""
        if end_label - sample.first_label < 2:
            return UNSURE if self.min_probability else 0
        usual = self.default_label if sample.multiclass else 0
        kind = FLAGGED if usual != NO_LABEL and served != usual else 0
        for label in range(sample.first_label, end_label):
            if sample.scores[SERVED, label] >= self.min_probability:
                return kind
        return kind + UNSURE

    def note(self, sample: Sample) -> None:
        """A prediction counts toward the share that is flagged, whether or not a label comes."""
        self.coverage.add_answer(self.kind_of(sample, sample.predicted, sample.end_label))
        band = self.ranking.band_of(sample, sample.end_label)
        if band < 0:
            return
        self.ranking.add_prediction(band)
        is_flagged = sample.predicted == 1
        self.recent_predictions = FLAGGED_DECAY * self.recent_predictions + 1.0
        self.recent_flags = FLAGGED_DECAY * self.recent_flags + is_flagged
        if self.flag_share:
            owed = self.over_budget + is_flagged - self.flag_share
            self.over_budget = max(-MOST_OWED, min(owed, MOST_OWED))
            if self.ranking.predictions % REVIEW_EVERY == 0:
                self._find_threshold()

    def _find_threshold(self) -> None:
        """Recent predictions lag a model that changes, so what was flagged beyond is paid back."""
        aim = self.flag_share * math.exp(-self.over_budget / PAY_BACK)
        total = 0.0
        for band in range(BANDS):
            total += self.ranking.predicted[band]
        left = total * aim / (aim + 1.0 - self.flag_share)
        for band in range(BANDS - 1, -1, -1):
            count = self.ranking.predicted[band]
            if count and count >= left:
                logit = (band + 1 - left / count - BANDS // 2) / BANDS_A_LOGIT
                self.share_threshold = 1.0 / (1.0 + math.exp(-logit))
                return
            left -= count
