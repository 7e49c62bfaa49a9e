"""When turns come, from the delays of the reports."""

import random

import pytest

from pocketron.learning.turns import Turns


def watched(predictions, every, delay):
    """One prediction in `every` is reported, after `delay()` more."""
    turns = Turns()
    for at, position in sorted((it + delay(), it) for it in range(0, predictions, every)):
        if at < predictions:
            turns.predictions = at + 1
            turns.note_report(position)
    return turns


@pytest.mark.parametrize(
    ("every", "samples", "age"), [(200, 0, 4000), (200, 15_000, 5000), (10, 0, 6400)]
)
def test_a_turn_comes_at_the_median_delay_or_later_where_that_costs_little(every, samples, age):
    chance = random.Random(0)
    turns = watched(60_000, every, lambda: chance.randrange(1000, 7000))
    assert turns.age(samples) == pytest.approx(age, rel=0.15)


def test_turns_wait_for_the_next_batch_of_reports_unless_it_is_overdue():
    turns = Turns()
    for day in range(10):
        turns.predictions += 1000
        for position in range(1000 * day, turns.predictions, 100):
            turns.note_report(position)
    due = turns.due(0)
    assert 9000 <= due < 10_000
    turns.predictions += 2000
    assert turns.due(0) == due
    turns.predictions += 500
    assert turns.due(0) == pytest.approx(due + 500, abs=100)
