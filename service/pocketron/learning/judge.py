"""Counting how a sample was predicted, before it is learned.

A late label is judged by the scores that its sample got when it was predicted. Judged by today's,
whichever follows the latest labels would look best. A correction is no new sample: it moves the
counts from the label that it replaces.
"""

import math

from pocketron.learning.columns import Floats
from pocketron.learning.indexes import (
    COMMONEST,
    CURRENT,
    MIX,
    NO_LABEL,
    NOT_GIVEN,
    OUTPUTS,
    PREVIOUS,
    SERVED,
)
from pocketron.learning.members.perceptron import Perceptron
from pocketron.learning.metrics.calibration import Calibration
from pocketron.learning.metrics.constants import DECAY, LOSS_DECAY
from pocketron.learning.metrics.ranking import Ranking
from pocketron.learning.metrics.scoreboard import Scoreboard
from pocketron.learning.mixing.mixer import Mixer
from pocketron.learning.sample import Sample


class Judge:
    def __init__(
        self,
        perceptron: Perceptron,
        calibration: Calibration,
        mixer: Mixer,
        scoreboard: Scoreboard,
        ranking: Ranking,
    ) -> None:
        self.perceptron = perceptron
        self.counts = perceptron.counts
        self.calibration = calibration
        self.mixer = mixer
        self.scoreboard = scoreboard
        self.ranking = ranking
        # Of the sample at hand.
        self.is_late = self.is_recalled = self.has_outputs = False
        self.end_label = 0  # of the labels that were known when it was predicted, and still are

    def begin(self, sample: Sample) -> None:
        """After the sample is scored."""
        self.is_late = sample.served != NOT_GIVEN
        self.is_recalled = False
        self.has_outputs = sample.mixed and not self.is_late
        self.end_label = sample.end_label
        sample.served = sample.served if self.is_late else sample.predicted

    def recall(self, sample: Sample, earlier: Floats) -> None:
        """Put back the scores that it got. Labels that have come since get each row's least."""
        # Members that knew under half of what they do now are no guide to mixing them.
        is_dated = 2 * sample.position < self.perceptron.samples
        rows = sample.scores.shape[0]
        width = earlier.shape[1]
        for row in range(min(earlier.shape[0], OUTPUTS if is_dated else rows)):
            least = earlier[row, 0]
            for label in range(sample.end_label):
                sample.scores[row, label] = earlier[row, label] if label < width else least
                least = min(least, sample.scores[row, label])
        self.is_recalled = True
        self.end_label = min(width, sample.end_label)
        is_whole = earlier.shape[0] == rows and width <= sample.end_label
        self.has_outputs = sample.mixed and (is_dated or is_whole)
        if self.has_outputs:
            self.mixer.mix_again(sample)

    def count(self, sample: Sample) -> bool:
        """Whether the mixer can learn from how the members scored it."""
        sample.chance = self._chance(sample, sample.label, False)
        loss = self._loss(sample, False)
        self._mark_sets(sample, loss)
        if self.has_outputs:
            self._mark_members(sample, loss)
        band = self.ranking.band_of(sample, self.end_label)
        if band >= 0 and self.is_recalled == self.is_late:
            self.ranking.add_label(band, sample.label, sample.replaces)
        self._mark_served(sample, loss)
        has_choice = self.end_label - sample.first_label > 1
        return self.has_outputs and has_choice and self._was_known(sample, sample.label)

    def _was_known(self, sample: Sample, label: int) -> bool:
        return sample.first_label <= label < self.end_label

    def _chance(self, sample: Sample, label: int, by_mix: bool) -> float:
        """A label that could not be predicted counts as a fair guess, not as an endless loss."""
        if not self._was_known(sample, label):
            return 1.0 / max(self.end_label - sample.first_label + 1, 2)
        return float(self.mixer.chances[label] if by_mix else sample.scores[SERVED, label])

    def _loss(self, sample: Sample, by_mix: bool) -> float:
        """That the sample adds."""
        before = (
            1.0 if sample.replaces == NO_LABEL else self._chance(sample, sample.replaces, by_mix)
        )
        return -math.log(self._chance(sample, sample.label, by_mix) / before)

    def _mark_sets(self, sample: Sample, served_loss: float) -> None:
        # Late labels can come in large sorted batches, of which a short memory sees only the end.
        decay = LOSS_DECAY if self.is_recalled else DECAY
        for which in range(SERVED):
            winner = sample.best_label(which)
            is_wrong = winner != sample.label
            loss = served_loss
            if self._was_known(sample, sample.label):
                weight = self.calibration.stands_for(self.perceptron.samples + 1, which, is_wrong)
                loss = (
                    weight * self.calibration.fit(sample, which, winner, weight) if weight else 0.0
                )
            # With nothing kept of the sets' scores, a late label must not help to choose one.
            self.perceptron.recent_errors[which] *= decay
            self.perceptron.recent_errors[which] += is_wrong & (self.is_late == self.is_recalled)
            loss = served_loss if which == sample.use and not self.is_recalled else loss
            self.scoreboard.mark(sample, which, winner, loss)

    def _mark_members(self, sample: Sample, served_loss: float) -> None:
        self.mixer.mark(sample)
        if self.mixer.on_trial:
            loss = self._loss(sample, True)
            self.scoreboard.mark(sample, MIX, self.mixer.winner(sample), loss)
            self.mixer.extend_trial(served_loss - loss)

    def _mark_served(self, sample: Sample, loss: float) -> None:
        self.scoreboard.mark(sample, SERVED, sample.served, loss)
        if sample.mixed and not self.mixer.on_trial:
            self.scoreboard.mark(sample, MIX, sample.served, loss)
        share = self.counts.share_of(sample.label, sample.end_label)
        if sample.replaces == NO_LABEL:
            self.perceptron.samples += 1
            self.perceptron.mistakes += self.perceptron.is_mistake(sample, CURRENT)
        else:
            share /= self.counts.share_of(sample.replaces, sample.end_label)
        self.scoreboard.mark(sample, COMMONEST, self.counts.commonest, -math.log(share))
        self.scoreboard.mark(sample, PREVIOUS, self.counts.previous, 0.0)
        self.scoreboard.add_to_confusion(sample)
        self.counts.count(sample.label, sample.replaces, self.is_late)
