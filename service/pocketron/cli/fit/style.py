"""What all the pictures of a fit share: colours, type, and the moment they show."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pocketron.textbook.dataset import Floats
from pocketron.textbook.fit_result import FitResult, Trace

# The labels differ in shape too, and the colours stay apart for colour-blind readers.
NEGATIVE, POSITIVE = "#d9730d", "#1f6fb2"
POCKET, CURRENT, MISTAKE = "#12805c", "#7b8494", "#c2185b"
INK, FAINT = "#1f2430", "#e3e6eb"

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a column named "$a$" stays text
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#b6bcc6",
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "xtick.color": "#5b6472",
    "ytick.color": "#5b6472",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.4,
}


@dataclass(frozen=True)
class Moment:
    """How things stood after one update. Each vector is the weights, then the bias."""

    update: int
    current: Floats
    pocket: Floats
    before: Floats | None = None  # the weights that made the mistake
    row: int | None = None  # where they made it
    final: bool = False

    @classmethod
    def at_end(cls, result: FitResult) -> Self:
        current = np.append(result.weights, result.bias)
        pocket = np.append(result.pocket_weights, result.pocket_bias)
        return cls(result.updates, current, pocket, final=True)

    @classmethod
    def after(cls, trace: Trace, update: int) -> Self:
        best = int(errors_by_update(trace)[: update + 1].argmin())
        current, pocket = _vector(trace, update), _vector(trace, best)
        if not update:
            return cls(update, current, pocket)
        return cls(update, current, pocket, _vector(trace, update - 1), int(trace.rows[update - 1]))


def errors_by_update(trace: Trace) -> Floats:
    """The current weights' errors, from the start (update 0) on."""
    return np.append(float(trace.initial_errors), trace.errors)


def caption(value: object, most: int = 24) -> str:
    """A user's name or label, short and printable."""
    text = "".join(each if each.isprintable() else " " for each in str(value))
    return text if len(text) <= most else text[: most - 1] + "…"


def _vector(trace: Trace, update: int) -> Floats:
    if not update:
        return np.append(trace.initial_weights, trace.initial_bias)
    return np.append(trace.weights[update - 1], trace.biases[update - 1])
