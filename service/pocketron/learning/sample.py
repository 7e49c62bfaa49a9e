"""The sample at hand as members see it, and their answers."""

from pocketron.learning.columns import scratch, table
from pocketron.learning.indexes import NO_LABEL, NOT_GIVEN, SERVING, WORD
from pocketron.learning.part import Part


class Terms(Part):
    """What a linear model sums: for each term, a weight at its slot times its `z`."""

    def __init__(self) -> None:
        self.size = 0  # the intercept's term comes after so many
        self.slots = scratch("features", kind="i8")
        self.z = scratch("features")
        self.priors = scratch("features")  # the variance of its weight, before any sample


class Sample(Terms):
    """With two labels there is one vector of weights: it scores label 1, and label 0 gets 0."""

    def __init__(self, multiclass: bool, mixed: bool, linear: bool, fit_bias: bool) -> None:
        super().__init__()
        self.multiclass = multiclass
        self.mixed = mixed  # the perceptron is not the only member
        self.linear = linear  # every logit must be linear in the values
        self.bias_input = float(fit_bias)  # 0 leaves the intercept alone
        # Labels from `first_label` up to but not including `end_label` may be predicted.
        self.first_label = self.end_label = 0
        self.labels = 2  # that get a score
        self.first_vector = int(not multiclass)  # the first of them that has weights

        self.sort_of = table("slots", kind="u4", bounds=(0, WORD))
        # Hashes of a feature's name and of its field, which outlast a move to another slot.
        self.key_of = scratch("slots", kind="u4")
        self.field_of = scratch("slots", kind="u4")

        self.sorts = scratch("features", kind="i8")
        self.values = scratch("features")  # as they were sent
        self.scaled = scratch("features")  # as the perceptron sees them
        self.words = 0
        self.is_padded = False  # so its words' `z` are less than their values
        self.has_changed = False  # since it was scored: it has new features, or some start over

        self.scores = scratch("rows", "labels")
        self.use = SERVING
        self.predicted = NO_LABEL
        self.score = 0.0

        self.label = NO_LABEL
        self.weight = 1.0  # beside the other samples'
        self.chance = 0.0  # that was served for its label
        # A late label brings the label that was `served`, how many samples had been learned by
        # then as its `position`, and any label that it `replaces`.
        self.served = self.position = NOT_GIVEN
        self.replaces = NO_LABEL
        self.origin = 0  # the serial of any entities' values that first came with it

    def best_label(self, row: int) -> int:
        """The known label with the highest score in that row. A tie goes to the earlier one."""
        if self.end_label == self.first_label:
            return NO_LABEL
        winner = self.first_label
        for label in range(winner + 1, self.end_label):
            winner = label if self.scores[row, label] > self.scores[row, winner] else winner
        return winner

    def added_errors(self, guess: int) -> int:
        """Of one who guessed this. A label that replaces another may also take an error away."""
        was_wrong = self.replaces != NO_LABEL and guess != self.replaces
        return (guess != self.label) - was_wrong
