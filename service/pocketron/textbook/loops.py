"""The compiled loops of `fit`: the update rule, and the pocket's count of errors.

All take signed rows, `y * (x, 1)`, and weights that end with the bias, so a dot product is
`y * score`. Every sum runs left to right, so that the loops agree on each row to the last bit.
"""

import numpy as np
from numpy.typing import NDArray

from pocketron.textbook.dataset import Floats, Integers

BLOCK = 256  # rows that stay in the cache while many weights are checked on them


def visit_rows(
    signed_rows: Floats,
    order: Integers,
    draws: Floats,
    weights: Floats,
    fit_bias: bool,
    place: int,
    streak: int,
    visits: int,
    rows: Integers,
    signed_scores: Floats,
    history: Floats,
) -> tuple[int, int, int]:
    """Apply the rule to at most `visits` rows, logging each update until the log is full.

    `place` counts the visits so far and `streak` those since the last mistake. Rows come round
    in `order` or, given `draws`, at random from those not yet tried on these weights: the first
    mistake so found is a fair pick among all mistakes. Returns (updates, place, streak).
    """
    size = signed_rows.shape[0]
    width = signed_rows.shape[1]
    updates = 0
    for visit in range(visits):
        if updates == len(rows) or streak == size:
            break
        if len(draws):
            pick = int(draws[visit] * (size - streak))
            pick += streak
            order[streak], order[pick] = order[pick], order[streak]
            row = order[streak]
        else:
            row = order[place % size]
        place += 1
        streak += 1

        signed_score = 0.0
        for column in range(width):
            signed_score += weights[column] * signed_rows[row, column]
        if signed_score <= 0:
            for column in range(width if fit_bias else width - 1):
                weights[column] += signed_rows[row, column]

            streak = 0
            rows[updates] = row
            signed_scores[updates] = signed_score
            for column in range(width):
                history[updates, column] = weights[column]
            updates += 1
    return updates, place, streak


def count_errors(
    columns: Floats,
    positive: NDArray[np.bool_],
    candidates: Floats,
    give_up_above: int,
    errors: Integers,
    mistakes: Integers,
) -> None:
    """Add up each candidate's errors and mistakes, or enough errors to pass `give_up_above`."""
    width = columns.shape[0]
    size = columns.shape[1]
    scratch = np.empty(BLOCK)
    for number in range((size + BLOCK - 1) // BLOCK):
        start = number * BLOCK
        block = min(BLOCK, size - start)
        for candidate in range(len(candidates)):
            if errors[candidate] > give_up_above:
                continue
            for row in range(block):
                scratch[row] = 0.0
            for column in range(width):
                weight = candidates[candidate, column]
                for row in range(block):
                    scratch[row] += weight * columns[column, start + row]
            wrong = missed = 0
            for row in range(block):
                # A score of 0 is always a mistake, but it predicts the negative label.
                wrong += (scratch[row] < 0) | ((scratch[row] == 0) & positive[start + row])
                missed += scratch[row] <= 0
            errors[candidate] += wrong
            mistakes[candidate] += missed


def count_errors_sparsely(
    ends: Integers,
    columns: Integers,
    values: Floats,
    positive: NDArray[np.bool_],
    candidates: Floats,
    give_up_above: int,
    errors: Integers,
    mistakes: Integers,
) -> None:
    """The same sums less their zeros, for rows in compressed form."""
    for candidate in range(len(candidates)):
        for row in range(len(positive)):
            score = 0.0
            for at in range(ends[row], ends[row + 1]):
                score += candidates[candidate, columns[at]] * values[at]
            errors[candidate] += (score < 0) | ((score == 0) & positive[row])
            mistakes[candidate] += score <= 0
            if errors[candidate] > give_up_above:
                break


def dot_rows(rows: Floats, weights: Floats) -> Floats:
    """`rows @ weights` summed as the loops above do; BLAS may round a tie the other way."""
    total = np.zeros(len(rows))
    for column, weight in zip(rows.T, weights, strict=True):
        total += weight * column
    return total
