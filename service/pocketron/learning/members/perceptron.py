"""The perceptron: on a mistake, move the weights toward the sample."""

import math

from pocketron.learning.columns import table
from pocketron.learning.indexes import AVERAGE, CURRENT, NO_LABEL, POCKET, WORD
from pocketron.learning.members.member import Output
from pocketron.learning.members.weight_sets import WeightSets
from pocketron.learning.sample import Sample
from pocketron.learning.statistics.label_counts import LabelCounts

SPREAD_MEMORY = 0.99


class Perceptron(WeightSets):
    def __init__(self, counts: LabelCounts, passive_aggressive: bool) -> None:
        current = Output("current", 0.0, follows_latest=True)
        super().__init__(counts, current, Output("average", 0.1))
        self.passive_aggressive = passive_aggressive
        self.rate = 1.0  # the learning rate, times the weight of the sample at hand
        # How far apart the scores of each output usually are, by which they become logits.
        self.spread_totals = table(2, bounds=(0, 1e250))
        self.spread_counts = table(2)

    def learn(self, sample: Sample) -> None:
        rival = self._rival(sample, CURRENT)
        is_mistake = self.is_mistake(sample, CURRENT)
        self._keep_score(sample, is_mistake)
        if self.passive_aggressive:
            step = self._passive_aggressive_step(sample, rival)
        else:
            step = self.rate if is_mistake else 0.0
        if step > 0:  # w += step * y * x. With many labels, the rival's vector loses as much.
            self.updates += 1
            if not sample.multiclass:
                self.move(sample, 0, step if sample.label == 1 else -step)
            else:
                self.move(sample, sample.label, step)
                if rival != NO_LABEL:
                    self.move(sample, rival, -step)
        self.advance_average()

    def score(self, sample: Sample) -> None:
        self.score_sets(sample)
        for which in range(3):
            for label in range(sample.labels):
                sample.scores[which, label] = self.scores[which, label]
        if sample.mixed:
            self._write_logits(sample, 0, CURRENT)
            self._write_logits(sample, 1, AVERAGE)

    def is_mistake(self, sample: Sample, which: int) -> bool:
        """Whether the true label fails to beat all others; for two, `y * score <= 0`."""
        rival = self._rival(sample, which)
        rival_score = 0.0 if rival == NO_LABEL else self.scores[which, rival]
        return bool(self.scores[which, sample.label] <= rival_score)

    def _rival(self, sample: Sample, which: int) -> int:
        """The strongest wrong label."""
        if not sample.multiclass:
            return 1 - sample.label
        rival = NO_LABEL
        for label in range(sample.first_label, sample.end_label):
            is_stronger = rival == NO_LABEL or self.scores[which, label] > self.scores[which, rival]
            rival = label if is_stronger and label != sample.label else rival
        return rival

    def _keep_score(self, sample: Sample, is_mistake: bool) -> None:
        if not self.seen[sample.label]:
            self.add_class(sample.label, sample.multiclass)
        if is_mistake:
            self.run = self.pocket_misses = 0.0
        else:
            self.extend_run(self.is_mistake(sample, POCKET))
        for output in range(2 if sample.mixed else 0):
            spread = self._spread(sample, AVERAGE if output else CURRENT)
            if self.spread_totals[output] > 0:  # one long text must not silence it
                spread = min(spread, 10.0 * self.spread_totals[output] / self.spread_counts[output])
            self.spread_totals[output] = SPREAD_MEMORY * self.spread_totals[output] + spread
            self.spread_counts[output] = SPREAD_MEMORY * self.spread_counts[output] + 1.0

    def _passive_aggressive_step(self, sample: Sample, rival: int) -> float:
        """PA-I: the least that wins the sample by a margin of 1."""
        label = sample.label
        margin = square = 0.0
        for turn in range(sample.size + 1):
            place = turn - 1 if turn else sample.size  # the intercept first
            slot = sample.slots[place]
            if not sample.multiclass:
                lead = self.current[slot, 0] if label == 1 else -self.current[slot, 0]
            else:
                lead = self.current[slot, label]
                lead -= 0.0 if rival == NO_LABEL else self.current[slot, rival]
            margin += lead * (sample.scaled[place] if turn else 1.0)
            square += sample.scaled[place] ** 2
        vectors_moved = 2.0 if sample.multiclass and rival != NO_LABEL else 1.0
        return min(self.rate, (1.0 - margin) / (vectors_moved * square)) if square > 0 else 0.0

    def _spread(self, sample: Sample, which: int) -> float:
        low = high = self.scores[which, 0]
        for label in range(1, sample.labels):
            low = min(low, self.scores[which, label])
            high = max(high, self.scores[which, label])
        return float(high - low)

    def _write_logits(self, sample: Sample, output: int, which: int) -> None:
        total = self.spread_totals[output]
        count = self.spread_counts[output]
        if not sample.linear:
            total += self._spread(sample, which)
            count += 1.0
        unit = count / total if total > 1e-100 else 0.0
        for label in range(sample.labels):
            logit = self.scores[which, label] * unit
            if sample.is_padded and label >= sample.first_vector:
                logit -= self._padding(sample, which, label - sample.first_vector) * unit
            if not sample.linear:  # far from the boundary, more score is less news
                size = math.sqrt(abs(logit) * math.sqrt(abs(logit)))
                logit = math.copysign(min(size, 3.0), logit)
            sample.scores[self.row + output, label] = logit

    def _padding(self, sample: Sample, which: int, vector: int) -> float:
        """The part of a score that the mix leaves out."""
        total = 0.0
        lagging = (which == AVERAGE) / max(self.mass_of(vector), 1.0)
        for place in range(sample.size):
            if sample.sorts[place] == WORD:
                slot = sample.slots[place]
                weight = self.current[slot, vector] - lagging * self.lag_of(slot, vector)
                total += weight * (sample.scaled[place] - sample.z[place])
        return total
