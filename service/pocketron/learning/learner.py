"""All of a model's numbers, by slot and by label index, and what one sample does to them."""

from typing import Any

from pocketron import limits
from pocketron.learning.alarms.detector import Detector
from pocketron.learning.alarms.watch import FieldWatch
from pocketron.learning.columns import COUNT, Sizes
from pocketron.learning.indexes import (
    BLEND,
    LINEAR,
    NO_LABEL,
    OUTPUTS,
    SERVED,
    SERVING,
    USES,
)
from pocketron.learning.judge import Judge
from pocketron.learning.members.line import Line
from pocketron.learning.members.member import Member, Output
from pocketron.learning.members.perceptron import Perceptron
from pocketron.learning.members.trees import Trees
from pocketron.learning.metrics.calibration import Calibration
from pocketron.learning.metrics.constants import BANDS
from pocketron.learning.metrics.curve import POINTS, Curve
from pocketron.learning.metrics.ranking import Ranking
from pocketron.learning.metrics.scoreboard import Scoreboard
from pocketron.learning.mixing.mixer import Mixer
from pocketron.learning.mixing.mixes import members_for
from pocketron.learning.part import Part
from pocketron.learning.policies.decision import Decision
from pocketron.learning.sample import Sample
from pocketron.learning.settings import Settings
from pocketron.learning.statistics.label_counts import LabelCounts
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.sample_weights import SampleWeights
from pocketron.learning.statistics.scaler import Scaler

HEAVIEST_CORRECTION = 100.0


class Learner(Part):
    saved = {"steps": COUNT, "evicted": COUNT, "lag": COUNT}

    def __init__(self, settings: Settings) -> None:
        self.use = USES.index("linear" if settings.use == "auto" else settings.use)
        self.learning_rate = settings.learning_rate or 1.0
        self.steps = 0  # samples and corrections
        self.evicted = 0
        self.lag = 0  # samples learned between the latest one's prediction and its label

        is_mixed = self.use >= BLEND
        self.sample = Sample(settings.multiclass, is_mixed, self.use == LINEAR, settings.fit_bias)
        self.counts = LabelCounts()
        self.profiles = Profiles()
        self.scaler = Scaler(settings.scale, settings.fit_bias, self.profiles)
        self.sample_weights = SampleWeights()
        self.perceptron = Perceptron(self.counts, settings.rule == "passive-aggressive")
        self.named_members: dict[str, Member] = {"perceptron": self.perceptron}
        self.named_members |= members_for(settings, self.profiles, self.scaler)
        self.members = list(self.named_members.values())
        outputs: list[Output] = []
        for member in self.members:
            member.row = OUTPUTS + len(outputs)
            outputs += member.outputs if is_mixed else ()
        self.mixer = Mixer(outputs, self.counts)
        if isinstance(trees := self.named_members.get("trees"), Trees):
            trees.mixer = self.mixer
        self.calibration = Calibration(self.counts)
        self.scoreboard = Scoreboard()
        self.ranking = Ranking()
        self.decision = Decision(settings, self.counts, self.ranking)
        self.curve = Curve()
        steady = self.named_members.get("steady")
        self.detector = Detector(self.perceptron, steady if isinstance(steady, Line) else None)
        self.watch = FieldWatch()
        self.judge = Judge(
            self.perceptron, self.calibration, self.mixer, self.scoreboard, self.ranking
        )
        self.room = self.in_use(1, 2) | {"slots": 32, "features": 32, "points": POINTS}
        self._sized_at = self._size_bytes = 0
        self._make_room()

    def predict(self, use: int) -> None:
        """Of the sample that was encoded. It is left with every score, and the label to serve."""
        sample = self.sample
        sample.use = self.serving() if use == SERVING else use
        sample.labels = sample.end_label if sample.multiclass else 2
        self.scale()
        self.score()
        if sample.use >= BLEND:
            winner = self.mixer.winner(sample)
            sample.score = self.mixer.logits[max(winner, 0) if sample.multiclass else 1]
            sample.score -= 0.0 if sample.multiclass else self.mixer.logits[0]
            for label in range(sample.first_label, sample.end_label):
                sample.scores[SERVED, label] = self.mixer.chances[label]
        else:
            winner = sample.best_label(sample.use)
            sample.score = sample.scores[sample.use, max(winner, 0) if sample.multiclass else 1]
            self.calibration.serve(sample, sample.use, max(winner, 0))
        if self.decision.default_label != NO_LABEL and not self.perceptron.samples:
            sample.predicted = self.decision.serve_default(sample)
        else:
            sample.predicted = self.decision.decide(sample, winner, sample.use < BLEND)

    def scale(self) -> None:
        self.scaler.tempers = self.use == BLEND
        self.scaler.apply(self.sample, 1.0)
        if self.sample.mixed:
            self.profiles.discount_padding(self.sample, self.counts.commonest)

    def score(self) -> None:
        for member in self.members:
            member.score(self.sample)
        if self.sample.mixed:
            self.mixer.mix(self.sample)

    def judge_sample(self, earlier_scores: Any) -> bool:
        """After `predict`, once it has its label. True if the mixer can learn from its scores."""
        sample = self.sample
        self.judge.begin(sample)
        if earlier_scores is not None:
            self.judge.recall(sample, earlier_scores)
        if sample.replaces == NO_LABEL:
            self.lag = (
                max(self.perceptron.samples - sample.position, 0) if sample.position >= 0 else 0
            )
        known = self.judge.end_label if self.judge.is_late == self.judge.is_recalled else 0
        kind = self.decision.kind_of(sample, sample.served, known)
        self.decision.coverage.add_label(sample, kind)
        is_picked = kind > 0 and self.judge.is_late and self.decision.default_label == NO_LABEL
        self.detector.observe(sample, self.lag, is_picked)
        return self.judge.count(sample)

    def learn(self, given_weight: float, mixer_learns: bool) -> None:
        """After the sample has been predicted and judged, and its new features have slots."""
        sample = self.sample
        weight = self.sample_weights.capped(given_weight)
        self.perceptron.rate = self.learning_rate * (weight if self.scaler.scales else given_weight)
        sample.weight = self.sample_weights.relative(weight)
        if sample.replaces == NO_LABEL:
            self.scaler.observe(sample)
            self._forget_restarted()
        else:
            # A correction is one more sample. With this weight it also undoes the first label.
            sample.weight /= max(1.0 - sample.chance, 1.0 / HEAVIEST_CORRECTION)
        if mixer_learns and not self.counts.is_one_run_each(sample.end_label):
            self.mixer.learn(sample, self.lag)

        self.steps += 1
        sample.labels = max(sample.labels, sample.label + 1)
        is_outdated = self.scaler.tempers or self.scaler.has_rescaled or sample.is_padded
        self.scaler.tempers = False
        if is_outdated or sample.has_changed:
            self.scaler.apply(sample, sample.bias_input)
        else:
            self.scaler.add_intercept(sample, sample.bias_input)
        if sample.mixed:
            self.profiles.discount_padding(sample, self.counts.commonest)
            self.profiles.add(sample)
        for member in self.members:
            member.learn(sample)
        if self.perceptron.samples >= (self.curve.count + 1) * self.curve.stride:
            drifts, flagged = self.perceptron.drift_count, self.decision.recent_flagged
            self.curve.add(self.scoreboard, self.ranking, self.serving(), drifts, flagged)

    def _forget_restarted(self) -> None:
        for restart in range(self.scaler.restarts if self.sample.mixed else 0):
            self.sample.has_changed = True
            for member in self.members:
                member.forget(self.scaler.restarted[restart])

    def serving(self) -> int:
        return self.perceptron.leader() if self.mixer.on_trial else self.use

    @property
    def parts(self) -> dict[str, Part]:
        """By the names that they are saved under."""
        parts: dict[str, Part] = {"learner": self, "label_counts": self.counts}
        names = "sample", "scaler", "sample_weights", "calibration", "mixer", "decision"
        for name in *names, "scoreboard", "ranking", "curve", "detector", "watch":
            parts[name] = getattr(self, name)
        parts["distinct"] = self.scaler.distinct
        parts["coverage"] = self.decision.coverage
        return (
            parts | ({"profiles": self.profiles} if self.sample.mixed else {}) | self.named_members
        )

    def in_use(self, slots: int, labels: int) -> dict[str, int]:
        """The sizes of the tables, with no room to spare."""
        labels = max(labels, 2)
        return dict.fromkeys(("features", "points", "numbers"), 0) | {
            "slots": slots,
            "labels": labels,
            "vectors": labels if self.sample.multiclass else 1,
            "bands": 0 if self.sample.multiclass else BANDS,
            "rows": OUTPUTS + len(self.mixer.names),
        }

    def grow(self, needed: Sizes) -> None:
        """By half at least, which keeps the cost of all the copying in proportion."""
        room = self.room
        lacking = {name: size for name, size in needed.items() if size > room[name]}
        for name, size in lacking.items():
            room[name] = max(size, room[name] * 3 // 2)
        room["labels"] = min(room["labels"], limits.CLASSES)
        room["vectors"] = room["labels"] if self.sample.multiclass else 1
        if lacking:
            self._make_room()

    def _make_room(self) -> None:
        for part in self.parts.values():
            part.make_room(self.room)
        self._sized_at = -1

    @property
    def size_bytes(self) -> int:
        """Members also grow by themselves, so it is measured anew as the samples double."""
        if self._sized_at < 0 or self.steps > 2 * self._sized_at:
            self._sized_at = self.steps
            tables = [array for part in self.parts.values() for _, _, array in part.tables()]
            self._size_bytes = sum([array.nbytes for array in tables])
        return self._size_bytes

    def disagreements(self) -> list[str]:
        baselines = {self.counts.commonest, self.counts.previous}
        baselines |= {self.detector.run_label, self.detector.waiting_label}
        baselines.discard(NO_LABEL)
        samples = self.scoreboard.samples[SERVED]
        faults = {
            "the baselines' labels": baselines
            - {*range(self.sample.first_label, self.sample.end_label)},
            "the curve's points": self.curve.count != samples // self.curve.stride,
            "the counters": samples != self.perceptron.samples,
        }
        return [what for what, is_wrong in faults.items() if is_wrong]
