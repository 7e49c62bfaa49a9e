"""Is the model good, is anything wrong, and what should its owner do?

They are put in words here once, from what the alarms found. The dashboard, the list of models and
`status` only show them.
"""

import math
from typing import NamedTuple

from pocketron.errors import quote
from pocketron.learning.alarms.constants import (
    BY_SERVED,
    BY_SHARES,
    EVIDENCE,
    HITS,
    LEAD_ERRORS,
    SURE,
    TRIES,
)
from pocketron.learning.metrics.ranking import areas
from pocketron.learning.model import Model
from pocketron.learning.reports.comparison import Comparison
from pocketron.learning.reports.fields import changed_fields, describe_change
from pocketron.learning.reports.metrics import covers, score
from pocketron.learning.reports.privacy import RARE_FIELDS, CommonFields
from pocketron.learning.reports.types import Choices, Verdict, Verdicts
from pocketron.learning.reports.warnings import warnings

_RARE = 0.1  # a share of the rarer label, at which accuracy says nothing
_LEAST_LEAD = 0.05  # in the share of right pairs; less is not worth waiting for
_EARLY_PAIRS = 100
_ALIKE_ODD, _ALIKE_BAD = 500, 10_000  # labels that are all the same; a rare one may take long
_LEAST_PREDICTIONS = 200


class Served(NamedTuple):
    """What a server knows beside the model."""

    rival: Comparison | None = None
    is_rival_former: bool = False  # it served before
    choices: Choices | None = None
    gain_errors: float = 0.0  # by so many standard errors the best options beat the others


class _Share(NamedTuple):
    """Of the pairs that were put in the right order."""

    value: float
    error: float

    def at(self, errors: float) -> float:
        return self.value + errors * self.error


def verdicts(model: Model, served: Served | None = None) -> Verdicts:
    return _Judgement(model, served or Served()).verdicts()


def headline(found: Verdicts) -> Verdict:
    """The one to show where there is room for no more: the worse, or else the trouble."""
    is_worse = found.quality.tone == "bad" and found.trouble.tone != "bad"
    return found.quality if is_worse or found.trouble.tone in ("good", "neutral") else found.trouble


class _Judgement:
    def __init__(self, model: Model, served: Served) -> None:
        learner, settings = model.learner, model.settings
        self.model = model
        self.served = served
        self.counts = learner.counts
        self.detector = learner.detector
        self.warnings = len(warnings(model))
        self.seen = [label for index, label in model.labels.shown if self.counts.counts[index]]
        rarer = 0 if settings.multiclass else int(self.counts.counts[:2].min())
        self.is_rare = not settings.multiclass and rarer < _RARE * self.counts.total
        policies = settings.threshold, settings.flag_share, settings.class_weight
        self.has_policy = learner.sample_weights.vary or policies != (None, None, None)
        self.by_auc = not settings.multiclass and (
            self.is_rare or self.has_policy or settings.default_label is not None
        )
        self.shares = [
            _Share((hits + 1) / (tries + 2), 0.5 / math.sqrt(tries + 1))
            for tries, hits in self.detector.pairs[:, [TRIES, HITS]].tolist()
        ]
        self.leads = any(share.at(-LEAD_ERRORS) > 0.5 for share in self.shares)
        # What a model picks itself, to show or for review, is harder to tell apart than the rest.
        self.covers = covers(model)
        self.is_picked = served.choices is not None or self.covers != "all"
        found = self.detector.changed_at[:, BY_SHARES if self.is_picked else slice(None)]
        self.changed_at = int(found[found > 0].min()) if found.any() else None

    def verdicts(self) -> Verdicts:
        quality = self._quality()
        trouble = self._one_outcome() or self._of_labels() or self._of_fields() or self._of_doubts()
        can_accept = trouble is not None and trouble.about in ("checkpoints", "fields")
        trouble = trouble or self._of_use()
        if quality.tone == "good" and trouble:
            quality = Verdict("warning", "Not to be trusted yet", quality.reason)
        advice = self._advice(quality, trouble.about if trouble else None)
        if not trouble and self.warnings:
            answer = f"{self.warnings} warning{'s' * (self.warnings > 1)}"
            trouble = Verdict("warning", answer, "The input looks mistaken.")
        elif not trouble and quality.tone == "good":
            reason = "It has not fallen, and its labels and fields show no sudden change."
            trouble = Verdict("good", "Nothing found", reason)
        elif not trouble:
            reason = "It has yet to show that it is good."
            trouble = Verdict("neutral", "No fall and no warning", reason)
        return Verdicts(quality, trouble, advice, self.by_auc, self.changed_at, can_accept)

    def _quality(self) -> Verdict:
        patience = _ALIKE_ODD if self.model.settings.default_label is None else _ALIKE_BAD
        if len(self.seen) == 1 and (self._one_outcome() or self.model.samples >= patience):
            reason = f"Every label so far is {quote(self.seen[0])}.{self._flags()}"
            is_sure = self.model.samples >= _ALIKE_BAD or self._one_outcome()
            return Verdict("bad" if is_sure else "warning", "Not learning", reason)
        if self.detector.is_stuck(surely=True):
            return Verdict("bad", "Not learning", "Its labels no longer vary.")
        if self.served.choices:
            return self._gain(self.served.choices)
        lead, reason = self._figures()
        if self.covers != "all":
            reason += f" Its recent labels are mostly of {self.covers} answers, not of all traffic."
        if self.leads:
            answer = f"Ahead by {100 * lead:.1f} points"
            return Verdict("good", answer if lead > 0.001 else "Tells the labels apart", reason)
        if self.detector.pairs[:, TRIES].max() < _EARLY_PAIRS:
            reason = f"It needs more samples of each label to tell.{self._flags()}"
            return Verdict("neutral", "Too early", reason)
        at_most = max(share.at(LEAD_ERRORS - 1) for share in self.shares)
        if at_most < 0.5 + _LEAST_LEAD and not self.is_picked:
            return Verdict("bad", "Not learning", reason)
        return Verdict("neutral", "No clear lead yet", reason)

    def _gain(self, choices: Choices) -> Verdict:
        rate, at_random = choices.rate, choices.rate_at_random
        if not (rate and at_random):
            return Verdict("neutral", "Too early", "Few of its choices have had a label.")
        reason = f"{rate:.1%} of its choices succeed, and {at_random:.1%} would at random."
        if rate > at_random and (self.leads or self.served.gain_errors > LEAD_ERRORS):
            return Verdict("good", f"Gains {rate / at_random - 1:.0%}", reason)
        return Verdict("neutral", "No clear gain yet", reason)

    def _figures(self) -> tuple[float, str]:
        """Its lead in accuracy, if that is its measure, and a sentence."""
        text = "Recent {} is {}, and a guess that ignores the fields can get {}."
        if self.by_auc:
            auc, _ = areas(self.model.learner.ranking.recent.astype(float))
            auc = self.shares[BY_SERVED].value if auc is None else auc
            return 0.0, text.format("AUC", f"{auc:.3f}", "0.500") + self._flags()
        accuracy, *guesses = (
            score(self.model, name).recent_accuracy or 0.0
            for name in ("served", "commonest", "previous")
        )
        guess = max(guesses)
        return accuracy - guess, text.format("accuracy", f"{accuracy:.1%}", f"{guess:.1%}")

    def _flags(self) -> str:
        flagged = self.model.learner.decision.recent_flagged
        if not self.by_auc or flagged is None or len(self.model.labels.known) < 2:
            return ""
        return f" It answers {quote(self.model.answers[1])} for {flagged:.1%} of traffic."

    def _one_outcome(self) -> Verdict | None:
        """Late labels of one kind come for a few predictions, and it takes them for the whole."""
        model, counts, detector = self.model, self.counts, self.detector
        label, run, predictions = detector.run_label, detector.run, detector.run_predictions
        if not counts.late or model.settings.default_label is not None or label < 0:
            return None
        is_negative = label == 0 and not model.labels.multiclass and model.labels.has_sides(None)
        was_common = counts.counts[label] - run > (counts.total - run) / 4
        is_sparse = predictions >= max(run / _RARE, _LEAST_PREDICTIONS)
        is_answered = detector.answer == label and detector.answer_share > 0.75
        if is_negative or was_common or not is_sparse or not is_answered:
            return None
        reason = (
            f"Its last {predictions:,} predictions got no label but {quote(model.answers[label])}. "
            "If silence means another label, say so in 'default_label'."
        )
        return Verdict("bad", f"Flags {detector.answer_share:.1%} of traffic", reason, "pending")

    def _of_labels(self) -> Verdict | None:
        model, detector = self.model, self.detector
        if detector.is_stuck(surely=True):
            return Verdict("bad", "The labels are stuck", self._run(), "checkpoints")
        if not self.changed_at:
            return None
        reason = (
            f"What it had learned stopped being true near sample {self.changed_at:,}, "
            f"{model.samples - self.changed_at:,} samples ago. "
            "Its figures since then only say how well it follows the new labels."
        )
        return Verdict("bad", "The labels changed", reason, "checkpoints")

    def _run(self) -> str:
        label = quote(self.model.answers[self.detector.run_label])
        return f"The last {self.detector.run:,} labels were all {label}."

    def _of_fields(self) -> Verdict | None:
        sentences = []
        for name, field in changed_fields(self.model):
            title = name if name in CommonFields(self.model) else RARE_FIELDS  # any key may read it
            sentences.append(f"Field {quote(title)} {describe_change(field)}.")
        if not sentences:
            return None
        more = f" So did {len(sentences) - 3} more." if len(sentences) > 3 else ""
        return Verdict("bad", "A field changed", " ".join(sentences[:3]) + more, "fields")

    def _of_doubts(self) -> Verdict | None:
        """What is too slow or too new to be a finding."""
        detector, now = self.detector, self.shares[BY_SERVED]
        if detector.is_stuck(surely=False):
            return Verdict("warning", "The labels may be stuck", self._run(), "checkpoints")
        if self.is_picked:
            return None
        if now.at(LEAD_ERRORS) < detector.best - _LEAST_LEAD:
            reason = (
                f"Of two samples with different labels, it put {detector.best:.0%} or more in the "
                f"right order at sample {detector.best_at:,}, and now puts {now.value:.0%}."
            )
            tone = "warning" if self.leads else "bad"
            return Verdict(tone, "Fallen from its best", reason, "checkpoints")  # type: ignore[arg-type]
        records = detector.pairs, detector.recalls, detector.accuracy
        if max(record[:, EVIDENCE].max() for record in records) > SURE / 2:
            reason = "The latest ones go against what it has learned."
            return Verdict("warning", "The labels may have changed", reason, "checkpoints")
        return None

    def _of_use(self) -> Verdict | None:
        model, counts = self.model, self.counts
        if counts.sorted:
            reason = "The rarer labels come in long runs, which flatters every figure."
            return Verdict("warning", "The labels look sorted", reason, "warnings")
        flagged, positive = model.learner.decision.recent_flagged or 0.0, counts.counts[1]
        is_meant = model.settings.flag_share or model.learner.ranking.predictions < _ALIKE_ODD
        if (
            flagged < 0.5
            or self.detector.answer != 1
            or is_meant
            or positive >= _RARE * counts.total
        ):
            return None
        reason = f"Only {positive / counts.total:.1%} of its labels are {quote(model.answers[1])}."
        return Verdict("bad", f"Flags {flagged:.1%} of traffic", reason, "threshold")

    def _advice(self, quality: Verdict, about: str | None) -> Verdict:
        rival, is_former = self.served.rival, self.served.is_rival_former
        if about in _STEPS:
            return _STEPS[about]
        if self.warnings:
            return Verdict("step", "Check the input", "Each warning names its cure.", "warnings")
        if rival and rival.obstacle and rival.refused:
            reason = f"It is not fit to serve: {rival.obstacle}."
            return Verdict("step", "Check the challenger's settings", reason, "challenger")
        if rival and rival.ahead == "challenger":
            answer = "Promote the former model again" if is_former else "Promote the challenger"
            return Verdict("step", answer, "It does better on the same samples.", "challenger")
        if quality.answer == "Not learning":
            return self._advice_to_learn()
        could_be_curved = self.model.settings.use != "blend" and not (rival or self.is_picked)
        if quality.answer == "No clear lead yet" and could_be_curved:
            return _TRY_THE_BLEND
        if quality.tone == "neutral":
            return Verdict("step", "Send more samples", "It learns from each one at once.")
        if self.is_rare and not (self.has_policy or self.served.choices):
            reason = "Without one, the rare label is easily missed."
            return Verdict("step", "Choose a threshold", reason, "threshold")
        if not rival:
            return Verdict("neutral", "Nothing for now", "Keep sending labels.")
        if is_former:
            return Verdict("neutral", "Nothing for now", "The former model is kept, as a way back.")
        if rival.ahead == "champion":
            reason = "It does worse, and doubles the work."
            return Verdict("step", "Drop the challenger", reason, "challenger")
        return _WAIT_FOR_RIVAL

    def _advice_to_learn(self) -> Verdict:
        rival, served = self.served.rival, self.served
        if len(self.seen) == 1:
            return Verdict("step", "Send the other labels too", "It needs at least two.")
        if rival and not served.is_rival_former and rival.samples < _ALIKE_BAD:
            return _WAIT_FOR_RIVAL
        if self.model.settings.use != "blend" and not (rival and rival.config.use == "blend"):
            return _TRY_THE_BLEND
        reason = "These fields say little, or each label is sent with the wrong sample."
        return Verdict("step", "Check the fields and labels", reason, "fields")


_TRY_THE_BLEND = Verdict(
    "step",
    "Try the blend",
    "It will show whether these fields hold more than a line can find.",
    "challenger",
)
_WAIT_FOR_RIVAL = Verdict(
    "step", "Wait for the challenger", "Neither is clearly ahead yet.", "challenger"
)
_STEPS: dict[str | None, Verdict] = {
    about: Verdict("step", answer, reason, about)
    for about, answer, reason in (
        (
            "checkpoints",
            "Check the latest labels",
            "If they are wrong, mend their source and roll back. If they are right, accept that.",
        ),
        ("fields", "Check the field", "Mend its source, or accept the change if it is meant."),
        ("pending", "Set a default label", "It hears of one outcome only."),
        ("threshold", "Raise the threshold", "Or flag a fixed share of traffic."),
    )
}
