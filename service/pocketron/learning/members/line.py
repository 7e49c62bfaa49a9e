"""A Bayesian linear model. A steady one hardly forgets, and a quick one follows drift."""

import numpy as np

from pocketron.learning.compiled.arrays import Floats, Integers, Records
from pocketron.learning.members import bayes
from pocketron.learning.members.bayes import Bayesian
from pocketron.learning.members.member import Output, z_units
from pocketron.learning.sample import BIAS, LARGEST_Z, WILD_Z, Sample


class Line(Bayesian):
    cells: Records = bayes.cells("slots", "vectors")

    def __init__(self, output: Output, forgetting: float) -> None:
        super().__init__(outputs=(output,), forgetting=forgetting, largest_z=LARGEST_Z)

    def score(self, sample: Sample) -> None:
        terms = sample.features[: sample.size + 1]
        if not sample.linear:
            bayes.write_logits(self, sample, self.cells, terms)
            return
        sample.scores[self.row, 0] = 0.0
        for label in range(sample.first_vector, sample.labels):
            score, vector = 0.0, np.uint32(label - sample.first_vector)
            for term in terms:
                score += self.cells[term.slot, vector].mean * term.z
            sample.scores[self.row, label] = score

    def learn(self, sample: Sample) -> None:
        cells, terms = self.cells, sample.features[: sample.size + 1]
        for term in terms[: sample.size if sample.has_first_values else 0]:
            if term.is_first:
                for cell in self.cells[term.slot]:
                    cell.mean = cell.known = 0.0
        self.largest_z = WILD_Z if sample.linear else LARGEST_Z
        bayes.find_steps(self, sample, cells, terms)
        bayes.take_steps(self, sample, cells, terms)
        bayes.follow_shares(sample, cells, BIAS)

    def weights(self, sample: Sample, output: int, slots: Integers) -> Floats:
        return self.cells["mean"][slots] * z_units(sample, slots)  # type: ignore[no-any-return]
