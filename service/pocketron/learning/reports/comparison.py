"""Two models' served metrics on the same samples, and whether one is ahead beyond chance."""

from typing import Literal

import numpy as np
from msgspec import Struct

from pocketron.learning.compiled.arrays import Floats, Records
from pocketron.learning.reports.metrics import areas
from pocketron.learning.settings import Settings

# `chance` is the probability that the true label had.
OUTCOME = np.dtype([("chance", "<f8"), ("label", "u1"), ("wrong", "?")])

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
    """`samples` and `refused` count the challenger's. `ahead` is null while it could be chance."""

    config: Settings
    samples: int
    refused: int
    champion: Compared
    challenger: Compared
    ahead: Side | None
    stale: bool = False


def compare(outcomes: Records, two_labels: bool) -> tuple[Compared, Compared, Side | None]:
    """`outcomes` has a row for each sample, and columns for the champion and the challenger."""
    losses = -np.log(outcomes["chance"])
    sides = []
    for side in (0, 1):
        wrong, own = outcomes["wrong"][:, side], outcomes[:, side]
        accuracy = 1 - float(wrong.mean()) if len(wrong) else None
        loss = float(losses[:, side].mean()) if len(own) else None
        auc, precision = _areas(own) if two_labels else (None, None)
        sides.append(Compared(len(wrong), int(wrong.sum()), accuracy, loss, auc, precision))

    # Errors are what users see, and log loss tells sooner. A lead in one must not cost the other.
    leads = _lead(outcomes["wrong"].astype(float)), _lead(losses)
    ahead: Side | None = None
    if max(leads) > _STANDARD_ERRORS and min(leads) > -_STANDARD_ERRORS:
        ahead = "challenger"
    elif min(leads) < -_STANDARD_ERRORS and max(leads) < _STANDARD_ERRORS:
        ahead = "champion"
    return sides[0], sides[1], ahead


def _lead(costs: Floats) -> float:
    """The challenger's, in standard errors of the paired differences."""
    differences = costs[:, 0] - costs[:, 1]
    if len(differences) < _LEAST_SAMPLES or not (square := float(differences @ differences)):
        return 0.0
    return float(differences.sum() / np.sqrt(square))


def _areas(outcomes: Records) -> tuple[float | None, float | None]:
    positive = outcomes["label"] == 1
    scores = np.where(positive, outcomes["chance"], 1 - outcomes["chance"])
    _, band = np.unique(-scores, return_inverse=True)
    return areas(np.column_stack([np.bincount(band, ~positive), np.bincount(band, positive)])[::-1])
