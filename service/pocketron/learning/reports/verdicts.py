"""Is the model good, is anything wrong, and what should its owner do?

They are judged here once. The dashboard, the list of models and `status` only show them.
"""

from collections.abc import Sequence

from pocketron.errors import quote
from pocketron.learning.model import Model
from pocketron.learning.reports.comparison import Comparison
from pocketron.learning.reports.evidence import Evidence, Reading, Series
from pocketron.learning.reports.types import Change, Verdict, Verdicts
from pocketron.learning.reports.warnings import warnings

ACCEPTED = "accepted"  # the checkpoint by which an owner says that a change of labels is real

# Before the first of each pair nothing is said. From the second, no lead is bad news.
_SAMPLES, _RARER_LABELS = (30, 500), (10, 50)
_HINT_ERRORS = 2.0  # a lead of so many standard errors is too much to call none
_RARE, _UNEVEN = 0.1, 0.35  # shares of the rarer label, at which accuracy says nothing, or little
_WAIT = Verdict("step", "Send more samples", "It learns from each one at once.")


def verdicts(
    model: Model, changes: Sequence[Change] = (), rival: Comparison | None = None
) -> Verdicts:
    found = _Findings(model, _accepted_at(changes))
    quality, trouble = _quality(found), _trouble(found)
    if quality.tone == "good" and trouble:
        quality = Verdict("warning", "Not to be trusted yet", quality.reason)
    advice = _advice(found, quality, trouble, rival, _is_former(changes))
    if not trouble and (count := len(found.warnings)):
        answer = f"{count} warning{'s' * (count > 1)}"
        trouble = Verdict("warning", answer, "The input looks mistaken.")
    elif not trouble and found.changes_often:
        reason = f"It follows labels that keep changing, last near sample {found.changed_at:,}."
        trouble = Verdict("warning", "Drifts often", reason)
    elif not trouble:
        tone, reason = quality.tone, "It has not fallen, and its labels show no sudden change."
        trouble = (
            Verdict(tone, "Nothing found", reason)
            if tone == "good"
            else Verdict("neutral", "No fall and no warning", "It has yet to show that it is good.")
        )
    can_accept = trouble.about == "checkpoints" and not found.stuck_for
    return Verdicts(quality, trouble, advice, found.is_ranked, found.changed_at, can_accept)


def headline(found: Verdicts) -> Verdict:
    """The one to show where there is room for no more: the worse, or else the trouble."""
    is_worse = found.quality.tone == "bad" and found.trouble.tone != "bad"
    return found.quality if is_worse or found.trouble.tone in ("good", "neutral") else found.trouble


class _Findings:
    def __init__(self, model: Model, accepted_at: int) -> None:
        settings, counts = model.settings, model.learner.counts
        self.model, self.warnings, self.flagged = (
            model,
            warnings(model),
            model.learner.decision.recent_flagged,
        )
        self.seen = [label for index, label in model.labels.shown if counts.counts[index]]
        rarer = 0 if settings.multiclass else int(counts.counts[:2].min())
        self.rarer_share = rarer / max(counts.total, 1)
        self.has_policy = model.learner.sample_weights.vary or any(
            it is not None
            for it in (settings.threshold, settings.flag_share, settings.class_weight)
        )
        self.is_ranked = not settings.multiclass and (
            self.rarer_share < _RARE or self.has_policy or settings.default_label is not None
        )
        self.stuck_for, self.may_lead, self.changes_often = 0, False, False
        self.changed_at: int | None = None
        self.fall: tuple[Reading, Reading] | None = None
        self.shown: Reading | None = None
        self.now: Reading | None = None
        self.losses: tuple[float, float] | None = None

        have, (least, enough), unit = (
            (rarer, _RARER_LABELS, "samples of each label")
            if self.is_ranked
            else (model.samples, _SAMPLES, "samples")
        )
        self.needs = f"{least if have < least else enough} {unit}" if have < enough else None
        if not model.learner.curve.count:
            return
        evidence = Evidence(model)
        if not self.needs and model.samples < evidence.settled_at:
            self.needs = f"about {evidence.settled_at:,} samples"
        self.stuck_for = evidence.stuck_for()
        if changed_at := evidence.changed_at(max(accepted_at, evidence.settled_at)):
            self.changed_at, self.changes_often = changed_at, evidence.changes_often
        if have >= least and len(self.seen) > 1:
            self._weigh(evidence, accepted_at)

    def _weigh(self, evidence: Evidence, accepted_at: int) -> None:
        measures: list[Series] = [] if self.is_ranked else [evidence.accuracy]
        readings = [evidence.accuracy.at(-1), evidence.lasting_accuracy()]
        if self.is_ranked or 0 < self.rarer_share < _UNEVEN:
            measures.append(auc := evidence.auc(self.rarer_share))
            if not evidence.loses_to_guessing:
                readings.insert(0 if self.is_ranked else 2, auc.at(-1))
        for series in measures:
            if not self.fall and (
                best := series.fallen_from(max(accepted_at, evidence.settled_at))
            ):
                self.fall = best, series.at(-1)
        now = measures[0].at(-1)
        # Slower readings still remember the time before a fall.
        readings = [it for it in readings if not self.fall or it == now]
        self.shown = next((it for it in readings if it.leads()), None)
        hints = [now._replace(baseline=0.5) if self.is_ranked else now, *readings]
        self.may_lead = any(it.leads(_HINT_ERRORS) for it in hints)
        self.now, self.losses = now, None if self.fall else evidence.lead_in_log_loss


def _quality(found: _Findings) -> Verdict:
    model = found.model
    is_waiting = model.settings.default_label is not None or model.samples < _SAMPLES[1]
    if len(found.seen) == 1 and (model.has_one_side or not is_waiting):
        reason = f"Every label so far is {quote(found.seen[0])}, so there is nothing to tell apart."
        return Verdict("bad", "Not learning", reason + _flags(found))
    if found.stuck_for:
        return Verdict("bad", "Not learning", "Its labels no longer vary.")
    if shown := found.shown:
        lead = f"Ahead by {100 * (shown.value - shown.baseline):.1f} points"
        answer = "Tells the labels apart" if shown.measure == "AUC" else lead
        return Verdict("good", answer, _describe(shown) + _flags(found))
    if found.losses:
        reason = "Recent log loss is {:.3f}, and a guess that ignores the fields gets {:.3f}."
        return Verdict("good", "Tells the labels apart", reason.format(*found.losses))
    if found.now is None or (found.needs and not found.fall):
        needs = found.needs or "more samples of each label"
        return Verdict("neutral", "Too early", f"It may take {needs} to tell.{_flags(found)}")
    reason = _describe(found.now) + _flags(found)
    if found.may_lead:
        return Verdict("neutral", "No clear lead yet", reason)
    return Verdict("bad", "Not learning", reason)


def _trouble(found: _Findings) -> Verdict | None:
    """What puts a lead in doubt."""
    model, counts = found.model, found.model.learner.counts
    if found.stuck_for:
        label = quote(model.answers[counts.previous])
        reason = f"The last {found.stuck_for:,} labels, or more, were all {label}."
        return Verdict("bad", "The labels are stuck", reason, "checkpoints")
    fall = ""
    if found.fall:
        best, now = found.fall
        fall = (
            f"Its {best.measure} was {_figure(best, best.value)} at sample {best.sample:,}, "
            f"and is now {_figure(now, now.value)}."
        )
    if found.changed_at and not found.changes_often:
        reason = (
            f"What it had learned stopped being true near sample {found.changed_at:,}, "
            f"{model.samples - found.changed_at:,} samples ago. "
        ) + (fall or "Its figures since then only say how well it follows the new labels.")
        return Verdict("bad", "The labels changed", reason, "checkpoints")
    if fall:
        tone = "warning" if found.shown else "bad"
        return Verdict(tone, "Fallen from its best", fall, "checkpoints")  # type: ignore[arg-type]
    if counts.sorted:
        reason = "The rarer labels come in long runs, which flatters every figure."
        return Verdict("warning", "The labels look sorted", reason, "warnings")
    return _flags_too_much(found)


def _flags_too_much(found: _Findings) -> Verdict | None:
    model, flagged = found.model, found.flagged or 0.0
    counts, predictions = model.learner.counts, model.learner.ranking.predictions
    if flagged < 0.5 or predictions < _SAMPLES[1] or model.settings.flag_share:
        return None
    answer = f"Flags {flagged:.1%} of traffic"
    if flagged > 1 - _RARE and counts.total < _RARE * predictions:
        reason = (
            f"Only {counts.total / predictions:.1%} of its predictions got a label. "
            "If silence means the other label, say so in 'default_label'."
        )
        return Verdict("bad", answer, reason, "pending")
    if (positive := counts.counts[1] / max(counts.total, 1)) < _RARE:
        reason = f"Only {positive:.1%} of its labels are {quote(model.answers[1])}."
        return Verdict("bad", answer, reason, "threshold")
    return None


def _advice(
    found: _Findings,
    quality: Verdict,
    trouble: Verdict | None,
    rival: Comparison | None,
    is_former: bool,
) -> Verdict:
    about = trouble.about if trouble else None
    if about == "checkpoints":
        reason = "If they are wrong, mend their source and roll back."
        if not found.stuck_for:
            reason += f" If they are right, say so by taking a checkpoint named '{ACCEPTED}'."
        return Verdict("step", "Check the latest labels", reason, about)
    if found.warnings:
        return Verdict("step", "Check the input", "Each warning names its cure.", "warnings")
    if about == "pending":
        return Verdict("step", "Set a default label", "It hears of one outcome only.", about)
    if about == "threshold":
        return Verdict("step", "Raise the threshold", "Or flag a fixed share of traffic.", about)
    if rival and rival.obstacle and rival.refused:
        reason = f"It is not fit to serve: {rival.obstacle}."
        return Verdict("step", "Check the challenger's settings", reason, "challenger")
    if rival and rival.ahead == "challenger":
        answer = "Promote the former model again" if is_former else "Promote the challenger"
        return Verdict("step", answer, "It does better on the same samples.", "challenger")
    if quality.tone == "neutral":
        return _WAIT
    if quality.tone == "bad":
        if len(found.seen) == 1:
            return Verdict("step", "Send the other labels too", "It needs at least two.")
        if found.model.settings.use != "blend" and not rival:
            reason = "It will show whether these fields hold more than a line can find."
            return Verdict("step", "Try the blend", reason, "challenger")
        reason = "These fields say little, or each label is sent with the wrong sample."
        return Verdict("step", "Check the fields and labels", reason, "fields")
    if 0 < found.rarer_share < _RARE and not found.has_policy:
        reason = "Without one, the rare label is easily missed."
        return Verdict("step", "Choose a threshold", reason, "threshold")
    if not rival:
        return Verdict("neutral", "Nothing for now", "Keep sending labels.")
    if is_former:
        return Verdict("neutral", "Nothing for now", "The former model is kept, as a way back.")
    if rival.ahead == "champion":
        reason = "It does worse, and doubles the work."
        return Verdict("step", "Drop the challenger", reason, "challenger")
    return Verdict("step", "Wait for the challenger", "Neither is clearly ahead yet.", "challenger")


def _describe(reading: Reading) -> str:
    when = f"Over the last {reading.span:,} samples," if reading.span else "Recent"
    return (
        f"{when} {reading.measure} is {_figure(reading, reading.value)}, and a guess that "
        f"ignores the fields can get {_figure(reading, reading.baseline)}."
    )


def _figure(reading: Reading, value: float) -> str:
    return f"{value:.3f}" if reading.measure == "AUC" else f"{value:.1%}"


def _flags(found: _Findings) -> str:
    model = found.model
    if not found.is_ranked or found.flagged is None or len(model.labels.known) < 2:
        return ""
    return f" It answers {quote(model.answers[1])} for {found.flagged:.1%} of traffic."


def _accepted_at(changes: Sequence[Change]) -> int:
    """A promotion or a rollback brings another past, of which nothing was accepted."""
    for change in reversed(changes):
        if change.change == "checkpoint" and change.detail == ACCEPTED:
            return change.samples
        if change.change == "promotion" or (
            change.change == "rollback" and change.detail != ACCEPTED
        ):
            break
    return 0


def _is_former(changes: Sequence[Change]) -> bool:
    """Whether the challenger is the model that served before."""
    kinds = [it.change for it in changes if it.change in ("challenger", "promotion")]
    return kinds[-1:] == ["promotion"]
