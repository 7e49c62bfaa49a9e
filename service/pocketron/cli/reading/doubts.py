"""Signs that a file was read rightly but will flatter or mislead."""

import re
from collections import Counter, defaultdict
from typing import Any

from pocketron.cli.reading.batches import Batch
from pocketron.cli.reading.table import Table

_LABEL_LIKE = re.compile("label|class|target|y", re.IGNORECASE).fullmatch
_LEAST_ROWS = 30
_MOST_CELLS = 50_000


def about_columns(table: Table) -> list[str]:
    label = table.label
    if table.options.label or not label or _LABEL_LIKE(label.title or ""):
        return []
    named = (column for column in table.fields if _LABEL_LIKE(column.title or ""))
    return [f"{label} is taken for the label; if {c} is, give --label {c.argument}" for c in named]


def about_first_rows(table: Table, batch: Batch) -> list[str]:
    if not len(batch.y):
        return []
    samples = batch[: _MOST_CELLS // max(len(table.fields), 10)].samples()
    labels = [sample["y"] for sample in samples]
    counts = Counter(labels)
    if len(labels) < _LEAST_ROWS or len(counts) < 2 or min(counts.values()) < 5:
        return []
    xs = [x if isinstance(x := sample.get("x"), dict) else {} for sample in samples]
    return [
        f"{column} alone gives the label in the first {len(labels):,} rows; if it is not known "
        f"before the label is, give --ignore {column.argument}"
        for column in table.fields
        if _gives_label([x.get(column.name) for x in xs], labels)
    ][:3]


def _gives_label(values: list[Any], labels: list[Any]) -> bool:
    """Its values repeat, and each goes with one label."""
    by_value = defaultdict(set)
    for value, label in zip(values, labels, strict=True):
        by_value[repr(value)].add(label)
    return 10 * len(by_value) <= len(values) and all(len(it) == 1 for it in by_value.values())
