"""All of a model's numbers, by slot and by label index. step.py says what a sample does to them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pocketron import limits
from pocketron.learning.compiled.arrays import (
    NO_LABEL,
    Arrays,
    Floats,
    Integers,
    Records,
    Sizes,
    column,
    part,
    scratch,
    table,
)
from pocketron.learning.compiled.compiling import address_of, in_python, inlined, is_compiled
from pocketron.learning.members.member import Member, Output
from pocketron.learning.members.perceptron import Perceptron
from pocketron.learning.members.weight_sets import leader
from pocketron.learning.metrics.calibration import Calibration
from pocketron.learning.metrics.curve import POINTS, Curve
from pocketron.learning.metrics.ranking import BANDS, Ranking
from pocketron.learning.metrics.scoreboard import Scoreboard
from pocketron.learning.mixing.mixer import Mixer
from pocketron.learning.mixing.mixes import MIXES
from pocketron.learning.policies.decision import NONE, Decision
from pocketron.learning.rows import ROW
from pocketron.learning.sample import OUTPUTS, SERVED, SETS, Sample
from pocketron.learning.settings import Settings
from pocketron.learning.statistics.label_counts import LabelCounts
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.sample_weights import SampleWeights
from pocketron.learning.statistics.scaler import Scaler

USES = *SETS, "blend", "linear"  # what can answer
BLEND, LINEAR = 3, 4


class Learner(Arrays):
    sample: Sample = part(Sample)
    sample_weights: SampleWeights = part(SampleWeights)
    perceptron: Perceptron = part(Perceptron)
    calibration: Calibration = part(Calibration)
    mixer: Mixer = part(Mixer)
    decision: Decision = part(Decision)
    scoreboard: Scoreboard = part(Scoreboard)
    ranking: Ranking = part(Ranking)
    curve: Curve = part(Curve)
    # The addresses of each member and of its compiled methods, the perceptron first.
    calls: Records = table(
        ("members",), member=scratch("i8"), score=scratch("i8"), learn=scratch("i8")
    )

    use: int = scratch("i8")
    learning_rate: float = scratch("f8")
    steps: int = column("i8")  # rows that could bring features
    evicted: int = column("i8")
    lag: int = column("i8")  # samples learned between the latest one's prediction and its label
    has_predicted: bool = scratch("?")  # the sample at hand, and nothing has changed since
    predicted: int = scratch("i8")
    row: Records = table(
        (1,), **{name: scratch(ROW[name]) for name in ROW.names or ()}
    )  # a lone one

    def __init__(self, settings: Settings) -> None:
        mix = MIXES.get(settings.use)
        perceptron = Perceptron(passive_aggressive=settings.rule == "passive-aggressive")
        self.members: dict[str, Member] = {"perceptron": perceptron} | (
            mix(settings) if mix else {}
        )
        outputs: list[Output] = []
        for member in self.members.values() if mix else ():
            member.row = OUTPUTS + len(outputs)
            outputs += member.outputs
        use = USES.index("linear" if settings.use == "auto" else settings.use)
        super().__init__(
            use=use,
            learning_rate=settings.learning_rate or 1,
            sample=Sample(
                scaler=Scaler(scales=settings.scale, has_intercept=settings.fit_bias),
                counts=LabelCounts(),
                profiles=Profiles(),
                multiclass=settings.multiclass,
                first_vector=not settings.multiclass,
                mixed=bool(mix),
                linear=use == LINEAR,
                bias_input=settings.fit_bias,
            ),
            sample_weights=SampleWeights(),
            perceptron=perceptron,
            calibration=Calibration(),
            mixer=Mixer(outputs),
            decision=Decision(
                balanced=settings.class_weight == "balanced",
                threshold=NONE if settings.threshold is None else settings.threshold,
                flag_share=NONE if settings.flag_share is None else settings.flag_share,
            ),
            scoreboard=Scoreboard(),
            ranking=Ranking(),
            curve=Curve(),
        )
        sample = self.sample
        self.parts: dict[str, Arrays] = {"learner": self, "scaler": sample.scaler}
        self.parts |= {"label_counts": sample.counts} | (
            {"profiles": sample.profiles} if mix else {}
        )
        self.parts |= {name: it for name, it in vars(self).items() if isinstance(it, Arrays)}
        self.parts |= self.members
        self.room = self.in_use(1, 2) | {"features": 32, "points": POINTS}
        self.grow()

    def in_use(self, slots: int, labels: int) -> dict[str, int]:
        """The sizes of the tables, with no room to spare."""
        labels, multiclass = max(labels, 2), self.sample.multiclass
        return dict.fromkeys(("features", "points", "number fields", "category fields"), 0) | {
            "slots": slots,
            "labels": labels,
            "vectors": labels if multiclass else 1,
            "bands": 0 if multiclass else BANDS,
            "members": len(self.members),
            "rows": OUTPUTS + len(self.mixer.names),
        }

    def grow(self, needed: Sizes | None = None) -> None:
        """By half at least, which keeps the cost of all the copying in proportion."""
        room = self.room
        for name, size in (needed or {}).items():
            if size > room[name]:
                room[name] = max(size, room[name] * 3 // 2)
        room["labels"] = min(room["labels"], limits.CLASSES)
        room["vectors"] = room["labels"] if self.sample.multiclass else 1
        for each in self.parts.values():
            each.make_room(room)
        self.size_bytes = sum(it.nbytes for each in self.parts.values() for _, it in each.tables())
        self.sample.wants_room = False

    def disagreements(self) -> Iterator[str]:
        sample, samples = self.sample, self.scoreboard.scores["samples"]
        for label in sample.counts.commonest, sample.counts.previous:
            if label != NO_LABEL and not sample.first_label <= label < sample.end_label:
                yield "the baselines' labels"
        if self.curve.count != samples[SERVED] // self.curve.stride:
            yield "the curve's points"
        if samples[SERVED] != self.perceptron.samples:
            yield "the counters"

    def compile(self) -> None:
        self.calls[:] = [
            (it.address, *(address_of(method, type(it), Sample) for method in _methods(it)))
            for it in self.members.values()
        ]

    @property
    def is_compiled(self) -> bool:
        return all(is_compiled(each) for it in self.members.values() for each in _methods(it))

    @property
    def serving(self) -> int:
        return self.leading_set if self.mixer.on_trial else self.use

    @property
    def leading_set(self) -> int:
        return in_python(leader)(self.perceptron, self.sample.counts)

    def outputs(self) -> Iterator[tuple[Member, int, float]]:
        """Each member's, with its weight in the mix."""
        own = ((member, i) for member in self.members.values() for i in range(len(member.outputs)))
        return ((*each, w) for each, w in zip(own, self.mixer.weights(self.sample), strict=False))

    def weights_of(self, use: int, slots: Integers) -> Floats:
        """Of a set or of the linear mix, on scaled values, by slot and vector."""
        if use != LINEAR:
            return self.perceptron.weights_of(use, slots)
        total = np.zeros((len(slots), self.room["vectors"]))
        for member, output, weight in self.outputs():
            total += weight * member.weights(self.sample, output, slots)
        return total


def _methods(member: Member) -> tuple[Any, Any]:
    return type(member).score, type(member).learn


@inlined
def serving(self: Learner) -> int:
    return leader(self.perceptron, self.sample.counts) if self.mixer.on_trial else self.use
