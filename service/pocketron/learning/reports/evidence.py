"""What a model's curve shows beyond chance: a lead, a fall, labels that changed or are stuck."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pocketron.learning.columns import Floats
from pocketron.learning.metrics.constants import DECAY, LABELLED_HALF_LIFE, LOSS_DECAY
from pocketron.learning.model import Model
from pocketron.learning.reports.history import history
from pocketron.learning.reports.metrics import score

# A page is looked at again and again, so the usual two standard errors would mislead.
LEAD_ERRORS = 3.5
_FALL_ERRORS, _LEAST_FALL = 4.5, 0.05  # the best of many points is partly luck
_MEMORY = 2 / (1 - DECAY)  # a recent accuracy is as noisy as a plain mean of so many samples
_AUC_MEMORY = 3 * LABELLED_HALF_LIFE
_LONGEST_SPAN = 20_000  # over which a small lead is sought
_SETTLED = 300  # samples, before which the labels' shares are too noisy to be seen moving
_LAGS_TO_SETTLE = 3  # one of untaught answers, one until probabilities steady, and one to judge
_SURPRISE = 20.0  # the log of a likelihood ratio that chance does not reach
_LEAST_JUMP = 0.1  # in the share of errors
_STUCK_SURPRISE = 14.0
_HABIT = 6  # separate changes, after which one more is no news
_LOSS_SLACK = 1.1  # a model's first guesses stay long in its log loss
_DOMINANT, _OVERTURNED = 0.8, 0.4


class Reading(NamedTuple):
    """`error` is the standard error of its lead. With a `span`, it is a mean of so many samples."""

    measure: Literal["accuracy", "AUC"]
    sample: int
    value: float
    baseline: float
    error: float
    span: int = 0

    def leads(self, errors: float = LEAD_ERRORS) -> bool:
        return self.value - self.baseline > errors * self.error


class Series(NamedTuple):
    """A measure at each point of the curve. `variance` is that of its value."""

    measure: Literal["accuracy", "AUC"]
    sample: Floats
    value: Floats
    baseline: Floats
    variance: Floats
    error: Floats

    def at(self, index: int) -> Reading:
        figures = (float(each[index]) for each in (self.value, self.baseline, self.error))
        return Reading(self.measure, int(self.sample[index]), *figures)  # type: ignore[arg-type]

    @property
    def leading(self) -> NDArray[np.bool_]:
        return self.value - self.baseline > LEAD_ERRORS * self.error

    def fallen_from(self, since: int) -> Reading | None:
        """Its best since that sample, if it and its lead are now clearly below that."""
        lead = self.value - self.baseline
        fall = np.minimum(self.value - self.value[-1], lead - lead[-1])
        least = (_FALL_ERRORS * np.sqrt(self.variance + self.variance[-1])).clip(_LEAST_FALL)
        higher = np.flatnonzero(self.leading & (fall > least) & (self.sample >= since))
        return self.at(higher[self.value[higher].argmax()]) if len(higher) else None


class Evidence:
    """Of a model that has judged at least one sample."""

    def __init__(self, model: Model) -> None:
        past = history(model)
        self._model, points = model, past.points
        self._restarts = [it.sample for it in past.drift if it.event == "average restarted"]
        names = "sample", "served", "average", "commonest", "previous", "log_loss", "auc"
        self._sample, self._served, self._average, self._commonest, *rest = (
            np.array([getattr(point, name) for point in points], float) for name in names
        )
        self._previous, self._loss, self._auc = rest
        self._has_default = model.settings.default_label is not None
        # Weights make probabilities differ from the labels' shares on purpose.
        self._is_weighted = model.learner.sample_weights.vary
        # Late labels come in sorted batches, and the sets' errors are of their older selves.
        self._is_late = bool(model.learner.counts.late)
        self._moving = self._shares_move()
        self.accuracy = self._accuracy()

    def _shares_move(self) -> NDArray[np.bool_]:
        """At each point, whether the commonest label's share is far from what it was."""
        sample, share = self._sample, self._commonest
        settled = sample >= _SETTLED
        before = share[np.searchsorted(sample, np.maximum(sample - _MEMORY, _SETTLED)) % len(share)]
        usual = (share * settled).cumsum() / settled.cumsum().clip(1)
        noise = np.sqrt(2 * _variance((share + usual) / 2, _size(sample)))
        move = np.maximum(abs(share - before), abs(share - usual))
        return np.asarray(settled & (move > np.maximum(_FALL_ERRORS * noise, _LEAST_FALL)))

    def _accuracy(self) -> Series:
        labels = max(len(self._model.labels.known), 2)
        guesses = [self._commonest, self._previous, (1 - self._commonest) * (labels == 2)]
        # The label that is commonest of late can have at most this share, given how often labels
        # repeat. Where shares move, a model could reach it without reading a field.
        most = (1 + np.sqrt((labels - 1) * (labels * self._previous - 1).clip(0))) / labels
        baseline, size = np.max([*guesses, most * self._moving], axis=0), _size(self._sample)
        variance = _variance(self._served, size)
        error = np.sqrt(variance + _variance(baseline, size))
        return Series("accuracy", self._sample, self._served, baseline, variance, error)

    def lasting_accuracy(self) -> Reading:
        """Over a longer span, in which a small lead can show."""
        now = self.accuracy.at(-1)
        span = min(now.sample // 2, _LONGEST_SPAN)
        within = self._sample >= now.sample - span
        value, baseline = self._served[within].mean(), self.accuracy.baseline[within].mean()
        size = np.clip(within.sum() * _MEMORY, 1, max(span, 1))
        error = np.sqrt(_variance(value, size) + _variance(baseline, size))
        return Reading("accuracy", now.sample, float(value), float(baseline), float(error), span)

    def auc(self, rarer_share: float) -> Series:
        size = np.minimum(self._sample / 2, _AUC_MEMORY)
        variance = 1 / (12 * rarer_share * (1 - rarer_share) * size)
        guess, value = np.full_like(size, self._guessed_auc()), np.nan_to_num(self._auc, nan=0.5)
        at_value = variance * (4 * value * (1 - value)).clip(0.25)
        return Series("AUC", self._sample, value, guess, at_value, np.sqrt(variance))

    @property
    def settled_at(self) -> int:
        """Until then, most of the answers that are judged came from a model that knew little."""
        return _LAGS_TO_SETTLE * self._model.learner.lag if self._has_default else 0

    def _guessed_auc(self) -> float:
        """What following the labels' shares as they move would get, with no help from fields."""
        now, share = self._sample[-1], self._commonest
        weights = 0.5 ** ((now - self._sample) / min(now / 3, LABELLED_HALF_LIFE))
        if self._is_late or not self._moving[weights > 0.05].any():
            return 0.5
        weights /= weights.sum()
        mean, spread = weights @ share, weights @ abs(share[:, None] - share) @ weights
        if self._moving[-1] and share[-1] < _DOMINANT:
            return 1.0  # the move is too new to measure
        # Twice what the recent shares would get, since a model follows faster than they do.
        return float(min(0.5 + spread / max(2 * mean * (1 - mean), 1e-9), 1.0))

    def _losses(self) -> tuple[float, float]:
        served, guess = (score(self._model, it).recent_log_loss for it in ("served", "commonest"))
        return served or 0.0, guess or 0.0

    @property
    def loses_to_guessing(self) -> bool:
        """By log loss, which tells when an AUC is out of date or comes of the labels' order."""
        served, guess = self._losses()
        return served > _LOSS_SLACK * guess and not self._is_weighted

    @property
    def lead_in_log_loss(self) -> tuple[float, float] | None:
        """Where one of many labels dominates, accuracy says nothing and there is no AUC."""
        (served, guess), now = self._losses(), self._sample[-1]
        recent = self._sample > now - _LONGEST_SPAN
        is_steady = not self._moving[recent].any() and not self._model.learner.counts.sorted
        applies = self._model.settings.multiclass and self._commonest[-1] > _DOMINANT and is_steady
        gain = (guess - _LOSS_SLACK * served) * _weight(self._sample, LOSS_DECAY)[-1]
        in_runs = (self._previous - self._commonest)[recent].mean() > 0
        return (served, guess) if applies and gain > _SURPRISE and not in_runs else None

    def stuck_for(self) -> int:
        """How many of the latest labels were alike, if neither chance nor habit explains it."""
        sample = np.r_[0, self._sample]
        changes = np.r_[0, (1 - self._previous) * _weight(self._sample)]
        left = DECAY ** np.diff(sample)
        varied = changes[1:] - changes[:-1] * left > np.maximum(left / 2, 1e-9)
        ends = np.r_[0, self._sample[varied]]
        run, longest = sample[-1] - ends[-1], np.diff(ends).max(initial=0)
        spells = (score(self._model, "previous").errors - 1) / 2  # each begins and ends
        surprise = spells * np.log1p(run / max(ends[-1], 1))
        return int(run) if surprise > _STUCK_SURPRISE and run > 2 * longest else 0

    @property
    def changes_often(self) -> bool:
        jumps = len(np.unique(self._jumps[1] // (2 * _MEMORY)))
        # Judged by its older scores, the average restarts many times over one change.
        restarts = 0 if self._is_late else len(self._restarts)
        return max(jumps, restarts) >= _HABIT

    def changed_at(self, since: int) -> int | None:
        """The sample at which what the model had learned last stopped being true.

        None if that could already be seen at the sample `since`.
        """
        starts, ends, surprises = self._jumps
        found = seen = 0
        if len(starts):
            latest = ends >= starts.max() - _MEMORY
            found = int(starts[latest][surprises[latest].argmax()])
            seen = int(ends[latest].min())
        # The curve grows too coarse to show a short dip, but the average remembers its restart.
        perceptron = self._model.learner.perceptron
        restart = int(perceptron.samples - perceptron.average_age)
        is_apart = not seen or restart > found + 2 * _MEMORY + self._model.learner.curve.stride
        had_lead = (self.accuracy.leading & (self._sample < restart)).any()
        if is_apart and had_lead and not self._is_late:
            found = seen = restart
        return found if seen > since else None

    @cached_property
    def _jumps(self) -> tuple[Floats, Floats, Floats]:
        """The stretches in which errors jumped: their starts and ends, and how surely."""
        sample, count = self._sample, len(self._sample)
        lags = 2 ** np.arange(8)[:, None]
        start, end = np.broadcast_arrays(np.arange(count) - lags, np.arange(count))
        is_short = (start >= 0) & ((sample[end] - sample[start.clip(0)] <= _MEMORY) | (lags == 1))
        start, end = start[is_short], end[is_short]
        length = sample[end] - sample[start]
        kept = _weight(sample[start]) * DECAY**length / _weight(sample[end])

        def jump(accuracy: Floats) -> tuple[Floats, Floats]:
            before = accuracy[start]
            during = ((accuracy[end] - kept * before) / (1 - kept)).clip(0, 1)
            return before - during, _surprise(before, _size(sample[start]), during, _size(length))

        served, average, commonest = map(jump, (self._served, self._average, self._commonest))
        had_lead = self.accuracy.leading[start]
        # A new threshold costs accuracy too, but it leaves the log loss alone.
        added_loss = (self._loss[end] - self._loss[start]) * _weight(sample[end], LOSS_DECAY)
        lost = added_loss > LEAD_ERRORS * np.sqrt(length * np.minimum(4 * self._loss[start], 0.6))
        signs = [(served, had_lead & lost & (served[0] - commonest[0].clip(0) > _LEAST_JUMP))]
        if not self._is_late:
            is_lost = average[0] > (self._average - self.accuracy.baseline)[start].clip(_LEAST_JUMP)
            signs.append((average, had_lead & is_lost))
        if self._has_default or not self._is_late:  # turns keep the samples in their order
            overturned = self._commonest[start] - self._commonest[end] > _OVERTURNED
            signs.append((commonest, overturned & (self._commonest[start] > _DOMINANT)))
        surprises = np.max([surprise * holds for (_, surprise), holds in signs], axis=0)
        is_sure = surprises > _SURPRISE
        return sample[start][is_sure], sample[end][is_sure], surprises[is_sure]


def _weight(samples: Floats, decay: float = DECAY) -> Floats:
    """Of so many samples in a recent figure."""
    return (1 - decay**samples) / (1 - decay)


def _size(samples: Floats) -> Floats:
    """How many equal samples would be as noisy as these fading ones."""
    return _MEMORY * np.tanh(samples / _MEMORY)


def _variance(share: Floats, size: Floats) -> Floats:
    return (share * (1 - share) + 1 / size) / size  # never 0, even if all were right


def _surprise(one: Floats, one_size: Floats, other: Floats, other_size: Floats) -> Floats:
    """The log of the likelihood ratio that two shares differ."""

    def entropy(share: Floats, size: Floats) -> Floats:
        share = share.clip(1e-9, 1 - 1e-9)
        return -size * (share * np.log(share) + (1 - share) * np.log(1 - share))

    size = one_size + other_size
    pooled = (one * one_size + other * other_size) / size
    return entropy(pooled, size) - entropy(one, one_size) - entropy(other, other_size)
