"""The textbook perceptron on a whole data set, with the exact pocket."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from scipy.sparse import csr_array

from pocketron.errors import InputError, quote
from pocketron.textbook.dataset import Dataset, Floats, Integers, read_switch, read_weights
from pocketron.textbook.fit_result import FitResult, Stop, Trace
from pocketron.textbook.loops import count_errors, count_errors_sparsely, dot_rows, visit_rows

Order = Literal["cycle", "shuffle", "random-mistake"]

# Compiled code cannot hear Ctrl-C, so it runs in slices of a few hundredths of a second.
SLICE_PRODUCTS = 1 << 26
SLICE_VISITS = 1 << 16
SLICE_UPDATES = 1 << 12
NO_LIMIT = 1 << 62


class Progress(NamedTuple):
    updates: int
    epochs: int
    pocket_errors: int


def fit(
    X: Any,
    y: Any,
    fit_bias: bool = True,
    initial_weights: Any = None,
    initial_bias: float = 0.0,
    order: Order = "cycle",
    seed: int | None = None,
    max_epochs: int | None = 1000,
    max_updates: int | None = None,
    *,
    trace: bool = False,
    watch: Callable[[Progress], bool | None] | None = None,
) -> FitResult:
    """Run the perceptron until it makes no mistake on any row, or a limit is reached.

    Whenever `y * (w . x + b) <= 0`, add `y * x` to `w` and `y` to `b`. The pocket keeps the
    weights with the fewest errors on all rows, out of all that the run passed through.

    `X` is rows of numbers: lists, dicts, an array or a data frame. `y` has two labels; the one
    that sorts last is positive. `order` is "cycle" (as given), "shuffle" (once, in advance) or
    "random-mistake", where an epoch is as many updates as there are rows. `trace` keeps every
    update. `watch` is called many times a second, and ends the run by returning True.

    >>> result = fit([[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "no", "no", "yes"])
    >>> result.converged, result.weights.tolist(), result.bias
    (True, [3.0, 2.0], -4.0)
    >>> result.predict([[1, 1], [0.5, 0.5]]).tolist()
    ['yes', 'no']
    """
    if order not in get_args(Order):
        raise InputError(f"'order' is {quote(order)}; give 'cycle', 'shuffle' or 'random-mistake'")
    fit_bias, trace = read_switch("fit_bias", fit_bias), read_switch("trace", trace)
    max_epochs = _read_limit("max_epochs", max_epochs, least=1)
    max_updates = _read_limit("max_updates", max_updates, least=0)
    _read_limit("seed", seed, least=0)
    data = Dataset.read(X, y)
    start = read_weights(initial_weights, initial_bias, data.features)

    signed = data.signed_rows()
    run = _Run(signed, start, fit_bias, order, seed, max_epochs, max_updates)
    pocket = _Pocket(signed, data.signs, start)
    initial_errors = pocket.errors
    log = [(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64))]
    stopped: Stop | None = "converged" if pocket.mistakes == 0 else run.limit_reached()
    while not stopped:
        rows, signed_scores, history = run.advance()
        errors = pocket.consider(history, count_all=trace)
        if trace:
            log.append((rows, signed_scores, errors))
        # Only the last weights can be free of mistakes, and then the pocket has taken them.
        stopped = "converged" if pocket.mistakes == 0 else run.limit_reached()
        if not stopped and watch and watch(Progress(run.updates, run.epochs(), pocket.errors)):
            stopped = "interrupted"

    updates = None
    if trace:
        rows, signed_scores, errors = map(np.concatenate, zip(*log, strict=True))
        updates = Trace(
            rows,
            signed_scores,
            errors,
            start[:-1],
            float(start[-1]),
            initial_errors,
            data,
            fit_bias,
        )
    return FitResult(
        stopped=stopped,
        updates=run.updates,
        epochs=run.epochs(converged=stopped == "converged"),
        weights=run.weights[:-1],
        bias=float(run.weights[-1]),
        errors=pocket.errors_of(run.weights),
        pocket_weights=pocket.weights[:-1],
        pocket_bias=float(pocket.weights[-1]),
        pocket_errors=pocket.errors,
        pocket_update=pocket.update,
        trace=updates,
        data=data,
    )


def _read_limit(name: str, value: Any, least: int) -> int:
    if value is None:
        return NO_LIMIT
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"'{name}' is {quote(value)}; give an integer of {least} or more, or None")
    return min(int(value), NO_LIMIT)


class _Run:
    """The perceptron's way through the rows, a slice at a time."""

    def __init__(
        self,
        signed: Floats,
        start: Floats,
        fit_bias: bool,
        order: Order,
        seed: int | None,
        max_epochs: int,
        max_updates: int,
    ) -> None:
        self.signed, self.size = signed, len(signed)
        self.weights, self.fit_bias = start.copy(), fit_bias
        self.max_epochs, self.max_updates = max_epochs, max_updates
        self.random = np.random.default_rng(seed)
        self.at_random = order == "random-mistake"
        shuffled = order == "shuffle"
        self.order = self.random.permutation(self.size) if shuffled else np.arange(self.size)
        self.draws = np.empty(0)
        self.updates = self.place = self.streak = 0

    @property
    def steps(self) -> int:
        """What epochs are counted in: visits to rows or, where there are no passes, updates."""
        return self.updates if self.at_random else self.place

    def epochs(self, converged: bool = False) -> int:
        if not converged:
            return -(-self.steps // self.size)
        if self.at_random:
            return max(self.epochs(), 1)
        with_mistakes = -(-(self.place - self.streak) // self.size)
        return min(with_mistakes + 1, self.max_epochs)  # the textbook counts the clean pass

    def limit_reached(self) -> Stop | None:
        if self.updates == self.max_updates:
            return "max_updates"
        return "max_epochs" if self.steps == self.max_epochs * self.size else None

    def advance(self) -> tuple[Integers, Floats, Floats]:
        """Run one slice; give each update's row, its `y * score`, and the weights after it."""
        width = len(self.weights)
        steps_left = self.max_epochs * self.size - self.steps
        room = min(SLICE_PRODUCTS // (max(self.size, 64) * width) + 1, SLICE_UPDATES)
        room = min(room, steps_left, self.max_updates - self.updates)
        visits = min(SLICE_PRODUCTS // width + 1, SLICE_VISITS)
        if self.at_random:
            # Unused draws carry over, so that a seed's run does not depend on the slicing.
            self.draws = np.append(self.draws, self.random.random(visits - len(self.draws)))
        else:
            visits = min(visits, steps_left)

        rows, scores, history = np.empty(room, np.int64), np.empty(room), np.empty((room, width))
        made, place, self.streak = visit_rows(
            signed_rows=self.signed,
            order=self.order,
            draws=self.draws,
            weights=self.weights,
            fit_bias=self.fit_bias,
            place=self.place,
            streak=self.streak,
            visits=visits,
            rows=rows,
            signed_scores=scores,
            history=history,
        )
        self.draws = self.draws[place - self.place :]
        self.place = place
        self.updates += made
        return rows[:made].copy(), scores[:made].copy(), history[:made]


class _Pocket:
    """The best weights so far: fewest errors, then fewest mistakes, then the earliest."""

    def __init__(self, signed: Floats, signs: Floats, start: Floats) -> None:
        self.columns = np.ascontiguousarray(signed.T)
        self.positive = signs > 0
        mostly_zeros = 20 * np.count_nonzero(signed) < signed.size  # as words and categories are
        self._sparse = None
        if mostly_zeros:
            rows = csr_array(signed)
            self._sparse = rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data
        self.weights = start.copy()
        errors, mistakes = self._count(start[None], NO_LIMIT)
        self.errors, self.mistakes = int(errors[0]), int(mistakes[0])
        self.update = self.considered = 0
        self.errors_when_sorted = self.errors

    def errors_of(self, weights: Floats) -> int:
        return int(self._count(weights[None], NO_LIMIT)[0][0])

    def consider(self, candidates: Floats, count_all: bool) -> Integers:
        """Keep the best. Unless `count_all`, counts stop once they are above the pocket's."""
        errors, mistakes = self._count(candidates, NO_LIMIT if count_all else self.errors)
        if len(candidates):
            best = int(np.lexsort((mistakes, errors))[0])
            if (errors[best], mistakes[best]) < (self.errors, self.mistakes):
                self.weights = candidates[best].copy()
                self.errors, self.mistakes = int(errors[best]), int(mistakes[best])
                self.update = self.considered + best + 1
        self.considered += len(candidates)
        if not count_all and self._sparse is None and self.errors < 0.75 * self.errors_when_sorted:
            self._put_hard_rows_first()
        return errors

    def _count(self, candidates: Floats, give_up_above: int) -> tuple[Integers, Integers]:
        errors, mistakes = np.zeros((2, len(candidates)), np.int64)
        rest = self.positive, candidates, give_up_above, errors, mistakes
        if self._sparse is None:
            count_errors(self.columns, *rest)
        else:
            ends, columns, values = self._sparse
            count_errors_sparsely(ends, columns, values, *rest)
        return errors, mistakes

    def _put_hard_rows_first(self) -> None:
        """Worse weights then show themselves within the first few rows."""
        order = np.argsort(dot_rows(self.columns.T, self.weights))
        self.columns, self.positive = self.columns.take(order, axis=1), self.positive[order]
        self.errors_when_sorted = self.errors
