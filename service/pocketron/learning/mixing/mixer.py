"""One weight for each of the members' outputs, fitted to the log loss by an online Newton step."""

import math
from collections.abc import Sequence

import numpy as np

from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    POSITIVE,
    SIZE,
    Arrays,
    Floats,
    Records,
    Sizes,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, in_python, inlined
from pocketron.learning.members.member import Output
from pocketron.learning.metrics.scoreboard import DECAY, LOWEST_LOGIT
from pocketron.learning.sample import OUTPUTS, Sample, added_errors, clipped, pace
from pocketron.learning.statistics.label_counts import share_of

PRIOR = 0.1
FORGETTING = 0.003  # with each error that is expected
PROVISIONAL_FORGETTING = 0.0002  # corrections come in batches, and it must outlast many
CORRECTION_CURVATURE = 0.5  # so that each of a batch moves it less than the last
LARGEST_STEP = 0.5
YOUNG_SAMPLES, STEP_EVERY = 1024, 5  # after those, a step is small, and so can wait for others
WIDEST_SPREAD = 30.0  # of one output's logits, in learning: a wild value must not stall the mixer
TRIAL_MEMORY, TRIAL_LEAD = 0.998, 5.0  # in log likelihood


class Mixer(Arrays):
    outputs: Records = table(
        ("outputs",),
        weight=column("f8", SIZE),
        recent_errors=column("f8", POSITIVE),
        gradient=column("f8", SIZE),  # since the last step
        is_held=scratch("?"),
        **{name: scratch("?") for name in Output._fields[2:]},
    )
    curvature: Floats = table(("outputs", "outputs"), column("f8", SIZE))
    samples: int = column("i8")
    evidence: float = column("f8", POSITIVE)  # since the last step
    has_provisional_labels: bool = column("?")
    # Members that join a trained perceptron let it answer until they lead it.
    on_trial: bool = column("?")
    lead: float = column("f8", SIZE)

    logits: Floats = table(("labels",), scratch("f8"))
    chances: Floats = table(("labels",), scratch("f8"))
    usual: Floats = table(("labels",), scratch("f8"))
    centred: Floats = table(("labels", "outputs"), scratch("f8"))
    system: Floats = table(("outputs", "outputs"), scratch("f8"))
    steps: Floats = table(("outputs",), scratch("f8"))

    def __init__(self, outputs: Sequence[Output]) -> None:
        super().__init__()
        self.names = [each.name for each in outputs]
        self.outputs = np.array(
            [(it.weight, 0, 0, 0, *it[2:]) for it in outputs], self.outputs.dtype
        )

    def with_outputs(self, names: list[str]) -> "Mixer":
        return Mixer([Output(name, 0.0) for name in names])

    def take_over(self, earlier: "Mixer") -> None:
        """From the mixer of some of these outputs."""
        places = [self.names.index(name) for name in earlier.names]
        self.outputs["weight"], self.outputs["recent_errors"] = (
            0,
            earlier.outputs["recent_errors"].max(),
        )
        for name in ("weight", "recent_errors"):
            self.outputs[name][places] = earlier.outputs[name]
        # Newcomers start as sure of 0 as the others are of their weights, or noise would move them.
        np.fill_diagonal(self.curvature, earlier.curvature.max())
        self.curvature[np.ix_(places, places)] = earlier.curvature
        for about, value in earlier.columns():
            setattr(self, about.name, value)

    def start_provisional(self) -> None:
        in_python(take_provisional_labels)(self)

    def sizes(self, shared: Sizes) -> Sizes:
        return {**shared, "outputs": len(self.names)}

    def weights(self, sample: Sample) -> list[float]:
        """As they count now."""
        muted = in_python(_is_muted)
        outputs = self.outputs.view(np.recarray)
        return [0.0 if muted(self, sample, it) else float(it.weight) for it in outputs]


@inlined
def _is_muted(self: Mixer, sample: Sample, output: Records) -> bool:
    if self.has_provisional_labels:  # corrections come in runs too
        return bool(output.follows_latest or not output.provisional)  # type: ignore[attr-defined]
    return bool(output.follows_latest and sample.counts.sorted)  # type: ignore[attr-defined]


@inlined
def outstanding(self: Mixer, sample: Sample) -> float:
    """What the commonest label's logit loses, since members take reports yet to come for none."""
    return self.has_provisional_labels * sample.bias_input * sample.reports.outstanding


@compiled
def mix(self: Mixer, sample: Sample) -> None:
    logits, chances, best, total = self.logits, self.chances, -math.inf, 0.0
    for label in range(sample.labels):
        logit = 0.0
        for i in range(len(self.outputs)):
            if not _is_muted(self, sample, self.outputs[i]):
                logit += self.outputs[i].weight * sample.scores[OUTPUTS + i, label]
        logits[label] = logit
    if sample.reports.outstanding:
        logits[sample.counts.commonest] -= outstanding(self, sample)
    for label in range(sample.first_label, sample.end_label):
        best = max(best, logits[label])
    for label in range(sample.first_label, sample.end_label):
        behind = logits[label] - best
        chances[label] = math.exp(max(behind, LOWEST_LOGIT)) if behind else 1.0
        total += chances[label]
    for label in range(sample.first_label, sample.end_label):
        chances[label] /= total


@compiled
def mark(self: Mixer, sample: Sample) -> None:
    """Count each output's errors."""
    usual, decay = self.usual, DECAY if sample.replaces == NO_LABEL else 1.0
    for label in range(sample.first_label, sample.end_label):
        usual[label] = math.log(share_of(sample.counts, label, sample.end_label))
    for i in range(len(self.outputs)):
        output, favourite, best = self.outputs[i], NO_LABEL, -math.inf
        for label in range(sample.first_label, sample.end_label):
            logit = sample.scores[OUTPUTS + i, label] + output.relative * usual[label]
            favourite, best = (label, logit) if logit > best else (favourite, best)
        errors = decay * output.recent_errors + added_errors(sample, favourite)
        output.recent_errors = max(errors, 0.0)


@compiled
def learn(self: Mixer, sample: Sample) -> None:
    """After `mix`. A correction takes the other label's gradient back, as in bayes.py."""
    outputs, chances, centred = self.outputs, self.chances, self.centred
    labels, is_new = sample.end_label, sample.replaces == NO_LABEL
    rate = pace(sample) * sample.weight
    for i in range(len(outputs)):
        logits, expected, widest = sample.scores[OUTPUTS + i], 0.0, WIDEST_SPREAD
        for label in range(labels):
            expected += chances[label] * logits[label]
        for label in range(labels):
            widest = max(widest, abs(logits[label] - expected))
        unit = 0.0 if _is_muted(self, sample, outputs[i]) else WIDEST_SPREAD / widest
        for label in range(labels):
            centred[label, i] = unit * (logits[label] - expected)
        before = 0.0 if is_new else sample.undone * centred[sample.replaces, i]
        outputs[i].gradient += rate * (centred[sample.label, i] - before)
    for label in range(labels if is_new else 0):
        weight, own = sample.weight * chances[label], centred[label]
        # Forgetting follows the evidence, which is thin when the model is sure or labels are rare.
        self.evidence += weight * (1.0 - chances[label])
        if labels == 2:  # their rows are in proportion, so the less likely can stand for both
            if label != (chances[1] < chances[0]):
                continue
            weight /= chances[1 - label]
        _add_curvature(self, weight, own)
    if sample.provisional and not is_new:
        _add_curvature(self, CORRECTION_CURVATURE * sample.weight, centred[sample.label])
    self.samples += 1
    if self.samples < YOUNG_SAMPLES or self.samples % STEP_EVERY == 0:
        _take_step(self)


@compiled
def take_provisional_labels(self: Mixer) -> None:
    """It learns slowly at first, so the weights of the outputs that give odds must add up to 1."""
    self.has_provisional_labels, missing, first = True, 1.0, -1
    for i, it in enumerate(self.outputs):
        if it["provisional"] and not (it["relative"] or it["follows_latest"]):
            missing, first = missing - it["weight"], i if first < 0 else first
    if first >= 0:
        self.outputs[first]["weight"] += missing


@inlined
def _add_curvature(self: Mixer, weight: float, along: Floats) -> None:
    for i in range(len(along)):
        row, factor = self.curvature[i], weight * along[i]
        for j in range(len(along)):
            row[j] += factor * along[j]


@compiled
def _take_step(self: Mixer) -> None:
    """No weight turns against the latest samples: a lesson would then teach its opposite."""
    outputs, steps, curvature = self.outputs, self.steps, self.curvature
    for output in outputs:
        output.is_held = False
    for _ in range(2):  # again, if some must stop at 0, so that the others do not count on them
        _find_step(self)
        is_free = True
        for i, output in enumerate(outputs):
            if output.follows_latest and output.weight + steps[i] < 0:
                output.is_held, is_free = True, False
        if is_free:
            break
    forgetting = PROVISIONAL_FORGETTING if self.has_provisional_labels else FORGETTING
    kept, self.evidence = 1.0 - min(forgetting * self.evidence, 0.5), 0.0
    for i, output in enumerate(outputs):
        output.weight = 0.0 if output.is_held else output.weight + clipped(steps[i], LARGEST_STEP)
        output.gradient = 0.0
        for j in range(i + 1):
            curvature[i, j] = curvature[j, i] = kept * curvature[i, j]


@compiled
def _find_step(self: Mixer) -> None:
    system = self.system
    for i, output in enumerate(self.outputs):
        for j in range(i + 1):
            system[i, j] = self.curvature[i, j]
        system[i, i] = system[i, i] * (1.0 + 1e-9) + (math.inf if output.is_held else 1.0 / PRIOR)
        self.steps[i] = output.gradient
    _solve(system, self.steps)


@inlined
def extend_trial(self: Mixer, loss_saved: float) -> None:
    self.lead = TRIAL_MEMORY * self.lead + loss_saved
    self.on_trial = self.lead < TRIAL_LEAD


@compiled
def _solve(lower: Floats, values: Floats) -> None:
    """In place, given the lower half of a positive definite matrix, which needs no pivoting."""
    size = len(values)
    for i in range(size):
        lower[i, i] = inverse = 1.0 / max(lower[i, i], 1.0)
        for j in range(i + 1, size):
            factor = lower[j, i] * inverse
            values[j] -= factor * values[i]
            for k in range(i + 1, j + 1):
                lower[j, k] -= factor * lower[k, i]
    for i in range(size - 1, -1, -1):
        rest = values[i]
        for j in range(i + 1, size):
            rest -= lower[j, i] * values[j]
        values[i] = rest * lower[i, i]
