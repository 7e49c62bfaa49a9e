"""Whether one label is so common that errors say little, and whether the others come in runs."""

from pocketron.learning.kernel.columns import Arrays, Column, Record
from pocketron.learning.kernel.compiling import inlined

COLUMNS = {
    "progress": [
        Column("others", "f8", (0, 1), since=2),  # the recent share of labels but the commonest
        Column("in_runs", "f8", (0, 1), since=2),  # of those, the share that follow their like
        Column("lopsided", "?", since=2),
        Column("late", "?", since=2),  # the latest label was
        Column("sorted", "?", since=2),  # lopsided, with the rare labels in runs
    ]
}


@inlined
def observe(rules: Record, progress: Record, label: int, late: bool) -> None:
    other = label != progress.commonest_label
    rate = 1.0 / min(progress.samples, rules.horizon)
    progress.others += rate * (other - progress.others)
    # A late label's place in line does no harm, since it is judged by what was said.
    follows = label == progress.previous_label and not late
    progress.in_runs += other * rules.run_rate * (follows - progress.in_runs)
    settled = progress.samples >= rules.lopsided_after and not rules.balanced
    progress.lopsided = settled and progress.others < rules.lopsided_share
    progress.late = late
    progress.sorted = progress.lopsided and progress.in_runs > rules.sorted_share


def comes_sorted(arrays: Arrays) -> bool:
    return bool(arrays.progress["sorted"][0])
