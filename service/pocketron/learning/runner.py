"""Read, encode, step: the one road of a sample, in the class, the service and a replay alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pocketron.errors import InputError
from pocketron.learning import eviction
from pocketron.learning.batch import Inputs, Matrix
from pocketron.learning.columns import Array, Floats
from pocketron.learning.features.encoder import Encoder
from pocketron.learning.features.kinds import NESTED, NUMBER, UNDECLARED
from pocketron.learning.indexes import NO_LABEL, NOT_GIVEN, SERVING
from pocketron.learning.rows import let_others_run
from pocketron.learning.settings import Settings
from pocketron.limits import MAGNITUDE, SAMPLE_FEATURES, SAMPLE_WORDS

WORK_AT_ONCE = 2000  # features times labels times members
MOST_KEPT = 1 << 21  # characters of a matrix's levels, with their readings
FIT_STEP = 100  # samples from one look at whether a fit is due to the next
UNTRIED, PASSED, HAS_LEVELS = range(3)
_NO_VALUES = np.zeros((0, 0))


class Runner:
    def __init__(self, encoder: Encoder, settings: Settings) -> None:
        self.encoder = encoder
        self.reader = encoder.reader
        self.learner = encoder.learner
        self.sample = encoder.learner.sample
        self.watch = encoder.learner.watch
        self.settings = settings
        self.sweep_every = eviction.interval(settings.max_features)
        self.has_predicted = False  # the sample at hand, and nothing has changed since
        self.trees: Any = self.learner.named_members.get("trees")
        self.fits_trees = self.trees is not None  # a server leaves that to another process
        self.label_indexes: dict[Any, int] = {}
        self.work = 0
        # Of the batch at hand, if it is a matrix.
        self.columns: list[Any] = []
        self.levels: list[Any] = []
        self.readings: list[Any] = []  # of those
        self.states = np.zeros(0, np.uint8)  # of its columns
        self.kept = 0
        self.has_levels = self.is_array = False
        self.values = _NO_VALUES

    def predict_one(self, x: Any, use: int) -> int:
        """Gives the label's index, and leaves the rest of the prediction in the learner."""
        self.has_predicted = False
        self.reader.read(x)
        self.encoder.note_lists(False)
        self._predict(use)
        self.has_predicted = self.sample.use == self.learner.serving()
        return self.sample.predicted

    def learn_one(self, x: Any, y: Any, weight: Any) -> int:
        """Gives 1 for a mistake, else 0. For a new label or an odd weight, it only gives -1."""
        try:
            label = self.label_indexes[y]
        except (KeyError, TypeError):
            return -1
        if type(weight) is not float or not 0.0 < float(weight) <= MAGNITUDE:
            return -1
        has_predicted = self.has_predicted
        self.has_predicted = False
        self.reader.read(x)
        self.reader.check_words()
        if not (has_predicted and self.reader.is_same):  # it often is, and need not be scored again
            self._predict(SERVING)
        self.sample.replaces = NO_LABEL
        self.sample.origin = 0
        self.sample.served = self.sample.position = NOT_GIVEN
        mistakes = self.learner.perceptron.mistakes
        self._note()
        self._learn(label, weight, None)
        return self.learner.perceptron.mistakes - mistakes

    def _predict(self, use: int) -> None:
        self.encoder.encode(False)
        self.learner.predict(use)

    def _note(self) -> None:
        """A sample that is new, whether or not its label comes."""
        self.learner.decision.note(self.sample)
        self.learner.detector.note(self.sample)
        if self.watch.is_due():
            self.watch.look(self.encoder.table)
        self.watch.samples += 1

    def _learn(self, label: int, weight: float, earlier_scores: Any) -> None:
        learner = self.learner
        was_sorted = learner.counts.sorted
        self.sample.label = label
        mixer_learns = learner.judge_sample(earlier_scores)
        self.encoder.learn(self.sample.replaces == NO_LABEL)
        learner.learn(weight, mixer_learns)
        if learner.counts.sorted and not was_sorted:
            self.encoder.table.notes.has_news = True
        if learner.steps % self.sweep_every == 0:
            self.encoder.stop_renewing()
            eviction.sweep(self.encoder.table, learner, self.settings)
        if self.fits_trees and learner.steps % FIT_STEP == 0:
            self.trees.refit()

    def check(self, xs: Inputs, learns: bool) -> bool:
        """Refuse the first sample that cannot be read. True if they bring a new field."""
        self._open(xs)
        has_unknown = False
        for at in range(len(xs)):
            self._pace(len(self.columns) // 4)
            if self.columns and self._is_like_earlier_rows(at):
                continue
            self._read(xs, at)
            has_unknown |= self.reader.has_unknown
            try:
                if learns:
                    self.reader.check_words()
            except InputError as error:
                raise error.at(at) from None
            for column in range(len(self.columns)):
                self._pass(at, column)
            self._pace(self.reader.count)
        self._close()
        return has_unknown

    def _pass(self, at: int, column: int) -> None:
        """A column that has taken one number takes any, unless its field is of another kind."""
        if self.states[column] == UNTRIED and self.values[at, column] == self.values[at, column]:
            declared = self.columns[column].declared
            self.states[column] = PASSED if declared in (UNDECLARED, NUMBER) else UNTRIED

    def _is_like_earlier_rows(self, at: int) -> bool:
        """Whether a row of a matrix holds nothing that could be refused, going by those."""
        for column in range(len(self.states)):
            if self.states[column] != PASSED or abs(self.values[at, column]) > MAGNITUDE:
                return self._has_only_known_levels(at)
        return len(self.states) <= SAMPLE_FEATURES

    def _has_only_known_levels(self, at: int) -> bool:
        characters = 0
        for column in range(len(self.states)):
            number = self.values[at, column]
            if number != number or (self.states[column] == PASSED and abs(number) <= MAGNITUDE):
                continue
            if self.states[column] != HAS_LEVELS:
                return False
            level = int(number)
            if (value := self.levels[column][level]) is not None:
                readings = self.readings[column]
                reading = readings[level] if level < len(readings) else None
                if reading is None or reading.kind == NESTED:
                    return False
                characters += len(value)
        return 2 * characters <= SAMPLE_WORDS and len(self.states) <= SAMPLE_FEATURES

    def run(
        self, xs: Inputs, rows: Array, start: int, end: int, earlier: Mapping[int, Any], out: Floats
    ) -> None:
        """Take these rows, and copy their scores `out`. Late ones have their `earlier` scores."""
        self._open(xs)
        try:
            self._run(xs, rows, start, end, earlier, out)
        finally:
            self._close()

    def _run(
        self, xs: Inputs, rows: Array, start: int, end: int, earlier: Mapping[int, Any], out: Floats
    ) -> None:
        sample = self.sample
        for at in range(start, end):
            if not (self.encoder.is_renewed and self.encoder.renew(self.values, at)):
                self._read(xs, at)
                if rows[at].label == NO_LABEL:
                    self.encoder.note_lists(False)
                self.encoder.encode(False)
                if self.columns and not self.has_levels:
                    self.encoder.start_renewing(len(self.columns))
            elif self.watch.is_due():  # it needs the row's own values in the fields
                self._read(xs, at)
            self.learner.predict(SERVING)
            for row in range(out.shape[1]):
                for label in range(sample.first_label, sample.end_label):
                    out[at, row, label] = sample.scores[row, label]
            rows[at].use = sample.use
            rows[at].score = sample.score
            if rows[at].is_noted:
                self._note()
            sample.served = rows[at].served
            if rows[at].label != rows[at].replaces:
                sample.replaces = rows[at].replaces
                sample.position = rows[at].position
                sample.origin = rows[at].origin
                self._learn(rows[at].label, rows[at].weight, earlier.get(at) if earlier else None)
                rows[at].chance = sample.chance
            rows[at].served = sample.predicted if sample.served == NOT_GIVEN else sample.served
            self._pace((sample.size + 8) * sample.labels * len(self.learner.members))

    def _open(self, xs: Inputs) -> None:
        self.has_predicted = False
        self.columns = []
        if isinstance(xs, Matrix):
            if len({*xs.names}) < len(xs.names):
                raise InputError("two columns have the same name; rename one")
            self.levels = [xs.levels.get(name) for name in xs.names]
            # A few rows cut from a large matrix have all its levels, and must not pay for them.
            sizes = [min(len(xs), len(levels)) if levels else 0 for levels in self.levels]
            self.readings = [[None] * size for size in sizes]
            self.states = np.array(
                [HAS_LEVELS if name in xs.levels else UNTRIED for name in xs.names], np.uint8
            )
            self.kept = 0
            self.has_levels = bool(xs.levels)
            self.is_array = xs.is_array
            self.values = np.require(xs.values, np.float64, "A")

    def _close(self) -> None:
        """So that a large batch can be freed."""
        self.encoder.stop_renewing()
        if self.values.shape[0]:
            self.levels = self.readings = []
            self.values = _NO_VALUES

    def _read(self, xs: Any, at: int) -> None:
        try:
            if type(xs) is Matrix:
                self._read_row(xs, at)
            else:
                self.reader.read(xs[at])
        except InputError as error:
            self._close()
            raise error.at(at) from None

    def _read_row(self, matrix: Matrix, at: int) -> None:
        reader = self.reader
        if reader.begin() or not self.columns:
            self.columns = [reader.child(reader.root, name) for name in matrix.names]
        if self.is_array:
            reader.note_list(reader.root, len(self.columns))
        for column, field in enumerate(self.columns):
            number = self.values[at, column]
            if self.states[column] != HAS_LEVELS:
                reader.read_number(field, number)
            elif number == number:
                self._read_level(field, column, int(number))
        reader.end()

    def _read_level(self, field: Any, column: int, level: int) -> None:
        value = self.levels[column][level]
        readings = self.readings[column]
        earlier = readings[level] if level < len(readings) else None
        reading = self.reader.read_level(field, value, earlier)
        if reading is not earlier and level < len(readings) and self.kept < MOST_KEPT:
            self.kept += len(value) + 100  # a short one's reading takes room too
            readings[level] = reading

    def _pace(self, work: int) -> None:
        self.work += work
        if self.work > WORK_AT_ONCE:
            self.work = 0
            let_others_run()
