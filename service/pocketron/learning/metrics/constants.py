"""What "recent" means in a model's figures, and how finely probabilities are counted."""

import numpy as np

DECAY = 0.998  # what is left of an error one sample later: "recent" is about the last 500
LOSS_DECAY = 0.9998  # log loss needs more samples than accuracy to settle
FLAGGED_DECAY = 0.9995  # a share of a percent needs a few thousand predictions to settle
# Recent counts in bands halve at least this often, and sooner while the model is young.
LABELLED_HALF_LIFE, PREDICTED_HALF_LIFE = 8192, 4096

FLAGGED, UNSURE, KINDS = 1, 2, 4  # an answer's kind is the sum of those that it is

LOWEST_LOGIT = -16.0  # nothing is called impossible
BANDS, BANDS_A_LOGIT = 768, 24  # even in log odds, from -16 to 16
THRESHOLDS = 1 / (1 + np.exp((BANDS // 2 - np.arange(BANDS)) / BANDS_A_LOGIT))  # where they begin
THRESHOLDS[0] = 0
