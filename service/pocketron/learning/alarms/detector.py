"""Noticing that what a model had learned has stopped being true.

Its measure is the *pair*: of two neighbouring samples with different labels, did the scores put
them in the right order? That is an AUC which no threshold, weight or moving share of labels can
change, and which following the latest label cannot raise. Page's CUSUM test finds a sudden fall in
it. A model soon learns false labels as well as true ones, so a finding stays until it is accepted.
"""

import math

from pocketron.learning.alarms.constants import (
    BY_MEMORY,
    BY_SERVED,
    BY_SHARES,
    BY_TRIALS,
    EVIDENCE,
    HITS,
    LEAD_ERRORS,
    SINCE,
    SURE,
    TRIAL_COLUMNS,
    TRIES,
    USUAL,
)
from pocketron.learning.columns import COUNT, LABEL, POSITIVE, SHARE, SIZE, Floats, table
from pocketron.learning.indexes import AVERAGE, NO_LABEL, SERVED
from pocketron.learning.members.line import Line
from pocketron.learning.members.perceptron import Perceptron
from pocketron.learning.part import Part
from pocketron.learning.sample import Sample

MEMORY, HORIZON = 2000.0, 5000.0  # in trials, and in samples
# Real streams wander. So the lead that must hold is this share of the usual one, and at most that.
KEPT_LEAD, MOST_LEAD = 0.8, 0.35
WAITING, PARTNERS = 64, 8  # samples that wait for another label, and how many one is set against
FAINT = 0.25  # of the usual gap in a pair: both are new to the model, as in a new catalogue
DOMINANT, LEAST_EXCESS, LEAST_CHANGES = 2.0 / 3.0, 100, 10
REST, SURPRISING = 16, 0.1  # samples, unless a label comes that had so small a probability
LARGEST_FALL = 3.0  # times
COPY_RATE = 1.0 / 16
# What a lead may turn into. A model that relearns does about as badly with flipped labels as with
# random ones, and the copy of its weights far worse.
RANDOM, FLIPPED, ALL_WRONG = 0.5, 1.0, 100.0
QUICK_RATE = 1.0 / 128
LARGEST_SCORE = 1e30


class Detector(Part):
    saved = {
        **dict.fromkeys(("waiting_label", "run_label", "common_label", "answer"), LABEL),
        **dict.fromkeys(("common_share", "answer_share", "best"), SHARE),
        "top": (0, WAITING - 1),
        "waiting": (0, WAITING),
        "usual_gap": POSITIVE,
        **dict.fromkeys(("known_labels", "rests_until", "best_at", "run", "longest_run"), COUNT),
        **dict.fromkeys(("run_predictions", "excess", "excess_since"), COUNT),
    }

    def __init__(self, perceptron: Perceptron, steady: Line | None) -> None:
        self.counts = perceptron.counts
        self.perceptron = perceptron
        self.steady = steady
        # A model can relearn within a few pairs. So of two labels, a copy of its slowest weights
        # scores them too, and stands still while there is doubt. Of many, the average does.
        self.memory = table("slots", kind="f4", bounds=SIZE, signed=True)
        self.now = 0  # the number of the sample at hand
        # The earliest sample of a change, or 0. It is put down to a label, and goes if that does.
        self.changed_at = table("labels", 2, kind="i8")

        self.pairs = table(2, TRIAL_COLUMNS)
        self.usual_gap = 0.0
        self.recalls = table("labels", TRIAL_COLUMNS)  # a pair says little of one label among many
        self.accuracy = table(1, TRIAL_COLUMNS)
        self.best = 0.0  # share of right pairs that it has surely had
        self.best_at = 0
        # A stack of the scores of samples with one label, which overwrites its oldest.
        # After it come those of the sample at hand.
        self.scores = table(WAITING + 1, 2, "labels", kind="f4", bounds=SIZE)
        self.top = self.waiting = self.known_labels = self.rests_until = 0
        self.waiting_label = NO_LABEL

        self.run_label = NO_LABEL
        self.run = self.longest_run = 0
        self.run_predictions = 0  # made since the run began
        self.answer = NO_LABEL  # that most of the latest predictions gave
        self.answer_share = 0.0

        self.common_label = NO_LABEL
        self.common_share = 0.0
        self.excess = self.excess_since = 0  # of other labels over that one

    def note(self, sample: Sample) -> None:
        """A prediction, whether or not a label comes."""
        self.run_predictions += 1
        is_same = sample.predicted == self.answer
        self.answer_share += QUICK_RATE * (is_same - self.answer_share)
        if self.answer_share < 0.5 and not is_same:
            self.answer = sample.predicted
            self.answer_share = 0.5

    def observe(self, sample: Sample, lag: int, is_picked: bool) -> None:
        """Before it is counted or learned. It was predicted `lag` samples ago.

        One that the model has picked for review says nothing of the labels' shares.
        """
        self.now = self.perceptron.samples + 1
        is_correction = sample.replaces != NO_LABEL
        if sample.label != self.run_label or is_correction:
            self._end_run(sample.label)
        self.run += 1
        if not (is_correction or is_picked):
            self._count_share(sample.label)
        if sample.end_label != self.known_labels:  # those that wait have no score for a new one
            self.known_labels = sample.end_label
            self.waiting = 0
        if sample.end_label - sample.first_label < 2 or sample.label >= sample.end_label:
            return
        is_eighth = self.now % 8 == 0  # a literal, so that it is compiled to no division
        if not sample.multiclass and is_eighth:
            self._copy_weights(sample)
        elif sample.multiclass and self.run == 1:
            self._test_recall(sample)
        if self.now < self.rests_until:
            if sample.scores[SERVED, sample.label] < SURPRISING:
                self.rests_until = 0
            return
        # A score that has learned from the sample's own run would flatter the model.
        is_fair = self.run == 1 or (self.run <= lag + 1 and not sample.multiclass)
        if self.waiting and sample.label != self.waiting_label and is_fair:
            self._pair(sample)
        elif self.waiting < WAITING or self.run <= 1 or is_eighth:
            self._wait(sample)

    def is_stuck(self, surely: bool) -> bool:
        """Whether neither chance nor habit explains the present run of one label.

        To be sure, allow for a fall in the other labels' rate too, which is likelier the rarer
        they are. A stream's first day after its first night shows such a fall.
        """
        before = self.counts.total - self.run
        if self.run <= 2 * self.longest_run or before <= 0 or self.counts.changes < 2:
            return False
        runs = self.counts.changes // 2 + 1
        fall = max(1.0, min(before / (LARGEST_FALL * runs), LARGEST_FALL)) if surely else 1.0
        return runs * math.log(1.0 + self.run / (fall * before)) > SURE

    def accept(self) -> None:
        """The stream is as it should be."""
        self.changed_at[:, :] = 0
        self.pairs[:, EVIDENCE] = 0.0
        self.recalls[:, EVIDENCE] = 0.0
        self.accuracy[:, EVIDENCE] = 0.0
        self.best = 0.0
        self.longest_run = max(self.longest_run, self.run)

    def drop_label(self, label: int, into: int) -> None:
        if label == self.run_label:
            self.run = 0
        if label in (self.run_label, self.common_label):
            self.excess = 0
        self.waiting = 0
        super().drop_label(label, into)

    def disagreements(self) -> list[str]:
        return ["the waiting scores"] if self.waiting and self.waiting_label == NO_LABEL else []

    def _end_run(self, label: int) -> None:
        if self.run > self.longest_run and self.counts.changes > 1:  # the first is no habit
            if self.is_stuck(True) and self.run_label != NO_LABEL:
                self._find(self.run_label, BY_SHARES, self.now - self.run)
            self.longest_run = self.run
        self.run_label = label
        self.run = self.run_predictions = 0

    def _count_share(self, label: int) -> None:
        """Rare labels that are flipped give few pairs, but they outnumber the common one."""
        is_common = label == self.common_label
        self.common_share += (is_common - self.common_share) / min(float(self.now), HORIZON)
        if self.common_share < 0.5 and not is_common:
            self.common_label = label
            self.common_share = 0.5
        if self.common_share < DOMINANT or (is_common and self.excess <= 1):
            self.excess = 0
            return
        self.excess_since = self.excess_since if self.excess else self.now
        self.excess += -1 if is_common else 1
        if self.excess > LEAST_EXCESS and self.counts.changes >= LEAST_CHANGES and not is_common:
            self._find(label, BY_SHARES, self.excess_since)
            self.common_label = label
            self.common_share = 0.5

    def _test_recall(self, sample: Sample) -> None:
        guess = sample.best_label(AVERAGE)
        right = 1.0 if guess == sample.label else 0.0
        self._test(self.recalls, sample.label, right, 1.0, ALL_WRONG, sample.label)
        self._test(self.accuracy, 0, right, 1.0, ALL_WRONG, sample.label)
        _add(self.recalls, sample.label, right, 1.0)
        _add(self.accuracy, 0, right, 1.0)
        if not right:  # or a label that is always answered would seem well known
            _add(self.recalls, guess, 0.0, 1.0)

    def _copy_weights(self, sample: Sample) -> None:
        """Bring the copy of those that this sample has a little nearer to today's."""
        if self.pairs[BY_MEMORY, EVIDENCE]:
            return
        for place in range(sample.size):
            slot = sample.slots[place]
            if self.steady is None:
                lag = self.perceptron.lag_of(slot, 0) / max(self.perceptron.mass_of(0), 1.0)
                weight = _held(self.perceptron.current[slot, 0] - lag)
            else:
                weight = self.steady.means[slot, 0]
            self.memory[slot] += COPY_RATE * (weight - self.memory[slot])

    def _write_scores(self, sample: Sample, place: int) -> None:
        total = 0.0
        for term in range(0 if sample.multiclass else sample.size):
            value = sample.scaled[term] if self.steady is None else sample.z[term]
            total += self.memory[sample.slots[term]] * value
        for label in range(sample.end_label):
            remembered = sample.scores[AVERAGE, label] if sample.multiclass else label * total
            self.scores[place, BY_MEMORY, label] = _held(remembered)
            self.scores[place, BY_SERVED, label] = max(sample.scores[SERVED, label], 1e-30)

    def _wait(self, sample: Sample) -> None:
        self.waiting = min(self.waiting + 1, WAITING) if sample.label == self.waiting_label else 1
        self.waiting_label = sample.label
        self.top = self.top + 1 if self.top + 1 < WAITING else 0
        self._write_scores(sample, self.top)

    def _leaning(self, place: int, row: int, label: int) -> float:
        """Toward that label and away from the one that waits, by logits or by probabilities."""
        own = float(self.scores[place, row, label])
        other = float(self.scores[place, row, self.waiting_label])
        return own - other if row == BY_MEMORY else own / other

    def _pair(self, sample: Sample) -> None:
        """A rare label has many partners to spare, and they make its one trial tell more."""
        partners = min(self.waiting, PARTNERS) if self.run == 1 else 1
        own = sample.label
        other = self.waiting_label
        rarer = own if self.counts.counts[own] < self.counts.counts[other] else other
        # By the variance of a rank. Partners that only a run has brought are too alike to count.
        rarity = (self.counts.counts[other] + 1.0) / (self.counts.counts[own] + 1.0)
        apart = max(min(rarity, float(partners)), 1.0)
        weight = 3.0 * apart / (apart + 2.0)
        self._write_scores(sample, WAITING)
        has_opinion = False
        # Far into a run they are of different batches, between which all that is served has moved.
        for row in range(2 if self.run == 1 else 1):
            leaning = self._leaning(WAITING, row, own)
            right = gap = 0.0
            for partner in range(partners):
                place = (self.top + WAITING - partner) % WAITING
                theirs = self._leaning(place, row, own)
                right += 0.5 + 0.5 * ((leaning > theirs) - (leaning < theirs))
                gap += abs(leaning - theirs)
            right /= partners
            if row == BY_MEMORY:
                gap = min(gap / partners, LARGEST_SCORE)
                has_opinion = gap > FAINT * self.usual_gap or not _leads(self.pairs, row)
                self.usual_gap += QUICK_RATE * (gap - self.usual_gap)
            if has_opinion:
                self._test(
                    self.pairs, row, right, weight, RANDOM if row == BY_SERVED else FLIPPED, rarer
                )
            _add(self.pairs, row, right, weight)
        self.top = (self.top + WAITING - partners) % WAITING
        self.waiting -= partners
        tries = self.pairs[BY_SERVED, TRIES]
        # Where pairs are plenty and none has lately gone wrong, a few tell as much as all.
        in_doubt = self.pairs[BY_MEMORY, EVIDENCE] or self.pairs[BY_SERVED, EVIDENCE]
        if tries > MEMORY / 4 and self.best > 0.5 and apart < 2 and not in_doubt:
            self.rests_until = self.now + REST
            self.waiting = 0
        if self.pairs[BY_SERVED, HITS] > self.best * tries:
            surely = (self.pairs[BY_SERVED, HITS] - LEAD_ERRORS * math.sqrt(tries) / 2.0) / tries
            if surely > self.best:
                self.best = surely
                self.best_at = self.now

    def _test(
        self, records: Floats, row: int, right: float, weight: float, lag: float, label: int
    ) -> None:
        """Add a trial to the evidence that a lead over one half has become a lag, `lag` as long."""
        if not records[row, EVIDENCE]:
            if right == 1.0 or not _leads(records, row):
                return
            records[row, USUAL] = records[row, HITS] / records[row, TRIES]
            records[row, SINCE] = self.now
        lead = min(KEPT_LEAD * (records[row, USUAL] - 0.5), MOST_LEAD)
        kept = 0.5 + lead
        fallen = max(0.5 - lag * lead, 0.0)
        middle = (kept + fallen) / 2.0
        step = 4.0 * (kept - fallen) * (middle - right)  # about the log likelihood ratio
        records[row, EVIDENCE] = max(records[row, EVIDENCE] + weight * step, 0.0)
        if records[row, EVIDENCE] > SURE:
            self._find(label, BY_TRIALS, int(records[row, SINCE]))
            self.pairs[:, :] = 0.0  # from here on they describe the new labels
            self.recalls[:, :] = 0.0
            self.accuracy[:, :] = 0.0
            self.best = 0.0

    def _find(self, label: int, by: int, sample: int) -> None:
        self.changed_at[label, by] = self.changed_at[label, by] or max(sample, 1)


def _add(records: Floats, row: int, right: float, weight: float) -> None:
    kept = 1.0 - weight / MEMORY
    records[row, TRIES] = kept * records[row, TRIES] + weight
    records[row, HITS] = kept * records[row, HITS] + weight * right


def _leads(records: Floats, row: int) -> bool:
    tries = records[row, TRIES]
    return bool(2.0 * records[row, HITS] - tries > LEAD_ERRORS * math.sqrt(tries))


def _held(score: float) -> float:
    return max(-LARGEST_SCORE, min(score, LARGEST_SCORE))
