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
    Record,
    Records,
    Sizes,
    column,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import compiled, inlined
from pocketron.learning.members.member import BASE_RATE, Output
from pocketron.learning.metrics.scoreboard import DECAY, LOWEST_LOGIT, added_errors
from pocketron.learning.sample import OUTPUTS, Sample, clipped
from pocketron.learning.statistics.label_counts import share_of

PRIOR = 0.1
FORGETTING = 0.003  # with each error that is expected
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
    base_rate: int = scratch("i8")  # its place among the outputs
    samples: int = column("i8")
    evidence: float = column("f8", POSITIVE)  # since the last step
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
        self.base_rate = self.names.index(BASE_RATE) if BASE_RATE in self.names else 0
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
        self.base_rate = self.names.index(BASE_RATE)  # not its place among the earlier outputs

    def sizes(self, shared: Sizes) -> Sizes:
        return {**shared, "outputs": len(self.names)}

    def weights(self, sample: Sample) -> list[float]:
        """As they count now, on the outputs as the members give them."""
        muted = self.outputs["follows_latest"] & sample.counts.sorted
        weights = np.where(muted, 0.0, self.outputs["weight"])
        weights[self.base_rate :][:1] -= weights @ self.outputs["has_base_rate"]
        return [*map(float, weights)]


@inlined
def _logit(self: Mixer, sample: Sample, i: int, label: int) -> float:
    """With a rare label's base rate left in, any change of a weight would move all the odds."""
    base_rate = self.outputs[i].has_base_rate * sample.scores[OUTPUTS + self.base_rate, label]
    return float(sample.scores[OUTPUTS + i, label] - base_rate)


@inlined
def _is_muted(sample: Sample, output: Records) -> bool:
    return bool(output.follows_latest and sample.counts.sorted)  # type: ignore[attr-defined]


@compiled
def mix(self: Mixer, sample: Sample) -> None:
    logits, chances, best, total = self.logits, self.chances, -math.inf, 0.0
    for label in range(sample.labels):
        logit = 0.0
        for i in range(len(self.outputs)):
            if not _is_muted(sample, self.outputs[i]):
                logit += self.outputs[i].weight * _logit(self, sample, i, label)
        logits[label] = logit
    for label in range(sample.first_label, sample.end_label):
        best = max(best, logits[label])
    for label in range(sample.first_label, sample.end_label):
        behind = logits[label] - best
        chances[label] = math.exp(max(behind, LOWEST_LOGIT)) if behind else 1.0
        total += chances[label]
    for label in range(sample.first_label, sample.end_label):
        chances[label] /= total


@compiled
def mark(self: Mixer, sample: Sample, row: Record) -> None:
    """Count each output's errors."""
    usual, decay = self.usual, DECAY if row.replaces == NO_LABEL else 1.0
    for label in range(sample.first_label, sample.end_label):
        usual[label] = math.log(share_of(sample.counts, label, sample.end_label))
    for i in range(len(self.outputs)):
        output, favourite, best = self.outputs[i], NO_LABEL, -math.inf
        for label in range(sample.first_label, sample.end_label):
            logit = sample.scores[OUTPUTS + i, label] + output.relative * usual[label]
            favourite, best = (label, logit) if logit > best else (favourite, best)
        errors = decay * output.recent_errors + added_errors(row, favourite)
        output.recent_errors = max(errors, 0.0)


@compiled
def learn(self: Mixer, sample: Sample) -> None:
    """After `mix`."""
    outputs, chances, centred = self.outputs, self.chances, self.centred
    labels = sample.end_label
    for i in range(len(outputs)):
        logits, expected, widest = centred[:, i], 0.0, WIDEST_SPREAD
        for label in range(labels):
            logits[label] = _logit(self, sample, i, label)
            expected += chances[label] * logits[label]
        for label in range(labels):
            widest = max(widest, abs(logits[label] - expected))
        unit = 0.0 if _is_muted(sample, outputs[i]) else WIDEST_SPREAD / widest
        for label in range(labels):
            centred[label, i] = unit * (logits[label] - expected)
        outputs[i].gradient += sample.weight * centred[sample.label, i]
    for label in range(labels):
        weight, own = sample.weight * chances[label], centred[label]
        # Forgetting follows the evidence, which is thin when the model is sure or labels are rare.
        self.evidence += weight * (1.0 - chances[label])
        if labels == 2:  # their rows are in proportion, so the less likely can stand for both
            if label != (chances[1] < chances[0]):
                continue
            weight /= chances[1 - label]
        _add_curvature(self, weight, own)
    self.samples += 1
    if self.samples < YOUNG_SAMPLES or self.samples % STEP_EVERY == 0:
        _take_step(self)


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
    kept, self.evidence = 1.0 - min(FORGETTING * self.evidence, 0.5), 0.0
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
