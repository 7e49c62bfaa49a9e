"""Two models' served metrics on the same samples, and whether one is ahead beyond chance."""

from typing import Literal

import numpy as np
from msgspec import Struct

from pocketron.learning.columns import Array, Floats
from pocketron.learning.metrics.ranking import areas
from pocketron.learning.settings import Settings

# `chance` is the probability that the true label had. A correction adds the true outcome, and the
# one that it replaces with a `count` of -1.
OUTCOME = np.dtype([("chance", "<f8"), ("label", "u1"), ("wrong", "?"), ("count", "i1")])

# People look again and again, so the usual two standard errors would often be passed by chance.
_STANDARD_ERRORS = 3.5
_LEAST_SAMPLES = 100

Side = Literal["champion", "challenger"]


class Compared(Struct):
    samples: int
    errors: int
    accuracy: float | None
    log_loss: float | None
    auc: float | None
    average_precision: float | None


class Comparison(Struct):
    """`samples` and `refused` count the challenger's. `ahead` is null while it could be chance.

    `obstacle` says why it cannot be promoted, and `own` names the settings that it was given.
    """

    id: int
    config: Settings
    samples: int
    refused: int
    champion: Compared
    challenger: Compared
    ahead: Side | None
    obstacle: str | None
    own: list[str]
    stale: bool = False


def compare(
    outcomes: Array, two_labels: bool, by_errors: bool
) -> tuple[Compared, Compared, Side | None]:
    """`outcomes` has a row for each sample, and columns for the champion and the challenger."""
    counts = outcomes["count"][:, 0].astype(float)
    costs = {
        "errors": outcomes["wrong"].astype(float),
        "loss": -np.log(outcomes["chance"].clip(1e-9)),
    }
    sides, samples = [], max(int(counts.sum()), 0)
    for side in (0, 1):
        errors, loss = (max(float(counts @ each[:, side]), 0.0) for each in costs.values())
        errors = min(errors, samples)
        accuracy, log_loss = (1 - errors / samples, loss / samples) if samples else (None, None)
        auc, precision = _areas(outcomes[:, side]) if two_labels else (None, None)
        sides.append(Compared(samples, int(errors), accuracy, log_loss, auc, precision))

    # Errors are what users see, and log loss tells sooner. A lead in one must not cost the other.
    leads = [_lead(counts * (each[:, 0] - each[:, 1])) for each in costs.values()]
    leads = leads if by_errors else leads[1:]
    ahead: Side | None = None
    if samples >= _LEAST_SAMPLES:
        if max(leads) > _STANDARD_ERRORS and min(leads) > -_STANDARD_ERRORS:
            ahead = "challenger"
        elif min(leads) < -_STANDARD_ERRORS and max(leads) < _STANDARD_ERRORS:
            ahead = "champion"
    return sides[0], sides[1], ahead


def _lead(differences: Floats) -> float:
    """The challenger's, in standard errors of the paired differences."""
    square = float(differences @ differences)
    return float(differences.sum() / np.sqrt(square)) if square else 0.0


def _areas(outcomes: Array) -> tuple[float | None, float | None]:
    positive, chances = outcomes["label"] == 1, outcomes["chance"].astype(np.float32)
    _, band = np.unique(np.where(positive, chances, 1 - chances), return_inverse=True)
    by_label = [np.bincount(band, outcomes["count"] * it) for it in (~positive, positive)]
    return areas(np.column_stack(by_label).clip(0).astype(float))
